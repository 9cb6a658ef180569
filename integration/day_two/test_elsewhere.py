"""The same edits inside a component, under the stand-in, and in a Release."""

import pytest

from integration.components.samples import RELEASE, write_chart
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
    web,
)
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.plugin import PluginError, Secret, State
from integration.harness.programs import declare_component
from integration.harness.wire import revealed
from integration.lifecycle.samples import bind, managers, uid, with_spec
from integration.standin.conftest import make_stand_in, stand_in  # noqa: F401

CANARY = "canary-5be07a93c1"


def test_a_chart_grows_its_claims_and_changes_its_selector(stack, cluster, tmp_path):
    disk = storage_class(cluster)

    def program(*objects):
        chart = write_chart(tmp_path, *objects)
        return lambda: declare_component("kube:helm.sh/v4:Chart", "shop", {"chart": chart})

    stack.up(program(database(disk=disk, replicas=1), web()))
    bind(cluster, *claims(cluster, "db"))
    running = uids(pods(cluster, "db"))
    edited = program(database(disk=disk, replicas=1, sizes={"data": "2Gi"}), web(tier="a"))
    assert "data-db-0 from 1Gi to 2Gi" in stack.preview(edited).output
    assert set(stack.up(edited).ops.values()) <= {"same", "update"}
    assert (uids(pods(cluster, "db")), sizes(cluster, "db")) == (running, {"data-db-0": "2Gi"})
    assert [pod["metadata"]["labels"]["tier"] for pod in pods(cluster, "web")] == ["a", "a"]
    assert not copies(cluster)


def test_the_stand_in_keeps_the_manager_that_pulumi_kubernetes_will_come_back_as(make_stand_in, cluster, namespace):  # noqa: F811
    disk, manager = storage_class(cluster), "pulumi-kubernetes-0123abcd"
    inputs = manifests.merged(database(disk=disk, replicas=1), {"metadata": {"namespace": namespace}})
    cluster.apply(inputs, manager=manager)
    live = cluster.wait_for(inputs, lambda each: each["status"].get("readyReplicas"))
    bind(cluster, *claims(cluster, "db"))
    outputs = live | {"__inputs": inputs, "__initialApiVersion": "apps/v1", "__fieldManager": manager}
    state = State(id=f"{namespace}/db", outputs=outputs, inputs=inputs)
    db = make_stand_in().resource("db", inputs, state=state, timeout=PATIENT)
    running = uids(pods(cluster, "db"))

    assert db.up(database(disk=disk, replicas=1, sizes={"data": "2Gi"})).op == "update"
    assert_finished(cluster, db)
    assert (uids(pods(cluster, "db")), sizes(cluster, "db")) == (running, {"data-db-0": "2Gi"})
    assert managers(cluster.get(live)) == {manager, "pulumi-kube"}
    assert (db.outputs["__fieldManager"], revealed(db.outputs["__inputs"])) == (manager, db.inputs)
    cluster.apply(with_spec(db.inputs, replicas=2), manager=manager)


def test_a_release_is_told_the_steps_and_they_work(provider, cluster, tmp_path):
    disk = storage_class(cluster)

    def inputs(folder, *objects):
        return {"chart": write_chart(tmp_path / folder, *objects), "name": "shop"}

    release = provider.create("shop", inputs("first", database(disk=disk, replicas=1), web()), token=RELEASE)
    (data,) = claims(cluster, "db")
    bind(cluster, data)
    running = uids(pods(cluster, "db"))

    with pytest.raises(PluginError, match=r"(?s)spec\.selector of Deployment.*--cascade=orphan.*ReplicaSets"):
        release.preview(inputs("selector", database(disk=disk, replicas=1), web(tier="a")))
    with pytest.raises(PluginError, match=r"spec\.selector of StatefulSet.*stops its pods \(1\)"):
        relabelled = manifests.merged(database(disk=disk), {"spec": web("db", tier="a")["spec"]})
        release.preview(inputs("outage", relabelled, web()))
    grown = inputs("grown", database(disk=disk, replicas=1, sizes={"data": "2Gi"}), web())
    with pytest.raises(PluginError, match="to 2Gi in each claim data-db-N") as caught:
        release.preview(grown)

    cluster.patch(data, {"spec": {"resources": {"requests": {"storage": "2Gi"}}}})
    cluster.kubectl(*caught.value.message.split("`")[-2].split()[1:])
    release.up(grown)
    assert uids(pods(cluster, "db")) == running

    cluster.delete(database(), wait=True)
    again = inputs("again", database(disk=disk, replicas=1, sizes={"data": "3Gi"}), web())
    release.preview(again)
    assert "/data-db-0 from 2Gi to 3Gi. Helm does not" in provider.warnings[-1]
    cluster.patch(data, {"spec": {"resources": {"requests": {"storage": "3Gi"}}}})
    said = len(provider.warnings)
    release.preview(again)
    assert not provider.warnings[said:]


def test_a_release_is_told_which_pod_blocks_its_mended_template(provider, cluster, tmp_path):
    def inputs(folder, image):
        return {"chart": write_chart(tmp_path / folder, database(image=image)), "name": "shop", "skipAwait": True}

    release = provider.create("shop", inputs("good", GOOD) | {"skipAwait": False}, token=RELEASE)
    release.up(inputs("broken", BROKEN))
    cluster.wait_for(database(), lambda live: live["status"].get("updatedReplicas") == 1)
    release.preview(inputs("mended", NEWER))
    assert "/db-1, which is not ready" in provider.warnings[-1]


@pytest.mark.parametrize("origin", ["kubectl", "a generated name"])
def test_a_set_from_elsewhere_keeps_its_pods(provider, cluster, namespace, origin):
    disk = storage_class(cluster)
    if origin == "kubectl":
        cluster.kubectl("apply", "--filename=-", stdin=database(disk=disk))
        cluster.kubectl("rollout", "status", "statefulset/db")
        db = provider.import_("kube:apps/v1:StatefulSet", f"{namespace}/db")
    else:
        db = provider.create("db", manifests.merged(database(disk=disk), {"metadata": {"name": None}}))
    for each in claims(cluster, "db"):
        bind(cluster, each)
    running = uids(pods(cluster, "db"))
    templates = database(disk=disk, sizes={"data": "2Gi"})["spec"]["volumeClaimTemplates"]
    assert db.up(with_spec(db.manifest, volumeClaimTemplates=templates)).op == "update"
    assert (uids(pods(cluster, "db")), set(sizes(cluster, "db").values())) == (running, {"2Gi"})
    assert_finished(cluster, db)
    db.assert_quiet()


def test_a_refusal_does_not_quote_the_secret_of_a_patch(provider, make_provider, cluster):
    resource = deploy(provider, cluster, web())
    labelled = {"spec": {"template": {"metadata": {"labels": {"token": Secret(CANARY)}}}}}
    make_provider(stack="other").create("token", ref("apps/v1", "Deployment", "web") | labelled, patch=True)
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match="does not match template") as caught:
            phase(with_spec(web(), selector={"matchLabels": {"tier": "a"}}))
        assert CANARY not in caught.value.message


def test_an_object_that_someone_else_recreated_is_still_not_ours(provider, cluster):
    resource = deploy(provider, cluster, web())
    resource.up(web(tier="a"))
    cluster.delete(resource.outputs, wait=True)
    with pytest.raises(PluginError, match="deleted outside Pulumi"):
        resource.up(web(tier="b"))
    theirs = cluster.create(web())
    with pytest.raises(PluginError, match="recreated outside Pulumi"):
        resource.up(web(tier="b"))
    resource.destroy()
    assert uid(cluster.get(theirs)) == uid(theirs)
