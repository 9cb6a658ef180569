"""The last look before a replacement deletes anything."""

import re

from pulumi_resource_kube.cluster.errors import Conflict, Forbidden, Invalid
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.data_guard import allows_data_loss, guard_replacement
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import Object, has_unknown
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.preview.dry_run import obstacle

_PORT_OR_ADDRESS = re.compile(r"[0-9a-f]*[0-9][0-9a-f.:]*[0-9a-f]")


async def clear_replacement(context: Context, urn: Urn, old: Object, new: Object) -> None:
    run, uid = context.run, old["metadata"].get("uid", "")
    if allows_data_loss(context, new):
        run.cleared_for_loss.add(uid)
    else:
        await guard_replacement(context, old, new)
    if not has_unknown(new) and (error := await _validate(context, old, new)):
        # This may be a preview, or the run may yet create what is missing. Delete asks again.
        run.unvalidated[uid] = new
        context.report.warn_once(f"the server did not check this replacement, or others like it: {obstacle(error)}.")
    run.declared.get(uid, {}).pop(urn, None)
    run.replacing[urn] = Ref.of(old)


async def require_valid_successor(context: Context, old: Object) -> None:
    new = context.run.unvalidated.pop(old["metadata"]["uid"], None)
    if new is not None and (error := await _validate(context, old, new)):
        raise _refusal(old, error)


async def _validate(context: Context, old: Object, new: Object) -> KubeError | None:
    """Raises if the new object is wrong, and returns the error if the server could not say."""
    try:
        await context.api.create(new, manager=BOOKKEEPER, dry_run=True)
    except Conflict:
        pass  # The name is looked up last, after everything else has passed.
    except KubeError as error:
        if obstacle(error):
            return error
        if not _is_held_by_predecessor(error, old):
            raise _refusal(old, error) from error
    return None


def _refusal(old: Object, error: KubeError) -> KubeError:
    return KubeError(
        f"{Ref.of(old)} needs replacing, but the server refuses the new object, so the old one stays: {error}"
    )


def _is_held_by_predecessor(error: KubeError, old: Object) -> bool:
    """Ports, addresses and quota that the old object holds are freed when it goes."""
    if isinstance(error, Invalid) and error.causes:
        held = set(_PORT_OR_ADDRESS.findall(repr(old.get("spec"))))
        return all(
            "already allocated" in cause.message and held.intersection(_PORT_OR_ADDRESS.findall(cause.message))
            for cause in error.causes
        )
    return isinstance(error, Forbidden) and "exceeded quota" in error.message
