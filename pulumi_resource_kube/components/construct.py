"""The engine's Construct: which component a token names, and what all of them do alike."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.components.chart import CHART_INPUTS, chart
from pulumi_resource_kube.components.config import config_file, config_group
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.components.custom_resource import construct_custom_resource
from pulumi_resource_kube.components.kustomize import directory
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_unknown, reveal
from pulumi_resource_kube.model.verbs import Constructed, ConstructRequest, EmptySource, Registered, Registrar


@dataclass(frozen=True, slots=True)
class Component:
    deploy: Callable[[Context], Awaitable[list[Registered]]]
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
    request: ConstructRequest,
    registrar: Registrar,
    cluster: Cluster,
    settings: Settings,
    operation: Operation,
    empty_sources: list[EmptySource],
) -> Constructed:
    if request.token in _CUSTOM_RESOURCES:
        return await construct_custom_resource(request, registrar)
    if not (component := COMPONENTS.get(request.token)):
        raise KubeError(f"there is no component {request.token}. Use one of {', '.join(COMPONENTS)}.")
    registered = await registrar.component()
    if registered.failed and registrar.inputs_come_from_resources:
        # Going on would register the wrong children, and the engine would delete the others.
        raise KubeError(
            f"{request.name} depends on a resource that failed, and its inputs may be incomplete. The run stops here, "
            "so that none of its objects is deleted. Mend that resource and run again."
        )
    context = Context(request, cluster, settings, operation, registrar, registered.urn, empty_sources)
    context.inputs.allow_only(component.inputs)
    outputs: Object
    if unknown := [name for name, value in request.inputs.items() if _hides_children(name, value)]:
        context.warn(
            f"The value of {' and '.join(sorted(unknown))} is not known until the update, so this preview cannot list "
            f"the objects of {request.name}. If it shows existing ones as deleted, that is the only reason: the update "
            "keeps all that are still declared."
        )
        outputs = {"resources": UNKNOWN}
    else:
        outputs = {"resources": await component.deploy(context)}
    if registered.failed:
        return Constructed(context.urn, {"resources": UNKNOWN})
    if context.failures:
        return Constructed(await registrar.failed_twin(context.failures), {"resources": UNKNOWN})
    await registrar.outputs(context.urn, outputs)
    return Constructed(context.urn, outputs)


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
