"""The edits to a StatefulSet that the server refuses, and the rollouts that its controller cannot finish."""

from collections.abc import Iterator, Sequence

from pulumi_resource_kube.kinds.pods import POD
from pulumi_resource_kube.kinds.stateful_claims import (
    claim_templates,
    deletes_claims,
    deletes_scaled_claims,
    ordinal_of,
    ordinals,
    template_of_claim,
)
from pulumi_resource_kube.kinds.steps import (
    WRITE_INPUTS,
    Amend,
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
    selector_of,
)
from pulumi_resource_kube.kinds.storage import CLAIM
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.quantities import parse_quantity
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig, maps_in
from pulumi_resource_kube.readiness.rule import Look, Query, Requirement, owned_by
from pulumi_resource_kube.readiness.status import condition_with, count, is_observed, is_terminating

REVISION = Kind("apps", "v1", "ControllerRevision")

_SIZE = ("spec", "resources", "requests", "storage")
_FIXED_IN_A_CLAIM = ("storageClassName", "accessModes", "selector", "dataSource", "volumeAttributesClassName")


def _plan(situation: Situation, look: Look) -> Plan:
    live = situation.live
    ref = Ref.of(situation.live)
    pod_query = Query(POD, ref.namespace, selector_of(live), prefix=f"{ref.name}-")
    if not (situation.must_recreate or situation.original):
        return Plan([WRITE_INPUTS, *_unblocking(situation, _members(situation, look(pod_query) or ()))])

    pods = _members(situation, required(live, look, pod_query))
    has_claims = any(map(claim_templates, (_before(situation), live, situation.wanted)))
    claims = required(live, look, Query(CLAIM, ref.namespace)) if has_claims else ()
    too_small = _too_small(claims, situation.wanted, _grown(_before(situation), situation.wanted))
    steps: list[Step] = [_growth(claim, size) for claim, size in too_small if _is_bound(claim)]
    if situation.must_recreate:
        _require_at_rest(situation, pods)
        revisions = look(Query(REVISION, ref.namespace, selector_of(live))) or ()
        steps.append(Recreate(f"recreate {ref} around its pods", owned_by(live, [*pods, *claims, *revisions])))
    steps.append(WRITE_INPUTS)
    steps += _reclaiming(situation, claims)
    steps += _unblocking(situation, pods)
    steps += _replacement(situation, pods)
    if _is_awaited(situation.wanted):
        # Until then the saved copy is all that knows the last good revision.
        steps.append(AwaitReady("wait for it to be ready", live))
    return Plan(steps, [*_unable_to_grow(too_small), *_unchanged_claims(_before(situation), situation.wanted, claims)])


def _inheritance(new: Object, predecessor: Object | None, look: Look) -> Plan:
    """A new set takes the claims that have its names as they are, so those that are too small must grow.

    The set that it replaces may be gone by now. Only while that is there can an edit be seen to have asked for this.
    """
    if not claim_templates(new) or (predecessor and deletes_claims(predecessor)):
        return Plan([])
    asked_for = _grown(predecessor, new) if predecessor else {}
    query = Query(CLAIM, Ref.of(new).namespace)
    claims = required(new, look, query) if asked_for else look(query) or ()
    too_small = _too_small(claims, new, _sizes(new))
    steps = [
        _growth(claim, size, is_optional=template_of_claim(claim, new) not in asked_for)
        for claim, size in too_small
        if _is_bound(claim)
    ]
    return Plan(steps, [*_unable_to_grow(too_small), *_unchanged_claims(predecessor or new, new, claims)])


def _needs_its_copy(new: Object, look: Look) -> bool:
    """Only the copy has the count that an autoscaler, or a person, had given the set."""
    if not claim_templates(new):
        return False
    if dig(new, "spec", "replicas") is None:
        return True
    if not deletes_scaled_claims(new):
        return False
    claims = look(Query(CLAIM, Ref.of(new).namespace))
    places = ordinals(new) or ()
    return claims is None or any(template_of_claim(each, new) and ordinal_of(each) not in places for each in claims)


def _members(situation: Situation, candidates: Sequence[Object]) -> list[Object]:
    """The set's pods, adopted or not, lowest ordinal first."""
    name = situation.live["metadata"]["name"]
    named = [pod for pod in candidates if pod["metadata"]["name"] == f"{name}-{ordinal_of(pod)}"]
    ours = [pod for pod in named if owned_by(situation.live, [pod]) or not dig(pod, "metadata", "ownerReferences")]
    return sorted(ours, key=ordinal_of)


def _before(situation: Situation) -> Object:
    return situation.original or situation.live


def _require_at_rest(situation: Situation, pods: Sequence[Object]) -> None:
    """A new set knows one revision alone, and starts any pod that it lacks from that one."""
    live, wanted = situation.live, situation.wanted
    if set(selector_of(wanted)) != set(selector_of(live)):
        raise CannotProceed(
            live,
            "the program has not changed its selector, but admission has given it another. To leave that, add the "
            'resource option ignoreChanges: ["spec.selector"].',
        )
    if _partition(wanted):
        raise CannotProceed(
            live,
            "it must be recreated, and would forget the revision of the pods below its partition. Finish the rollout "
            "with spec.updateStrategy.rollingUpdate.partition at 0 first, and keep it at 0 for this edit.",
        )
    if situation.is_deleted or situation.is_recreated:
        return  # It has forgotten already, and this edit may be the cure.
    behind = [pod for pod in pods if _revision(pod) != dig(live, "status", "updateRevision")]
    if behind and _rolls(live):
        raise CannotProceed(
            live,
            f"it must be recreated, and would forget its rollout, which has yet to reach {_names(behind)}. "
            "Finish or undo the change to its pod template first, in an update of its own.",
        )
    unready = [pod for pod in pods if not _is_ready(pod)]
    if unready and any(_is_ready(pod) and _is_misfit(pod, situation) for pod in pods):
        raise CannotProceed(
            live, f"its pods must be replaced one at a time, and some are not ready ({_names(unready)}). Mend those."
        )


def _growth(claim: Object, size: str, *, is_optional: bool = False) -> Amend:
    summary = f"grow {Ref.of(claim)} from {dig(claim, *_SIZE)} to {size}"
    patch = {"spec": {"resources": {"requests": {"storage": size}}}}
    return Amend(summary, claim, patch, is_optional=is_optional, is_irreversible=True)


def _too_small(claims: Sequence[Object], stateful_set: Object, sizes: dict[str, str]) -> list[tuple[Object, str]]:
    """Its claims at any ordinal that lack their template's size in `sizes`, each with that size."""
    sized = ((claim, sizes.get(template_of_claim(claim, stateful_set) or "", "")) for claim in claims)
    return [(claim, size) for claim, size in sized if _is_less(dig(claim, *_SIZE), size) and not is_terminating(claim)]


def _sizes(stateful_set: Object) -> dict[str, str]:
    """By the template's name."""
    return {name: dig(template, *_SIZE) for name, template in claim_templates(stateful_set).items()}


def _grown(before: Object, after: Object) -> dict[str, str]:
    old = _sizes(before)
    return {name: size for name, size in _sizes(after).items() if _is_less(old.get(name), size)}


def _is_less(left: str | None, right: str | None) -> bool:
    """The server judges what is not a quantity."""
    try:
        return parse_quantity(left or "") < parse_quantity(right or "")
    except ValueError:
        return False


def _unable_to_grow(too_small: Sequence[tuple[Object, str]]) -> Iterator[str]:
    for claim, size in too_small:
        if not _is_bound(claim):
            yield (
                f"{Ref.of(claim)} is not bound, so it cannot grow to {size}. If it is still Pending after this "
                "update, it holds nothing: delete it and any pod that waits for it, and it is made again at that size"
            )


def _unchanged_claims(before: Object, after: Object, claims: Sequence[Object]) -> Iterator[str]:
    old = claim_templates(before)
    in_use = {template_of_claim(claim, after) for claim in claims}
    for name, template in claim_templates(after).items():
        if name in old and name in in_use and (kept := _kept_by_claims(old[name], template)):
            yield f'existing claims of the template "{name}" keep their old {", ".join(kept)}. Only new ones change'


def _kept_by_claims(old: Object, new: Object) -> list[str]:
    kept = [field for field in _FIXED_IN_A_CLAIM if dig(old, "spec", field) != dig(new, "spec", field)]
    if dig(old, "spec", "volumeMode", default="Filesystem") != dig(new, "spec", "volumeMode", default="Filesystem"):
        kept.append("volumeMode")
    if _is_less(dig(new, *_SIZE), dig(old, *_SIZE)):
        kept.append("size")
    return kept + [
        field
        for field in ("labels", "annotations")
        if dig(old, "metadata", field, default={}) != dig(new, "metadata", field, default={})
    ]


def _reclaiming(situation: Situation, claims: Sequence[Object]) -> Iterator[Amend]:
    """The controller takes back only the claims that have a pod. The others would outlive `whenDeleted: Delete`."""
    live, wanted = situation.live, situation.wanted
    owner = {key: live[key] for key in ("apiVersion", "kind")} | {key: live["metadata"][key] for key in ("name", "uid")}
    references = [owner | {"controller": True}]
    orphans = owned_by(live, claims) if situation.must_recreate else filter(situation.is_orphan, claims)
    for claim in orphans:
        if _takes_along(wanted, claim) and ordinal_of(claim) not in (ordinals(wanted) or ()):
            metadata = {"ownerReferences": references, "resourceVersion": claim["metadata"]["resourceVersion"]}
            yield Amend(f"give {Ref.of(claim)} back to its set", claim, {"metadata": metadata})


def _unblocking(situation: Situation, pods: Sequence[Object]) -> Iterator[Step]:
    """The controller waits for a broken pod to be ready before it replaces it, even once its template is mended."""
    live, wanted = situation.live, situation.wanted
    if not _rolls(wanted):
        pods = _replaced_so_far(situation, pods)
    first_rolled = dig(wanted, "spec", "ordinals", "start", default=0) + _partition(wanted)
    # A recreated set calls its first revision current, whatever became of it.
    current = dig(_before(situation), "status", "currentRevision")
    if situation.is_rollback:
        current = None  # A failed revision becomes current if its pods are ready for a moment before they crash.
    if situation.was_never_ready and not any(map(_is_ready, pods)):
        current = None  # A set's first revision is current from the start.
    broken = [pod for pod in pods if not (_is_ready(pod) or is_terminating(pod)) and _revision(pod) != current]
    broken = [pod for pod in broken if ordinal_of(pod) >= first_rolled]
    if broken and situation.is_written and not is_observed(live):
        yield Await("wait for its controller to see the new template")
        return
    is_superseded = not situation.is_written and wanted["spec"]["template"] != live["spec"]["template"]
    for pod in broken:
        if is_superseded or _revision(pod) != dig(live, "status", "updateRevision"):
            summary = f"delete {Ref.of(pod)}, which is not ready on an abandoned template and blocks the rollout"
            yield Remove(summary, pod, is_exact=True, is_optional=True)


def _replaced_so_far(situation: Situation, pods: Sequence[Object]) -> list[Object]:
    """The pods that an unfinished procedure has had made. Even under OnDelete, it must be able to make them again."""
    if situation.must_recreate or not (situation.is_recreated and _other_shapes(situation)):
        return []
    return [pod for pod in pods if pod["metadata"]["uid"] not in situation.orphans]


def _replacement(situation: Situation, pods: Sequence[Object]) -> Iterator[Step]:
    """The controller cannot edit a pod's volumes or subdomain, and does not replace it for them."""
    wanted = situation.wanted
    places = ordinals(wanted) or range(0)
    staying = [pod for pod in pods if ordinal_of(pod) in places and not is_terminating(pod)]
    misfits = [pod for pod in staying if _is_misfit(pod, situation)]
    fitting = [pod for pod in staying if pod not in misfits]
    if not misfits:
        if _other_shapes(situation) and _is_awaited(wanted):
            yield from _waits(wanted, places, fitting)
        return

    # The controller gets no further than the first pod that lacks a claim, so it would not bring back a higher one.
    is_upwards = any(_lacks_claim(pod, wanted) for pod in misfits)
    down = [pod for pod in misfits if not _is_ready(pod)]
    # One that is down costs nothing to replace, and the controller may be waiting for it.
    queue = misfits if is_upwards else [*down, *(pod for pod in reversed(misfits) if pod not in down)]
    first = queue[0]
    if is_upwards or first in down:
        places = range(places.start, ordinal_of(first))
    yield from _waits(wanted, [place for place in places if place not in map(ordinal_of, misfits)], fitting)
    if down and first not in down:
        yield Await(f"wait for {_names(down)} to be ready")
    for pod in queue:
        yield Remove(f"replace {Ref.of(pod)}, and wait for it to be ready", pod)


def _waits(stateful_set: Object, places: Sequence[int], pods: Sequence[Object]) -> Iterator[Step]:
    """For a ready pod at each of those ordinals."""
    by_ordinal = {ordinal_of(pod): pod for pod in pods}
    for place in places:
        summary = f"wait for its pod {stateful_set['metadata']['name']}-{place}"
        pod = by_ordinal.get(place)
        if pod:
            yield AwaitReady(summary, pod, dig(stateful_set, "spec", "minReadySeconds", default=0))
        if not (pod and _is_ready(pod)):
            yield Await(summary)


def _is_awaited(stateful_set: Object) -> bool:
    """Whether the program wants the usual wait. One that protects a pod which still serves is made regardless."""
    options = options_of(stateful_set)
    return not (options.skip_await or options.wait_for)


def _reshapes_pods(before: Object, after: Object) -> bool:
    return claim_templates(before).keys() != claim_templates(after).keys() or _service(before) != _service(after)


def _service(stateful_set: Object) -> object:
    return dig(stateful_set, "spec", "serviceName", default="")


def _other_shapes(situation: Situation) -> list[Object]:
    """The earlier sets whose pods are not as the wanted one would make them."""
    earlier = filter(None, (situation.original, situation.predecessor, situation.live))
    return [each for each in earlier if _reshapes_pods(each, situation.wanted)]


def _is_misfit(pod: Object, situation: Situation) -> bool:
    """Never a pod that the new set has made. What a webhook does to one would be done to the next."""
    wanted = situation.wanted
    others = _other_shapes(situation)
    if not others or not (situation.must_recreate or pod["metadata"]["uid"] in situation.orphans):
        return False
    dropped = {template for each in others for template in claim_templates(each)} - claim_templates(wanted).keys()
    has_dropped_claim = any(_mounts_claim(pod, template) for template in dropped)
    has_other_service = dig(pod, "spec", "subdomain", default="") != _service(wanted)
    return has_other_service or has_dropped_claim or _lacks_claim(pod, wanted)


def _lacks_claim(pod: Object, stateful_set: Object) -> bool:
    return not all(_mounts_claim(pod, template) for template in claim_templates(stateful_set))


def _mounts_claim(pod: Object, template: str) -> bool:
    claim = f"{template}-{pod['metadata']['name']}"
    volumes = maps_in(dig(pod, "spec", "volumes"))
    return any(
        each["name"] == template and dig(each, "persistentVolumeClaim", "claimName") == claim for each in volumes
    )


def _is_ready(pod: Object) -> bool:
    return condition_with(pod, "Ready") is not None and not is_terminating(pod)


def _is_bound(claim: Object) -> bool:
    return bool(dig(claim, "status", "phase") == "Bound")


def _revision(pod: Object) -> object:
    return dig(pod, "metadata", "labels", "controller-revision-hash")


def _rolls(stateful_set: Object) -> bool:
    return bool(dig(stateful_set, "spec", "updateStrategy", "type") != "OnDelete")


def _partition(stateful_set: Object) -> int:
    partition = dig(stateful_set, "spec", "updateStrategy", "rollingUpdate", "partition")
    return partition if isinstance(partition, int) and _rolls(stateful_set) else 0


def _names(pods: Sequence[Object]) -> str:
    return ", ".join(pod["metadata"]["name"] for pod in pods)


def _covers(path: Path, live: Object, new: Object) -> bool:
    return path[:2] != ("spec", "selector")


def _is_held_up(live: Object, was_never_ready: bool) -> bool:
    has_two_revisions = dig(live, "status", "currentRevision") != dig(live, "status", "updateRevision")
    is_mid_rollout = has_two_revisions or count(live, "updatedReplicas") < count(live, "replicas")
    return _rolls(live) and (is_mid_rollout or was_never_ready)


def _takes_along(live: Object, dependent: Object) -> bool:
    return Kind.of(dependent) != CLAIM or (deletes_claims(live) and template_of_claim(dependent, live) is not None)


def _by_hand(live: Object, wanted: Object, orphaning: str) -> list[str]:
    name = live["metadata"]["name"]
    steps = [
        f"set spec.resources.requests.storage to {size} in each claim {template}-{name}-N"
        for template, size in _grown(live, wanted).items()
    ]
    steps += [f"with no rollout under way, run `{orphaning}`, which leaves its pods serving"]
    steps += ["update again"]
    if _reshapes_pods(live, wanted):
        added = claim_templates(wanted).keys() - claim_templates(live).keys()
        steps.append(f"meanwhile delete its pods one at a time, {'lowest' if added else 'highest'} first")
    return steps


AROUND_ITS_PODS = Procedure(
    plan=_plan,
    covers=_covers,
    is_held_up=_is_held_up,
    dependents=Query(POD, None, (Requirement("statefulset.kubernetes.io/pod-name"),)),
    needs_its_copy=_needs_its_copy,
    inheritance=_inheritance,
    takes_along=_takes_along,
    by_hand=_by_hand,
)
