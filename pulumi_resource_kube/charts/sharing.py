"""What a Chart tells others through the cluster: that an object is its own, and that it uses a CRD which is not."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, Forbidden, KindNotServed, NotFound
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.model.annotations import MANAGED_BY_LABEL
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import Object, dig, reveal
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.handover import claiming_release, release_marks
from pulumi_resource_kube.ownership.managers import (
    BOOKKEEPER,
    HELM_MANAGERS,
    default_manager,
    is_resource_manager,
    release_holder,
)
from pulumi_resource_kube.run.shared_crds import add_holder


async def mark_as_released(api: Api, objects: Iterable[Object], release: str, marked: Sequence[str]) -> list[str]:
    """Put Helm's ownership marks on the objects whose UIDs are not among `marked`, and give the UIDs of all.

    They are written apart from the objects' inputs, so they are no diff.
    """

    async def mark(obj: Object) -> str:
        uid = str(obj["metadata"]["uid"])
        if uid not in marked:
            labels = {MANAGED_BY_LABEL: dig(obj, "metadata", "labels", MANAGED_BY_LABEL, default="Helm")}
            patch = {"metadata": {"uid": uid, "annotations": release_marks(release), "labels": labels}}
            # The object is gone, or another has its name.
            with contextlib.suppress(NotFound, KindNotServed, Conflict):
                await api.merge_patch(Ref.of(obj), patch, manager=BOOKKEEPER)
        return uid

    names = ({key: reveal(obj[key]) for key in ("apiVersion", "kind", "metadata")} for obj in objects)
    return sorted(await asyncio.gather(*map(mark, names)))


def is_declared_elsewhere(live: Object, release: str, own_uids: Sequence[str]) -> bool:
    """Whether another resource or release wrote it. What a hook or a controller makes may be the chart's doing."""
    if live["metadata"].get("uid") in own_uids:
        return False
    claimant = claiming_release(live)
    if claimant:
        return claimant != release
    return any(is_resource_manager(entry.manager) for entry in entries_of(live))


async def belongs_to_others(crd: Ref, context: ComponentContext) -> bool:
    """Helm leaves a CRD of a `crds` folder as it is if the cluster has it already."""
    identity = Identity.of(crd)
    if context.settings.upsert or (context.deployed and identity in context.deployed.objects):
        return False
    live = await context.ask_cluster(lambda api: api.find(crd))
    return live is not None or not context.registrar.claim(identity)


async def join_holders(api: Api, crd: Ref, context: ComponentContext) -> None:
    """List the chart among a CRD's holders, so that the resource which made the CRD leaves it when it is deleted."""
    user = default_manager(replace(Urn.parse(context.urn), name=context.prefix + crd.name), "0" * 8, patch=False)
    try:
        await add_holder(api, crd, user)
    except Forbidden:
        context.warn(f"This account may not record that it uses {crd}, so the stack that made it could delete it.")


async def credit_to_release(api: Api, crd: Ref, release: str) -> None:
    """Helm records nothing of a `crds` folder, so only this stops the child that adopts a CRD from deleting it."""

    def is_helms(live: Object) -> bool:
        return bool(entries_of(live, only=HELM_MANAGERS))

    await add_holder(api, crd, release_holder(release), if_so=is_helms)
