"""The plugin is killed after each write of each procedure, and the next run starts from the state before it."""

import copy
import itertools
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pytest

from integration.day_two.samples import (
    BROKEN,
    NEWER,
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
    without_replicas,
)
from integration.faults.test_killed_plugin import stack  # noqa: F401
from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.proxy import fault_proxy
from integration.harness.wire import in_the_clear
from integration.lifecycle.samples import containers, env, managers

SIDE_BY_SIDE = 6
CANARY = "canary-3f9a61c2d8"
DELETING = {"whenDeleted": "Delete", "whenScaled": "Delete"}


@dataclass
class Edit:
    """`before` and `after` take the workload's name and a storage class."""

    before: object
    after: object
    writes: int
    keeps_pods: bool = False
    size: str = "1Gi"


stateful = partial(database, persistentVolumeClaimRetentionPolicy=DELETING)


def consenting(name, disk, **spec):
    return manifests.annotated(stateful(name, disk, **spec), allowDataLoss="true")


EDITS = {
    "growth": Edit(stateful, partial(stateful, sizes={"data": "2Gi"}), writes=10, keeps_pods=True, size="2Gi"),
    "service": Edit(stateful, partial(stateful, serviceName="second"), writes=10),
    "template": Edit(stateful, partial(stateful, sizes={"data": "1Gi", "logs": "1Gi"}), writes=10),
    "no template": Edit(partial(consenting, sizes={"data": "1Gi", "logs": "1Gi"}), consenting, writes=10),
    "selector": Edit(lambda name, disk: web(name), lambda name, disk: web(name, tier="a"), writes=9),
}


def killed_after(writes, cluster, make_provider, resource, manifest):
    """Whether the update got as far as that many writes. The resource's state stays as it was."""
    with fault_proxy(cluster) as proxy:
        doomed, count = make_provider(kubeconfig=proxy.kubeconfig), itertools.count(1)

        def kill_if_last(exchange):
            with exchange.forwarded() as response:
                if response.status < 300 and next(count) == writes:
                    doomed.plugin.process.signal_group(signal.SIGKILL)
                    exchange.reset()
                else:
                    exchange.answer(response.status, response.read(), [("Content-Type", "application/json")])

        proxy.choose = lambda seen: kill_if_last if seen.writes else None
        try:
            copy.copy(resource).using(doomed).up(manifest)
        except PluginError as error:
            assert error.code.name == "UNAVAILABLE", error
            return True
        return False


def side_by_side(case, arguments):
    with ThreadPoolExecutor(SIDE_BY_SIDE) as threads:
        for future in [threads.submit(case, *each) for each in arguments]:
            future.result()


def scaled_by_another(provider, cluster, manifest):
    """If the count were lost, a pod would stop and its claim be deleted."""
    resource = deploy(provider, cluster, manifest)
    resource.up(without_replicas(manifest))
    count = {"apiVersion": "apps/v1", "kind": manifest["kind"], "metadata": manifest["metadata"]}
    cluster.apply(count | {"spec": {"replicas": 2}}, manager="autoscaler")
    return resource


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_the_next_update_finishes_with_nothing_lost(provider, make_provider, cluster, edit):
    disk = storage_class(cluster)

    def case(writes, refreshes):
        name = f"app{writes}{'r' if refreshes else ''}"
        resource = scaled_by_another(provider, cluster, edit.before(name, disk))
        running, stored = uids(pods(cluster, name)), uids(claims(cluster, name))
        edited = without_replicas(edit.after(name, disk))
        assert killed_after(writes, cluster, make_provider, resource, edited)

        if refreshes:
            assert resource.refresh().op != "delete", name
        resource.preview(edited)
        resource.up(edited)
        assert_finished(cluster, resource)
        live = cluster.get(edited)
        assert live["spec"]["replicas"] == live["status"]["readyReplicas"] == len(pods(cluster, name)) == 2
        assert "autoscaler" in {entry["manager"] for entry in live["metadata"]["managedFields"]}, name
        assert uids(pods(cluster, name)) & running == (running if edit.keeps_pods else set()), name
        assert stored <= uids(claims(cluster, name)), name
        assert set(sizes(cluster, name).values()) <= {edit.size}, name
        resource.assert_quiet()

    side_by_side(case, itertools.product(range(1, edit.writes + 1), [False, True]))
    resource = scaled_by_another(provider, cluster, edit.before("whole", disk))
    edited = without_replicas(edit.after("whole", disk))
    assert not killed_after(edit.writes + 1, cluster, make_provider, resource, edited), "a step was not tried"


@pytest.mark.parametrize("edit", [EDITS["growth"], EDITS["selector"]], ids=["growth", "selector"])
def test_a_destroy_leaves_nothing_behind(make_provider, cluster, edit):
    disk, provider = storage_class(cluster), make_provider({"allowDataLoss": True})

    def case(writes):
        name = f"app{writes}"
        resource = deploy(provider, cluster, edit.before(name, disk))
        assert killed_after(writes, cluster, make_provider, resource, edit.after(name, disk))
        resource.destroy()
        assert not copies(cluster, name)

    side_by_side(case, [[writes] for writes in range(1, edit.writes + 1)])
    kinds = "statefulsets,deployments,replicasets,controllerrevisions,pods,persistentvolumeclaims"
    eventually(lambda: not cluster.kubectl("get", kinds, "--output=name"), "the namespace to be empty")


def test_while_the_set_is_gone_its_claims_are_guarded_and_the_edit_can_be_undone(provider, make_provider, cluster):
    disk = storage_class(cluster)
    db = deploy(provider, cluster, stateful("db", disk))
    patch = provider.create("team", manifests.merged(db.manifest, {"spec": None}), patch=True)
    running = uids(pods(cluster, "db"))
    assert killed_after(3, cluster, make_provider, db, stateful("db", disk, serviceName="second"))
    cluster.wait_until_gone(db.manifest)

    with pytest.raises(PluginError, match="data loss"):
        db.destroy()
    with pytest.raises(PluginError, match="data loss"):
        db.preview(stateful("db", disk, sizes={"other": "1Gi"}))
    assert patch.refresh().op == db.refresh().op == "same"
    assert db.up().op == "update"
    assert uids(pods(cluster, "db")) == running
    assert_finished(cluster, db)


def test_under_the_engine_a_refresh_brings_back_a_set_whose_edit_was_undone(stack, proxy, cluster):  # noqa: F811
    def program(**edit):
        properties = stateful(replicas=1, **edit)
        return f"resources: {json.dumps({'db': {'type': 'kube:apps/v1:StatefulSet', 'properties': properties}})}"

    stack.up(program())
    running = uids(pods(cluster, "db"))
    proxy.inject(stack.kill_plugin, when=lambda seen: seen.writes and seen.method == "DELETE")
    assert not stack.up(program(serviceName="second"), check=False).ok
    cluster.wait_until_gone(stateful())

    stack.up(program(), refresh=True)
    assert cluster.get(stateful())["spec"]["serviceName"] == "first"
    assert (uids(pods(cluster, "db")), copies(cluster)) == (running, [])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ({"replace": "**::db"}, {}),
        ({"replace": "**::db", "refresh": True}, {}),
        ({"replace": "**::db", "refresh": True, "run_program": True}, {}),
        ({}, {"replaceOnChanges": ["spec.serviceName"], "deleteBeforeReplace": False}),
    ],
    ids=["flag", "refresh", "refresh with the program", "option"],
)
def test_a_replacement_that_creates_first_is_not_made_past_the_copy(stack, proxy, cluster, flags, options):  # noqa: F811
    def program(options, **edit):
        properties = consenting("db", None, replicas=1, **edit)
        db = {"type": "kube:apps/v1:StatefulSet", "properties": properties, "options": options}
        return f"resources: {json.dumps({'db': db})}"

    stack.up(program({}))
    # After a failed update the Diff of a refresh finds a change, though `--replace` has no Diff of its own.
    assert not stack.up(program({"customTimeouts": {"update": "1s"}}, minReadySeconds=3600), check=False).ok
    proxy.inject(stack.kill_plugin, when=lambda seen: seen.writes and seen.method == "DELETE")
    assert not stack.up(program({}, serviceName="second"), check=False).ok
    cluster.wait_until_gone(stateful())

    run = stack.up(program(options, serviceName="second"), check=False, **flags)
    assert "Made from the program alone" in "".join(run.errors)
    assert not cluster.find(stateful())


def test_a_reader_sees_no_secret_before_the_managers_are_back(provider, make_provider, cluster):
    def program(**labels):
        manifest = web(**labels)
        containers(manifest)[0]["env"] = env(PASSWORD=Secret(CANARY))
        return manifest

    resource = deploy(provider, cluster, program())
    assert killed_after(4, cluster, make_provider, resource, program(tier="a"))
    assert "pulumi-kube/recreate" in managers(cluster.get(resource.outputs))
    resource.refresh()
    read = make_provider(stack="other").import_("kube:apps/v1:Deployment", resource.id)
    assert CANARY not in str(in_the_clear([resource.inputs, resource.outputs, read.inputs, read.outputs]))


def test_a_mended_template_gets_past_the_broken_pod_after_a_kill(provider, make_provider, cluster):
    def case(writes, refreshes):
        name = f"app{writes}{'r' if refreshes else ''}"
        db = deploy(provider, cluster, database(name))
        with pytest.raises(PluginError):
            db.up(database(name, image=BROKEN))
        assert killed_after(writes, cluster, make_provider, db, database(name, image=NEWER))
        if refreshes:
            db.refresh()
        db.up(database(name, image=NEWER))
        eventually(lambda: [pod["spec"]["containers"][0]["image"] for pod in pods(cluster, name)] == [NEWER, NEWER])

    side_by_side(case, itertools.product([1, 2], [False, True]))
