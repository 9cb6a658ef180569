"""Writing every object of a custom kind again, so that neither etcd nor a field manager needs an old version."""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from pulumi_resource_kube.apply.write import until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError, ClusterError, Conflict, Forbidden, KindNotServed, NotFound
from pulumi_resource_kube.kinds.steps import Migrate
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.managers import BOOKKEEPER
from pulumi_resource_kube.ownership.migration import at_lasting_versions, serialized
from pulumi_resource_kube.procedures.requests import report_failed_rehearsal
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.secrets.unknown import foreign_fields, with_hidden

_PAGE = 500
_AT_ONCE = 8
_POLL_SECONDS = 0.2
# As long as Kubernetes itself allows for the other API servers of a cluster to hear of a CRD.
_SETTLING_SECONDS = 5.0


async def await_storage(api: Api, kind: Kind) -> None:
    """Until a server has heard of the new storage version, it answers a rewrite with success and stores nothing."""
    digest = hashlib.sha256(f"{kind.group}/{kind.version}/{kind.name}".encode()).digest()
    expected = base64.b64encode(digest[:8]).decode()
    # A server that publishes no hash gets only the pause.
    while api.operation.remaining and await api.storage_version_hash(kind) not in (expected, ""):
        await api.operation.pause(_POLL_SECONDS)
    await api.operation.pause(_SETTLING_SECONDS)


async def migrate(api: Api, step: Migrate) -> None:
    try:
        await _for_each(api, await _due(api, step, step.kind), partial(_rewrite, api, step), "rewritten")
    except Forbidden as error:
        if step.is_total:
            raise
        _warn_of_managers(api, step, error)


async def rehearse(api: Api, subject: Object, step: Migrate, *, is_preview: bool) -> None:
    """A dry run for each object, since rights go by namespace and admission by content."""

    async def try_out(obj: Object) -> None:
        with contextlib.suppress(NotFound):
            await api.merge_patch(Ref.of(obj), {}, manager=BOOKKEEPER, dry_run=True)

    if step.trial_kind is None:
        return
    try:
        await _for_each(api, await _due(api, step, step.trial_kind), try_out, "checked")
    except KindNotServed:
        return  # The CRD was never established, or has only just been written.
    except ClusterError as error:
        if isinstance(error, Forbidden) and not step.is_total:
            _warn_of_managers(api, step, error)
        else:
            report_failed_rehearsal(api, subject, step.summary, error, is_preview=is_preview)


async def _due(api: Api, step: Migrate, kind: Kind) -> list[Object]:
    """Their metadata. The listing ends before any write, because its token lasts only a few minutes."""
    pages = api.pages(kind, size=_PAGE, metadata_only=True)
    return [obj async for page in pages for obj in page["items"] if step.is_total or _patch(step, obj)]


async def _for_each(api: Api, objects: Sequence[Object], act: Callable[[Object], Awaitable[None]], done: str) -> None:
    for start in range(0, len(objects), _AT_ONCE):
        progress = f"{start} of {len(objects)} {objects[0]['kind']} objects {done}"
        if not api.operation.remaining:
            raise KubeError(f"time ran out with {progress}. To allow longer, set customTimeouts.")
        await api.operation.pause(0)
        if start % _PAGE < _AT_ONCE:
            api.operation.report.status(progress)
        batch = objects[start : start + _AT_ONCE]
        # Every request has ended before a failure is reported.
        outcomes = await asyncio.gather(*map(act, batch), return_exceptions=True)
        for obj, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, ApiError):
                outcome.args = (f"{Ref.of(obj)}: {await _without_secrets(api, Ref.of(obj), outcome)}",)
            if outcome is not None:
                raise outcome


async def _without_secrets(api: Api, ref: Ref, refusal: ApiError) -> str:
    """The server may quote the object, whose secrets only its own resource knows."""
    try:
        # The account need not have the right to get it.
        found = (await api.list(ref.kind, ref.namespace, fields=f"metadata.name={ref.name}"))["items"]
    except ClusterError:
        found = []
    if not found:
        return f"the server answered {refusal.code} {refusal.reason}"
    return Redactor(with_hidden(found[0], foreign_fields(found[0], ours=()), {})).redact(str(refusal))


async def _rewrite(api: Api, step: Migrate, listed: Object) -> None:
    """Even an empty patch reaches etcd, if the object is there in another version than the storage version."""
    ref = Ref.of(listed)

    async def write(seen: Object) -> None:
        await api.merge_patch(ref, _patch(step, seen), manager=BOOKKEEPER)

    async def read_and_write() -> None:
        await write(await api.get(ref))

    with contextlib.suppress(NotFound):
        try:
            await write(listed)
        except Conflict:
            await until_not_stale(api, read_and_write)


def _patch(step: Migrate, obj: Object) -> Object:
    entries = entries_of(obj)
    moved = at_lasting_versions(entries, step.lasting, step.kind.api_version)
    if moved == entries:
        return {}
    return {"metadata": {"resourceVersion": obj["metadata"]["resourceVersion"], "managedFields": serialized(moved)}}


def _warn_of_managers(api: Api, step: Migrate, error: Forbidden) -> None:
    api.operation.report.warn_once(
        f"an apply to any {step.kind.name} object that was written through a dropped version will fail, because its "
        f"field managers cannot be moved: {error}"
    )
