"""What a change to a CRD takes from its objects, and when a Job's absence is its TTL's doing."""

from datetime import UTC, datetime

import pytest

from integration.harness.manifests import crd, merged
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.values import UNKNOWN

TEXT, OPEN = {"type": "string"}, {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def struct(**fields):
    return {"type": "object", "properties": fields}


@pytest.mark.parametrize(
    ("old", "new", "dropped"),
    [
        (struct(a=TEXT), struct(a=TEXT, b=TEXT), []),
        (struct(a=TEXT, b=TEXT), struct(a=TEXT), ["spec.b"]),
        (struct(a=struct(b=TEXT, c=TEXT)), struct(a=struct(c=TEXT)), ["spec.a.b"]),
        ({"items": struct(a=TEXT, b=TEXT)}, {"items": struct(a=TEXT)}, ["spec[*].b"]),
        ({"additionalProperties": struct(a=TEXT)}, {"additionalProperties": struct()}, ["spec.*.a"]),
        (struct(a=TEXT), OPEN, []),
        (struct(a=TEXT), {"additionalProperties": TEXT}, []),
        (OPEN, struct(a=TEXT), ["spec.*"]),
        (struct(a=TEXT), {"properties": UNKNOWN}, []),
        (struct(a=TEXT), UNKNOWN, []),
    ],
)
def test_fields_that_a_crd_would_prune(old, new, dropped):
    assert list(rules_of(live := crd(old)).narrowed(live, crd(new))) == [f"{path} (v1)" for path in dropped]


@pytest.mark.parametrize(
    ("versions", "dropped"),
    [([{"name": "v1", "served": False}], ["version v1"]), ([], ["version v1"]), (UNKNOWN, []), (None, [])],
)
def test_versions_that_a_crd_would_drop(versions, dropped):
    assert list(rules_of(live := crd()).narrowed(live, merged(live, {"spec": {"versions": versions}}))) == dropped


@pytest.mark.parametrize(
    ("spec", "ending", "expired"),
    [
        ({"ttlSecondsAfterFinished": 60}, "Complete", True),
        ({"ttlSecondsAfterFinished": 60}, None, True),
        ({"ttlSecondsAfterFinished": 86400}, None, False),
        ({"ttlSecondsAfterFinished": 60, "suspend": True}, None, False),
        ({"ttlSecondsAfterFinished": 60, "suspend": True}, "Complete", True),
        ({}, "Complete", False),
    ],
)
def test_whether_a_job_may_have_expired_an_hour_after_its_creation(spec, ending, expired):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}}
    job |= {"spec": spec, "status": {"conditions": [{"type": ending, "status": "True"}]}}
    assert rules_of(job).may_have_expired(job, datetime(2026, 1, 1, 1, tzinfo=UTC)) == expired
