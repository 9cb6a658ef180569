"""Changing an object that exists, after making sure that it is still ours."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Self

from msgspec.structs import replace

from pulumi_resource_kube.apply import client_side, server_side
from pulumi_resource_kube.apply.write import (
    Method,
    Modify,
    Unfinished,
    Written,
    current,
    until_not_stale,
    write_holders,
)
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, Invalid, NotFound
from pulumi_resource_kube.diffing.compare import edits, unrounded
from pulumi_resource_kube.drift.additions import removal
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.numbers import large_numbers
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import APPLY, UPDATE, Entry, entries_of
from pulumi_resource_kube.ownership.fieldset import FieldPath
from pulumi_resource_kube.ownership.managers import (
    adopter,
    describe_manager,
    holders_after_adoption,
    release_holder,
    rivals,
)

_SENDERS = {
    Method.SERVER_SIDE: server_side.apply,
    Method.CLIENT_SIDE: client_side.patch_three_way,
    Method.PUT: client_side.put,
}


class NeedsMoreSteps(Exception):
    """One write will not do for the object as it was found. Nothing was written."""


class Update(Modify, frozen=True, kw_only=True):
    method: Method
    # Asked of the live object, if that has to be read.
    needs_more_steps: Callable[[Object], bool] = lambda live: False
    # State knows of no pod template that was ready, as after a create that failed.
    was_never_ready: bool = False
    # Gives the id of the Release, if any, that an adopted object is taken from.
    release_holding: Callable[[Object], Awaitable[str | None]] | None = None

    async def send(self, api: Api) -> Written:
        written = await self._without_reading(api) or await until_not_stale(api, lambda: self._after_reading(api))
        if self.method is Method.SERVER_SIDE:
            server_side.report_leftovers(api.operation.report, self, written.live)
        return written

    async def adopt(self, api: Api, live: Object) -> Written:
        """Take an object over. A dry run comes first, so that a refusal leaves the object with its holder.

        A Release stays listed until its uninstall, so the object goes back to it if this resource leaves first.
        """
        update = replace(self, previous=self.previous or self.desired, stored=live)
        send = _SENDERS[self.method]
        trial = await send(api, replace(update, dry_run=True), live)
        if self.dry_run:
            return trial
        holders = holders_after_adoption(live, self.ownership.holder)
        release = await self.release_holding(live) if self.release_holding else None
        if release and release_holder(release) not in holders:
            holders.insert(0, release_holder(release))
        live = await write_holders(api, live, holders)

        async def attempt() -> Written:
            return await send(api, update, await current(api, update))

        try:
            return await until_not_stale(api, attempt)
        except KubeError as error:
            raise Unfinished(error, Written(live, self.ownership)) from error

    async def expected(self, api: Api, live: Object) -> Object:
        """What the update would make of the object, worked out here. It raises what the update would of ownership."""
        if self.ownership.last_write is not None:
            self._refuse_if_adopted(live)
        exact = await self._fitted(api, live)
        if self.method is Method.SERVER_SIDE and entries_of(live):
            return await server_side.expected(api, exact, live)
        return await client_side.expected(api, exact, live)

    @property
    def entry(self) -> Entry:
        """The entry that the server credits with the update, with no fields."""
        operation = APPLY if self.method is Method.SERVER_SIDE else UPDATE
        return Entry(self.manager, operation, self.desired["apiVersion"], frozenset())

    @property
    def state_suffices(self) -> bool:
        """Whether the update can be one request, guarded by the stored version, if nobody has touched the object."""
        if self.unwanted or adopter(self.stored, self.ownership.holder):
            return False
        if any(large_numbers(self.stored)):  # State may hold them rounded.
            return False
        if self.method is Method.SERVER_SIDE:
            return server_side.can_apply_unread(self)
        return self.ownership.last_write is not None and self.desired["apiVersion"] == self.stored["apiVersion"]

    def may_take_back(self, path: FieldPath) -> bool:
        return True

    def empties_a_collection(self) -> bool:
        changes = (edit for edit in edits(self.previous, self.desired, self.shape) if edit.path[0] != "metadata")
        return any(value_at(self.desired, edit.path[:-1]) in ({}, []) for edit in changes)

    async def _without_reading(self, api: Api) -> Written | None:
        if self.state_suffices:
            # Explaining or curing any of these takes the object's managedFields, which are not in state.
            with contextlib.suppress(Conflict, Invalid, NotFound):
                if self.method is Method.SERVER_SIDE:
                    return await server_side.apply_unread(api, self)
                return await _SENDERS[self.method](api, self, self.stored)
        return None

    async def _after_reading(self, api: Api) -> Written:
        live = await current(api, self)
        if self.needs_more_steps(live):
            raise NeedsMoreSteps
        exact = await self._fitted(api, live)
        if self.ownership.last_write is None and (self.is_new or rivals(live, self.ownership.holder)):
            return await exact.adopt(api, live)
        self._refuse_if_adopted(live)
        return await _SENDERS[self.method](api, exact, live)

    def _refuse_if_adopted(self, live: Object) -> None:
        if taker := adopter(live, self.ownership.holder):
            raise KubeError(
                f"{self.ref} was adopted by {describe_manager(taker)}, so it is not this resource's to change. "
                "Remove one of the two from its program. The object stays with the other."
            )

    async def _fitted(self, api: Api, live: Object) -> Self:
        """With the exact numbers of the live object, and sparing what has changed hands since the refresh."""
        exact = replace(self, desired=unrounded(self.desired, live, self.shape))
        if not self.unwanted:
            return exact
        shape = await api.shape(self.ref.kind)
        unwanted = removal(self.unwanted, live, self.desired, shape, self.ownership.managers)
        return replace(exact, shape=shape, unwanted=unwanted)
