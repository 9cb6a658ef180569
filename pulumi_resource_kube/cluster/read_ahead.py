"""Listing in place of many reads, for a refresh. The engine asks for a few objects at a time, and names none ahead.

A resource's own object is taken from a list only if it is there. Otherwise it is read, so an absence is a true 404.
"""

import asyncio
from collections import defaultdict

import msgspec
from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.kinds.pod_needs import worth_listing
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.rule import Query
from pulumi_resource_kube.schema.builtin import is_builtin

# So many objects are read singly before each page.
READS_PER_PAGE = 4
FIRST_PAGE_SIZE = 125
_LARGEST_PAGE_SIZE = 500
# There is no further page while less than this share of what has been listed was asked for.
_LEAST_USED = 0.05
# A page that is larger or slower than this ends the listing.
_BYTES_PER_OBJECT = 16 * 1024
_PAGE_SECONDS = 5.0


class ReadAhead:
    def __init__(self) -> None:
        self._listings = defaultdict[tuple[Kind, str | None], _Listing](_Listing)
        self._surroundings = defaultdict[tuple[Kind, str | None], _Surroundings](_Surroundings)
        self._is_open = True

    def close(self) -> None:
        """The run has gone on to what may change the cluster, so that no list can be believed from now on."""
        self._is_open = False
        self._listings.clear()
        self._surroundings.clear()

    async def find(self, api: Api, ref: Ref) -> Object | None:
        listed = await self._listings[ref.kind, ref.namespace].take(api, ref) if self._is_open else None
        return listed if listed and self._is_open else await api.find_at_any_version(ref)

    async def select(self, api: Api, query: Query) -> list[Object] | None:
        """What a readiness rule asks about, such as a Service's pods. None if the cluster has to be asked."""
        if not self._is_open or query.fields or worth_listing(query.kind):
            return None
        selected = await self._surroundings[query.kind, query.namespace].select(api, query)
        return selected if self._is_open else None


class _Listed(Struct, frozen=True):
    """An object is kept as JSON, which is small, since it may never be wanted."""

    # Only its name and labels.
    heading: Object
    json: bytes

    @classmethod
    def of(cls, obj: Object) -> "_Listed":
        metadata = obj["metadata"]
        return cls({"metadata": {"name": metadata["name"], "labels": metadata.get("labels")}}, msgspec.json.encode(obj))

    def decoded(self) -> Object:
        return msgspec.json.decode(self.json, type=dict)


class _Page(Struct, frozen=True):
    # By name.
    objects: dict[str, _Listed]
    continue_token: str | None


class _Listing:
    """Of the stack's own objects of one kind in one namespace, as far as it has paid to go."""

    def __init__(self) -> None:
        self._unread: dict[str, _Listed] = {}
        self._asked: set[str] = set()
        self._listed = 0
        self._used = 0
        self._misses = 0
        self._token: str | None = None
        self._is_over = False
        self._turn = asyncio.Lock()

    async def take(self, api: Api, ref: Ref) -> Object | None:
        if ref.name in self._asked:
            return None  # Whoever asks again wants news.
        self._asked.add(ref.name)
        async with self._turn:
            if ref.name not in self._unread and self._is_page_due():
                await self._turn_page(api, ref)
        if ref.name not in self._unread:
            self._misses += 1
            return None
        self._used += 1
        return self._unread.pop(ref.name).decoded()

    def _is_page_due(self) -> bool:
        return not self._is_over and self._misses >= READS_PER_PAGE and self._used >= _LEAST_USED * self._listed

    async def _turn_page(self, api: Api, ref: Ref) -> None:
        size = min(FIRST_PAGE_SIZE + self._listed, _LARGEST_PAGE_SIZE)
        page = await _cheap_page(api, ref.kind, ref.namespace, size, self._token) or _Page({}, None)
        self._unread |= page.objects
        self._listed += len(page.objects)
        self._misses = 0
        self._token = page.continue_token
        self._is_over = not page.continue_token


class _Surroundings:
    """All the objects of one kind in one namespace, if they fit on a page."""

    def __init__(self) -> None:
        self._asked: set[Query] = set()
        self._is_whole = Shared[bool]()
        self._objects: list[_Listed] = []

    async def select(self, api: Api, query: Query) -> list[Object] | None:
        async def load() -> bool:
            page = await _cheap_page(api, query.kind, query.namespace, 2 * FIRST_PAGE_SIZE)
            if page is None or page.continue_token:
                return False
            self._objects = list(page.objects.values())
            return True

        if query in self._asked:
            return None
        self._asked.add(query)
        if len(self._asked) <= READS_PER_PAGE or not await self._is_whole.get(load):
            return None
        return [each.decoded() for each in self._objects if query.selects(each.heading)]


async def _cheap_page(api: Api, kind: Kind, namespace: str | None, size: int, token: str | None = None) -> _Page | None:
    """None after any trouble, such as having no right to list."""
    try:
        async with asyncio.timeout(_PAGE_SECONDS):
            most_bytes = size * _BYTES_PER_OBJECT
            fields = worth_listing(kind)
            page = await api.list(
                kind, namespace, fields=fields, limit=size, continue_token=token, most_bytes=most_bytes
            )
            items = page["items"]
            # With no namespace, a namespaced kind is listed in all of them, where a name tells no object.
            if any(each["metadata"].get("namespace") != namespace for each in items):
                return None
            # An aggregated API may leave out of its lists what is costly to load.
            if items and not (token or is_builtin(kind)) and await api.find(Ref.of(items[0])) != items[0]:
                return None
    except (ClusterError, TimeoutError):
        return None
    return _Page({each["metadata"]["name"]: _Listed.of(each) for each in items}, page["metadata"].get("continue"))
