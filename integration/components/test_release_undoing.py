"""What `atomic` may undo, and what is remembered when it does not."""

from datetime import UTC, datetime, timedelta

import pytest

from integration.components.samples import GREETING, RELEASE, hook, job, one_helm, write_chart
from integration.components.test_release_waits import error_of, history
from integration.harness.client import ref
from integration.harness.manifests import config_map, merged, widget
from integration.harness.pod_behaviours import HOLD, SUCCEED
from integration.harness.polling import eventually
from integration.lifecycle.conftest import new_crd  # noqa: F401
from integration.lifecycle.samples import bind, claim, is_intact, stateful_set, volume

# With this greeting Helm succeeds, and the wait that follows fails at once.
BAD = {"values": {"greeting": "bad"}}
RULE = {"kind": "ConfigMap", "failWhen": "jsonpath={.data.greeting}=bad"}


@pytest.fixture
def provider(make_provider, helm):
    return make_provider({"waitRules": [RULE]}, env=helm.env)


@pytest.fixture
def atomic(tmp_path):
    def inputs(*templates):
        return {"chart": write_chart(tmp_path / "chart", GREETING, *templates), "name": "app", "atomic": True}

    return inputs


@one_helm
def test_an_install_is_undone_unless_that_deletes_claims_that_were_there(provider, cluster, atomic):
    release = provider.resource("app", atomic(stateful_set(whenDeleted="Delete")) | BAD, token=RELEASE)
    assert "uninstalled" in error_of(release.up)

    restored = bind(cluster, cluster.create(claim(name="data-restored-0")))
    database = stateful_set("restored", whenDeleted="Delete")
    error_of(release.up, atomic(database) | BAD)
    assert is_intact(cluster, database) and is_intact(cluster, restored)
    [warning] = [each for each in provider.warnings if "in spite of atomic" in each]
    assert "data-restored-0" in warning


@one_helm
def test_an_install_that_claims_a_volume_which_was_there_is_not_undone(provider, cluster, atomic):
    disk = cluster.create(volume("Delete", storageClassName="slow"))
    cluster.delete_later(disk)
    data = merged(claim(), {"spec": {"volumeName": disk["metadata"]["name"]}})
    error_of(provider.create, "app", atomic(data) | BAD, token=RELEASE)
    assert is_intact(cluster, data)


@one_helm
def test_a_rollback_does_not_scale_away_claims_that_were_there(provider, cluster, atomic):
    release = provider.create("app", atomic(stateful_set(replicas=0, whenScaled="Delete")), token=RELEASE)
    restored = bind(cluster, cluster.create(claim(name="data-db-0")))
    database = stateful_set(replicas=1, whenScaled="Delete")
    error_of(release.up, atomic(database) | BAD)
    assert cluster.get(database)["spec"]["replicas"] == 1 and is_intact(cluster, restored)


@one_helm
def test_a_rollback_does_not_run_a_hook_that_would_delete_a_claim(provider, cluster, atomic):
    inputs = atomic(hook(claim(), "pre-install,pre-rollback"))
    release = provider.create("app", inputs, token=RELEASE)
    bind(cluster, claim())
    before = cluster.get(claim())["metadata"]["uid"]
    error = error_of(release.up, inputs | BAD)
    assert is_intact(cluster, claim()) and cluster.get(claim())["metadata"]["uid"] == before
    assert "risks data which was there before" in error


@one_helm
def test_a_new_claim_goes_unless_it_has_bound_a_volume_that_was_waiting(provider, cluster, background, atomic):
    def failure(release, name, volume_name):
        """The hook holds Helm until the claim is bound."""
        cluster.node.steer(HOLD)
        inputs = atomic(claim(name=name), hook(job(name), "post-install,post-upgrade")) | BAD
        failing = background(release.up, inputs)
        live = cluster.wait_for(claim(name=name))
        if volume_name:
            reference = {key: live["metadata"][key] for key in ("name", "namespace", "uid")}
            made = volume("Delete", claimRef=reference, storageClassName="slow")
            cluster.delete_later(cluster.create(merged(made, {"metadata": {"name": volume_name(live)}})))
        cluster.wait_for(live, lambda each: each["status"]["phase"] == "Bound")
        cluster.node.steer(SUCCEED)
        return error_of(failing.result)

    release = provider.create("app", atomic(), token=RELEASE)
    assert "rolled back" in failure(release, "provisioned", lambda live: f"pvc-{live['metadata']['uid']}")
    assert not is_intact(cluster, claim(name="provisioned"))

    reserved = {"name": "restored", "namespace": cluster.namespace}
    cluster.delete_later(cluster.create(volume("Delete", claimRef=reserved, storageClassName="slow")))
    assert "risks data which was there before" in failure(release, "restored", None)
    assert is_intact(cluster, claim(name="restored"))


@one_helm
def test_an_install_whose_operator_adopts_an_old_claim_is_not_undone(provider, cluster, background, atomic, new_crd):  # noqa: F811
    crd = cluster.create(new_crd())
    old = bind(cluster, cluster.create(claim()))
    # A timestamp has whole seconds, and the server's clock is known to within one more.
    born = datetime.fromisoformat(old["metadata"]["creationTimestamp"])
    eventually(lambda: datetime.now(UTC) > born + timedelta(seconds=3))
    cluster.node.steer(HOLD)
    inputs = atomic(widget(crd), hook(job("check"), "post-install")) | BAD
    failing = background(provider.create, "app", inputs, token=RELEASE)

    database = cluster.wait_for(widget(crd))
    owner = {key: database[key] for key in ("apiVersion", "kind")}
    owner |= {key: database["metadata"][key] for key in ("name", "uid")}
    cluster.patch(old, {"metadata": {"ownerReferences": [owner]}})
    cluster.node.steer(SUCCEED)
    assert "risks data which was there before" in error_of(failing.result)
    assert is_intact(cluster, database) and is_intact(cluster, old)


@one_helm
def test_a_failed_upgrade_is_not_cleaned_up_if_that_deletes_claims_that_were_there(provider, cluster, atomic):
    cleaning = {"atomic": False, "cleanupOnFail": True}
    release = provider.create("app", atomic() | cleaning, token=RELEASE)
    restored = bind(cluster, cluster.create(claim(name="data-db-0")))
    database = stateful_set(whenDeleted="Delete")
    error_of(release.up, atomic(database, hook(config_map("not a name"), "post-upgrade")) | cleaning)
    assert is_intact(cluster, database) and is_intact(cluster, restored)
    assert any("in spite of cleanupOnFail" in each for each in provider.warnings)


@one_helm
def test_cleaning_up_spares_a_new_claim_that_has_bound_a_waiting_volume(provider, cluster, background, atomic):
    cleaning = {"atomic": False, "cleanupOnFail": True, "skipAwait": True}
    release = provider.create("app", atomic() | cleaning, token=RELEASE)
    refused = hook(config_map("not a name"), "post-upgrade", weight=1)
    kept = merged(config_map("kept"), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    inputs = atomic(config_map("new"), claim(name="empty"), kept, refused) | cleaning
    assert "new objects were deleted" in error_of(release.up, inputs)
    assert not (cluster.find(config_map("new")) or is_intact(cluster, claim(name="empty")))
    assert cluster.find(kept) and cluster.find(config_map("app"))

    def spares(added, place):
        """The hook holds Helm until the claim is bound. It is the chart's own, or lies in the chart's Namespace."""
        reserved = {"name": "restored", "namespace": place}
        data = merged(claim(), {"metadata": reserved})
        cluster.delete_later(cluster.create(volume("Delete", claimRef=reserved, storageClassName="slow")))
        cluster.node.steer(HOLD)
        failing = background(release.up, atomic(added, hook(job(f"in-{place}"), "post-upgrade"), refused) | cleaning)
        cluster.wait_for(added)
        cluster.wait_for(cluster.find(data) or cluster.create(data), lambda each: each["status"]["phase"] == "Bound")
        cluster.node.steer(SUCCEED)
        assert "in spite of cleanupOnFail" in error_of(failing.result)
        return is_intact(cluster, added) and is_intact(cluster, data)

    assert spares(claim(name="restored"), cluster.namespace)
    place = f"{cluster.namespace}-new"
    assert spares(cluster.delete_later(ref("v1", "Namespace", place)), place)


@one_helm
def test_an_unready_release_is_not_forgotten_whatever_becomes_of_the_rollback(provider, atomic):
    inputs = atomic(hook(config_map("not a name"), "pre-install")) | BAD
    release = provider.resource("app", inputs | {"atomic": False}, token=RELEASE)
    error_of(release.up)
    for ending in "not rolled back", "rolled back to revision 2":
        assert ending in error_of(release.up, inputs)
        release.refresh()
        assert release.preview().op == "update"


def test_ctrl_c_lets_a_rollback_finish(provider, helm, cluster, background, atomic):
    inputs = atomic(hook(job("restore"), "pre-rollback"))
    release = provider.create("app", inputs, token=RELEASE)
    cluster.node.steer(HOLD)
    upgrading = background(release.up, inputs | BAD)
    eventually(lambda: cluster.list("v1", "Pod"), "the rollback's hook")
    provider.plugin.cancel()
    cluster.node.steer(SUCCEED)
    assert "rolled back to revision 1" in error_of(upgrading.result)
    assert history(helm)[-1] == "deployed" and cluster.get(config_map("app"))["data"]["greeting"] == "hello"


@one_helm
@pytest.mark.parametrize("option", ["atomic", "cleanupOnFail"])
def test_a_cancel_does_not_keep_the_guard_from_looking(option, provider, cluster, background, atomic):
    undoing = {"atomic": False} | {option: True}
    release = provider.create("app", atomic() | undoing, token=RELEASE)
    cluster.node.steer(HOLD)
    upgrading = background(release.up, atomic(stateful_set(replicas=1)) | undoing)
    cluster.wait_for(claim(name="data-db-0"))
    provider.plugin.cancel()
    assert f"because {option} is set" in error_of(upgrading.result)
    assert not is_intact(cluster, stateful_set())
