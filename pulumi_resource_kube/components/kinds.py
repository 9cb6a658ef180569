"""What a component must know of a kind before it can name a child: its scope and its other versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden, KindNotServed
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.components.manifests import Manifest
from pulumi_resource_kube.components.ordering import defined_kind, maps_in
from pulumi_resource_kube.model.refs import CRD, Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.builtin import builtin_scope
from pulumi_resource_kube.schema.package import USUAL_VERSIONS, kinds_alias_tokens


@dataclass(frozen=True, slots=True)
class KindFacts:
    namespaced: bool
    earlier_tokens: Sequence[str]
    custom: bool


async def learn_kinds(manifests: Sequence[Manifest], context: Context) -> dict[Kind, KindFacts]:
    definitions = {defined_kind(each.body): each.body for each in manifests if each.kind.group_kind == CRD.group_kind}
    kinds = dict.fromkeys(manifest.kind for manifest in manifests)
    return {kind: await _facts(kind, definitions.get(kind.group_kind), context) for kind in kinds}


async def _facts(kind: Kind, definition: Object | None, context: Context) -> KindFacts:
    if (known := builtin_scope(kind)) is not None:
        return KindFacts(known, kinds_alias_tokens(kind), custom=False)
    discovered = await context.ask_cluster(lambda api: _discover(api, kind))
    namespaced, served = discovered or (True, [])
    if definition:
        namespaced = dig(definition, "spec", "scope") != "Cluster"
    defined = [str(version.get("name")) for version in maps_in(dig(definition, "spec", "versions"))]
    return KindFacts(namespaced, kinds_alias_tokens(kind, versions=[*served, *defined, *USUAL_VERSIONS]), custom=True)


async def _discover(api: Api, kind: Kind) -> tuple[bool, list[str]] | None:
    try:
        served = await api.served_versions(kind)
        return (await api.is_namespaced(served[0]), [each.version for each in served]) if served else None
    except (KindNotServed, Forbidden):
        return None
