"""Each test provokes a message about an edit that takes a procedure, does just what it says, and passes."""

import json
import re
import shlex

import pytest

from integration.components.samples import RELEASE, write_chart
from integration.day_two.samples import (
    BROKEN,
    NEWER,
    PATIENT,
    assert_finished,
    claims,
    database,
    deploy,
    pods,
    sizes,
    storage_class,
    uids,
    web,
)
from integration.day_two.test_crd_versions import NEW, OLD, assert_moved, only, version
from integration.day_two.test_crd_versions import deploy as deploy_crd  # noqa: F401
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.manifests import annotated
from integration.harness.pod_behaviours import CRASH
from integration.harness.polling import eventually
from integration.harness.provider import token_of
from integration.harness.webhook import admission_webhook, conversion_webhook
from integration.lifecycle.conftest import new_crd  # noqa: F401
from integration.lifecycle.samples import bind, claim, core, is_intact, with_spec
from integration.lifecycle.test_remedies import refusal

INSTANT = 1e-6


def run_kubectl(cluster, message):
    cluster.kubectl(*shlex.split(re.search(r"`kubectl (.*?)`", message)[1]))


def await_ready(cluster, manifest):
    cluster.kubectl("rollout", "status", f"{manifest['kind']}/{manifest['metadata']['name']}")


@pytest.fixture
def chart_of(tmp_path_factory):
    return lambda *objects, **others: (
        {"chart": write_chart(tmp_path_factory.mktemp("chart"), *objects), "name": "shop"} | others
    )


def test_a_release_whose_set_owns_its_claims_gets_a_new_selector(provider, cluster, chart_of):
    owning = database(replicas=1, persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"})
    release = provider.create("shop", chart_of(owning), token=RELEASE)
    data = bind(cluster, *claims(cluster, "db"))
    cluster.wait_for(data, lambda live: live["metadata"].get("ownerReferences"))
    edited = chart_of(with_spec(owning, **web("db", replicas=1, tier="a")["spec"]))

    run_kubectl(cluster, refusal("then delete its pods and update again", release.preview, edited))
    cluster.delete(*pods(cluster, "db"), wait=True)
    release.up(edited)
    assert is_intact(cluster, data) and uids(claims(cluster, "db")) == uids([data])


def test_a_release_whose_deployments_get_new_selectors(provider, cluster, chart_of):
    def alone(**labels):
        return with_spec(web("alone", **labels), strategy={"type": "Recreate"})

    release = provider.create("shop", chart_of(web(), alone()), token=RELEASE)
    serving = uids(pods(cluster, "web"))
    refusal("delete it and update again", release.preview, chart_of(web(), alone(tier="a")))
    cluster.delete(alone(), wait=True, propagationPolicy="Foreground")

    edited = chart_of(web(tier="a"), alone(tier="a"))
    run_kubectl(cluster, refusal(r"ReplicaSets web-\* that still have no owner", release.preview, edited))
    release.up(edited)
    assert serving < uids(pods(cluster, "web"))
    [old] = [each for each in cluster.list("apps/v1", "ReplicaSet") if "ownerReferences" not in each["metadata"]]
    cluster.delete(old, wait=True, propagationPolicy="Foreground")
    assert [pod["metadata"]["labels"]["tier"] for pod in pods(cluster, "web")] == ["a", "a"]


def test_a_release_whose_pods_must_be_deleted_by_hand(provider, cluster, chart_of):
    def delete_pod(name):
        cluster.delete(ref("v1", "Pod", name))

    def shop(**options):
        return chart_of(database(**options), skipAwait=True)

    release = provider.create("shop", shop(), token=RELEASE)
    await_ready(cluster, database())
    run_kubectl(cluster, refusal("one at a time, highest first", release.preview, shop(serviceName="second")))
    release.up(shop(serviceName="second"))
    for name in "db-1", "db-0":
        delete_pod(name)
        cluster.wait_for(ref("v1", "Pod", name), lambda pod: pod["spec"]["subdomain"] == "second")
    await_ready(cluster, database())

    release.up(shop(serviceName="second", image=BROKEN))
    cluster.wait_for(ref("v1", "Pod", "db-1"), lambda pod: pod["spec"]["containers"][0]["image"] == BROKEN)
    cluster.wait_for(database(), lambda live: live["status"].get("updatedReplicas") == 1)
    mended = shop(serviceName="second", image=NEWER)
    release.preview(mended)
    release.up(mended)
    delete_pod(re.search(r"once Helm has updated .* Pod \S+/(\S+),", provider.warnings[-1])[1])
    await_ready(cluster, database())


def test_a_set_that_is_not_at_rest(provider, cluster):
    held = {"rollingUpdate": {"partition": 1}}
    db = deploy(provider, cluster, database(updateStrategy=held))
    parallel = database(updateStrategy=held, podManagementPolicy="Parallel")
    refusal("partition at 0 first, and keep it at 0 for this edit", db.up, parallel)
    for manifest in database(), database(podManagementPolicy="Parallel"), parallel:
        db.up(manifest)

    renamed = database(podManagementPolicy="Parallel", serviceName="second")
    cluster.node.steer(lambda pod: CRASH if pod["metadata"]["name"] == "db-0" else None)
    cluster.wait_for(ref("v1", "Pod", "db-0"), lambda pod: "CrashLoop" in str(pod["status"]))
    refusal(r"not ready \(db-0\). Mend those", db.up, renamed)
    cluster.node.release()
    cluster.wait_for(ref("v1", "Pod", "db-0"), lambda pod: "CrashLoop" not in str(pod["status"]))
    db.up(renamed)
    assert_finished(cluster, db)


def test_a_claim_that_is_not_bound(provider, cluster):
    disk = storage_class(cluster)
    db = provider.create("db", database(disk=disk, replicas=1))
    db.up(database(disk=disk, replicas=1, sizes={"data": "2Gi"}))
    assert "delete it and any pod that waits for it" in provider.warnings[-1]
    for each in *claims(cluster, "db"), *pods(cluster, "db"):
        cluster.delete(each)
    eventually(lambda: sizes(cluster, "db") == {"data-db-0": "2Gi"})


def test_what_stands_in_the_way_of_a_new_selector(provider, cluster):
    resource = deploy(provider, cluster, web())
    cluster.patch(web(), {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}, manager="kubectl-patch")
    refusal("Declare spec.strategy.type as RollingUpdate", resource.up, web(tier="a"))
    rolling = with_spec(web(tier="a"), strategy={"type": "RollingUpdate"})

    squatter = cluster.create(core("Secret", "pulumi-copy-of-deployment-web"))
    refusal("is not one. Remove it", resource.up, rolling)
    cluster.delete(squatter)

    refusal("at the step to .* set customTimeouts", resource.up, rolling, timeout=INSTANT)
    resource.up(rolling, timeout=PATIENT)
    assert_finished(cluster, resource)


def test_a_new_selector_for_pods_that_may_not_surge_onto_their_claim(provider, cluster):
    def writer(name, strategy, **labels):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        return with_spec(web(name, replicas=1, **labels), strategy=strategy, template={"spec": {"volumes": volumes}})

    bind(cluster, cluster.create(claim("1Gi", "slow", "data")))
    no_surge = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    ways = {"update": {"rollingUpdate": {"maxSurge": 1}}, "replace": {"type": "Recreate"}}
    for op, strategy in ways.items():
        resource = deploy(provider, cluster, writer(op, no_surge))
        refusal("write to data.*raise maxSurge.*as Recreate", resource.up, writer(op, no_surge, tier="a"))
        assert resource.up(writer(op, strategy, tier="a")).op == op


def test_a_version_that_cannot_be_dropped_yet(provider, cluster, deploy_crd):  # noqa: F811
    with conversion_webhook(cluster, lambda obj, api_version: obj | {"apiVersion": api_version}) as conversion:
        resource, crd = deploy_crd(provider, conversion=conversion)
        refusal("Serve it", resource.up, only(crd, NEW, served=False))
        without_webhook = with_spec(only(crd, NEW), conversion=None)
        refusal("Keep the webhook for this update", resource.up, without_webhook)
        refusal("time ran out with .* set customTimeouts", resource.up, only(crd, NEW), timeout=INSTANT)
        resource.up(only(crd, NEW), timeout=PATIENT)
    resource.up(without_webhook)
    assert_moved(cluster, crd)


def test_a_patch_that_drops_a_stored_version(provider, cluster, new_crd):  # noqa: F811
    def patch_of(*versions):
        fields = {"spec": {"versions": list(versions)}}
        return annotated(ref(crd["apiVersion"], crd["kind"], crd["metadata"]["name"]) | fields, patchForce="true")

    crd = only(new_crd(), OLD)
    cluster.install_crd(crd)
    for name in "one", "two":
        cluster.apply(manifests.widget(crd, name, version=OLD, size=7), manager="team")
    dropping = patch_of(version(NEW, storage=True))
    resource = provider.resource("crd", dropping, patch=True)
    refusal("`served: false` and `storage: false`.*import the CRD as a resource of its own", resource.up)
    resource.up(patch_of(version(NEW, storage=True), version(OLD, served=False)))
    eventually(lambda: cluster._serves(f"{crd['spec']['group']}/{NEW}", "Widget"))
    cluster.apply(manifests.widget(crd, size=7), manager="another")

    own = provider.import_(token_of(crd), crd["metadata"]["name"])
    own.up(annotated(only(own.manifest, NEW), patchForce="true"), timeout=PATIENT)
    resource.up(dropping)
    assert_moved(cluster, crd)


LABELLING = [
    {"op": "add", "path": f"/spec/{place}/team", "value": "shop"}
    for place in ("selector/matchLabels", "template/metadata/labels")
]
RECLASSING = [{"op": "replace", "path": "/spec/volumeClaimTemplates/0/spec/storageClassName", "value": "fast"}]


def test_an_immutable_field_that_admission_rewrote(provider, cluster):
    """No procedure can help, since its successor would be rewritten too."""
    cases = {
        "web": (web("web", replicas=1), LABELLING, {"replicas": 2}),
        "db": (database("db", replicas=1), RECLASSING, {"replicas": 2}),
        "parallel": (database("parallel", replicas=1), LABELLING, {"podManagementPolicy": "Parallel"}),
    }

    def rewrite(request):
        return cases[request["object"]["spec"]["selector"]["matchLabels"]["app"]][1]

    with admission_webhook(cluster, rewrite, resources=["deployments", "statefulsets"], operations=["CREATE"]):
        for name, (manifest, _, edit) in cases.items():
            resource = deploy(provider, cluster, manifest)
            running = uids(pods(cluster, name))
            message = refusal("admission .*has given .* another", resource.up, with_spec(manifest, **edit))
            assert uids([cluster.get(manifest)]) == {resource.uid}
            resource.up(ignore_changes=json.loads(re.search(r"ignoreChanges: (\[.*\])", message)[1]))
            assert running <= uids(pods(cluster, name))
            assert_finished(cluster, resource)


def test_pods_that_a_replacement_leaves_running(provider, cluster):
    def replica_set(**labels):
        return annotated(web(replicas=1, **labels) | {"kind": "ReplicaSet"}, deletionPropagationPolicy="orphan")

    provider.create("web", replica_set()).up(replica_set(tier="a"))
    assert "Delete any that its successor does not adopt" in provider.warnings[-1]
    cluster.delete(*(pod for pod in pods(cluster, "web") if "ownerReferences" not in pod["metadata"]), wait=True)
    assert [pod["metadata"]["labels"]["tier"] for pod in pods(cluster, "web")] == ["a"]
