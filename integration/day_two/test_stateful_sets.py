"""Edits that the server refuses to make to a StatefulSet, and rollouts that its controller cannot finish."""

import base64
import json

import pytest

from integration.day_two.samples import (
    BROKEN,
    GOOD,
    NEWER,
    PATIENT,
    assert_finished,
    claims,
    copies,
    database,
    deploy,
    pods,
    sizes,
    storage_class,
    uids,
    without_replicas,
)
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.plugin import UNKNOWN, PluginError, Secret
from integration.harness.polling import eventually
from integration.lifecycle.samples import containers, env, managers, rule, uid, with_labels, with_spec

LARGER = {"data": "2Gi"}
DELETING = {"whenDeleted": "Delete", "whenScaled": "Retain"}
CANARY = "canary-7d1c9e4b20"


@pytest.fixture
def disk(cluster, namespace):
    return storage_class(cluster)


def refusal(cluster, resource, manifest):
    """Of both the preview and the update, neither of which writes."""
    messages = []
    with cluster.audit.recording() as requests:
        for phase in resource.preview, resource.up:
            with pytest.raises(PluginError) as caught:
                phase(manifest)
            messages.append(caught.value.message)
    assert not [request for request in requests if request.writes]
    assert messages[0] == messages[1]
    return messages[0]


def images(cluster, app="db"):
    return [pod["spec"]["containers"][0]["image"] for pod in pods(cluster, app)]


@pytest.mark.parametrize("server_side", [True, False], ids=["server-side", "client-side"])
def test_claims_grow_under_running_pods_and_all_that_others_set_stays(make_provider, cluster, disk, server_side):
    def program(**options):
        return without_replicas(database(disk=disk, persistentVolumeClaimRetentionPolicy=DELETING, **options))

    provider = make_provider({"enableServerSideApply": server_side})
    db = deploy(provider, cluster, database(disk=disk, replicas=3, persistentVolumeClaimRetentionPolicy=DELETING))
    cluster.patch(db.outputs, {"spec": {"replicas": 2}}, subresource="scale", manager="autoscaler")
    db.up(program())
    cluster.kubectl("rollout", "restart", "statefulset/db")
    cluster.kubectl("rollout", "status", "statefulset/db")
    cluster.wait_until_gone(ref("v1", "Pod", "db-2"))
    before, running, stored = cluster.get(db.outputs), uids(pods(cluster, "db")), uids(claims(cluster, "db"))

    with cluster.audit.recording() as requests:
        step = db.preview(program(sizes=LARGER))
    assert not [request for request in requests if request.writes]
    assert (step.op, step.outputs["metadata"]["uid"], step.outputs["metadata"]["name"]) == ("update", UNKNOWN, "db")
    listing = "\n".join(provider.messages("info"))
    assert "data-db-2 from 1Gi to 2Gi" in listing
    assert "around its pods" in listing

    assert db.up(program(sizes=LARGER)).op == "update"
    after = cluster.get(db.outputs)
    assert uid(after) != uid(before)
    assert (uids(pods(cluster, "db")), uids(claims(cluster, "db"))) == (running, stored)
    assert sizes(cluster, "db") == dict.fromkeys(["data-db-0", "data-db-1", "data-db-2"], "2Gi")
    assert (after["spec"]["replicas"], after["spec"]["template"]) == (2, before["spec"]["template"])
    assert managers(after) == managers(before) | {"pulumi-kube"}
    scaled = next(entry for entry in after["metadata"]["managedFields"] if entry["manager"] == "autoscaler")
    assert (scaled["subresource"], scaled["fieldsV1"]) == ("scale", {"f:spec": {"f:replicas": {}}})
    assert_finished(cluster, db)
    db.assert_quiet()

    db.up(manifests.annotated(program(sizes=LARGER), allowDataLoss="true"))
    db.destroy()
    eventually(lambda: not claims(cluster, "db"), "its policy to take every claim, the one with no pod too")


def test_an_edit_that_cannot_work_is_refused_before_any_write(provider, cluster):
    fixed = storage_class(cluster, grows=False)
    db = deploy(provider, cluster, database(disk=fixed))
    parallel = database(disk=fixed, podManagementPolicy="Parallel")
    assert "must support resize" in refusal(cluster, db, database(disk=fixed, sizes=LARGER))
    assert "spec.updateStrategy" in refusal(cluster, db, with_spec(parallel, updateStrategy={"type": "Never"}))
    assert "partition" in refusal(cluster, db, with_spec(parallel, updateStrategy={"rollingUpdate": {"partition": 1}}))
    assert "data loss" in refusal(cluster, db, database(disk=fixed, sizes={"other": "1Gi"}))

    cluster.patch(db.outputs, {"metadata": {"labels": {"team": "theirs"}, "finalizers": ["example.com/hold"]}})
    assert "owned by outside" in refusal(cluster, db, with_labels(parallel, team="ours"))
    assert "example.com/hold" in refusal(cluster, db, parallel)
    cluster.patch(db.outputs, {"metadata": {"finalizers": None}})

    held = {"rollingUpdate": {"partition": 1}}
    db.up(database(disk=fixed, image=NEWER, updateStrategy=held))
    parallel = database(disk=fixed, image=NEWER, podManagementPolicy="Parallel")
    assert "has yet to reach db-0" in refusal(cluster, db, parallel)
    db.up(database(disk=fixed, image=NEWER))
    running = uids(pods(cluster, "db"))
    db.up(parallel)
    assert uids(pods(cluster, "db")) == running
    assert_finished(cluster, db)


def test_the_documented_rights_suffice_and_each_is_checked_first(provider, make_provider, cluster, disk):
    def account(without=None):
        rights = {
            "statefulsets": ["get", "list", "watch", "create", "patch", "delete"],
            "pods": ["get", "list", "watch", "delete"],
            "persistentvolumeclaims": ["list", "patch"],
            "secrets": ["get", "create", "patch", "delete"],
        }
        rules = [
            rule(resource, *(verb for verb in verbs if f"{verb} {resource}" != without)) | {"apiGroups": ["", "apps"]}
            for resource, verbs in rights.items()
        ]
        return make_provider(kubeconfig=cluster.account(rules))

    db = deploy(provider, cluster, database(disk=disk, replicas=1))
    edited = database(disk=disk, replicas=1, sizes=LARGER, serviceName="second")
    for right in (
        *("create statefulsets", "delete statefulsets", "list pods", "delete pods", "patch persistentvolumeclaims"),
        *("get secrets", "create secrets", "patch secrets", "delete secrets"),
    ):
        message = refusal(cluster, db.using(account(without=right)), edited)
        verb, resource = right.split()
        assert f'cannot {verb} resource "{resource}"' in message or f"may not {verb} Pod" in message

    reader = account(without="patch statefulsets")
    assert db.using(reader).preview(edited).op == "update"
    assert "not allowed to write it" in reader.warnings[-1]
    db.using(account()).up(edited)
    assert_finished(cluster, db)


def test_the_preview_says_what_existing_claims_will_not_follow(provider, cluster, disk):
    db = provider.create("db", database(disk=disk, replicas=1))
    db.preview(database(disk="other", replicas=1, sizes=LARGER))
    unbound, kept = provider.warnings
    assert "data-db-0 is not bound, so it cannot grow to 2Gi" in unbound
    assert "keep their old storageClassName" in kept


def test_a_preview_with_unknown_inputs_lists_the_steps_that_it_can(provider, cluster, disk):
    db = deploy(provider, cluster, database(disk=disk, replicas=1))
    step = db.preview(database(disk=disk, replicas=1, sizes=LARGER, image=UNKNOWN))
    assert (step.op, step.outputs["metadata"]["uid"]) == ("update", UNKNOWN)
    assert "data-db-0 from 1Gi to 2Gi" in "\n".join(provider.messages("info"))
    for spec in {"volumeClaimTemplates": UNKNOWN}, {"sizes": {"data": UNKNOWN}}, {"serviceName": UNKNOWN}:
        step = db.preview(database(disk=disk, replicas=1, **spec))
        assert (step.op, step.outputs["metadata"]["uid"]) == ("update", UNKNOWN)


@pytest.mark.parametrize("policy", ["OrderedReady", "Parallel"])
def test_pods_that_the_controller_cannot_edit_are_replaced_one_at_a_time(provider, cluster, disk, policy):
    def replaced(manifest):
        """In order. The node sees each new pod before it is ready, and counts the others then."""
        others = {}

        def count_others(pod):
            ready = [each for each in pods(cluster, "db") if each["status"]["phase"] == "Running"]
            if pod["status"]["phase"] == "Pending":
                others.setdefault(pod["metadata"]["name"], len(uids(ready) - {uid(pod)}))

        cluster.node.steer(count_others)
        db.up(manifests.annotated(manifest, allowDataLoss="true"))
        cluster.node.release()
        assert set(others.values()) == {2}
        assert_finished(cluster, db)
        return list(others)

    def program(**options):
        return database(disk=disk, replicas=3, podManagementPolicy=policy, **options)

    def volumes():
        return {volume["name"] for pod in pods(cluster, "db") for volume in pod["spec"]["volumes"]} & {"data", "logs"}

    db = deploy(provider, cluster, program())
    assert replaced(program(sizes={"data": "1Gi", "logs": "1Gi"})) == ["db-0", "db-1", "db-2"]
    assert volumes() == {"data", "logs"}
    assert replaced(program(serviceName="second")) == ["db-2", "db-1", "db-0"]
    assert volumes() == {"data"}
    assert {pod["spec"]["subdomain"] for pod in pods(cluster, "db")} == {"second"}
    assert len(claims(cluster, "db")) == 6


@pytest.mark.parametrize("image", [GOOD, NEWER], ids=["undone", "mended"])
def test_a_good_template_gets_past_the_broken_pod(provider, cluster, image):
    db = deploy(provider, cluster, database())
    with pytest.raises(PluginError):
        db.up(database(image=BROKEN))
    db.preview(database(image=image))
    assert "db-1, which is not ready" in "\n".join(provider.messages("info"))
    db.up(database(image=image))
    assert images(cluster) == [image, image]


def test_a_good_template_gets_past_the_first_one_if_that_was_never_ready(provider, cluster):
    db = provider.resource("db", database(image=BROKEN), timeout=PATIENT)
    with pytest.raises(PluginError, match="InvalidImageName"):
        db.up()
    db.refresh()
    db.preview(database())
    assert "db-0, which is not ready" in "\n".join(provider.messages("info"))
    db.up(database())
    assert images(cluster) == [GOOD, GOOD]


def test_under_on_delete_a_pod_that_the_steps_have_broken_is_replaced_again(provider, cluster):
    def program(**edit):
        return database(updateStrategy={"type": "OnDelete"}, **edit)

    db = deploy(provider, cluster, program())
    with pytest.raises(PluginError, match="InvalidImageName"):
        db.up(program(serviceName="second", image=BROKEN))
    assert images(cluster) == [GOOD, BROKEN]
    db.up(program(serviceName="second", image=NEWER))
    assert images(cluster) == [NEWER, NEWER]
    assert_finished(cluster, db)


@pytest.mark.parametrize("edit", [{"sizes": LARGER}, {"serviceName": "second"}], ids=["growth", "service"])
def test_a_broken_image_in_the_same_edit_stops_one_pod_and_can_be_mended(provider, cluster, disk, edit):
    def program(image):
        manifest = database(disk=disk, image=image, **edit)
        containers(manifest)[0]["env"] = env(PASSWORD=Secret(CANARY))
        return manifest

    db = deploy(provider, cluster, database(disk=disk))
    with pytest.raises(PluginError, match="InvalidImageName"):
        db.up(program(BROKEN))
    assert images(cluster) == [GOOD, BROKEN]
    assert db.refresh().op != "delete"
    with pytest.raises(PluginError, match="InvalidImageName") as caught:
        db.up(with_spec(program(BROKEN), podManagementPolicy="Parallel"))

    # The copy now holds the secret, and nothing else may.
    (copy,) = copies(cluster)
    assert CANARY in base64.b64decode(copy["data"]["copy.json"]).decode()
    in_clear = json.dumps([db.outputs, copy["metadata"], caught.value.message], default=lambda secret: "hidden")
    assert CANARY not in in_clear + "".join(provider.messages())

    db.up(program(NEWER))
    assert images(cluster) == [NEWER, NEWER]
    assert_finished(cluster, db)


def test_a_patch_follows_its_target_through_a_recreation(provider, make_provider, cluster, disk):
    db = deploy(provider, cluster, database(disk=disk, replicas=1))
    target = ref("apps/v1", "StatefulSet", "db")
    patch = make_provider(stack="other").create("team", with_labels(target, team="a"), patch=True)
    db.up(database(disk=disk, replicas=1, sizes=LARGER))
    assert patch.up(with_labels(target, team="b")).outputs["metadata"]["labels"] == {"team": "b"}
    db.up(database(disk=disk, replicas=1, sizes={"data": "3Gi"}))
    patch.destroy()
    assert "labels" not in cluster.get(target)["metadata"]
    imported = provider.import_("kube:apps/v1:StatefulSet", db.id)
    assert "annotations" not in imported.inputs["metadata"]
