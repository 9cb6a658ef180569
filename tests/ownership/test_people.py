"""Whose additions a refresh names, whose strictDrift removes, and where a diff shows them."""

import pytest

from pulumi_resource_kube.drift.additions import places_beside
from pulumi_resource_kube.model.values import UNKNOWN
from pulumi_resource_kube.ownership.entries import APPLY, UPDATE, Entry
from pulumi_resource_kube.ownership.managers import is_a_person, may_be_a_person


@pytest.mark.parametrize(
    ("manager", "operation", "subresource", "is_named", "is_removed"),
    [
        ("kubectl-edit", UPDATE, "", True, True),
        ("kubectl.exe", APPLY, "", True, True),
        ("kubectl", UPDATE, "scale", True, False),
        ("kubectl-debug", UPDATE, "ephemeralcontainers", True, False),
        ("k9s", UPDATE, "", True, True),
        ("oc.exe", UPDATE, "", True, True),
        ("Mozilla", UPDATE, "", True, True),
        ("GoogleCloudConsole", UPDATE, "", True, True),
        ("dashboard-sync", UPDATE, "", True, False),
        ("node-fetch", UPDATE, "", True, False),
        ("argocd-controller", APPLY, "", True, False),
        ("before-first-apply", UPDATE, "", False, False),
        ("kube-controller-manager", UPDATE, "", False, False),
        ("cert-manager-cainjector", APPLY, "", False, False),
        ("helm", UPDATE, "", False, False),
        ("pulumi-kube", UPDATE, "", False, False),
        ("pulumi-kube/shop/prod/labels-patch0123abcd", APPLY, "", False, False),
        ("pulumi-kubernetes-0123abcd", APPLY, "", False, False),
    ],
)
def test_who_is_a_person(manager, operation, subresource, is_named, is_removed):
    entry = Entry(manager, operation, "v1", frozenset(), subresource)
    assert (may_be_a_person(entry), is_a_person(entry)) == (is_named, is_removed)


@pytest.mark.parametrize(
    ("spec", "place"),
    [
        ({}, ("spec", "parts", 0)),
        ({"parts": [{"name": "a"}]}, ("spec", "parts", 1)),
        ({"parts": None}, ("spec", "parts", 0)),
        ({"parts": [{"name": "b"}]}, None),
        ({"parts": UNKNOWN}, None),
        (UNKNOWN, None),
    ],
)
def test_where_an_addition_would_be_in_the_program(spec, place):
    field = ("f:spec", "f:parts", 'k:{"name":"b"}')
    assert places_beside({"spec": spec}, [field]).get(field) == place
