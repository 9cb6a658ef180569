"""Reading every object of a namespace, of whatever kinds the cluster serves."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError, BadRequest, Forbidden, KindNotServed, NotFound, Unauthorized
from pulumi_resource_kube.cluster.messages import ApiResource
from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import GroupKind, Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape

PAGE_SIZE = 500
KINDS_AT_ONCE = 16


class Listing(Struct, frozen=True):
    # All of them, since one that the selector passes over may still scale another, or hold its secret.
    objects: Sequence[Object]
    # The UIDs that the selector matches.
    selected: frozenset[str]
    shapes: dict[Kind, Shape]
    forbidden: Sequence[Kind] = ()
    # The APIs and kinds that did not answer.
    unavailable: Sequence[str] = ()

    @property
    def secrets(self) -> list[Object] | None:
        """None if this account may not list them."""
        if any(rules_for(kind).secret_fields for kind in self.forbidden):
            return None
        return [obj for obj in self.objects if rules_of(obj).secret_fields]


async def list_namespace(api: Api, namespace: str, selector: str | None) -> Listing:
    await _require_namespace(api, namespace)
    kinds = declarable_kinds(await api.served_resources())
    found: dict[Kind, list[Object]] = {}
    selected: set[str] = set()
    shapes: dict[Kind, Shape] = {}
    forbidden: list[Kind] = []
    unavailable = api.cluster.discovery.broken_apis
    turns = asyncio.Semaphore(KINDS_AT_ONCE)

    async def read(kind: Kind) -> None:
        objects = await _list(api, kind, namespace)
        matching = await _list(api, kind, namespace, selector) if selector and objects else objects
        if objects:
            shapes[kind] = await _restarted(api).shape(kind)
        selected.update(map(identity_of, matching))
        found[kind] = objects

    async def read_if_possible(kind: Kind) -> None:
        try:
            async with turns:
                await read(kind)
        except Forbidden:
            forbidden.append(kind)
        except (ApiError, KindNotServed) as error:
            if isinstance(error, BadRequest) and selector:
                raise KubeError(f"--selector: {error}. Write it like app=web,tier!=cache.") from None
            if isinstance(error, Unauthorized) or is_builtin(kind):
                raise
            unavailable.append(str(kind))
        count = sum(map(len, found.values()))
        api.operation.report.status(f"Read {len(found)} of {len(kinds)} kinds: {count:,} objects")

    await asyncio.gather(*map(read_if_possible, kinds))
    objects = distinct(obj for kind in kinds for obj in found.get(kind, ()))
    return Listing(objects, frozenset(selected), shapes, sorted(forbidden, key=str), sorted(unavailable))


def declarable_kinds(resources: Iterable[ApiResource]) -> list[Kind]:
    """Each at its preferred version, the built-in ones first. Metrics and the like can be listed, but not written."""
    kinds: dict[GroupKind, Kind] = {}
    for each in resources:
        if each.namespaced and {"list", "create"} <= set(each.verbs) and not rules_for(each.kind).is_transient:
            kinds.setdefault(each.kind.group_kind, each.kind)
    return sorted(kinds.values(), key=lambda kind: (not is_builtin(kind), kind.name, len(kind.group), kind.group))


def distinct(objects: Iterable[Object]) -> list[Object]:
    """Two groups may serve one object, and two resources for it would delete it when either was removed."""
    by_uid: dict[str, Object] = {}
    for obj in objects:
        by_uid.setdefault(identity_of(obj), obj)
    return list(by_uid.values())


def identity_of(obj: Object) -> str:
    """Its UID, or its name where an aggregated API gives it none."""
    return str(obj["metadata"].get("uid") or Ref.of(obj))


async def _require_namespace(api: Api, namespace: str) -> None:
    """A list in a namespace that does not exist is only empty."""
    try:
        with contextlib.suppress(Forbidden):
            await api.get(Ref(NAMESPACE, None, namespace))
    except NotFound:
        raise KubeError(
            f"there is no namespace {namespace} at {api.cluster.target.server}. Check --namespace and --context."
        ) from None


async def _list(api: Api, kind: Kind, namespace: str, selector: str | None = None) -> list[Object]:
    objects: list[Object] = []
    api = _restarted(api)
    async for page in api.pages(kind, namespace, size=PAGE_SIZE, labels=selector, metadata_only=bool(selector)):
        objects += page["items"]
        api.operation = api.operation.restarted()
    return objects


def _restarted(api: Api) -> Api:
    """Each request has the whole timeout, however large the namespace is."""
    return Api(api.cluster, api.operation.restarted())
