"""Taking over an object whose fields nobody kept track of."""

from collections.abc import Sequence
from dataclasses import replace

from pulumi_resource_kube.diffing.assigned import allocations, bookkeeping
from pulumi_resource_kube.model.paths import covers
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import Entry, entries_of
from pulumi_resource_kube.ownership.fieldset import locate
from pulumi_resource_kube.ownership.managers import BEFORE_FIRST_APPLY
from pulumi_resource_kube.ownership.migration import disown, grant


def sparing_allocations(entries: Sequence[Entry], live: Object, manager: str) -> list[Entry]:
    """`before-first-apply` holds a Job's selector or a claim's volume too. Our apply must not drop those."""
    for earlier in entries_of(live, only={BEFORE_FIRST_APPLY}):
        # Of the bookkeeping, the annotations are ours to remove or come back by themselves.
        assigned = [*allocations(live), *(path for path in bookkeeping(live) if "annotations" not in path)]
        located = ((field, locate(field, live)) for field in earlier.fields)
        spared = frozenset(field for field, path in located if path and any(covers(top, path) for top in assigned))
        entries = grant(disown(entries, spared, manager=manager), spared, to=replace(earlier, fields=frozenset()))
    return list(entries)
