"""Check: settle the inputs, and stop a replacement that would go wrong while the old object is still there."""

import contextlib

from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, ClusterError, KindNotServed
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.inputs import checked_inputs, plain_object
from pulumi_resource_kube.lifecycle.jobs import note_if_unready
from pulumi_resource_kube.lifecycle.replacement import clear_replacement
from pulumi_resource_kube.lifecycle.state import stored_ownership
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.refs import CRD, Kind
from pulumi_resource_kube.model.values import Object, dig, has_unknown, reveal
from pulumi_resource_kube.model.verbs import CheckRequest
from pulumi_resource_kube.readiness.policy import wait_policy
from pulumi_resource_kube.schema.builtin import builtin_scope, builtin_shape


async def check(context: Context, request: CheckRequest) -> Object:
    run, urn = context.run, request.urn
    target = Target.of(urn, request.inputs)
    inputs = checked_inputs(
        request,
        namespace=await _namespace(context, request, target.kind),
        label_new=not request.old_inputs and not context.settings.server_side_apply,
    )
    options = options_of({"metadata": reveal(inputs["metadata"])})
    wait_policy(options, await_all=False)  # so that a bad `waitFor` fails before any write

    if target.kind.group_kind == CRD.group_kind and not target.is_patch:
        _note_scope(context, reveal(inputs.get("spec")))
    if has_unknown(inputs):
        run.checked_with_unknowns.add(urn)
    predecessor = run.changing.pop(urn, None)
    if request.old_inputs:
        await _prepare_diff(context, request, target, inputs)
        if options.replace_unready:
            await note_if_unready(context, urn, plain_object(request.old_outputs or inputs, target.kind))
    elif predecessor is not None and not target.is_patch:
        await clear_replacement(context, urn, predecessor, plain_object(inputs, target.kind))
    return inputs


async def _namespace(context: Context, request: CheckRequest, kind: Kind) -> str | None:
    if not await _is_namespaced(context, request, kind):
        return None
    declared = dig(reveal(request.inputs.get("metadata")), "namespace")
    return declared if isinstance(declared, str) and declared else await context.api.cluster.default_namespace()


async def _is_namespaced(context: Context, request: CheckRequest, kind: Kind) -> bool:
    if (known := builtin_scope(kind)) is not None or (known := context.run.namespaced.get(kind.group_kind)) is not None:
        return known
    if request.old_outputs.get("kind") == kind.name:
        return "namespace" in reveal(request.old_outputs["metadata"])
    try:
        return await context.api.is_namespaced(kind)
    except (KindNotServed, *NO_WAY_TO_CLUSTER):
        # Most kinds are, and a needless namespace is dropped on the way to the server.
        return True


def _note_scope(context: Context, spec: Object | None) -> None:
    group, name, scope = dig(spec, "group"), dig(spec, "names", "kind"), dig(spec, "scope")
    if all(isinstance(part, str) for part in (group, name, scope)):
        context.run.namespaced[group, name] = scope == "Namespaced"


async def _prepare_diff(context: Context, request: CheckRequest, target: Target, inputs: Object) -> None:
    uid = dig(reveal(request.old_outputs.get("metadata")), "uid")
    if isinstance(uid, str) and not target.is_patch:
        context.run.declare(uid, request.urn, stored_ownership(request.old_outputs, request.urn, target), inputs)
    if builtin_shape(target.kind) is None and inputs != request.old_inputs:
        # Diff asks the cluster nothing. Without the schema it compares literally, which errs towards a change.
        with contextlib.suppress(ClusterError):
            await context.api.shape(target.kind)
