"""Which kinds the cluster serves, where, and in what shape. Asked once, and again only for a kind that was missing."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from msgspec import Struct, field

from pulumi_resource_kube.cluster.errors import (
    ApiError,
    ClusterError,
    KindNotServed,
    MisspeltKind,
    NoSuchPath,
    Unauthorized,
)
from pulumi_resource_kube.cluster.messages import JSON, ApiResource, Reply, Request, builtin_plural, group_version_path
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.spelling import VERY_CLOSE, is_slip, nearest
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.builtin import (
    UNKNOWN_KIND,
    builtin_kinds,
    builtin_scope,
    builtin_shape,
    shape_from_openapi,
)
from pulumi_resource_kube.schema.shape import Shape

T = TypeVar("T")

Call = Callable[[Request], Awaitable[Reply]]
GroupVersion = tuple[str, str]
Resources = dict[str, ApiResource]  # Of one group and version, by the name of the kind.

BROKEN_GROUP_SECONDS = 5.0

# A server without aggregated discovery falls through to plain JSON, and lists its groups without their kinds.
AGGREGATED = ",".join(
    [f"{JSON};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")] + [JSON]
)


class Shared(Generic[T]):
    """A value that is fetched once for all who want it."""

    def __init__(self) -> None:
        self.value: T | None = None
        self._lock = asyncio.Lock()
        self._begun = 0  # How many fetches have begun.
        self._origin = 0  # Which of them gave the value.

    async def get(self, fetch: Callable[[], Awaitable[T]], *, fresh: bool = False) -> T:
        """With `fresh`, one from a fetch begun after this call, since an earlier one may have missed a change."""
        needed = self._begun + 1 if fresh else 1
        if self.value is None or self._origin < needed:
            async with self._lock:
                if self.value is None or self._origin < needed:
                    self._begun += 1
                    self.value = await fetch()
                    self._origin = self._begun
        return self.value


class BrokenGroup(ClusterError):
    """The cluster lists an API, but cannot say what is in it."""


class Catalogue(Struct):
    etag: str | None
    versions: dict[str, list[str]]  # By group, the preferred one first.
    listed: dict[GroupVersion, Resources] = field(default_factory=dict)  # What the aggregated reply vouched for.


class Discovery:
    def __init__(self) -> None:
        self._known: dict[Kind, ApiResource] = {}
        self._catalogue = Shared[Catalogue]()
        self._unlisted = defaultdict[GroupVersion, Shared[Resources]](Shared)
        self._broken: set[GroupVersion] = set()

    async def resource(self, kind: Kind, call: Call) -> ApiResource:
        """A built-in kind is taken on trust, at no request. `confirm` finds out if its path then leads nowhere."""
        if kind not in self._known:
            namespaced = builtin_scope(kind)
            if namespaced is not None:
                self._known[kind] = ApiResource(kind, builtin_plural(kind.name), namespaced)
            elif found := await self._find(kind, call, fresh=False):
                self._known[kind] = found
            else:
                return await self.confirm(kind, call)
        return self._known[kind]

    def known(self, kind: Kind) -> ApiResource | None:
        """What an earlier request has found out."""
        return self._known.get(kind)

    async def confirm(self, kind: Kind, call: Call) -> ApiResource:
        """Ask the cluster now. Raises `KindNotServed`."""
        if found := await self._find(kind, call, fresh=True):
            self._known[kind] = found
            return found
        self._known.pop(kind, None)
        if others := await self._versions(kind, call, fresh=False, skip_broken=True):
            raise KindNotServed(kind, f"Use {' or '.join(other.api_version for other in others)}.")
        if builtin_scope(kind) is not None:
            raise KindNotServed(kind, "This version of Kubernetes lacks that API, or has it turned off.")
        meant = await self._likely_meant(kind, call)
        raise MisspeltKind(kind, meant) if meant else KindNotServed(kind)

    async def served_versions(self, kind: Kind, call: Call) -> list[Kind]:
        return await self._versions(kind, call, fresh=False) or await self._versions(kind, call, fresh=True)

    @property
    def broken_apis(self) -> list[str]:
        """Those that were found unavailable."""
        return sorted(f"{group}/{version}" for group, version in self._broken)

    async def served_resources(self, call: Call) -> list[ApiResource]:
        """As of now, without those of any broken group. A group's preferred version comes first."""
        return await self._served(lambda group, version: True, call, fresh=True, skip_broken=True)

    async def _likely_meant(self, kind: Kind, call: Call) -> Kind | None:
        """A kind of the same group with nearly that name, or one of that name in nearly that group."""

        def is_near(group: str, version: str) -> bool:
            return group == kind.group or is_slip(kind.group, group)

        served = [each.kind for each in await self._served(is_near, call, fresh=False, skip_broken=True)]
        if "." not in kind.group:  # No CRD can have such a group.
            served += builtin_kinds()
        siblings = [each for each in served if each.group == kind.group]
        name = nearest(kind.name, (each.name for each in siblings), cutoff=VERY_CLOSE)
        namesakes = [each for each in served if each.name == kind.name]
        return next(iter(namesakes or [each for each in siblings if each.name == name]), None)

    async def _find(self, kind: Kind, call: Call, *, fresh: bool) -> ApiResource | None:
        served = await self._served(lambda *api: api == (kind.group, kind.version), call, fresh=fresh)
        return next((each for each in served if each.kind == kind), None)

    async def _versions(self, kind: Kind, call: Call, *, fresh: bool, skip_broken: bool = False) -> list[Kind]:
        served = await self._served(lambda group, _: group == kind.group, call, fresh=fresh, skip_broken=skip_broken)
        return [each.kind for each in served if each.kind.name == kind.name]

    async def _served(
        self, is_wanted: Callable[[str, str], bool], call: Call, *, fresh: bool, skip_broken: bool = False
    ) -> list[ApiResource]:
        """Those of each group and version that `is_wanted`."""
        catalogue = await self._catalogue.get(lambda: _fetch_catalogue(call, self._catalogue.value), fresh=fresh)

        async def fetch(key: GroupVersion) -> Resources:
            # A broken group is waited for once, not once for each of its objects.
            patience = 0 if skip_broken or key in self._broken else BROKEN_GROUP_SECONDS
            return await _fetch_resources(*key, call, patience)

        async def resources(key: GroupVersion) -> Resources:
            if key in catalogue.listed:
                return catalogue.listed[key]
            try:
                return await self._unlisted[key].get(lambda: fetch(key), fresh=fresh)
            except BrokenGroup:
                self._broken.add(key)
                if skip_broken:
                    return {}
                raise

        keys = [(group, version) for group, versions in catalogue.versions.items() for version in versions]
        found = await asyncio.gather(*(resources(key) for key in keys if is_wanted(*key)))
        return [resource for each in found for resource in each.values()]


async def _fetch_catalogue(call: Call, previous: Catalogue | None) -> Catalogue:
    try:
        reply = await call(Request("GET", "/apis", accept=AGGREGATED, etag=previous.etag if previous else None))
    except NoSuchPath as error:
        raise ClusterError(f"no Kubernetes API answers there ({error}). Check `server` in the kubeconfig.") from None
    if previous and reply.code == 304:
        return previous
    document = reply.object()
    catalogue = Catalogue(reply.etag, {"": ["v1"]})
    if document.get("kind") == "APIGroupDiscoveryList":
        for group in document.get("items") or ():
            _add_aggregated(catalogue, group["metadata"]["name"], group.get("versions") or [])
    elif document.get("kind") == "APIGroupList":
        for group in document.get("groups") or ():
            catalogue.versions[group["name"]] = [version["version"] for version in group["versions"]]
    else:
        raise ClusterError(f"no Kubernetes API answers there ({reply.excerpt()}). Check `server` in the kubeconfig.")
    return catalogue


def _add_aggregated(catalogue: Catalogue, group: str, versions: list[Object]) -> None:
    catalogue.versions[group] = [entry["version"] for entry in versions]
    for entry in versions:
        if entry.get("freshness") != "Stale":
            catalogue.listed[group, entry["version"]] = {
                name: ApiResource(
                    Kind(group, entry["version"], name),
                    item["resource"],
                    item["scope"] == "Namespaced",
                    scalable=any(each["subresource"] == "scale" for each in item.get("subresources") or ()),
                    has_status=any(each["subresource"] == "status" for each in item.get("subresources") or ()),
                    verbs=tuple(item.get("verbs") or ()),
                )
                for item in entry.get("resources") or ()
                if (name := dig(item, "responseKind", "kind"))
            }


async def _fetch_resources(group: str, version: str, call: Call, patience: float) -> Resources:
    try:
        reply = await call(Request("GET", group_version_path(group, version), patience=patience))
    except NoSuchPath as error:
        if "." in group:
            return {}  # A CRD's group is listed a moment before its kinds are served, and for a moment after.
        raise ClusterError(f"the cluster lists an API that is not found ({error}). Check the gateway.") from None
    except ApiError as error:
        if error.code in (401, 403):
            raise
        raise BrokenGroup(
            f"the cluster lists the API {group}/{version}, but it is unavailable: {error.message}. "
            f"See `kubectl get apiservice {version}.{group}`."
        ) from None
    items = reply.object().get("resources") or ()
    names = {item["name"] for item in items}
    return {
        item["kind"]: ApiResource(
            Kind(group, version, item["kind"]),
            item["name"],
            item["namespaced"],
            scalable=f"{item['name']}/scale" in names,
            has_status=f"{item['name']}/status" in names,
            verbs=tuple(item.get("verbs") or ()),
        )
        for item in items
        if "/" not in item["name"]
    }


class Shapes:
    """The shapes of custom kinds, from the OpenAPI documents that the cluster publishes."""

    def __init__(self) -> None:
        self._published: dict[Kind, Shape] = {}
        self._documents = defaultdict[str, Shared[Object]](Shared)

    def known(self, kind: Kind) -> Shape:
        """Built in, or loaded earlier by `Api.shape`. It asks the cluster nothing."""
        return builtin_shape(kind) or self._published.get(kind) or UNKNOWN_KIND

    async def load(self, kind: Kind, call: Call, *, fresh: bool) -> Shape:
        if shape := builtin_shape(kind) or (None if fresh else self._published.get(kind)):
            return shape
        await self._fetch(kind, call, fresh=fresh)
        return self.known(kind)

    async def published(self, kind: Kind, call: Call) -> Shape:
        """By this cluster's word even for a built-in kind, which has other fields in each release."""
        if kind not in self._published:
            await self._fetch(kind, call, fresh=False)
        return self.published_so_far(kind)

    def published_so_far(self, kind: Kind) -> Shape:
        return self._published.get(kind, UNKNOWN_KIND)

    async def _fetch(self, kind: Kind, call: Call, *, fresh: bool) -> None:
        document = self._documents[kind.api_version]
        # A document from before the kind's CRD was installed lacks it.
        outdated = fresh or (document.value is not None and not shape_from_openapi(document.value, kind))
        if shape := shape_from_openapi(await document.get(lambda: _fetch_openapi(kind, call), fresh=outdated), kind):
            self._published[kind] = shape


async def _fetch_openapi(kind: Kind, call: Call) -> Object:
    path = "/openapi/v3" + group_version_path(kind.group, kind.version)
    try:
        reply = await call(Request("GET", path, patience=BROKEN_GROUP_SECONDS))
    except Unauthorized:
        raise
    except ApiError:
        return {"components": {"schemas": {}}}  # A shape only refines a diff, so we can do without one.
    return {"components": reply.object().get("components") or {"schemas": {}}}
