"""A new selector for a Deployment: the old ReplicaSets serve with no owner until the new pods are ready."""

from collections.abc import Iterator, Sequence

from pulumi_resource_kube.kinds.steps import (
    WRITE_INPUTS,
    Await,
    AwaitReady,
    CannotProceed,
    Plan,
    Procedure,
    Recreate,
    Remove,
    Situation,
    Step,
    required,
)
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, maps_in
from pulumi_resource_kube.readiness.rule import Look, Query, Requirement, owned_by
from pulumi_resource_kube.readiness.status import count, is_observed, is_terminating

REPLICA_SET = Kind("apps", "v1", "ReplicaSet")


def _plan(situation: Situation, look: Look) -> Plan:
    live = situation.live
    ref = Ref.of(situation.live)
    if not (situation.must_recreate or situation.orphans):
        return Plan([WRITE_INPUTS])
    replica_sets = required(live, look, Query(REPLICA_SET, ref.namespace))
    old = list(filter(situation.is_orphan, replica_sets))
    steps: list[Step] = []
    if situation.must_recreate:
        _require_leave_to_overlap(live, situation.wanted)
        owned = owned_by(live, replica_sets)
        old += owned
        steps.append(Recreate(f"recreate {ref} with its new selector, while its pods go on serving", owned))
    if situation.must_recreate or old:
        _require_rolling_update(situation.wanted)
    steps.append(WRITE_INPUTS)
    if old:
        steps += _retirement(situation, old)
    return Plan(steps)


def _retirement(situation: Situation, old: Sequence[Object]) -> Iterator[Step]:
    live = situation.live
    is_serving = is_observed(live) and count(live, "availableReplicas") >= dig(live, "spec", "replicas", default=1)
    yield AwaitReady("wait for its new pods", live)
    if not (is_serving or situation.must_recreate):
        yield Await("wait for all its pods to be available")
    for replica_set in old:
        if not is_terminating(replica_set):
            summary = f"delete {Ref.of(replica_set)} and its pods, unless it has been adopted"
            yield Remove(summary, replica_set, "Foreground", is_exact=True)
    yield Await("wait for the old pods to stop")


def _require_rolling_update(wanted: Object) -> None:
    if dig(wanted, "spec", "paused"):
        raise CannotProceed(wanted, "it is paused, so no pods would start under a new selector. Resume it.")
    if runs_one_generation(wanted):
        raise CannotProceed(
            wanted,
            "under the strategy Recreate, old and new pods must not run together. Declare spec.strategy.type as "
            "RollingUpdate until the selector has changed.",
        )


def _require_leave_to_overlap(live: Object, wanted: Object) -> None:
    """Like `Recreate`, a `maxSurge` of 0 is a way to keep a second writer off a volume."""
    shared = _written_claims(live) & _written_claims(wanted)
    if shared and dig(wanted, "spec", "strategy", "rollingUpdate", "maxSurge") in (0, "0%"):
        raise CannotProceed(
            wanted,
            f"its maxSurge is 0, but old and new pods would run together, and write to {', '.join(sorted(shared))}. "
            "If they may, raise maxSurge until the selector has changed. If not, declare spec.strategy.type as "
            "Recreate, which stops the old pods first.",
        )


def _written_claims(deployment: Object) -> set[str]:
    volumes = maps_in(dig(deployment, "spec", "template", "spec", "volumes"))
    sources = maps_in([volume.get("persistentVolumeClaim") for volume in volumes])
    return {str(source.get("claimName")) for source in sources if not source.get("readOnly")}


def runs_one_generation(deployment: Object) -> bool:
    return bool(dig(deployment, "spec", "strategy", "type") == "Recreate")


def _covers(path: Path, live: Object, new: Object) -> bool:
    return not (runs_one_generation(live) or runs_one_generation(new))


def _by_hand(live: Object, wanted: Object, orphaning: str) -> list[str]:
    return [
        f"run `{orphaning}`, which leaves its pods serving",
        "update again",
        f"once the new pods are ready, delete the ReplicaSets {Ref.of(live).name}-* that still have no owner",
    ]


NEW_SELECTOR = Procedure(
    plan=_plan,
    covers=_covers,
    dependents=Query(REPLICA_SET, None, (Requirement("pod-template-hash"),)),
    by_hand=_by_hand,
)
