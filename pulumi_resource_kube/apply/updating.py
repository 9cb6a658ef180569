"""Changing an object that exists, after making sure that it is still ours."""

import contextlib
from dataclasses import replace
from typing import Protocol

from pulumi_resource_kube.apply import client_side, crd_replace, server_side
from pulumi_resource_kube.apply.errors import Adopted, ObjectGone, Recreated, Unfinished
from pulumi_resource_kube.apply.intent import Intent, Method, Written, guarded
from pulumi_resource_kube.apply.staleness import until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Conflict, Invalid, NotFound
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.holders import adopter, holders_after_adoption, holders_annotation, rivals
from pulumi_resource_kube.ownership.managers import BOOKKEEPER


class _Strategy(Protocol):
    def can_write_blind(self, intent: Intent) -> bool: ...

    async def write_blind(self, api: Api, intent: Intent) -> Written: ...

    async def write(self, api: Api, intent: Intent, live: Object) -> Written: ...


_STRATEGIES: dict[Method, _Strategy] = {
    Method.SERVER_SIDE: server_side,
    Method.CLIENT_SIDE: client_side,
    Method.PUT: crd_replace,
}


async def update(api: Api, intent: Intent) -> Written:
    strategy = _STRATEGIES[intent.method]
    if strategy.can_write_blind(intent) and not adopter(intent.stored, intent.ownership.holder):
        # State has no managers in it, and each of these may need them to explain or cure.
        with contextlib.suppress(Conflict, Invalid, NotFound):
            return await strategy.write_blind(api, intent)

    async def attempt() -> Written:
        live = await current(api, intent)
        if intent.ownership.last_write is None and rivals(live, intent.ownership.holder):
            return await adopt(api, intent, live)
        if taker := adopter(live, intent.ownership.holder):
            raise Adopted(intent.ref, taker)
        return await strategy.write(api, intent, live)

    return await until_not_stale(api, attempt)


async def current(api: Api, intent: Intent) -> Object:
    """The live object, provided that it is the one in state."""
    try:
        live = await api.get(intent.ref)
    except NotFound:
        raise ObjectGone(intent.ref) from None
    if live["metadata"]["uid"] != intent.stored["metadata"]["uid"]:
        raise Recreated(intent.ref)
    return live


async def adopt(api: Api, intent: Intent, live: Object) -> Written:
    """Take an object over: rehearse the write, so that a refusal leaves it with its holder, then list us and write."""
    strategy = _STRATEGIES[intent.method]
    intent = replace(intent, previous=intent.previous or intent.desired, stored=live)
    rehearsed = await strategy.write(api, replace(intent, dry_run=True), live)
    if intent.dry_run:
        return rehearsed
    listing = {"metadata": {"annotations": holders_annotation(holders_after_adoption(live, intent.ownership.holder))}}
    live = await api.merge_patch(intent.ref, guarded(listing, live), manager=BOOKKEEPER)

    async def attempt() -> Written:
        return await strategy.write(api, intent, await current(api, intent))

    try:
        return await until_not_stale(api, attempt)
    except KubeError as error:
        raise Unfinished(error, Written(live, intent.ownership)) from error
