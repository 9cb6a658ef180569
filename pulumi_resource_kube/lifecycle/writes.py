"""What Create and Update share: from inputs to an intent, and from a write to a preview or to state."""

from dataclasses import replace

from pulumi_resource_kube.apply.errors import Unfinished
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.apply.writing import write
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.jobs import removes_itself
from pulumi_resource_kube.lifecycle.state import State
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.model.annotations import Options, options_of
from pulumi_resource_kube.model.errors import PartialFailure
from pulumi_resource_kube.model.refs import CRD, Kind, Ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, dig, has_null
from pulumi_resource_kube.ownership.holders import Ownership
from pulumi_resource_kube.preview.strategy import preview
from pulumi_resource_kube.readiness.policy import wait_policy
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.schema.conforming import without_unset
from pulumi_resource_kube.waiting.ready import NotReady, until_ready

# The server publishes a new CRD's schema a moment after it starts to serve the kind.
_SCHEMA_LAG_PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0)


def intent_for(context: Context, target: Target, desired: Object, ownership: Ownership, *, dry_run: bool) -> Intent:
    settings, options = context.settings, options_of(desired)
    return Intent(
        desired=desired,
        shape=context.api.cluster.known_shape(target.kind),
        method=_method(settings, options, target),
        ownership=ownership,
        manager=options.field_manager or ownership.holder,
        force=settings.patch_force if options.patch_force is None else options.patch_force,
        upsert=settings.upsert,
        dry_run=dry_run,
    )


def _method(settings: Settings, options: Options, target: Target) -> Method:
    if target.is_patch:
        return Method.PATCH_RESOURCE
    if target.kind == CRD and (settings.replace_crd if options.replace_crd is None else options.replace_crd):
        return Method.PUT
    return Method.SERVER_SIDE if settings.server_side_apply else Method.CLIENT_SIDE


async def previewed(context: Context, intent: Intent, *, ask_server: bool = True) -> Object:
    run = context.run
    if intent.desired["kind"] == CRD.name:
        spec = dig(intent.stored or intent.desired, "spec")
        run.changing_kinds.add((dig(spec, "group"), dig(spec, "names", "kind")))
    intent = await _without_unset_fields(context, intent)
    enabled = ask_server and context.settings.dry_run
    return await preview(context.api, intent, enabled=enabled, changing_kinds=run.changing_kinds)


async def written(context: Context, intent: Intent, inputs: Object) -> Written:
    try:
        return await write(context.api, await _without_unset_fields(context, intent))
    except Unfinished as error:
        raise _partial(
            context, State(error.written.live, error.written.ownership), intent, inputs, [str(error)]
        ) from error


async def settled(context: Context, intent: Intent, result: Written, inputs: Object) -> Object:
    """The outputs once the object is ready. Whatever goes wrong now, the object must reach state."""
    state = State(result.live, result.ownership, unrecorded_inputs=inputs if intent.stored else None)
    try:
        policy = wait_policy(options_of(intent.desired), await_all=context.settings.await_all)
        ready = await until_ready(context.api, result.live, policy)
    except NotReady as error:
        raise _partial(context, replace(state, object=error.last_seen), intent, inputs, list(error.reasons)) from error
    except Exception as error:
        reason = f"{Ref.of(result.live)} was written, but the wait for it broke: {error!r}"
        raise _partial(context, state, intent, inputs, [reason]) from error
    warn_if_terminating(context, ready)
    return State(ready, result.ownership).outputs(inputs, intent.shape, *context.secrets_about(ready))


def warn_if_terminating(context: Context, live: Object) -> None:
    if is_terminating(live) and not removes_itself(live):
        context.report.warn(f"{Ref.of(live)} is being deleted. Once it has gone, `pulumi up --refresh` makes it again.")


def _partial(context: Context, state: State, intent: Intent, inputs: Object, reasons: list[str]) -> PartialFailure:
    outputs = replace(state, unready=True).outputs(inputs, intent.shape, *context.secrets_about(state.object))
    return PartialFailure(Ref.of(state.object).id, outputs, reasons, inputs)


async def _without_unset_fields(context: Context, intent: Intent) -> Intent:
    """SDKs send null for "not set", and only a custom kind's schema says where null is a value."""
    kind = Kind.of(intent.desired)
    if builtin_shape(kind) is not None or not has_null(intent.desired):
        return intent
    try:
        shape = await context.api.shape(kind)
        for pause in () if intent.dry_run else _SCHEMA_LAG_PAUSES:
            if shape is UNKNOWN_KIND:
                await context.api.operation.pause(pause)
                shape = await context.api.shape(kind, fresh=True)
    except ClusterError:
        return intent  # The write meets the same trouble, and reports it better.
    return replace(intent, desired=without_unset(intent.desired, shape), shape=shape)
