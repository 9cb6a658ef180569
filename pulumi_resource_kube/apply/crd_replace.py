"""Updating a CRD by PUT, so that its spec becomes exactly the declared one, whoever wrote the old one."""

import copy

from pulumi_resource_kube.apply import client_side
from pulumi_resource_kube.apply.intent import Intent, Written
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.diffing.ignoring import keeping_live
from pulumi_resource_kube.model.values import Object, dig

_CLIENT_CONFIG = ("conversion", "webhook", "clientConfig")

can_write_blind = client_side.can_write_blind


async def write_blind(api: Api, intent: Intent) -> Written:
    return await write(api, intent, intent.stored)


async def write(api: Api, intent: Intent, live: Object) -> Written:
    spec = keeping_live(intent.desired, live, intent.ignored, intent.shape).get("spec", {})
    injected = dig(live, "spec", *_CLIENT_CONFIG, "caBundle")
    declared_before = dig(intent.previous, "spec", *_CLIENT_CONFIG, "caBundle")
    if injected and not declared_before and dig(spec, *_CLIENT_CONFIG) and not dig(spec, *_CLIENT_CONFIG, "caBundle"):
        spec = copy.deepcopy(spec)
        dig(spec, *_CLIENT_CONFIG)["caBundle"] = injected
    # The merged metadata keeps other writers' labels and annotations, and carries the version guard.
    body = client_side.merged(intent, live) | {"spec": spec}
    return intent.written(await api.replace(body, manager=intent.manager, dry_run=intent.dry_run), "update")
