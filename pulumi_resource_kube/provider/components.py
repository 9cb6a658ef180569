"""The engine's Construct: which component a token names, and what all of them do alike."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.charts.chart import CHART_INPUTS, chart
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.components.context import ComponentContext, chosen_prefix, read_deployed
from pulumi_resource_kube.components.deployed import components_of
from pulumi_resource_kube.components.holding import hold
from pulumi_resource_kube.components.summary import sum_up
from pulumi_resource_kube.groups.kustomize import directory
from pulumi_resource_kube.groups.manifests import config_file, config_group
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_unknown, reveal
from pulumi_resource_kube.model.verbs import Constructed, ConstructRequest, Registered, Registrar
from pulumi_resource_kube.objects.custom_resource import construct_custom_resource
from pulumi_resource_kube.provider.resources import Provider


class Component(Struct, frozen=True):
    # It gives None if a preview cannot tell the children.
    deploy: Callable[[ComponentContext], Awaitable[list[Registered] | None]]
    own_inputs: tuple[str, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        return *self.own_inputs, "namespace", "resourcePrefix", "skipAwait"


COMPONENTS = {
    "kube:yaml/v2:ConfigFile": Component(config_file, ("file",)),
    "kube:yaml/v2:ConfigGroup": Component(config_group, ("files", "yaml", "objs")),
    "kube:kustomize/v2:Directory": Component(directory, ("directory",)),
    "kube:helm.sh/v4:Chart": Component(chart, CHART_INPUTS),
}
_CUSTOM_RESOURCES = ("kube:apiextensions.k8s.io:CustomResource", "kube:apiextensions.k8s.io:CustomResourcePatch")


async def construct(
    request: ConstructRequest, registrar: Registrar, provider: Provider, operation: Operation
) -> Constructed:
    if request.token in _CUSTOM_RESOURCES:
        return await construct_custom_resource(request, registrar)
    if _asks_for_transformed(request, registrar):
        return Constructed(registrar.urns[0].text, request.inputs)
    if not (component := COMPONENTS.get(request.token)):
        raise KubeError(f"there is no component {request.token}. Use one of {', '.join(COMPONENTS)}.")
    run = provider.run
    request = replace(request, inputs=run.public_names.revealed_in(request.inputs))
    unknown = [name for name, value in request.inputs.items() if _hides_children(name, value)]
    # Before the registration, which may move the component in state.
    deployed = await read_deployed(request, registrar)
    registered = await registrar.component()
    context = ComponentContext(
        request, provider.cluster, provider.settings, operation, registrar, registered.urn, deployed, run
    )
    context.inputs.allow_only(component.inputs)
    resources = None
    if registered.failed and registrar.inputs_come_from_resources:
        await _hold_after_failure(context)
    elif unknown:
        await _hold_until_known(context, unknown)
    elif deployed and await provider.skipping.applies_to_components(Api(provider.cluster, operation)):
        held = await hold(context)
        return Constructed(context.urn, {"resources": held})
    else:
        resources = await component.deploy(context)
    if registered.failed:
        return Constructed(context.urn, {"resources": UNKNOWN})
    if context.failures:
        return Constructed(await registrar.failure_marker(context.failures), {"resources": UNKNOWN})
    if resources is None:
        provider.forecast.lose_sight(Api(provider.cluster, operation))
    await sum_up(context)
    outputs = {"resources": UNKNOWN if resources is None else resources}
    has_deployed = resources is not None and not context.is_wholly_skipped
    # Otherwise the engine keeps the outputs that it has.
    if has_deployed or (request.preview and resources is None):
        await registrar.outputs(context.urn, _outputs_to_store(resources, context))
    return Constructed(context.urn, outputs)


def _asks_for_transformed(request: ConstructRequest, registrar: Registrar) -> bool:
    """It is the engine's echo of `Registrar.transformed`: an object's type, directly under a Chart."""
    return request.token not in COMPONENTS and registrar.urns[0].is_in_chart


def _outputs_to_store(resources: list[Registered] | None, context: ComponentContext) -> Object:
    # A plan takes a reference with no id for a known value, and would hold the update to it.
    is_known = resources is not None and (not context.request.preview or all(each.id for each in resources))
    return {"resources": resources if is_known else UNKNOWN} | context.private_outputs


async def _hold_until_known(context: ComponentContext, unknown: Sequence[str]) -> None:
    context.warn(
        f"The value of {' and '.join(sorted(unknown))} is not known until the update, so this preview cannot list the "
        f"objects of {context.request.name}. Existing ones are shown as they are, but the update may add, change or "
        "delete any of them."
    )
    await hold(context)


async def _hold_after_failure(context: ComponentContext) -> None:
    """The inputs may lack what the failed resource would have given, so they cannot tell the children."""
    request, registrar = context.request, context.registrar
    knows_all = context.deployed and chosen_prefix(request) is None
    if not knows_all and components_of(request.token, await registrar.stored()):
        raise KubeError(
            f"{request.name} depends on a resource that failed, and its inputs may be incomplete. The run stops here, "
            "so that none of its objects is deleted. Mend that resource and run again."
        )
    await hold(context)


def _hides_children(name: str, value: Any) -> bool:
    """An object can be previewed with unknown fields, as long as it is known which object it is."""
    if name == "objs" and isinstance(objs := reveal(value), list):
        return any(map(_is_unidentified, objs))
    return has_unknown(value)


def _is_unidentified(obj: Any) -> bool:
    if not isinstance(obj, dict):
        return obj is UNKNOWN
    metadata = [dig(obj, "metadata", key) for key in ("name", "generateName", "namespace", "annotations")]
    items = obj.get("items")
    return UNKNOWN in (obj.get("apiVersion"), obj.get("kind"), obj.get("metadata"), items, *metadata) or (
        isinstance(items, list) and any(map(_is_unidentified, items))
    )
