"""500 lifecycle operations with a fault in one request in five. KUBE_TEST_SOAK_SEED chooses another run."""

import os
import random

from integration.harness.client import ref
from integration.harness.manifests import annotated, config_map, crd, merged, web, widget
from integration.harness.proxy import PASSING_FAULTS
from integration.harness.wire import revealed

SEED = os.environ.get("KUBE_TEST_SOAK_SEED", "0")
LANES, OPERATIONS_PER_LANE = 10, 50
MARK = "soak.example.com/revision"


def makers(definition):
    """Functions from a name and a number to a manifest. A new number replaces the auto-named ConfigMap."""
    return [
        lambda name, n: config_map(name, **{f"k{n}": "v"}),
        lambda _, n: config_map(None, a=str(n)),
        lambda name, _: config_map() | {"metadata": {"generateName": f"{name}-"}},
        lambda name, n: ref("v1", "Secret", name) | {"stringData": {"a": f"password-{n}"}},
        lambda name, n: annotated(web(name, image=f"example.invalid/app:{n}", replicas=0), skipAwait="true"),
        lambda name, n: widget(definition, name, size=n),
    ]


def run_lane(lane, provider, definition):
    """Operate on one resource after another. Returns those that are left."""
    chance, alive = random.Random(f"{SEED}/{lane}"), {}
    for revision in range(OPERATIONS_PER_LANE):
        slot = chance.randrange(len(makers(definition)))
        name = f"lane-{lane}-{slot}"
        manifest = merged(makers(definition)[slot](name, revision), {"metadata": {"labels": {MARK: str(revision)}}})
        match chance.choice(["up", "up", "refresh", "destroy"]) if slot in alive else "create":
            case "create":
                alive[slot] = provider.create(name, manifest)
            case "up":
                assert alive[slot].up(manifest).op in ("update", "replace")
            case "refresh":
                assert alive[slot].refresh().op == "same"
            case "destroy":
                alive.pop(slot).destroy()
    return list(alive.values())


def essence(obj):
    return obj["metadata"]["uid"], obj["metadata"]["labels"][MARK], obj.get("data"), obj.get("spec")


def test_state_and_cluster_agree_after_a_soak(make_provider, proxy, cluster, background):
    definition, chance = cluster.install_crd(crd()), random.Random(SEED)
    # A stalled request lasts until the timeout.
    providers = [
        make_provider(
            {"enableServerSideApply": mode, "kubeClientSettings": {"timeout": 4}}, kubeconfig=proxy.kubeconfig
        )
        for mode in (True, False)
    ]
    proxy.choose = lambda _: chance.choice(PASSING_FAULTS) if chance.random() < 1 / 5 else None

    lanes = [background(run_lane, lane, providers[lane % 2], definition) for lane in range(LANES)]
    resources = [resource for lane in lanes for resource in lane.result()]

    assert set(proxy.faults) == set(PASSING_FAULTS)
    kinds = {(manifest["apiVersion"], manifest["kind"]) for manifest in (make("a", 0) for make in makers(definition))}
    in_cluster = [essence(live) for kind in kinds for live in cluster.list(*kind, labelSelector=MARK)]
    assert sorted(essence(revealed(resource.outputs)) for resource in resources) == sorted(in_cluster)
    for resource in resources:
        assert resource.outputs["metadata"]["labels"][MARK] == resource.manifest["metadata"]["labels"][MARK]
