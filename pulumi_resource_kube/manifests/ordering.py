"""Which objects of a set must exist before which. The engine deletes in the reverse order."""

import graphlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pulumi_resource_kube.kinds.catalog import definition_in, rules_for
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.rules import KindRules, StartOrder
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import ADOPT_UID
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.graphs import reachable
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import dig, maps_in
from pulumi_resource_kube.model.yaml_reader import read_documents
from pulumi_resource_kube.schema.builtin import is_builtin

DEPENDS_ON = "config.kubernetes.io/depends-on"
APPLY_TIME_MUTATION = "config.kubernetes.io/apply-time-mutation"


class Identity(NamedTuple):
    """What two manifests of one object have in common. A cluster-scoped object's namespace is empty."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, ref: Ref) -> "Identity":
        return cls(ref.kind.group, ref.kind.name, ref.namespace or "", ref.name)

    @property
    def rules(self) -> KindRules:
        return rules_for(Kind(self.group, "", self.kind))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


Graph = dict[Identity, set[Identity]]


class Operators(NamedTuple):
    """The custom resources whose operators may be among some objects, and all that those may need to run.

    Only a running operator can remove its finalizer from a resource, so the resources must be deleted first.
    """

    resources: frozenset[Identity] = frozenset()
    parts: frozenset[Identity] = frozenset()


def by_identity(manifests: Sequence[Manifest]) -> dict[Identity, Manifest]:
    found: dict[Identity, Manifest] = {}
    for manifest in manifests:
        if (identity := Identity.of(manifest.ref)) in found:
            raise manifest.error(f"this object is already defined in {found[identity].origin}. Keep one of the two.")
        found[identity] = manifest
    return found


def prerequisites(objects: dict[Identity, Manifest]) -> Graph:
    """Each object's direct prerequisites. Declared ones win: an inferred one that would close a cycle is dropped."""
    graph = {identity: set(_declared(manifest, objects)) for identity, manifest in objects.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        route = " -> ".join(map(str, cycle))
        raise objects[cycle[0]].error(f"its dependencies form a cycle: {route}. Remove one {DEPENDS_ON}.") from None
    for identity, needed in _inferred(objects):
        if needed in graph and identity not in reachable(graph, needed):
            graph[identity].add(needed)
    return graph


def operators(objects: dict[Identity, Manifest], graph: Graph) -> Operators:
    defined = {definition.group_kind[0] for each in objects.values() if (definition := definition_in(each.body))}
    granted = {group for each in objects.values() for group in each.rules.granted_groups(each.body)}
    builtin = {key for key, each in objects.items() if is_builtin(each.kind)}
    parts = {key for key in builtin if not (key.rules.runs_to_completion or key.rules.defines)}
    groups = defined | granted
    operated = frozenset(key for key in objects if key not in builtin and key.group in groups)
    if not operated or not any(part.rules.start_order is StartOrder.WORKLOAD for part in parts):
        return Operators()
    # What must follow one of the resources cannot go before them.
    followers = {part for part in parts if not operated.isdisjoint(reachable(graph, part))}
    return Operators(operated, frozenset(parts - followers))


def ahead_of(order: StartOrder, graph: Graph, operators: Operators) -> list[Identity]:
    """The objects that must have started before any of this order does.

    One that follows a wait is left out, since the wait may be for what it would hold back, unless they follow it too.
    """
    held = [reachable(graph, each) - {each} for each in graph if each.rules.start_order is order]
    if not held:
        return []
    behind_all = set.intersection(*held)

    def follows_a_wait(start: Identity) -> bool:
        needed = reachable(graph, start) - {start} - behind_all
        return start in operators.resources or any(each.rules.readiness or each.rules.is_custom for each in needed)

    return [each for each in graph if each.rules.start_order < order and not follows_a_wait(each)]


def _declared(manifest: Manifest, objects: dict[Identity, Manifest]) -> Iterator[Identity]:
    """An object that is adopted runs already, so what it names outside the set is there too."""
    for annotation, targets in (DEPENDS_ON, _depends_on(manifest)), (APPLY_TIME_MUTATION, _mutation_sources(manifest)):
        for target in targets:
            if target in objects:
                yield target
            elif not manifest.annotation(ADOPT_UID):
                raise manifest.error(
                    f"{annotation} names {target} in the group {target.group!r}, which is not among these manifests. "
                    "Correct it, or use the dependsOn option for a resource outside them."
                )


def _depends_on(manifest: Manifest) -> Iterator[Identity]:
    for entry in filter(None, map(str.strip, manifest.annotation(DEPENDS_ON).split(","))):
        match entry.split("/"):
            case [group, kind, name]:
                yield Identity(group, kind, "", name)
            case [group, "namespaces", namespace, kind, name]:
                yield Identity(group, kind, namespace, name)
            case _:
                raise manifest.error(
                    f"{DEPENDS_ON} has the entry {entry!r}. Write GROUP/KIND/NAME or "
                    "GROUP/namespaces/NAMESPACE/KIND/NAME, with nothing for the core group, and commas between entries."
                )


def _mutation_sources(manifest: Manifest) -> Iterator[Identity]:
    if not (text := manifest.annotation(APPLY_TIME_MUTATION)):
        return
    try:
        documents = read_documents(text, APPLY_TIME_MUTATION)
    except KubeError as error:
        raise manifest.error(str(error)) from None
    for substitution in (item for document in documents for item in maps_in(document.value)):
        group, api_version, kind, namespace, name = (
            str(dig(substitution, "sourceRef", key, default=""))
            for key in ("group", "apiVersion", "kind", "namespace", "name")
        )
        yield Identity(group or api_version.rpartition("/")[0], kind, namespace, name)


def _inferred(objects: dict[Identity, Manifest]) -> Iterator[tuple[Identity, Identity]]:
    definitions = {defined.group_kind: key for key, each in objects.items() if (defined := definition_in(each.body))}
    workloads: dict[str, list[Identity]] = defaultdict(list)
    for identity, manifest in objects.items():
        yield identity, Identity.of(Ref(NAMESPACE, None, identity.namespace))
        if definition := definitions.get(identity[:2]):
            yield identity, definition
        if manifest.rules.start_order is StartOrder.WORKLOAD:
            workloads[identity.namespace].append(identity)
    for identity, manifest in objects.items():
        yield from ((identity, Identity.of(needed)) for needed in manifest.rules.prerequisites(manifest.body))
        for service in map(Identity.of, manifest.rules.backends(manifest.body)):
            yield identity, service
            selector = dig(objects[service].body, "spec", "selector") if service in objects else None
            yield from ((identity, w) for w in workloads[service.namespace] if _selects(selector, objects[w]))


def _selects(selector: Any, workload: Manifest) -> bool:
    if not selector or not isinstance(selector, dict):
        return False
    pod = dig(workload.body, *workload.rules.pod_template or ())
    return all(dig(pod, "metadata", "labels", key) == value for key, value in selector.items())
