"""The mistakes that `forgives_mistakes` passes over with a warning, and that are otherwise refused.

A field is unknown by the cluster's own schema, since ours may be of another release. A built-in kind loses such a
field in Check. A custom kind's schema can change within a run, so its inputs keep the field, and it stays out of a
write only once the server has refused it.
"""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from pulumi_resource_kube.apply.refusals import blamed_mistakes
from pulumi_resource_kube.apply.write import Write
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError, ClusterError
from pulumi_resource_kube.model.annotations import annotation_mistakes
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.paths import without_paths
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, reveal
from pulumi_resource_kube.schema.mistakes import Mistake, Sort, mistakes
from pulumi_resource_kube.schema.shape import Shape

T = TypeVar("T")


def judge_annotations(inputs: Object, settings: Settings, report: Reporter) -> None:
    for mistake in annotation_mistakes({"metadata": reveal(inputs.get("metadata"))}):
        if not settings.forgives_mistakes:
            raise mistake
        report.warn(f"{mistake} It is ignored.")


async def known_inputs(api: Api, inputs: Object, kind: Kind) -> Object:
    """A built-in kind's inputs without the fields that the cluster lacks. All of them, if it cannot be asked."""
    with contextlib.suppress(ClusterError):
        unknown = _unknown_fields(reveal(inputs), await api.published_shape(kind))
        return _leaving_out(inputs, unknown, api.operation.report)
    return inputs


def known_part(obj: Object, shape: Shape) -> Object:
    return dict(without_paths(obj, [each.path for each in _unknown_fields(obj, shape)]))


async def without_refused_fields(api: Api, write: Write, attempt: Callable[[Write], Awaitable[T]]) -> T:
    """Try again for as long as the server names fields that it does not know. It may name only the first."""
    while True:
        try:
            return await attempt(write)
        except ApiError as error:
            blamed = await blamed_mistakes(api, error, write.desired, {})
            unknown = [each for each in blamed if each.sort is Sort.UNKNOWN_FIELD]
            if not unknown:
                raise
        write = replace(write, desired=_leaving_out(write.desired, unknown, api.operation.report))


def _unknown_fields(obj: Object, shape: Shape) -> list[Mistake]:
    return [each for each in mistakes(obj, shape, {}) if each.sort is Sort.UNKNOWN_FIELD]


def _leaving_out(marked: Object, unknown: Sequence[Mistake], report: Reporter) -> Object:
    for each in unknown:
        report.warn(f"{each} It is left out.")
    return dict(without_paths(marked, [each.path for each in unknown]))
