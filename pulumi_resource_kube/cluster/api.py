"""The Kubernetes API as one operation sees it. Objects are plain dicts."""

from __future__ import annotations

import builtins
import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import Any

from msgspec.structs import replace

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden, KindNotServed, NoSuchPath, NotFound
from pulumi_resource_kube.cluster.messages import (
    APPLY_PATCH,
    JSON,
    JSON_PATCH,
    MERGE_PATCH,
    ApiResource,
    Reply,
    Request,
    encode,
    group_version_path,
    query,
)
from pulumi_resource_kube.cluster.retry import backoff
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, is_builtin
from pulumi_resource_kube.schema.shape import Shape

PREREQUISITE_SECONDS = 20.0  # For a namespace, kind or service account that the same run may be creating.
DISCOVERY_LAG_ATTEMPTS = 4  # Discovery trails a CRD's coming and going by a moment.
SCHEMA_LAG_PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0)  # A new CRD's schema is published after its kind is served.
DELETE_ATTEMPTS = 4
MAX_LOG_BYTES = 64 * 1024
LOG_PATIENCE_SECONDS = 0.0  # Logs only decorate an error, and a node that is down answers 500.

_METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"

Build = Callable[[ApiResource], Request]


class Api:
    def __init__(self, cluster: Cluster, operation: Operation, *, field_validation: str = "Strict") -> None:
        self.cluster = cluster
        self.operation = operation
        self._field_validation = field_validation

    async def get(self, ref: Ref) -> Object:
        namespace = self._namespace(ref.namespace)
        try:
            return (await self._request(ref.kind, lambda at: Request("GET", at.object(namespace, ref.name)))).object()
        except NotFound as error:
            if error.missing_namespace or ref.name in error.details["name"].split("/"):
                raise
            # Rancher, for one, says so of a cluster that it does not know.
            raise ClusterError(f"cannot read {ref}: {error}. Check `server` in the kubeconfig.") from None

    async def find(self, ref: Ref) -> Object | None:
        try:
            return await self.get(ref)
        except (NotFound, KindNotServed):
            return None

    async def find_at_any_version(self, ref: Ref) -> Object | None:
        """For an object whose API version may have been retired since it was stored."""
        try:
            return await self.get(ref)
        except NotFound:
            return None
        except KindNotServed:
            versions = await self.served_versions(ref.kind)
        return await self.find(replace(ref, kind=versions[0])) if versions else None

    async def list(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
        limit: int | None = None,
        continue_token: str | None = None,
        metadata_only: bool = False,
        most_bytes: int | None = None,
    ) -> Object:
        """One page, from every namespace unless one is given. With `most_bytes`, only if it comes cheaply."""
        options = query(labelSelector=labels, fieldSelector=fields, limit=limit, **{"continue": continue_token})
        accept = _METADATA_LIST if metadata_only else JSON
        patience = 0 if most_bytes else None

        def build(at: ApiResource) -> Request:
            path = at.collection(namespace) + options
            return Request("GET", path, accept=accept, patience=patience, most_bytes=most_bytes)

        page = (await self._request(kind, build)).object()
        page["items"] = [
            {**item, "apiVersion": kind.api_version, "kind": kind.name} for item in page.get("items") or ()
        ]
        return page

    async def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        size: int,
        labels: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> AsyncIterator[Object]:
        token = None
        while True:
            page = await self.list(
                kind,
                namespace,
                labels=labels,
                fields=fields,
                limit=size,
                continue_token=token,
                metadata_only=metadata_only,
            )
            yield page
            if not (token := page["metadata"].get("continue")):
                return

    async def create(self, obj: Object, *, manager: str, dry_run: bool = False) -> Object:
        """A repeat of a named create meets its own first attempt as a `replayed` Conflict. Others are not repeated."""
        metadata = obj["metadata"]
        body = encode(obj)
        namespace = self._namespace(metadata.get("namespace"))
        options = self._write_options(manager, dry_run)

        def build(at: ApiResource) -> Request:
            path = at.collection(namespace) + options
            return Request("POST", path, body, dry_run=dry_run, repeatable=bool(metadata.get("name")))

        return (await (self._request if dry_run else self._request_when_possible)(Kind.of(obj), build)).object()

    async def apply(self, obj: Object, *, manager: str, force: bool = False, dry_run: bool = False) -> Object:
        ref = Ref.of(obj)
        build = self._change("PATCH", ref, obj, APPLY_PATCH, self._write_options(manager, dry_run, force), dry_run)
        return (await (self._request if dry_run else self._request_when_possible)(ref.kind, build)).object()

    async def replace(self, obj: Object, *, manager: str, dry_run: bool = False) -> Object:
        build = self._change("PUT", Ref.of(obj), obj, JSON, self._write_options(manager, dry_run), dry_run)
        return (await self._request(Kind.of(obj), build)).object()

    async def merge_patch(
        self, ref: Ref, patch: Object, *, manager: str, dry_run: bool = False, subresource: str = ""
    ) -> Object:
        suffix = (f"/{subresource}" if subresource else "") + self._write_options(manager, dry_run)
        return (await self._request(ref.kind, self._change("PATCH", ref, patch, MERGE_PATCH, suffix, dry_run))).object()

    async def json_patch(self, ref: Ref, operations: Sequence[Object], *, manager: str) -> Object:
        """It may be sent twice, so guard it with the object's `resourceVersion`."""
        build = self._change("PATCH", ref, operations, JSON_PATCH, self._write_options(manager, False), dry_run=False)
        return (await self._request(ref.kind, build)).object()

    async def delete(
        self,
        ref: Ref,
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        propagation: str = "Background",
        dry_run: bool = False,
    ) -> Object | None:
        """The object, if the server replies with it, as it does when the deletion has only begun.

        A gateway may answer 404 to a request that it will not pass on, so `NotFound` comes only once a read agrees.
        """
        guards = {name: value for name, value in (("uid", uid), ("resourceVersion", resource_version)) if value}
        options: Object = {"propagationPolicy": propagation, "preconditions": guards}
        # The server takes a delete's options from its body. The query is for whatever stands in between.
        options |= {"dryRun": ["All"]} if dry_run else {}
        build = self._change("DELETE", ref, options, JSON, query(dryRun="All" if dry_run else None), dry_run)
        for failures in range(1, DELETE_ATTEMPTS + 1):
            try:
                reply = (await self._request(ref.kind, build)).object()
                return None if (reply.get("apiVersion"), reply.get("kind")) == ("v1", "Status") else reply
            except NotFound:
                if not await self._still_exists(ref, uid):
                    raise
            await self.operation.pause_to_retry(backoff(failures), f"the delete of {ref}")
        raise ClusterError(
            f"{ref} still exists, though the reply to its delete was 404. A gateway in front of the cluster may be "
            "refusing deletes: check this account's rights there."
        )

    async def logs(self, ref: Ref, *, container: str, tail: int, previous: bool = False) -> str:
        namespace = self._namespace(ref.namespace)
        options = query(container=container, tailLines=tail, limitBytes=MAX_LOG_BYTES, previous=_flag(previous))
        path = f"{(await self._resource(ref.kind)).object(namespace, ref.name)}/log{options}"
        reply = await self._call(Request("GET", path, accept="*/*", patience=LOG_PATIENCE_SECONDS))
        return reply.body.decode(errors="replace")

    async def watch(
        self, kind: Kind, namespace: str | None, *, resource_version: str | None, fields: str | None = None
    ) -> AsyncGenerator[Object]:
        """One connection's events, ERROR and BOOKMARK included. It ends when the connection does, however that is."""
        options = query(
            watch="true", allowWatchBookmarks="true", resourceVersion=resource_version, fieldSelector=fields
        )
        request = Request("GET", (await self._resource(kind)).collection(namespace) + options)
        try:
            async with contextlib.aclosing(self.cluster.client.lines(request, self.operation.report)) as lines:
                async for line in lines:
                    if event := Reply(200, line).document():
                        yield event
        except NoSuchPath:
            await self.cluster.discovery.confirm(kind, self._call)
            raise

    async def is_namespaced(self, kind: Kind) -> bool:
        return (await self._resource(kind)).namespaced

    async def is_scalable(self, kind: Kind) -> bool:
        """Whether a custom kind has the `scale` subresource."""
        return (await self._resource(kind)).scalable

    async def served_versions(self, kind: Kind) -> builtins.list[Kind]:
        """Of the same group and kind, the preferred one first."""
        return await self.cluster.discovery.served_versions(kind, self._call)

    async def served_resources(self) -> builtins.list[ApiResource]:
        return await self.cluster.discovery.served_resources(self._call)

    async def storage_version_hash(self, kind: Kind) -> str | None:
        """As of now. None if the kind is not served in this version, and empty if the server does not say."""
        try:
            listed = (await self._call(Request("GET", group_version_path(kind.group, kind.version)))).object()
        except NoSuchPath:
            return None
        found = (
            each for each in listed.get("resources") or () if each["kind"] == kind.name and "/" not in each["name"]
        )
        return next((each.get("storageVersionHash", "") for each in found), None)

    async def server_version(self) -> Object:
        return (await self._call(Request("GET", "/version"))).object()

    async def shape(self, kind: Kind, *, fresh: bool = False) -> Shape:
        return await self.cluster.shapes.load(kind, self._call, fresh=fresh)

    async def published_shape(self, kind: Kind) -> Shape:
        return await self.cluster.shapes.published(kind, self._call)

    async def shape_once_published(self, kind: Kind) -> Shape:
        shape = await self.shape(kind, fresh=True)
        for pause in SCHEMA_LAG_PAUSES:
            if shape is UNKNOWN_KIND:
                await self.operation.pause(pause)
                shape = await self.shape(kind, fresh=True)
        return shape

    async def _still_exists(self, ref: Ref, uid: str | None) -> bool:
        try:
            live = await self.find(ref)
        except Forbidden:
            return False  # The account may delete and not read, so the 404 is all that we can know.
        return live is not None and uid in (None, live["metadata"].get("uid"))

    def _change(self, method: str, ref: Ref, value: Any, content_type: str, options: str, dry_run: bool) -> Build:
        namespace = self._namespace(ref.namespace)
        body = encode(value)
        return lambda at: Request(method, at.object(namespace, ref.name) + options, body, content_type, dry_run=dry_run)

    async def _request_when_possible(self, kind: Kind, build: Build) -> Reply:
        give_up_at = time.monotonic() + min(PREREQUISITE_SECONDS, self.operation.remaining)
        failures = 0
        while True:
            try:
                return await self._request(kind, build)
            except (KindNotServed, NotFound, Forbidden) as error:
                if not _lacks_prerequisite(error) or time.monotonic() >= give_up_at:
                    raise
                self.operation.report.status(f"Waiting: {error}")
            failures += 1
            await self.operation.pause_to_retry(min(backoff(failures), 1.0), "a write whose prerequisite is missing")

    async def _request(self, kind: Kind, build: Build) -> Reply:
        resource = await self._resource(kind)
        failures = 0
        while True:
            try:
                return await self._call(build(resource))
            except NotFound as error:
                error.missing_namespace = error.details.get("kind") == "namespaces" and resource.namespaced
                raise
            except NoSuchPath:
                failures += 1
                resource = await self.cluster.discovery.confirm(kind, self._call)
                if failures == DISCOVERY_LAG_ATTEMPTS:
                    raise
            await self.operation.pause_to_retry(backoff(failures), f"a request for {kind}")

    def _write_options(self, manager: str, dry_run: bool, force: bool = False) -> str:
        validation = self._field_validation
        dry = "All" if dry_run else None
        return query(fieldManager=manager, fieldValidation=validation, force=_flag(force), dryRun=dry)

    def _namespace(self, given: str | None) -> str:
        return given or self.cluster.default_namespace

    async def _resource(self, kind: Kind) -> ApiResource:
        return await self.cluster.discovery.resource(kind, self._call)

    async def _call(self, request: Request) -> Reply:
        return await self.cluster.client.call(request, self.operation)


def _lacks_prerequisite(error: ClusterError) -> bool:
    if isinstance(error, KindNotServed):
        return not is_builtin(error.kind)
    if isinstance(error, NotFound):
        return error.missing_namespace
    return "error looking up service account" in str(error)


def _flag(value: bool) -> str | None:
    return "true" if value else None
