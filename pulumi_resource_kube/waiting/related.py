"""Answers what the readiness rules ask about other objects."""

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.cluster.watch import Mirror, Watches
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.query import Look, Query

T = TypeVar("T")


class RelatedObjects:
    """Lists what a rule needs, once. A wait that goes on can have those answers kept up to date."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._asked: dict[Query, None] = {}
        self._listed: dict[Query, Sequence[Object] | None] = {}
        self._mirrors: dict[Query, Mirror] = {}

    async def consult(self, rule: Callable[[Look], T], *, thorough: bool = False) -> T:
        """The rule's answer, once its queries have theirs. Optional ones are listed only when `thorough`."""
        while True:
            answer = rule(self.look)
            missing = [query for query in self._asked if (thorough or not query.optional) and not self._knows(query)]
            if not missing:
                return answer
            for query in missing:
                self._listed[query] = await self._list(query)

    def look(self, query: Query) -> Sequence[Object] | None:
        self._asked[query] = None
        mirror = self._mirrors.get(query)
        if mirror and mirror.objects is not None:
            self._listed.pop(query, None)
            return [obj for obj in mirror.objects.values() if query.selects(obj)]
        return self._listed.get(query)

    def keep_current(
        self, watches: Watches, until: contextlib.ExitStack, wake: Callable[[], None], *, thorough: bool
    ) -> None:
        for query in self._asked:
            if query not in self._mirrors and (thorough or not query.optional):
                listener = _waking(wake, query)
                mirror = watches.mirror(self._api, query.kind, query.namespace, query.fields, listener)
                self._mirrors[query] = until.enter_context(mirror)
                wake()  # Another wait may have filled the mirror already.

    def _knows(self, query: Query) -> bool:
        return query in self._listed or (query in self._mirrors and self._mirrors[query].objects is not None)

    async def _list(self, query: Query) -> Sequence[Object] | None:
        labels = ",".join(map(str, query.labels)) or None
        try:
            page = await self._api.list(query.kind, query.namespace, labels=labels, fields=query.fields)
        except KubeError as error:
            if query.optional or isinstance(error, Forbidden | KindNotServed):
                return None
            raise
        return [obj for obj in page["items"] if query.selects(obj)]


def _waking(wake: Callable[[], None], query: Query) -> Callable[[Object], None]:
    return lambda obj: wake() if query.selects(obj) else None
