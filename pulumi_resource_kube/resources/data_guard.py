"""Refusing to destroy stored data unless the user has said so. Each kind's record says what it stores."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden, KindNotServed, NoCluster, Unreachable
from pulumi_resource_kube.diffing.ignoring import keeping_live
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.rules import Contents
from pulumi_resource_kube.model.annotations import ALLOW_DATA_LOSS, Options, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Pattern
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.status import is_terminating

_PAGE = 500
# Objects that the same run deletes with no dependency on their CRD go at about the same moment.
_SIBLING_DELETES_SECONDS = 3.0
_POLL_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class DataGuard:
    api: Api
    settings: Settings

    def allows(self, options: Options) -> bool:
        return self.settings.allow_data_loss or bool(options.allow_data_loss)

    async def check_replacement(self, old: Object, new: Object) -> None:
        """Before anything has been changed."""
        if loss := await self._lost_in_replacement(old, new):
            raise KubeError(
                f"this change replaces {Ref.of(old)}, which risks data loss: {loss}. Nothing was changed. "
                f'Undo the edit, or, to go ahead, add the annotation {ALLOW_DATA_LOSS}: "true" '
                "or set kube:allowDataLoss."
            )

    async def would_refuse(self, old: Object, new: Object) -> bool:
        """For a preview, which passes even if the cluster cannot be asked."""
        try:
            return bool(await self._lost_in_replacement(old, new))
        except ClusterError:
            return True

    async def check_removal(self, live: Object) -> None:
        give_up_at = time.monotonic() + min(_SIBLING_DELETES_SECONDS, self.api.operation.remaining)
        while loss := await self.loss(live):
            if time.monotonic() >= give_up_at:
                raise KubeError(
                    f"deleting {Ref.of(live)} risks data loss: {loss}. It was not deleted. Delete those objects first, "
                    "or keep the CRD with `pulumi state delete`, or run again with PULUMI_K8S_ALLOW_DATA_LOSS=true."
                )
            await self.api.operation.pause(_POLL_SECONDS)

    async def check_update(self, stored: Object, desired: Object, ignored: Sequence[Pattern]) -> None:
        forbids = rules_of(stored).forbids_update
        if forbids is None:
            return
        try:
            live = await self.api.find(Ref.of(stored))
        except (NoCluster, Unreachable, Forbidden):
            return
        shape = self.api.cluster.known_shape(Kind.of(stored))
        if live and (refusal := forbids(live, keeping_live(desired, live, ignored, shape))):
            raise KubeError(refusal)

    async def loss(self, live: Object, successor: Object | None = None) -> str | None:
        """What deleting the object would destroy."""
        data = rules_of(live).stored_data
        if data is None or not data.held_by(live) or is_terminating(live):
            return None
        loss = data.lost(live, successor)
        return await self._counted(loss) if isinstance(loss, Contents) else loss

    async def _lost_in_replacement(self, old: Object, new: Object) -> str | None:
        if self.allows(options_of(new)) or not rules_of(old).holds_data(old):
            return None
        live = await self.api.find_at_any_version(Ref.of(old))
        return await self.loss(live, new) if live else None

    async def _counted(self, contents: Contents) -> str | None:
        kind = contents.kind
        try:
            page = await self.api.list(kind, contents.namespace, limit=_PAGE)
        except KindNotServed:
            return None
        except Forbidden:
            return f"this account may not list the {kind.name} objects that would be deleted with it"
        kept = [Ref.of(item).id for item in page["items"] if not is_terminating(item)]
        count = len(kept) + dig(page, "metadata", "remainingItemCount", default=0)
        if not count:
            return None
        examples = ", ".join(kept[:3]) + (", ..." if count > 3 else "")
        return f"{count} {kind.name} object{'s' * (count != 1)} would be deleted with it ({examples})"
