"""An object and the one before it: whether a successor is valid or needed, and what a run left behind."""

import json
import re

from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import current
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict, Forbidden, Invalid
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import LONGEST_MANAGER_BYTES
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import MISSING, Object, has_unknown
from pulumi_resource_kube.objects.day_two import rewritten_fields
from pulumi_resource_kube.ownership.managers import BOOKKEEPER, was_last_held_by
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.schema.shape import Shape

_PORT_OR_ADDRESS = re.compile(r"[0-9a-f]*[0-9][0-9a-f.:]*[0-9a-f]")


async def validate(api: Api, old: Object, new: Object) -> bool:
    """Raises if the server refuses the new object. False if it cannot say yet, and Delete must ask again."""
    if has_unknown(new):
        return False
    # This may be a preview, or the run may yet create what is missing.
    if error := await _dry_run(api, old, new):
        api.operation.report.warn_once(
            f"the server did not check this replacement, or others like it: {obstacle(error)}."
        )
    return error is None


async def require_valid(api: Api, old: Object, new: Object) -> None:
    if error := await _dry_run(api, old, new):
        raise _refusal(old, error)


async def _dry_run(api: Api, old: Object, new: Object) -> KubeError | None:
    """Raises if the new object is wrong, and returns the error if the server could not say."""
    try:
        async with explaining(api, new, {}):
            await api.create(new, manager=BOOKKEEPER, dry_run=True)
    except Conflict:
        pass  # The name is looked up last, after everything else has passed.
    except KubeError as error:
        if obstacle(error):
            return error
        if not is_held_by_replaced(error, old):
            raise _refusal(old, error) from error
    return None


def _refusal(old: Object, error: KubeError) -> KubeError:
    return KubeError(
        f"{Ref.of(old)} needs replacing, but the server refuses the new object, so the old one stays: {error}"
    )


def is_held_by_replaced(error: KubeError, old: Object) -> bool:
    """Ports, addresses and quota that the old object holds are freed when it goes."""
    if isinstance(error, Invalid) and error.causes:
        held = set(_PORT_OR_ADDRESS.findall(repr(old.get("spec"))))
        return all(
            "already allocated" in cause.message and held.intersection(_PORT_OR_ADDRESS.findall(cause.message))
            for cause in error.causes
        )
    return isinstance(error, Forbidden) and "exceeded quota" in error.message


async def explain_refusal(api: Api, update: Update, error: Invalid) -> KubeError:
    """Suggest a replacement if the object would be valid when new. The message of a custom rule may say anything."""
    if not await _is_valid_when_new(api, update):
        return KubeError(str(error))
    named = tuple({cause.field for cause in error.causes} - {"", "<nil>"})
    edited = [format_path(edit.path) for edit in edits(update.previous, update.desired, update.shape)]
    # A rule may sit on a parent of the field that changed.
    fields = [path for path in edited if path.startswith(named)]
    rewritten = [] if fields else _differing(update.desired, await current(api, update), named, update.shape)
    rewritten = rewritten or list(map(format_path, rewritten_fields(update, update.stored)))
    if rewritten:
        return KubeError(f"{error}\n{_advice_on_rewritten(rewritten)}")
    fields = fields or edited
    if not fields or rules_of(update.stored).holds_data(update.stored):
        return KubeError(str(error))
    quoted = ", ".join(f'"{field}"' for field in fields)
    return KubeError(
        f"{error}\n{', '.join(fields)} cannot be changed like this in place. Undo the edit, or have the object "
        f"deleted and created again with the resource option replaceOnChanges: [{quoted}]."
    )


async def _is_valid_when_new(api: Api, update: Update) -> bool:
    try:
        await api.create(update.desired, manager=BOOKKEEPER, dry_run=True)
    except ClusterError as error:
        return isinstance(error, Conflict)
    return True


def _differing(declared: Object, live: Object, blamed: tuple[str, ...], shape: Shape) -> list[str]:
    differing = (edit for edit in edits(live, declared, shape) if edit.new is not MISSING)
    return [path for edit in differing if (path := format_path(edit.path)).startswith(blamed)]


def _advice_on_rewritten(paths: list[str]) -> str:
    """For a refusal that no edit explains: the write would undo what admission or a controller made of a field."""
    return (
        f"The program has not changed {', '.join(paths)}, but admission or a controller has given the object another "
        f"value there. To leave that, add the resource option ignoreChanges: {json.dumps(paths, ensure_ascii=False)}."
    )


async def list_metadata(api: Api, kind: Kind, namespace: str | None) -> list[Object]:
    """Empty if they cannot be listed. The write that follows meets any real trouble, and reports it."""
    try:
        return list((await api.list(kind, namespace, metadata_only=True))["items"])
    except ClusterError:
        return []


def was_made_by(live: Object, holder: str) -> bool:
    """A manager's name that was cut to fit may be that of several resources."""
    is_whole = len(holder.encode()) < LONGEST_MANAGER_BYTES
    return is_whole and was_last_held_by(live, holder)


def leftover_notice(api: Api, ref: Ref, loss: str | None, *, is_stored: bool) -> str:
    """An object that is still in state is no leftover: the run deletes it, as after a replacement that failed."""
    resource = ".".join(filter(None, (ref.kind.name.lower(), ref.kind.group)))
    command = api.cluster.command(
        "kubectl", "delete", resource, ref.name, *(["-n", ref.namespace] if ref.namespace else [])
    )
    stake = (
        f" Deleting it risks data loss ({loss}), so a replacement stops unless allowDataLoss is set." if loss else ""
    )
    advice = f" Unless you retained it, it is the leftover of an interrupted run: `{command}` removes it."
    return f"{ref} was made by this resource too.{stake}{'' if is_stored else advice}"
