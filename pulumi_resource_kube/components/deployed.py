"""What a component has in the stack's state from earlier runs."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.components.barrier import stored_barrier
from pulumi_resource_kube.helm.hooks import is_kept
from pulumi_resource_kube.kinds.catalog import kinds_alias_tokens
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import Identity
from pulumi_resource_kube.model.refs import HOOKS, Kind, Ref, Urn
from pulumi_resource_kube.model.values import Object, dig, reveal
from pulumi_resource_kube.model.verbs import Child, Stored
from pulumi_resource_kube.run.state import uid_of


class StoredChild(Struct, frozen=True):
    urn: Urn
    # Without the component's prefix.
    name: str
    kind: Kind
    outputs: Object
    # State does not give a resource's options, but a Chart retains what has Helm's keep policy.
    is_retained: bool = False

    @property
    def ref(self) -> Ref:
        return Ref.of(reveal({key: self.outputs[key] for key in ("apiVersion", "kind", "metadata")}))

    @property
    def uid(self) -> str | None:
        return uid_of(self.outputs)

    def unchanged(self, prefix: str) -> Child:
        """The engine puts the stored inputs in place of these, which are only for a user's transforms to read."""
        inputs = {key: value for key, value in self.outputs.items() if not key.startswith("__")}
        child = Child(self.kind.token(), prefix + self.name, inputs, kinds_alias_tokens(self.kind), keeps_inputs=True)
        return replace(child, retain_on_delete=self.is_retained)


class Deployed(Struct, frozen=True):
    # The component's own, as of the last run that it finished.
    outputs: Object
    objects: dict[Identity, StoredChild]
    # A Chart's stages of hooks, by name.
    stages: dict[str, StoredChild]
    # The number of the empty child through which its custom resources depend on their operators.
    barrier: int | None = None

    @property
    def children(self) -> list[StoredChild]:
        return [*self.objects.values(), *self.stages.values()]


def components_of(token: str, stored: Iterable[Stored]) -> list[Stored]:
    """Those of one type, in either package."""
    return [each for each in stored if _member(each.urn.token) == _member(token)]


def find_component(token: str, urns: Sequence[Urn], stored: Iterable[Stored]) -> Stored | None:
    """The first of `urns` that the state has. An alias may be to another type, such as the older Chart."""
    members = {_member(token), *(_member(urn.token) for urn in urns)}
    by_place = {_place(each.urn): each for each in stored if _member(each.urn.token) in members}
    return next((by_place[place] for place in map(_place, urns) if place in by_place), None)


def deployed_as(component: Stored, chosen_prefix: str | None, stored: Sequence[Stored]) -> Deployed:
    """State does not give a resource's parent, only the parent's type. A child's name tells the rest."""
    outputs = component.outputs()
    types = component.urn.types
    keyed = reveal(outputs.get("resources"))
    if isinstance(keyed, dict):
        return Deployed(outputs, _objects_of_older(keyed, types, stored), {})
    stem = component.urn.name if chosen_prefix is None else chosen_prefix
    prefix = f"{stem}:" if stem else ""
    # Components of one type can share a chosen prefix. Then only the list of resources tells their children apart.
    is_ambiguous = chosen_prefix is not None and sum(each.urn.types == types for each in stored) > 1
    listed = set(map(str, reveal(outputs.get("resources")) or ()))
    objects, stages = {}, {}
    for each in stored:
        if each.urn.types[:-1] != types or not each.urn.name.startswith(prefix) or "/" not in each.urn.token:
            continue
        child = StoredChild(
            each.urn, each.urn.name.removeprefix(prefix), Kind.from_token(each.urn.token), each.outputs()
        )
        if child.kind == HOOKS:
            if ":" not in child.name:
                stages[child.name] = child
        elif _is_named_after_its_object(child) and (not is_ambiguous or child.ref.id in listed):
            metadata = {"metadata": reveal(child.outputs["metadata"])}
            is_retained = component.urn.token.endswith(":Chart") and is_kept(Manifest(metadata))
            objects[Identity.of(child.ref)] = replace(child, is_retained=is_retained)
    return Deployed(outputs, objects, stages, stored_barrier(component.urn, (each.urn for each in stored)))


def _objects_of_older(keys: Iterable[str], types: list[str], stored: Sequence[Stored]) -> dict[Identity, StoredChild]:
    """pulumi-kubernetes' older components key their `resources` by the kind, one or two colons, and the name."""
    listed = {(kind.rpartition("/")[2], name.lstrip(":")) for kind, _, name in (key.partition(":") for key in keys)}
    objects = {}
    for each in stored:
        if each.urn.types[:-1] == types and (each.urn.token.rpartition(":")[2], each.urn.name) in listed:
            child = StoredChild(each.urn, "", Kind.from_token(each.urn.token), each.outputs())
            objects[Identity.of(child.ref)] = replace(child, name=child.ref.id)
    return objects


def _is_named_after_its_object(child: StoredChild) -> bool:
    """A resource that the program itself put under the component has a name of the user's choosing."""
    name = dig(reveal(child.outputs.get("metadata")), "name")
    return child.outputs.get("kind") == child.kind.name and child.name.rpartition("/")[2] == name


def _place(urn: Urn) -> tuple[str, ...]:
    return *urn.types[:-1], _member(urn.token), urn.name


def _member(token: str) -> str:
    return token.partition(":")[2]
