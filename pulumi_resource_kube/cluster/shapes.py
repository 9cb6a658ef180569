"""The shapes of custom kinds, from the OpenAPI documents that the cluster publishes."""

from collections import defaultdict

from pulumi_resource_kube.cluster.discovery import BROKEN_GROUP_SECONDS, Call
from pulumi_resource_kube.cluster.errors import ApiError, Unauthorized
from pulumi_resource_kube.cluster.messages import Request
from pulumi_resource_kube.cluster.shared import Shared
from pulumi_resource_kube.cluster.urls import group_version_path
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.openapi import shape_from_openapi
from pulumi_resource_kube.schema.shape import Shape


class Shapes:
    def __init__(self) -> None:
        self._custom: dict[Kind, Shape] = {}
        self._documents = defaultdict[str, Shared[Object]](Shared)

    def known(self, kind: Kind) -> Shape:
        return builtin_shape(kind) or self._custom.get(kind) or UNKNOWN_KIND

    async def load(self, kind: Kind, call: Call, *, fresh: bool) -> Shape:
        if shape := builtin_shape(kind) or (None if fresh else self._custom.get(kind)):
            return shape
        document = self._documents[kind.api_version]
        # A document from before the kind's CRD was installed lacks it.
        outdated = fresh or (document.value is not None and not shape_from_openapi(document.value, kind))
        if shape := shape_from_openapi(await document.get(lambda: _fetch(kind, call), fresh=outdated), kind):
            self._custom[kind] = shape
        return self.known(kind)


async def _fetch(kind: Kind, call: Call) -> Object:
    path = "/openapi/v3" + group_version_path(kind.group, kind.version)
    try:
        reply = await call(Request("GET", path, patience=BROKEN_GROUP_SECONDS))
    except Unauthorized:
        raise
    except ApiError:
        return {"components": {"schemas": {}}}  # A shape only refines a diff, so we can do without one.
    return {"components": reply.object().get("components") or {"schemas": {}}}
