"""The claims of a StatefulSet, and the ways in which it deletes them or leaves them behind.

A set finds its claims by their names alone: TEMPLATE-SET-ORDINAL.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from pulumi_resource_kube.kinds.rules import Contents, Rewrite, StoredData
from pulumi_resource_kube.kinds.storage import CLAIM, bound_claims
from pulumi_resource_kube.model.refs import Kind, Ref, known_ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_unknown, maps_in

_LEFT_BEHIND = "would be left behind, and new pods would start on empty ones"
_MOUNTS = ("volumeMounts", "volumeDevices")


def _lost_in_delete(old: Object, successors: Sequence[Object]) -> Contents | None:
    templates = claim_templates(old)
    if deletes_claims(old):
        return _claims(old, templates, "would be deleted by its retention policy")
    sets = [each for each in successors if Kind.of(each).group_kind == Kind.of(old).group_kind]
    namesake = next((each for each in sets if (ref := known_ref(each)) and ref.id == Ref.of(old).id), None)
    if namesake is None:
        return _claims(old, templates, _LEFT_BEHIND) if any(map(claim_templates, sets)) else None
    return _left_by_template(old, namesake) or _left_by_renumbering(old, namesake)


def _lost_in_update(rewrite: Rewrite) -> Iterator[Contents]:
    if _has_known_templates(rewrite.after) and (left := _left_by_template(rewrite.live, rewrite.after)):
        yield left
    if left := _left_by_renumbering(rewrite.live, rewrite.after):
        yield left
    elif not _is_scaled_on_purpose(rewrite):
        yield from _scaled_away(rewrite)


def _given_up(rewrite: Rewrite) -> Iterator[Contents]:
    if _is_scaled_on_purpose(rewrite):
        yield from _scaled_away(rewrite)


def _is_scaled_on_purpose(rewrite: Rewrite) -> bool:
    """An update also takes back a count that someone raised by hand, and its diff does not show that."""
    count = dig(rewrite.after, "spec", "replicas")
    is_edited = count is not None and count != dig(rewrite.previous, "spec", "replicas")
    return is_edited and _start(rewrite.live) == _start(rewrite.after)


def _scaled_away(rewrite: Rewrite) -> Iterator[Contents]:
    before, after = ordinals(rewrite.live), ordinals(rewrite.after)
    if before and after is not None and deletes_scaled_claims(rewrite.after) and not _within(before, after):
        outcome = "would be deleted by its policy whenScaled: Delete"
        yield _claims(rewrite.live, claim_templates(rewrite.live), outcome, lambda n: n in before and n not in after)


def _left_by_template(old: Object, new: Object) -> Contents | None:
    dropped = claim_templates(old).keys() - claim_templates(new).keys()
    return _claims(old, dropped, _LEFT_BEHIND) if dropped else None


def _has_known_templates(stateful_set: Object) -> bool:
    templates = dig(stateful_set, "spec", "volumeClaimTemplates", default=[])
    if stateful_set.get("spec") is UNKNOWN or not isinstance(templates, list):
        return False
    return all(isinstance(dig(template, "metadata", "name"), str) for template in templates)


def _left_by_renumbering(old: Object, new: Object) -> Contents | None:
    before, after = ordinals(old), ordinals(new)
    if not before or not after or before.start == after.start or _within(after, before) or _within(before, after):
        return None
    outcome = "would be deleted by its policy whenScaled: Delete" if deletes_scaled_claims(new) else _LEFT_BEHIND
    return _claims(old, claim_templates(old), outcome, lambda n: n in before and n not in after)


def _claims(
    stateful_set: Object, templates: Collection[str], outcome: str, has_ordinal: Callable[[int], bool] = lambda n: True
) -> Contents:
    def is_one(claim: Object) -> bool:
        return template_of_claim(claim, stateful_set) in templates and has_ordinal(ordinal_of(claim))

    return bound_claims(Ref.of(stateful_set).namespace, outcome, is_one)


def ordinal_of(obj: Object) -> int:
    """Of a pod or a claim. Negative if its name ends in none."""
    ending = obj["metadata"]["name"].rpartition("-")[2]
    return int(ending) if ending.isdecimal() else -1


def template_of_claim(claim: Object, stateful_set: Object) -> str | None:
    name = claim["metadata"]["name"]
    ending = f"-{stateful_set['metadata']['name']}-{ordinal_of(claim)}"
    return next((template for template in claim_templates(stateful_set) if name == template + ending), None)


def has_made_claim(stateful_set: Object, other: Object) -> bool:
    return Kind.of(other) == CLAIM and template_of_claim(other, stateful_set) is not None


def deletes_claims(stateful_set: Object) -> bool:
    return _policy(stateful_set, "whenDeleted") == "Delete"


def deletes_scaled_claims(stateful_set: Object) -> bool:
    return _policy(stateful_set, "whenScaled") == "Delete"


def claim_templates(stateful_set: Object) -> dict[str, Object]:
    """By name."""
    templates = maps_in(dig(stateful_set, "spec", "volumeClaimTemplates"))
    return {str(dig(template, "metadata", "name")): template for template in templates}


def unmet_mounts(workload: Object) -> set[str]:
    """The volumes that its containers mount, and that neither its pod template nor a claim template gives them."""
    pod = dig(workload, "spec", "template", "spec")
    containers = [*maps_in(dig(pod, "initContainers")), *maps_in(dig(pod, "containers"))]
    mounts = (mount for each in containers for key in _MOUNTS for mount in maps_in(each.get(key)))
    given = {volume["name"] for volume in maps_in(dig(pod, "volumes"))} | claim_templates(workload).keys()
    return {mount["name"] for mount in mounts} - given


def _policy(stateful_set: Object, event: str) -> object:
    return dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", event)


def _start(stateful_set: Object) -> object:
    return dig(stateful_set, "spec", "ordinals", "start", default=0)


def ordinals(stateful_set: Object) -> range | None:
    """None until they are known. The server judges a value of the wrong type."""
    spec = stateful_set.get("spec")
    start = _start(stateful_set)
    count = dig(spec, "replicas", default=1)
    if spec is UNKNOWN or has_unknown(dig(spec, "ordinals")) or not (isinstance(start, int) and isinstance(count, int)):
        return None
    return range(start, start + count)


def _within(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


STATEFUL_CLAIMS = StoredData(
    _lost_in_delete,
    held_by=lambda obj: bool(claim_templates(obj)),
    lost_in_update=_lost_in_update,
    given_up=_given_up,
    inherited=lambda manifest: _lost_in_delete(manifest, ()),
)
