"""The program edits an immutable field that admission rewrites in every new object."""

import json
import re

import pytest

from integration.day_two.samples import assert_finished, database, deploy, pods, sizes, storage_class, uids, web
from integration.day_two.test_half_way import CREATED, HEAD_START
from integration.day_two.test_kills import killed_after, side_by_side
from integration.day_two.test_procedure_remedies import LABELLING
from integration.day_two.test_stateful_sets import LARGER, refusal
from integration.harness.webhook import admission_webhook


@pytest.fixture
def disk(cluster, namespace):
    """The class of every new set's claims. Every new Deployment gets a label in its selector."""
    name = storage_class(cluster)
    reclassing = [{"op": "replace", "path": "/spec/volumeClaimTemplates/0/spec/storageClassName", "value": name}]

    def rewrite(request):
        return reclassing if request["kind"]["kind"] == "StatefulSet" else LABELLING

    with admission_webhook(cluster, rewrite, resources=["deployments", "statefulsets"], operations=["CREATE"]):
        yield name


def ignoring(message):
    return json.loads(re.search(r"ignoreChanges: (\[.*\])", message)[1])


def test_nothing_is_recreated_that_would_come_back_the_same(provider, cluster, disk):
    db = deploy(provider, cluster, database(disk=disk, replicas=1))
    assert "Declare what the object has" in refusal(cluster, db, database(disk="other", replicas=2))
    db.up(database(disk=disk, replicas=2))

    resource = deploy(provider, cluster, web(replicas=1, team="shop"))
    made = resource.uid
    message = refusal(cluster, resource, web(replicas=2, team="other"))
    resource.up(ignore_changes=[*ignoring(message), "spec.template.metadata.labels.team"])
    assert (resource.uid, len(pods(cluster, "web"))) == (made, 2)


def test_an_edit_that_admission_overrules_in_part_is_finished(provider, make_provider, cluster, disk):
    edits = {
        "growth": (lambda name: database(name, "slow"), lambda name: database(name, "slow", sizes=LARGER)),
        "selector": (web, lambda name: web(name, tier="a")),
    }

    def case(subject, is_killed):
        name = f"{subject}-{is_killed}".lower()
        before, after = (make(name) for make in edits[subject])
        resource = deploy(provider, cluster, before)
        running = uids(pods(cluster, name))
        if is_killed:
            assert killed_after(HEAD_START[subject] + CREATED, cluster, make_provider, resource, after)
        resource.up(after)
        assert_finished(cluster, resource)
        assert len(resource.outputs["metadata"]["annotations"]["pulumi.com/formerUids"].split()) == 1, name
        if subject == "growth":
            assert (uids(pods(cluster, name)), set(sizes(cluster, name).values())) == (running, {"2Gi"})
        else:
            assert [pod["metadata"]["labels"]["tier"] for pod in pods(cluster, name)] == ["a", "a"]

        (warning,) = (each for each in provider.warnings if f"/{name}: admission overrules" in each)
        made = resource.uid
        resource.up(after | {"spec": after["spec"] | {"minReadySeconds": 1}}, ignore_changes=ignoring(warning))
        assert resource.uid == made

    side_by_side(case, [(subject, is_killed) for subject in edits for is_killed in (False, True)])
