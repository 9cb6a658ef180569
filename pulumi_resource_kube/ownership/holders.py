"""How one resource holds its object, and how to tell when another has adopted it.

An adoption lists the adopter in an annotation. The write also changes `resourceVersion`, even on an object that has no
fields to move, so the previous holder's next guarded request fails and it looks.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pulumi_resource_kube.model.annotations import HELD_BY
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.managers import is_resource_manager, same_stack


@dataclass(frozen=True, slots=True, kw_only=True)
class Ownership:
    # The resource's default manager. It names the resource for life, whatever manager it writes as.
    holder: str
    manager: str
    # None for an object that was imported, or written by pulumi-kubernetes, and that we have not written yet.
    last_write: Literal["apply", "update"] | None = None
    # Whether the fields of earlier writers have moved to us.
    migrated: bool = False
    # For a Patch: the values it overwrote.
    displaced: Sequence[Object] = ()


def listed_holders(obj: Object) -> list[str]:
    """Oldest first. Empty for an object that was never adopted."""
    try:
        holders = json.loads(dig(obj, "metadata", "annotations", HELD_BY, default="[]"))
    except ValueError:
        return []
    return [holder for holder in holders if isinstance(holder, str)] if isinstance(holders, list) else []


def adopter(obj: Object, holder: str) -> str | None:
    """The resource that has taken the object from this one, if any."""
    holders = listed_holders(obj)
    return holders[-1] if holders and holders[-1] != holder else None


def rivals(live: Object, holder: str) -> list[str]:
    """The other resources that hold the object."""
    managers = [entry.manager for entry in entries_of(live) if is_resource_manager(entry.manager)]
    return [name for name in dict.fromkeys(listed_holders(live) + managers) if name != holder]


def holders_after_adoption(live: Object, holder: str) -> list[str]:
    """Another stack may go on declaring the object, so it stays listed, and whoever leaves last deletes.

    Within one stack the run itself shows what is still declared.
    """
    return [*(rival for rival in rivals(live, holder) if not same_stack(rival, holder)), holder]


def holders_annotation(holders: Sequence[str]) -> Object:
    """For a merge patch."""
    return {HELD_BY: json.dumps(holders) if holders else None}
