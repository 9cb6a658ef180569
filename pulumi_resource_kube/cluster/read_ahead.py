"""Listing in place of many reads, for a refresh. The engine asks for a few objects at a time, and names none ahead.

A list only ever says that an object is there. One that it lacks is read by itself, so an absence is a true 404.
"""

import asyncio
import contextlib
from collections import defaultdict

import msgspec

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.kinds.pod_needs import worth_listing
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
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
        self._is_open = True

    def close(self) -> None:
        """The run has gone on to what may change the cluster, so that no list can be believed from now on."""
        self._is_open = False
        self._listings.clear()

    async def find(self, api: Api, ref: Ref) -> Object | None:
        listed = await self._listings[ref.kind, ref.namespace].take(api, ref) if self._is_open else None
        return listed if listed and self._is_open else await api.find_at_any_version(ref)


class _Listing:
    """Of one kind in one namespace, as far as it has paid to go."""

    def __init__(self) -> None:
        # By name. They are kept as JSON, which is small, since they may all be others'.
        self._unread: dict[str, bytes] = {}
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
        found: Object = msgspec.json.decode(self._unread.pop(ref.name))
        return found

    def _is_page_due(self) -> bool:
        return not self._is_over and self._misses >= READS_PER_PAGE and self._used >= _LEAST_USED * self._listed

    async def _turn_page(self, api: Api, ref: Ref) -> None:
        """Any trouble, such as having no right to list, leaves the objects to be read singly."""
        self._is_over = True
        size = min(FIRST_PAGE_SIZE + self._listed, _LARGEST_PAGE_SIZE)
        with contextlib.suppress(ClusterError, TimeoutError):
            async with asyncio.timeout(_PAGE_SECONDS):
                page = await api.list(
                    ref.kind,
                    ref.namespace,
                    fields=worth_listing(ref.kind),
                    limit=size,
                    continue_token=self._token,
                    most_bytes=size * _BYTES_PER_OBJECT,
                )
                items = [each for each in page["items"] if each["metadata"].get("namespace") == ref.namespace]
                if not items or not (self._listed or is_builtin(ref.kind) or await _is_whole(api, items[0])):
                    return
            self._unread |= {each["metadata"]["name"]: msgspec.json.encode(each) for each in items}
            self._listed += len(items)
            self._misses = 0
            self._token = page["metadata"].get("continue")
            self._is_over = not self._token


async def _is_whole(api: Api, listed: Object) -> bool:
    """An aggregated API may leave out of its lists what is costly to load."""
    return await api.find(Ref.of(listed)) == listed
