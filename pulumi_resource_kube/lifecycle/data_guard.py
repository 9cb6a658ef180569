"""Refusing to destroy stored data unless the user has said so."""

import time

from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import known_ref
from pulumi_resource_kube.model.annotations import ALLOW_DATA_LOSS, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import CLAIM, CRD, NAMESPACE, Kind, Ref
from pulumi_resource_kube.model.values import Object, dig

_VOLUME = ("", "PersistentVolume")
_STATEFUL_SET = ("apps", "StatefulSet")
_PAGE = 500
# Objects that the same run deletes with no dependency on their CRD go at about the same moment.
_SIBLING_DELETES_SECONDS = 3.0
_POLL_SECONDS = 0.5


def allows_data_loss(context: Context, obj: Object) -> bool:
    chosen = options_of(obj).allow_data_loss
    return context.settings.allow_data_loss or bool(chosen)


def may_hold_data(obj: Object) -> bool:
    kind = Kind.of(obj).group_kind
    if kind == _STATEFUL_SET:
        return bool(dig(obj, "spec", "volumeClaimTemplates"))
    return kind in (CLAIM.group_kind, _VOLUME, CRD.group_kind, NAMESPACE.group_kind)


async def guard_replacement(context: Context, old: Object, new: Object) -> None:
    if may_hold_data(old) and (loss := await _lost_in_replacement(context, old, new)):
        raise KubeError(
            f"this change replaces {Ref.of(old)}, which risks data loss: {loss}. Nothing was changed. "
            f'Undo the edit, or, to go ahead, add the annotation {ALLOW_DATA_LOSS}: "true" or set kube:allowDataLoss.'
        )


async def guard_crd_delete(context: Context, crd: Object) -> None:
    give_up_at = time.monotonic() + min(_SIBLING_DELETES_SECONDS, context.api.operation.remaining)
    while loss := await _objects_of(context, crd):
        if time.monotonic() >= give_up_at:
            raise KubeError(
                f"deleting {Ref.of(crd)} risks data loss: {loss}. It was not deleted. Delete those objects first, "
                "or keep the CRD with `pulumi state delete`, or run again with PULUMI_K8S_ALLOW_DATA_LOSS=true."
            )
        await context.api.operation.pause(_POLL_SECONDS)


async def _lost_in_replacement(context: Context, old: Object, new: Object) -> str | None:
    kind = Kind.of(old).group_kind
    if kind == CRD.group_kind:
        return await _objects_of(context, old)
    if kind == NAMESPACE.group_kind:
        return await _counted(context, CLAIM, old["metadata"]["name"])
    if kind == _STATEFUL_SET:
        return _claims_lost(await context.api.find(Ref.of(old)) or old, new)
    if kind == _VOLUME:
        return "the volume is deleted, and its storage may go with it"
    volume = dig(old, "spec", "volumeName")
    return f"the claim is deleted, and the data on {f'volume {volume}' if volume else 'its volume'} may go with it"


def _claims_lost(old: Object, new: Object) -> str | None:
    names = _claim_names(old)
    if dig(old, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
        return f"its retention policy deletes its claims ({', '.join(names)})"
    # Retained claims are found again by the names of the set and of the template.
    keeps_name = (ref := known_ref(new)) is not None and ref.id == Ref.of(old).id
    abandoned = [name for name in names if not (keeps_name and name in _claim_names(new))]
    return f"the new pods would start without its claims ({', '.join(abandoned)})" if abandoned else None


def _claim_names(stateful_set: Object) -> list[str]:
    templates = dig(stateful_set, "spec", "volumeClaimTemplates")
    return [str(dig(template, "metadata", "name")) for template in templates] if isinstance(templates, list) else []


async def _objects_of(context: Context, crd: Object) -> str | None:
    live = await context.api.find(Ref.of(crd))
    if live is None or not dig(live, "status", "acceptedNames", "kind"):
        return None
    spec = live["spec"]
    served = sorted((version for version in spec["versions"] if version["served"]), key=lambda v: not v["storage"])
    if not served:
        return f"it serves no version, so any {spec['names']['kind']} objects that it stores cannot be counted"
    return await _counted(context, Kind(spec["group"], served[0]["name"], spec["names"]["kind"]), None)


async def _counted(context: Context, kind: Kind, namespace: str | None) -> str | None:
    try:
        page = await context.api.list(kind, namespace, limit=_PAGE)
    except KindNotServed:
        return None
    except Forbidden:
        return f"this account may not list the {kind.name} objects that would be deleted with it"
    kept = [Ref.of(item).id for item in page["items"] if "deletionTimestamp" not in item["metadata"]]
    count = len(kept) + dig(page, "metadata", "remainingItemCount", default=0)
    if not count:
        return None
    examples = ", ".join(kept[:3]) + (", ..." if count > 3 else "")
    return f"{count} {kind.name} object{'s' * (count != 1)} would be deleted with it ({examples})"
