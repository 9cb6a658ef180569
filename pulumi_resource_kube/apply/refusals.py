"""The server judges an object. Where it could not even read one, the kind's shape says why better than it does."""

import contextlib
import re
from collections.abc import AsyncIterator, Sequence

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError, ClusterError
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.mistakes import Mistake, Sort, mistakes

# How the server speaks of each, in an apply, in any other write, and of a custom resource.
_SIGNS = {
    Sort.UNKNOWN_FIELD: re.compile(r"field not declared in schema|unknown field"),
    Sort.WRONG_TYPE: re.compile(r"typed patch object.*expected |cannot unmarshal|must be of type", re.DOTALL),
    Sort.BAD_QUANTITY: re.compile(r"quantities must match|quantity's suffix|should match .*KMGTPE"),
}


@contextlib.asynccontextmanager
async def explaining(api: Api, obj: Object, marked: Object) -> AsyncIterator[None]:
    """Rewords a refusal of `obj`. It quotes only the values that `marked` has in clear."""
    try:
        yield
    except ApiError as error:
        if found := await blamed_mistakes(api, error, obj, marked):
            error.args = ("\n".join([*map(str, found), *_other_causes(error, found)]),)
        raise


async def blamed_mistakes(api: Api, error: ApiError, obj: Object, marked: Object) -> list[Mistake]:
    """Those of `obj` that the refusal speaks of."""
    if any(sign.search(error.message) for sign in _SIGNS.values()):
        with contextlib.suppress(ClusterError):
            shape = await api.shape_once_published(Kind.of(obj))
            return [each for each in mistakes(obj, shape, marked) if _is_blamed(each, error)]
    return []


def _is_blamed(mistake: Mistake, error: ApiError) -> bool:
    """A field that the shape lacks may be one that a newer server knows."""
    is_named = mistake.sort is not Sort.UNKNOWN_FIELD or str(mistake.path[-1]) in error.message
    return is_named and _SIGNS[mistake.sort].search(error.message) is not None


def _other_causes(error: ApiError, found: Sequence[Mistake]) -> list[str]:
    explained = {format_path(each.path) for each in found}
    return [
        f"{cause.field}: {cause.message}"
        for cause in error.causes
        if cause.field not in (*explained, "", "<nil>", "patch")
    ]
