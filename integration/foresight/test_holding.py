"""A write that would stop serving pods waits for what the new ones need."""

import pytest

from integration.components.samples import RELEASE, write_chart
from integration.foresight.samples import claims, mounting, previewed, secret, variable, workload
from integration.harness.client import ref
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.plugin import PluginError
from integration.harness.polling import eventually
from integration.harness.programs import declare

RECREATE = {"strategy": {"type": "Recreate"}}
STOP_FIRST = {
    "Recreate": {"spec": RECREATE},
    "a quarter of four": {"replicas": 4},
    "StatefulSet": {"kind": "StatefulSet"},
    "DaemonSet": {"kind": "DaemonSet"},
    "a replaced Pod": {"kind": "Pod", "spec": {"restartPolicy": "Always"}},
}


def pods_of(cluster):
    return {
        each["metadata"]["uid"] for each in cluster.list("v1", "Pod") if "deletionTimestamp" not in each["metadata"]
    }


@pytest.mark.parametrize("shape", STOP_FIRST.values(), ids=STOP_FIRST)
def test_serving_pods_stay_until_the_key_is_there(provider, cluster, background, shape):
    cluster.create(config_map(b="2"))
    web = provider.create("web", workload(**shape))
    serving = pods_of(cluster)

    update = background(lambda: web.up(workload(**shape, env=variable())))
    eventually(lambda: any("Keeping its pods" in each for each in provider.messages()))
    assert pods_of(cluster) == serving

    cluster.patch(ref("v1", "ConfigMap", "settings"), {"data": {"a": "1"}})
    update.result()
    assert not pods_of(cluster) & serving


def test_at_the_deadline_nothing_has_changed(provider, cluster):
    web = provider.create("web", workload(spec=RECREATE))
    edit = workload(spec=RECREATE, env=variable("login", source="secret"))
    patch = provider.resource("patch", edit, patch=True)

    for attempt in (lambda: web.up(edit, timeout=1), lambda: patch.up(timeout=1)):
        with pytest.raises(PluginError, match=r"its pods still serve.*Secret \S+/login") as caught:
            attempt()
        assert not caught.value.partial
    assert cluster.get(edit)["metadata"]["generation"] == 1


def test_no_write_is_held_that_stops_no_serving_pod(provider, make_provider, cluster):
    provider.create("surging", workload("surging")).up(workload("surging", env=variable()))
    provider.create("idle", workload("idle", replicas=0, spec=RECREATE)).up(
        workload("idle", spec=RECREATE, env=variable())
    )
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}]
    blind = make_provider(kubeconfig=cluster.account(rules))
    blind.create("web", workload(spec=RECREATE)).up(workload(spec=RECREATE, env=variable()))
    assert not any("Keeping its pods" in each for each in provider.messages() + blind.messages())


def test_no_write_is_held_for_what_only_comes_with_it(provider):
    needy = {"spec": RECREATE, "env": variable("login", source="secret")}
    store = {"driver": "secrets-store.csi.k8s.io", "volumeAttributes": {"secretProviderClass": "vault"}}
    asked_for = {"metadata": {"annotations": {"operator.example.com/item-name": "login"}}}
    edits = {
        "synced": workload("synced", **needy, **mounting(csi=store)),
        "injected": merged(workload("injected", **needy), asked_for),
    }
    for name, edit in edits.items():
        resource = provider.create(name, workload(name, spec=RECREATE))
        assert previewed(provider, (resource, edit)) == []
        resource.up(annotated(edit, skipAwait="true"))


def test_a_claim_template_stands_in_for_the_volume_of_its_name(provider, cluster):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    manifest = annotated(workload(kind="StatefulSet", spec=claims(), pod={"volumes": volumes}), skipAwait="true")
    assert previewed(provider, manifest) == []

    provider.create("web", manifest)
    [pod] = eventually(lambda: cluster.list("v1", "Pod"))
    assert pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == "data-web-0"


def test_a_release_is_held_for_what_it_does_not_bring(provider, cluster, tmp_path):
    def release(name, *templates):
        return {"chart": write_chart(tmp_path / name, *templates), "name": "shop"}

    needy = workload(spec=RECREATE, env=variable("login", "password", "secret"))
    shop = provider.create("shop", release("first", workload(spec=RECREATE)), token=RELEASE)
    cluster.wait_for(needy, lambda live: live["status"].get("readyReplicas"))

    with pytest.raises(PluginError, match=r'its pods still serve.*the key "password"'):
        shop.up(release("wrong", needy, secret(other="1")))
    assert cluster.get(needy)["metadata"]["generation"] == 1
    shop.up(release("right", needy, secret()))


def test_held_writes_do_not_starve_what_they_wait_for(stack):
    def program(*needy, supplied=False):
        for name in ("one", "two"):
            declare(name, workload(name, spec=RECREATE, env=variable() if name in needy else None))
        if supplied:
            declare("settings", config_map())

    stack.up(program)
    gridlocked = stack.up(lambda: program("one", "two"), parallel=2, check=False)
    assert "fill all of Pulumi's parallel steps" in gridlocked.output
    stack.up(lambda: program("one", supplied=True), parallel=2)

    def as_advised():
        supplies = [declare("settings", config_map(a="1", b="2"))]
        for name in ("one", "two"):
            declare(name, workload(name, spec=RECREATE, env=variable(key="b")), depends_on=supplies)

    assert "list it in the workload's dependsOn" in gridlocked.output
    stack.up(as_advised, parallel=2)
