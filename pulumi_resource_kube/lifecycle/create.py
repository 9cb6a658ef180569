"""Create: make the object, never take one over unless told to, and wait for it."""

import secrets
from dataclasses import replace

from pulumi_resource_kube.apply.creating import StillTerminating
from pulumi_resource_kube.apply.errors import AlreadyExists
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import known_ref, plain_object
from pulumi_resource_kube.lifecycle.state import public_outputs
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.lifecycle.writes import intent_for, previewed, settled, written
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.verbs import Created, CreateRequest
from pulumi_resource_kube.ownership.holders import Ownership
from pulumi_resource_kube.ownership.managers import default_manager
from pulumi_resource_kube.preview import inputs_only
from pulumi_resource_kube.waiting.gone import until_gone


async def create(context: Context, request: CreateRequest) -> Created:
    target = Target.of(request.urn, request.inputs)
    holder = default_manager(request.urn, secrets.token_hex(), patch=target.is_patch)
    desired = plain_object(request.inputs, target.kind)
    intent = intent_for(context, target, desired, Ownership(holder=holder, manager=holder), dry_run=request.preview)
    if intent.method is Method.PUT and not context.settings.server_side_apply:
        intent = replace(intent, method=Method.CLIENT_SIDE)
    if request.preview:
        predicted = await _preview(context, request.urn, intent)
        return Created("", public_outputs(predicted, request.inputs, intent.shape, *context.secrets_about(predicted)))
    result = await _write(context, intent, request.inputs)
    if not target.is_patch:
        context.run.declare(result.live["metadata"]["uid"], request.urn, result.ownership, request.inputs)
    return Created(Ref.of(result.live).id, await settled(context, intent, result, request.inputs))


async def _write(context: Context, intent: Intent, inputs: Object) -> Written:
    while True:
        try:
            return await written(context, intent, inputs)
        except StillTerminating as error:
            await until_gone(context.api, error.live)


async def _preview(context: Context, urn: Urn, intent: Intent) -> Object:
    ref = known_ref(intent.desired)
    if ref is not None and intent.method is not Method.PATCH_RESOURCE:
        first = context.run.previewed.setdefault((ref.kind.group_kind, ref.id), urn)
        if first != urn:
            raise KubeError(f'{ref} is also declared by resource "{first.name}". Rename one, or make one a Patch.')
    old = context.run.replacing.get(urn)
    if ref and (context.run.is_replacing_namespace(ref.namespace) or (old and old.id == ref.id)):
        # What holds the name will be gone by then, and Check has had the server validate the new object.
        return await previewed(context, intent, ask_server=False)
    try:
        return await previewed(context, intent)
    except StillTerminating:
        context.report.warn(f"the update will wait for the old {ref} to finish deleting.")
    except AlreadyExists as error:
        if not error.may_be_predecessor:
            raise
        context.report.warn(f"{error}\nUnless this run deletes it first, the update will stop here.")
    return inputs_only.predict(intent)
