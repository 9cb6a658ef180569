"""The latest that is known of one object, from a shared watch or, when that has a gap, by asking."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object

if TYPE_CHECKING:
    from pulumi_resource_kube.cluster.api import Api

RESTART_REFUSAL_SECONDS = 5.0  # An API server that has just restarted says 403 until it has loaded its roles.
REFUSAL_PAUSE_SECONDS = 0.5
REPLAY_SECONDS = 5.0


def version_of(resource_version: str | None) -> int:
    """Versions of one kind are ordered as numbers. Zero for an aggregated API that has other ideas."""
    return int(resource_version) if resource_version and resource_version.isdecimal() else 0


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
            found = await self._find()
            if found and found["metadata"].get("uid") == self._uid:
                self._keep(found)
            else:
                self.gone = True

    async def recover_last_state(self) -> None:
        """For an object that went unseen, replay its events, if the server still has them and we may watch."""
        if self._saw_the_end:
            return
        since, only_it = str(self.version), f"metadata.name={self.ref.name}"
        events = self._api.watch(self.ref.kind, self.ref.namespace, resource_version=since, fields=only_it)
        with contextlib.suppress(ClusterError, TimeoutError):
            async with asyncio.timeout(REPLAY_SECONDS), contextlib.aclosing(events):
                async for event in events:
                    if event["type"] in ("MODIFIED", "DELETED"):
                        self.see(event["object"], deleted=event["type"] == "DELETED")
                    if self._saw_the_end:
                        return

    async def _find(self) -> Object | None:
        give_up_at = time.monotonic() + min(RESTART_REFUSAL_SECONDS, self._api.operation.remaining)
        while True:
            try:
                return await self._api.find(self.ref)
            except Forbidden:
                if time.monotonic() >= give_up_at:
                    raise
            await self._api.operation.pause(REFUSAL_PAUSE_SECONDS)

    def _keep(self, obj: Object) -> None:
        if version_of(obj["metadata"].get("resourceVersion")) >= self.version:
            obj["metadata"].pop("managedFields", None)
            self.latest = obj
