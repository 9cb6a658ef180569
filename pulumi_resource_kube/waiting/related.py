"""The other objects that bear on a wait: those that its rule asks about, and the pods that it owns."""

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.cluster.read_ahead import ReadAhead
from pulumi_resource_kube.cluster.watch import Mirror, Watches
from pulumi_resource_kube.kinds.pods import POD
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import trouble_of
from pulumi_resource_kube.readiness.rule import Look, Query

MOST_OWNERS = 30

T = TypeVar("T")


class RelatedObjects:
    """Lists what a rule needs, once. A wait that goes on can have those answers kept up to date."""

    def __init__(self, api: Api, read_ahead: ReadAhead | None = None) -> None:
        self._api = api
        self._read_ahead = read_ahead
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
        if self._read_ahead and (listed := await self._read_ahead.select(self._api, query)) is not None:
            return listed
        return await list_selected(self._api, query)


async def list_selected(api: Api, query: Query) -> Sequence[Object] | None:
    labels = ",".join(map(str, query.labels)) or None
    try:
        page = await api.list(query.kind, query.namespace, labels=labels, fields=query.fields)
    except KubeError as error:
        if query.optional or isinstance(error, Forbidden | KindNotServed):
            return None
        raise
    return [obj for obj in page["items"] if query.selects(obj)]


async def descendant_pods(api: Api, owner: Object) -> list[Object]:
    """Of its pods in its namespace, through whatever kinds: those not ready or named after it, and their siblings."""
    namespace = owner["metadata"].get("namespace")
    name = owner["metadata"]["name"]
    if not namespace:
        return []
    pods = await list_selected(api, Query(POD, namespace, optional=True)) or ()
    descends = {owner["metadata"]["uid"]: True}

    async def is_descendant(obj: Object | None) -> bool:
        for reference in _owners_of(obj):
            uid = reference["uid"]
            if uid not in descends and len(descends) <= MOST_OWNERS:
                descends[uid] = False  # Owners may form a circle.
                with contextlib.suppress(KubeError):
                    kind = Kind.parse(reference["apiVersion"], reference["kind"])
                    descends[uid] = await is_descendant(await api.find(Ref(kind, namespace, reference["name"])))
            if descends.get(uid):
                return True
        return False

    # Each owner costs a request, so start with the pods that are named after the object.
    troubled = sorted(filter(trouble_of, pods), key=lambda pod: name not in pod["metadata"]["name"])
    namesakes = [pod for pod in pods if name in pod["metadata"]["name"]]
    for pod in (*troubled, *namesakes):
        await is_descendant(pod)
    return [pod for pod in pods if any(descends.get(each["uid"]) for each in _owners_of(pod))]


def _owners_of(obj: Object | None) -> Sequence[Object]:
    references: Sequence[Object] = dig(obj, "metadata", "ownerReferences", default=())
    return references


def _waking(wake: Callable[[], None], query: Query) -> Callable[[Object], None]:
    return lambda obj: wake() if query.selects(obj) else None
