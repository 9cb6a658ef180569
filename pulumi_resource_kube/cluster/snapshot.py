"""The cluster as Helm's renderings see it. Each thing is asked once, so all of them see the same."""

import asyncio
import copy
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from functools import partial
from urllib.parse import unquote

from msgspec.structs import replace

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.discovery import AGGREGATED, BROKEN_GROUP_SECONDS, Discovery, Shared
from pulumi_resource_kube.cluster.errors import ApiError
from pulumi_resource_kube.cluster.messages import JSON, Reply, Request
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.tasks import meanwhile, side_by_side
from pulumi_resource_kube.model.values import Object

_VERSION = Request("GET", "/version")
_CORE_KINDS = Request("GET", "/api/v1")
_CATALOGUES = Request("GET", "/api", accept=AGGREGATED), Request("GET", "/apis", accept=AGGREGATED)
_OVERVIEW = (_VERSION, _CORE_KINDS, *_CATALOGUES)
_GROUP_VERSION = re.compile(r"/apis/[^/]+/[^/]+")


class Snapshot:
    """It misses what is written after it has asked. So take another after a write."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        # The paths that programs have read, apart from the server's overview of itself.
        self.read: set[str] = set()
        self._hidden: Container[str] = ()
        self._answers = defaultdict[tuple[str, str], Shared[Reply | ApiError]](Shared)
        # Not the cluster's own, which must never be given an old reply.
        self._discovery = Discovery()

    async def version_and_kinds(self, operation: Operation) -> tuple[str, list[Kind]]:
        call = partial(self._call, operation=operation)
        async with meanwhile(self._discovery.served_resources(call)) as served, meanwhile(call(_CORE_KINDS)):
            version = (await call(_VERSION)).object()["gitVersion"]
            return version, [resource.kind for resource in await served]

    async def served_versions(self, kind: Kind, operation: Operation) -> list[Kind]:
        return await self._discovery.served_versions(kind, partial(self._call, operation=operation))

    async def look_ahead(self, operation: Operation) -> None:
        """Ask side by side what a Kubernetes client begins by asking in turn. It meets any failure for itself."""
        await asyncio.gather(*(self._answer(each, operation) for each in _OVERVIEW), return_exceptions=True)

    async def fetch(self, refs: Iterable[Ref], operation: Operation) -> None:
        """Like `look_ahead`, for objects."""

        async def fetch_one(ref: Ref) -> None:
            await self._answer(_reading(await self._path_of(ref, operation), JSON), operation)

        await asyncio.gather(*map(fetch_one, refs), return_exceptions=True)

    async def answer_program(self, path: str, accept: str, operation: Operation) -> Reply | ApiError:
        if all(path != each.path for each in _OVERVIEW):
            self.read.add(path)
        if unquote(path) in self._hidden:
            return ApiError(404, "NotFound", "not found")
        return await self._answer(_reading(path, accept), operation)

    async def without(self, refs: Iterable[Ref], operation: Operation) -> "Snapshot | None":
        """A view in which programs do not find these objects. None if they have read no others."""
        # An object of a kind that is not served has no path, and needs no hiding.
        paths = await asyncio.gather(*(self._path_of(ref, operation) for ref in refs), return_exceptions=True)
        hidden = {unquote(path) for path in paths if isinstance(path, str)}
        if all(unquote(path) in hidden or _GROUP_VERSION.fullmatch(path) for path in self.read):
            return None
        view = copy.copy(self)
        view.read = set()
        view._hidden = hidden
        return view

    async def digests(self, paths: Iterable[str], operation: Operation) -> dict[str, str]:
        """Of what each path gives. That may be a Secret, which a guess can be checked against."""
        return {path: _digest(answer) for path, answer in (await self._answers_to(paths, operation)).items()}

    async def has_only(self, paths: Iterable[str], uids: Container[str], operation: Operation) -> bool:
        """Whether each path gives one of these objects, or only says which kinds there are."""
        for answer in (await self._answers_to(paths, operation)).values():
            if isinstance(answer, ApiError):
                return False
            document = answer.document()
            if "metadata" in document and document["metadata"].get("uid") not in uids:
                return False
        return True

    async def overlook(
        self, earlier: "Snapshot", is_overlooked: Callable[[Object], bool], operation: Operation
    ) -> None:
        """Of the objects that programs read in `earlier`, show those that are overlooked as they were then."""
        for path, answer in (await self._answers_to(earlier.read, operation)).items():
            document = answer.document() if isinstance(answer, Reply) else {}
            if "metadata" in document and is_overlooked(document):
                self._answers |= {key: shared for key, shared in earlier._answers.items() if key[0] == path}

    async def _path_of(self, ref: Ref, operation: Operation) -> str:
        resource = await self._discovery.resource(ref.kind, partial(self._call, operation=operation))
        return resource.object(ref.namespace, ref.name)

    async def _answers_to(self, paths: Iterable[str], operation: Operation) -> dict[str, Reply | ApiError]:
        ordered = sorted(paths)
        answers = await side_by_side(self._answer(_reading(path, JSON), operation) for path in ordered)
        return dict(zip(ordered, answers, strict=True))

    async def _call(self, request: Request, operation: Operation) -> Reply:
        answer = await self._answer(replace(request, etag=None), operation)
        if isinstance(answer, ApiError):
            raise answer
        return answer

    async def _answer(self, request: Request, operation: Operation) -> Reply | ApiError:
        """A refusal is an answer too. A failure to get one is raised, and not kept."""

        async def ask() -> Reply | ApiError:
            try:
                return await self.cluster.client.call(request, operation)
            except ApiError as refusal:
                return refusal

        return await self._answers[request.path, request.accept].get(ask)


def _reading(path: str, accept: str) -> Request:
    """An API that is down holds a rendering up for a short while at most, and not at all if it is only listed."""
    return Request("GET", path, accept=accept, patience=0 if _GROUP_VERSION.fullmatch(path) else BROKEN_GROUP_SECONDS)


def _digest(answer: Reply | ApiError) -> str:
    if isinstance(answer, ApiError):
        return str(answer.code)
    document = answer.document()
    # A list has the version of the whole store, which any write moves.
    content = document["items"] if str(document.get("kind")).endswith("List") and "items" in document else document
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
