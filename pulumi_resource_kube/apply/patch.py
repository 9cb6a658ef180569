"""Setting some fields of an object that is not ours, and giving them back as they were found."""

import json
import time
from typing import Self

from msgspec import field
from msgspec.structs import replace

from pulumi_resource_kube.apply.conflicts import apply_over
from pulumi_resource_kube.apply.write import REPLICAS, Modify, Unfinished, Written, current, until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.model.annotations import options_of, without_options
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, identity_of
from pulumi_resource_kube.model.values import MISSING, Object, dig
from pulumi_resource_kube.ownership.displacement import (
    Patcher,
    PatchPlan,
    displaced,
    is_overtaken,
    plan_patch,
    resumed,
    settled,
)
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, describe, field_path, locate
from pulumi_resource_kube.ownership.ledger import Ledger
from pulumi_resource_kube.ownership.managers import Ownership
from pulumi_resource_kube.ownership.migration import disown, entries_patch
from pulumi_resource_kube.ownership.sealing import new_key
from pulumi_resource_kube.schema.builtin import is_builtin

# A controller may be about to make the target, as it does a new namespace's default ServiceAccount.
_TARGET_WAIT_SECONDS = 5.0
_TARGET_POLL_SECONDS = 0.2
# Just under etcd's default limit. The server answers a patch that exceeds it by dropping all of `managedFields`.
_LARGEST_OBJECT_BYTES = 1_500_000


class TargetMissing(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"{ref} does not exist, and a Patch never creates its target. "
            "Check the name and namespace, or make the Patch depend on whatever creates the object."
        )


class Patch(Modify, frozen=True, kw_only=True):
    """A new Patch has nothing `stored`."""

    # The Patch that this one replaces, or that has replaced it, where the run knows.
    counterpart: Ownership | None = None
    # Collects the values that the write puts back, before it is sent. They may be somebody's secrets.
    restored: list[object] = field(default_factory=list)

    async def send(self, api: Api) -> Written:
        before = await (current(api, self) if self.stored else _target(api, self))
        patcher = Patcher(
            ownership=self.ownership,
            manager=self.manager,
            is_named=options_of(self.desired).field_manager is not None,
            key=self.ownership.key or new_key(),
            # Each Patch has its own options, and on the object they would conflict.
            desired=without_options(self.desired),
            previous=self.previous,
            counterpart=self.counterpart,
        )
        write = replace(self, desired=patcher.desired, stored=before)
        written: Written | None = None
        try:
            while True:
                patcher, plan, applied = await _apply(api, write, patcher)
                records = list(displaced(patcher, plan, applied).values())
                patcher = resumed(patcher, plan, applied)
                ownership = replace(patcher.ownership, displaced=records)
                written = replace(write, ownership=ownership, manager=plan.manager).written(applied, "apply")
                if write.dry_run:
                    return written
                live, is_settled = await _settle(api, write, patcher, plan, applied)
                if is_settled:
                    break
                write = replace(write, stored=live)
        except KubeError as error:
            if written is None:
                raise
            raise Unfinished(error, written) from error
        for path in plan.shared:
            api.operation.report.warn(
                f"{write.ref}: {describe(path)} does not get its old value back, since another manager sets it."
            )
        return replace(written, live=live)

    def withdrawn(self) -> Self:
        """The Patch that sets nothing, and so gives up every field."""
        return replace(self, desired=identity_of(self.desired), force=False, ignored=())

    def may_take_back(self, path: FieldPath) -> bool:
        return locate(path, self.previous) is not None

    def empties_a_collection(self) -> bool:
        return bool(self.stored) and self.desired == identity_of(self.desired)


async def _apply(api: Api, write: Patch, patcher: Patcher) -> tuple[Patcher, PatchPlan, Object]:
    """The plan that held, and the object that it made."""
    plan: PatchPlan | None = None

    async def attempt() -> tuple[Patcher, PatchPlan, Object]:
        nonlocal plan, patcher
        live = write.stored
        if plan:
            live = await current(api, write)
            patcher = resumed(patcher, plan, live)
        plan = plan_patch(patcher, live)
        write.restored.extend(record["value"] for record in plan.restored.values())
        if _outgrows_the_store(plan):
            raise KubeError(
                f"{write.ref} is too large to hold the values that its Patches must pass to each other. "
                "Nothing was written.\n"
                "Delete the Patches of that field newest first, and replace one with the deleteBeforeReplace option."
            )
        entries = plan.entries
        if is_builtin(write.ref.kind) and dig(plan.body, *REPLICAS) is None:
            # With no older count to put back, giving the field up would make it 1.
            entries = disown(entries, frozenset({field_path(*REPLICAS)}), manager=plan.manager)
        step = replace(write, manager=plan.manager, predecessors=plan.predecessors)
        applied = await apply_over(api, step, plan.body, live, entries, exact=_depends_on_reading(write, plan))
        return patcher, plan, applied

    return await until_not_stale(api, attempt)


def _outgrows_the_store(plan: PatchPlan) -> bool:
    growth = Ledger.of(plan.entries).size - Ledger.of(entries_of(plan.live)).size
    return growth > 0 and growth + len(json.dumps(plan.live, ensure_ascii=False).encode()) > _LARGEST_OBJECT_BYTES


def _depends_on_reading(write: Patch, plan: PatchPlan) -> bool:
    """Whether the write can overwrite a value or put one back, so that the object must be as it was read."""
    if write.force or plan.records or Ledger.of(plan.entries).piles:
        return True
    changes = edits(plan.live, three_way({}, plan.body, plan.live, write.shape), write.shape)
    return any(change.old is not MISSING for change in changes)


async def _settle(api: Api, write: Patch, patcher: Patcher, plan: PatchPlan, applied: Object) -> tuple[Object, bool]:
    """The object, and whether that is the end. If another Patch has written in between, the plan is out of date."""
    unread = [applied]

    async def attempt() -> tuple[Object, bool]:
        live = unread.pop() if unread else await current(api, write)
        if is_overtaken(applied, live):
            return live, False
        if rewrite := entries_patch(live, settled(patcher, plan, live)):
            live = await api.json_patch(write.ref, rewrite, manager=plan.manager)
        return live, True

    return await until_not_stale(api, attempt)


async def _target(api: Api, write: Patch) -> Object:
    give_up_at = time.monotonic() + (0 if write.dry_run else min(_TARGET_WAIT_SECONDS, api.operation.remaining))
    while (live := await api.find(write.ref)) is None:
        if time.monotonic() >= give_up_at:
            raise TargetMissing(write.ref)
        await api.operation.pause(_TARGET_POLL_SECONDS)
    return live
