"""An update never destroys stored data without consent; `pulumi destroy` does what it says.

Why the engine deletes does not matter. Each kind's record says what it stores, and which edits lose that.
"""

import time
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import REPLICAS, Modify, Write
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden, KindNotServed, NoCluster, Unreachable
from pulumi_resource_kube.diffing.merge import keeping_live, three_way
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.rules import Contents, Loss, Rewrite
from pulumi_resource_kube.model.annotations import ALLOW_DATA_LOSS, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import GroupKind, Kind, Ref, known_ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.fieldset import without_fields
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.owned_claims import OwnedClaims
from pulumi_resource_kube.run.state import uid_of

_PAGE = 500
# Objects that the same run deletes, with no dependency on what holds them, go at about the same moment.
_SIBLING_DELETES_SECONDS = 3.0
_POLL_SECONDS = 0.5
_MOST_NAMED = 3

# Delete sees only stored inputs and settings, so of the ways to consent only this one always reaches it.
FOR_ONE_RUN = "set allowDataLoss for one run, with PULUMI_K8S_ALLOW_DATA_LOSS=true"
_CONSENT = f'To go ahead, add the annotation {ALLOW_DATA_LOSS}: "true", or {FOR_ONE_RUN}.'


class DataGuard(Struct, frozen=True):
    api: Api
    settings: Settings
    owned_claims: OwnedClaims
    # By kind and id, the objects that the same change deletes, and that are judged by themselves.
    going: Container[tuple[GroupKind, str]] = ()

    def allows(self, *objects: Object) -> bool:
        return self.settings.allow_data_loss or any(options_of(each).allow_data_loss for each in objects)

    def guards_delete(self, obj: Object) -> bool:
        """False if deleting the object needs no look at what it holds."""
        rules = rules_of(obj)
        if not (rules.holds_data(obj) or rules.is_custom) or self.allows(obj):
            return False
        return bool(rules.stored_data and rules.stored_data.is_others) or not engine_command().is_destroy

    async def check_replacement(self, old: Object, new: Object) -> None:
        """Before anything has been changed."""
        if loss := await self._lost_in_replacement(old, new):
            raise KubeError(
                f"this change replaces {Ref.of(old)}, which risks data loss: {loss}. Nothing was changed. "
                f"Undo the edit. {_CONSENT}"
            )

    async def would_refuse(self, old: Object, new: Object) -> bool:
        """For a preview, which passes even if the cluster cannot be asked."""
        try:
            return bool(await self._lost_in_replacement(old, new))
        except ClusterError:
            return True

    async def check_delete(self, live: Object, successors: Sequence[Object] = ()) -> None:
        """The last line of defence. `successors` are objects that may be meant to take its place."""
        if not self.guards_delete(live):
            return
        give_up_at = time.monotonic() + min(_SIBLING_DELETES_SECONDS, self.api.operation.remaining)
        may_empty = isinstance(_at_stake(live, successors), Contents)
        while (loss := await self.loss(live, successors)) and may_empty and time.monotonic() < give_up_at:
            await self.api.operation.pause(_POLL_SECONDS)
        if loss:
            raise KubeError(
                f"deleting {Ref.of(live)} risks data loss: {loss}. It was not deleted.\n"
                "To keep it, undo the edit, or give a renamed resource an alias for its old name. To stop managing it, "
                "deploy it with the retainOnDelete option first, or use `pulumi state delete`.\n"
                f"To go ahead, {FOR_ONE_RUN}."
            )

    async def check_removals(self, doomed: Iterable[Object], added: Sequence[Object], change: str, keep: str) -> None:
        """For a chart or a manifest, before any of it is deployed. `keep` says how to have the objects stay."""
        if losses := await self.losses(doomed, added):
            way_out = f"Nothing was changed. Undo the edit, or {keep}.\nTo go ahead, {FOR_ONE_RUN}."
            raise KubeError("\n".join([f"this change {change}, which risks data loss:", *losses, way_out]))

    async def losses(self, doomed: Iterable[Object], added: Sequence[Object] = ()) -> list[str]:
        guarded = list(filter(self.guards_delete, doomed))
        losses = await side_by_side(self.loss(live, added) for live in guarded)
        return [f"  {Ref.of(live)}: {loss}" for live, loss in zip(guarded, losses, strict=True) if loss]

    async def check_write(self, write: Write) -> None:
        if not isinstance(write, Modify):
            await self.check_update(write.desired, must_see=not write.dry_run)
            return
        if write.stored and not rules_of(write.stored).holds_data(write.stored):
            return
        if live := await self._find_at_risk(write.stored or write.desired, must_see=not write.dry_run):
            shape = self.api.cluster.shapes.known(Kind.of(live))
            # A count that leaves the program stays as it is.
            kept = [REPLICAS] if dig(write.desired, *REPLICAS) is None else []
            desired = keeping_live(write.desired, live, [*write.ignored, *kept], shape)
            after = three_way(write.previous, desired, without_fields(live, write.unwanted), shape)
            rewrite = Rewrite(live, after, write.previous)
            await self.check_rewrite(rewrite, write.desired, takes_procedures=isinstance(write, Update))

    async def check_update(self, desired: Object, previous: Object | None = None, *, must_see: bool = False) -> None:
        """Refuse a write that destroys data in place, if its object exists. `previous` is what was declared before."""
        if live := await self._find_at_risk(desired, must_see=must_see):
            after = three_way(previous or {}, desired, live, self.api.cluster.shapes.known(Kind.of(live)))
            await self.check_rewrite(Rewrite(live, after, previous or {}), desired)

    async def check_rewrite(self, rewrite: Rewrite, desired: Object, *, takes_procedures: bool = False) -> None:
        rules = rules_of(rewrite.live)
        ref = Ref.of(rewrite.live)
        if not takes_procedures and (refusal := rules.forbids_update(rewrite.live, rewrite.after)):
            raise KubeError(refusal)
        if rules.stored_data is None or rules.stored_data.lost_in_update is None:
            return
        for at_stake in () if self.allows(rewrite.after, desired) else rules.stored_data.lost_in_update(rewrite):
            loss = await self._described(at_stake)
            if loss and not engine_command().is_destroy:
                raise KubeError(
                    f"this change to {ref} risks data loss: {loss}. Nothing was changed. Undo the edit. {_CONSENT}"
                )
        for at_stake in rules.stored_data.given_up(rewrite):
            if loss := await self._described(at_stake):
                self.api.operation.report.warn(f"With this change to {ref}, {loss}.")

    async def loss(self, live: Object, successors: Sequence[Object] = ()) -> str | None:
        """What deleting the object would destroy."""
        if is_terminating(live):
            return None
        if rules_of(live).is_custom:
            return await self._described(await self.owned_claims.of(self.api, live))
        return await self._described(_at_stake(live, successors))

    async def lost_in_undoing(self, before: Object | None, after: Object) -> str | None:
        """Of the data that is there now, what would go if `after` were written and then taken back."""
        data = rules_of(after).stored_data
        if data is None or not data.held_by(after) or self.allows(after):
            return None
        if before is None:
            return await self._described(data.inherited(after))
        for at_stake in data.lost_in_update(Rewrite(after, before, before)) if data.lost_in_update else ():
            if loss := await self._described(at_stake):
                return loss
        return None

    async def _find_at_risk(self, obj: Object, *, must_see: bool) -> Object | None:
        """The live object, if an edit in place can destroy data in its kind."""
        data = rules_of(obj).stored_data
        ref = known_ref(obj)
        if data is None or data.lost_in_update is None or ref is None:
            return None
        try:
            return await self.api.find(ref)
        except (NoCluster, Unreachable, Forbidden):
            if must_see:
                raise
            return None  # A preview says that it could not check.

    async def _lost_in_replacement(self, old: Object, new: Object) -> str | None:
        rules = rules_of(old)
        if self.allows(new) or not (rules.holds_data(old) or rules.is_custom):
            return None
        # After a change of provider the old object is in another cluster, and state is all that we have of it.
        live = await self.api.find_at_any_version(Ref.of(old))
        return await self.loss(live if live and is_same_object(live, uid_of(old)) else old, [new])

    async def _described(self, loss: Loss | None) -> str | None:
        if not isinstance(loss, Contents):
            return loss
        try:
            names, is_all = await self._names_in(loss)
        except KindNotServed:
            return None
        except Forbidden:
            return f"this account may not list the {loss.kind.name} objects that {loss.outcome}"
        if not names:
            return None
        count = f"{'' if is_all else 'at least '}{len(names)} {loss.kind.name} object{'' if len(names) == 1 else 's'}"
        examples = ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
        return f"{count} {loss.outcome} ({examples})"

    async def _names_in(self, contents: Contents) -> tuple[list[str], bool]:
        """Those on the first page that has any, and whether that is the last page."""
        async for page in self.api.pages(contents.kind, contents.namespace, size=_PAGE):
            if names := list(filter(None, map(contents.describe, filter(self._counts, page["items"])))):
                return names, not page["metadata"].get("continue")
        return [], True

    def _counts(self, item: Object) -> bool:
        ref = Ref.of(item)
        is_going = is_terminating(item) or (ref.kind.group_kind, ref.id) in self.going
        return not (is_going or options_of(item).allow_data_loss)


def _at_stake(live: Object, successors: Sequence[Object]) -> Loss | None:
    data = rules_of(live).stored_data
    return data.lost_in_delete(live, successors) if data and data.held_by(live) else None
