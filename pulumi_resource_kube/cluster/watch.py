"""Watches that many waits share: one per kind and namespace, open only while somebody needs it."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Generic, TypeVar

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden, Gone
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation, Reporter
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig

RESTART_REFUSAL_SECONDS = 5.0  # An API server that has just restarted says 403 until it has loaded its roles.
REFUSAL_PAUSE_SECONDS = 0.5
REPLAY_SECONDS = 5.0

FIRST_POLL_SECONDS = 0.2
LONGEST_POLL_SECONDS = 1.0
MOST_POLLS_BETWEEN_ATTEMPTS = 30
PAGE_SIZE = 250

Listener = Callable[[Object], None]
T = TypeVar("T")
Subscriber = TypeVar("Subscriber")
AnyStream = TypeVar("AnyStream", bound="Stream[Any]")


def version_of(resource_version: str | None) -> int:
    """Versions of one kind are ordered as numbers. Zero for an aggregated API that has other ideas."""
    return int(resource_version) if resource_version and resource_version.isdecimal() else 0


async def outlasting_restart(api: Api, ref: Ref, read: Callable[[Api, Ref], Awaitable[T]]) -> T:
    """For a read in the middle of a wait, which has been allowed before."""
    give_up_at = time.monotonic() + min(RESTART_REFUSAL_SECONDS, api.operation.remaining)
    while True:
        try:
            return await read(api, ref)
        except Forbidden:
            if time.monotonic() >= give_up_at:
                raise
        await api.operation.pause_to_retry(REFUSAL_PAUSE_SECONDS, f"the read of {ref}")


class Followed:
    """`latest` never goes back in time, and is never another object of the same name."""

    def __init__(self, api: Api, live: Object, wake: Callable[[], None]) -> None:
        self.ref = Ref.of(live)
        self.latest = live
        self.gone = False
        self._api, self._wake = api, wake
        self._uid = live["metadata"].get("uid")
        self._behind = False
        self._saw_the_end = False

    @property
    def version(self) -> int:
        return version_of(self.latest["metadata"].get("resourceVersion"))

    def see(self, obj: Object, *, deleted: bool) -> None:
        if obj["metadata"]["name"] != self.ref.name:
            return
        if obj["metadata"].get("uid") == self._uid and self.version:
            self._keep(obj)
            self.gone |= deleted
            self._saw_the_end |= deleted
            self._wake()
        else:
            self.lose_track()

    def lose_track(self) -> None:
        self._behind = True
        self._wake()

    async def catch_up(self) -> None:
        """Ask the server, if events may have been missed or this is the last chance."""
        if (self._behind or not self._api.operation.remaining) and not self.gone:
            self._behind = False
            found = await outlasting_restart(self._api, self.ref, Api.find)
            if found and found["metadata"].get("uid") == self._uid:
                self._keep(found)
            else:
                self.gone = True

    async def recover_last_state(self) -> None:
        """For an object that went unseen, replay its events, if the server still has them and we may watch."""
        if self._saw_the_end:
            return
        since = str(self.version)
        only_it = f"metadata.name={self.ref.name}"
        events = self._api.watch(self.ref.kind, self.ref.namespace, resource_version=since, fields=only_it)
        with contextlib.suppress(ClusterError, TimeoutError):
            async with asyncio.timeout(REPLAY_SECONDS), contextlib.aclosing(events):
                async for event in events:
                    if event["type"] in ("MODIFIED", "DELETED"):
                        self.see(event["object"], deleted=event["type"] == "DELETED")
                    if self._saw_the_end:
                        return

    def _keep(self, obj: Object) -> None:
        if version_of(obj["metadata"].get("resourceVersion")) >= self.version:
            self.latest = obj


class Stream(ABC, Generic[Subscriber]):
    """Keeps one watch open from `position`, and polls for as long as it cannot."""

    def __init__(self, api: Api, kind: Kind, namespace: str | None, fields: str | None = None) -> None:
        self._cluster = api.cluster
        self._report = _Background(api.operation.report)
        self.kind, self.namespace, self.fields = kind, namespace, fields
        self.position: str | None = None
        self.subscribers: list[Subscriber] = []

    @abstractmethod
    def deliver(self, obj: Object, *, deleted: bool) -> None: ...

    @abstractmethod
    async def start_afresh(self) -> None:
        """Set `position` to the present, and make up for the events before it."""

    @abstractmethod
    async def poll(self) -> None: ...

    async def run(self) -> None:
        failures = 0
        while True:
            failures = 0 if await self._watch() else failures + 1
            pause = min(FIRST_POLL_SECONDS * failures, LONGEST_POLL_SECONDS)
            # Even a refusal is tried again now and then: a restarting server refuses until it has loaded its roles.
            for _ in range(min(failures, MOST_POLLS_BETWEEN_ATTEMPTS)):
                await asyncio.sleep(pause)
                with contextlib.suppress(KubeError):
                    await self.poll()

    async def _watch(self) -> bool:
        """Follow one connection to its end. Whether to open the next at once."""
        resuming = self.position is not None
        try:
            if not resuming:
                await self.start_afresh()
            start = self.position
            events = self._api().watch(self.kind, self.namespace, resource_version=start, fields=self.fields)
            async with contextlib.aclosing(events):
                async for event in events:
                    self._receive(event["type"], event["object"])
        except Gone:
            self.position = None
            return resuming
        except Exception:
            return False  # Nobody awaits this task. If polling fails too, each wait meets the error itself.
        # Even an idle watch gets bookmarks, unless something on the way holds streams back.
        return self.position != start

    def _receive(self, type: str, obj: Object) -> None:
        if type == "ERROR":
            # Usually 410, for a position that is too old. A fresh start also cures one that is too new.
            raise Gone(obj.get("code", 410), obj.get("reason", ""), obj.get("message", ""))
        self.position = obj["metadata"]["resourceVersion"]
        if type != "BOOKMARK":
            self.deliver(obj, deleted=type == "DELETED")

    def _api(self) -> Api:
        """A stream outlives the operation that opened it, so it has no part in that one's deadline or status."""
        return Api(self._cluster, Operation(self._report, asyncio.Event()))


class Dispatcher(Stream[Followed]):
    """Passes each event to those who follow that object, and keeps nothing."""

    def deliver(self, obj: Object, *, deleted: bool) -> None:
        for followed in self.subscribers:
            followed.see(obj, deleted=deleted)

    async def start_afresh(self) -> None:
        page = await self._api().list(self.kind, self.namespace, limit=1)
        self.position = page["metadata"].get("resourceVersion")
        await self.poll()

    async def poll(self) -> None:
        for followed in self.subscribers:
            followed.lose_track()


class Mirror(Stream[Listener]):
    """The objects of a kind without their bulk, by UID. `objects` is None until listed, or if that is forbidden."""

    objects: dict[str, Object] | None = None
    _forbidden = False

    def deliver(self, obj: Object, *, deleted: bool) -> None:
        if self.objects is None:
            return
        uid = obj["metadata"]["uid"]
        before = self.objects.pop(uid, None)
        if not deleted:
            self.objects[uid] = _without_bulk(obj)
        # A change of labels matters also to those whom the object has just left.
        relabelled = before and before["metadata"].get("labels") != obj["metadata"].get("labels")
        self._announce([obj, before] if before and relabelled else [obj])

    async def start_afresh(self) -> None:
        objects: dict[str, Object] = {}
        try:
            async for page in self._api().pages(self.kind, self.namespace, fields=self.fields, size=PAGE_SIZE):
                objects |= {obj["metadata"]["uid"]: _without_bulk(obj) for obj in page["items"]}
        except Forbidden:
            self._forbidden = True
            raise
        before = self.objects or {}
        self.objects = objects
        self._forbidden = False
        self.position = page["metadata"].get("resourceVersion")
        self._announce([*before.values(), *objects.values()])

    async def poll(self) -> None:
        if not self._forbidden:
            await self.start_afresh()

    def _announce(self, changed: list[Object]) -> None:
        for listener in self.subscribers:
            for obj in changed:
                listener(obj)


class Watches:
    def __init__(self) -> None:
        self._open: dict[tuple[object, ...], tuple[Any, asyncio.Task[None]]] = {}

    @contextlib.contextmanager
    def follow(self, api: Api, live: Object, wake: Callable[[], None]) -> Iterator[Followed]:
        """Follow an object from the version given, missing nothing after it. `wake` is called after each event."""
        followed = Followed(api, live, wake)
        opening = Dispatcher(api, followed.ref.kind, followed.ref.namespace)
        opening.position = live["metadata"].get("resourceVersion")
        with self._subscription(opening, followed) as stream:
            if not 0 < version_of(stream.position) <= followed.version:
                followed.lose_track()  # The shared watch is already past that version.
            yield followed

    def mirror(
        self, api: Api, kind: Kind, namespace: str | None, fields: str | None, listener: Listener
    ) -> contextlib.AbstractContextManager[Mirror]:
        """Keep a copy of the objects of a kind. The listener is called with each one that may have changed."""
        return self._subscription(Mirror(api, kind, namespace, fields), listener)

    @contextlib.contextmanager
    def _subscription(self, opening: AnyStream, subscriber: object) -> Iterator[AnyStream]:
        key = (type(opening), opening.kind, opening.namespace, opening.fields)
        if key not in self._open:
            self._open[key] = opening, asyncio.create_task(opening.run())
        stream, task = self._open[key]
        stream.subscribers.append(subscriber)
        try:
            yield stream
        finally:
            stream.subscribers.remove(subscriber)
            if not stream.subscribers:
                del self._open[key]
                task.cancel()


def _without_bulk(obj: Object) -> Object:
    obj.pop("spec", None)
    obj["metadata"].pop("managedFields", None)
    dig(obj, "metadata", "annotations", default={}).pop(LAST_APPLIED, None)
    return obj


class _Background:
    """Passes on the debug log and a login's prompts, and nothing about the resource that opened the stream."""

    def __init__(self, report: Reporter) -> None:
        self.debug = report.debug
        self.info = report.info

    def status(self, message: str) -> None:
        pass

    warn = warn_once = status
