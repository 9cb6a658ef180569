"""The stack's state, for the few questions that the engine's calls leave open. It comes from `pulumi stack export`."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.retry import backoff
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import HOOKS, PACKAGE, PREDECESSOR_PACKAGE, RELEASE, Kind, Ref, Urn
from pulumi_resource_kube.model.values import SIGNATURE_KEY, Object, Secret, dig, maps_in, reveal
from pulumi_resource_kube.ownership.handover import claiming_release
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.helm_records import unpinned_id

# The engine may be rewriting the state's file, and then it reads as cut short.
_EXPORT_ATTEMPTS = 4
_PROVIDER_TYPES = (f"pulumi:providers:{PACKAGE}", f"pulumi:providers:{PREDECESSOR_PACKAGE}")
_CLUSTER_KEYS = ("kubeconfig", "context", "cluster", "clusterIdentifier", "renderYamlToDirectory")


class Exported(Struct, frozen=True, rename="camel"):
    """One resource in state. Its secrets stay encrypted."""

    urn: str
    type: str
    id: str = ""
    # URN::ID.
    provider: str = ""
    inputs: Object = field(default_factory=dict)
    outputs: Object = field(default_factory=dict)
    # The program only reads it.
    external: bool = False
    # It has been replaced, and is still to be deleted.
    delete: bool = False
    retain_on_delete: bool = False
    protect: bool = False
    parent: str = ""
    dependencies: list[str] = field(default_factory=list)
    deleted_with: str = ""

    @property
    def reference(self) -> str:
        """How a provider is named in `provider`."""
        return f"{self.urn}::{self.id}"

    def is_a(self, kind: Kind) -> bool:
        return self.type.endswith(f":{kind.api_version}:{kind.name}")

    def is_release(self, id: str) -> bool:
        return self.is_a(RELEASE) and unpinned_id(self.id) == id

    def stands_for(self, ref: Ref) -> bool:
        return self.id == ref.id and self.type.endswith(f":{ref.kind.name}")

    def takes_along(self, ref: Ref) -> bool:
        """Whether its Delete deletes that object, as a Release's does, or that of the stage that ran a hook."""
        if self.is_a(RELEASE):
            return _lists_object(self, ref)
        if self.is_a(HOOKS):
            return any(
                (each["kind"], each["id"]) == (ref.kind.name, ref.id) for each in maps_in(self.outputs.get("objects"))
            )
        return self.stands_for(ref)


class _Deployment(Struct):
    resources: list[Exported] | None = None


class _Export(Struct):
    deployment: _Deployment | None = None


class Stack:
    """As one provider sees it. `provider` is its URN::ID, or its URN where the engine gives no id.

    With `is_successor`, a resource is moving to the provider, and `config` is that of the one that it leaves.
    """

    def __init__(self, provider: str, config: Object, *, is_successor: bool = False) -> None:
        self._provider = provider
        self._is_successor = is_successor
        self._cluster = _chosen_cluster(reveal(config))
        self._resources = Shared[list[Exported]]()

    async def resources(self, operation: Operation, *, fresh: bool = False) -> Sequence[Exported]:
        return await self._resources.get(lambda: _export(operation), fresh=fresh)

    async def in_same_cluster(self, operation: Operation) -> list[Exported]:
        """The resources of this provider, and of any that chooses its cluster alike, as an earlier version did."""
        resources = await self.resources(operation)
        providers = {each.reference for each in resources if self._is_ours(each) or self._is_alike(each)}
        return [each for each in resources if each.provider in providers and not each.external]

    async def own_resources(self, operation: Operation) -> list[Exported]:
        """Those whose calls come to this process."""
        resources = await self.resources(operation)
        providers = {each.reference for each in resources if self._is_ours(each)}
        return [each for each in resources if each.provider in providers and not each.external]

    async def is_known_to_have(self, ref: Ref, operation: Operation, *, uid: str | None = None) -> bool:
        """For advice, which must not fail a run whose state cannot be read. A UID tells clusters apart."""
        try:
            named = [each for each in await self.resources(operation) if each.stands_for(ref) and not each.external]
            return any(uid in (None, dig(each.outputs, "metadata", "uid")) for each in named)
        except Cancelled:
            raise
        except KubeError:
            return False

    async def of_other_packages(self, operation: Operation) -> list[Exported]:
        """For a default provider that names no cluster, the resources that it may have been meant to join.

        Pulumi finds settings and providers by the package's name, so those of another are passed over in silence.
        """
        if self._cluster:
            return []
        urn = Urn.parse(self._provider.rpartition("::")[0])
        if not urn.is_default_provider:
            return []
        resources = await self.resources(operation)
        others = {each.reference for each in resources if each.type in _PROVIDER_TYPES and each.type != urn.token}
        return [each for each in resources if each.provider in others]

    async def retained(self, operation: Operation) -> set[str]:
        """The URNs of the resources that the engine drops without a Delete."""
        return {each.urn for each in await self.resources(operation) if each.retain_on_delete}

    async def has_release(self, live: Object, operation: Operation) -> bool:
        """Whether the object is part of the release that its marks name, and a Release of this stack manages that."""
        if (id := claiming_release(live)) is None:
            return False
        releases = [each for each in await self.in_same_cluster(operation) if each.is_release(id)]
        return any(not each.retain_on_delete and _lists_object(each, Ref.of(live)) for each in releases)

    async def knows_release(self, id: str, operation: Operation) -> bool:
        resources = await self.in_same_cluster(operation)
        return any(each.is_release(id) for each in resources)

    async def may_have_object(self, uid: str, operation: Operation) -> bool:
        """True too if there is no state, as under a debugger."""
        resources = await self.resources(operation)
        uids = (dig(each.outputs, "metadata", "uid") for each in resources if not each.retain_on_delete)
        return not resources or uid in uids

    async def has_moved(self, urn: str, operation: Operation) -> bool:
        """Whether another provider has made the resource's successor by now."""
        resources = await self.resources(operation, fresh=True)
        return any(each.urn == urn and each.provider != self._provider for each in resources)

    async def inputs_with_secrets(self, resource: Exported, operation: Operation) -> Object:
        """With their markers. This alone has the engine decrypt the state."""
        resources = await _export(operation, "--show-secrets")
        inputs: Object = _marked(next((each for each in resources if each.urn == resource.urn), resource).inputs)
        return inputs

    def _is_ours(self, provider: Exported) -> bool:
        if self._is_successor:
            # A secret kubeconfig cannot be compared, so the provider that this one replaces is known by its URN.
            is_replaced = provider.urn == self._provider.rpartition("::")[0] and provider.reference != self._provider
            return is_replaced and _chosen_cluster(provider.inputs).keys() == self._cluster.keys()
        return self._provider == provider.reference or (self._provider == provider.urn and not provider.delete)

    def _is_alike(self, provider: Exported) -> bool:
        return provider.type in _PROVIDER_TYPES and _chosen_cluster(provider.inputs) == self._cluster


def _lists_object(release: Exported, ref: Ref) -> bool:
    for kind, ids in (release.outputs.get("resourceNames") or {}).items():
        # pulumi-kubernetes gives a namespace only where the manifest has one.
        if kind.startswith((f"{ref.kind.name}.", f"{ref.kind.name}/")) and (ref.id in ids or ref.name in ids):
            return True
    return False


def _chosen_cluster(config: Object) -> Object:
    return {key: config[key] for key in _CLUSTER_KEYS if config.get(key)}


def _marked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_marked, value))
    if not isinstance(value, dict):
        return value
    if SIGNATURE_KEY in value and "plaintext" in value:
        return Secret(_marked(msgspec.json.decode(value["plaintext"])))
    return {key: _marked(item) for key, item in value.items()}


async def _export(operation: Operation, *flags: str) -> list[Exported]:
    """Empty if no engine started the plugin."""
    from pulumi_resource_kube.manifests.programs import run_program

    engine = engine_command()
    if not engine.is_known:
        return []
    command = [engine.executable, "stack", "export", "--non-interactive", *engine.stack_flags, *flags]
    environment = {"PULUMI_SKIP_UPDATE_CHECK": "true"}
    failures = 0
    while True:
        try:
            text = await run_program("pulumi stack export", command, operation, environment=environment)
            deployment = msgspec.json.decode(text, type=_Export).deployment
            return (deployment and deployment.resources) or []
        except Cancelled:
            raise
        except (KubeError, msgspec.DecodeError) as error:
            failures += 1
            if failures == _EXPORT_ATTEMPTS:
                raise KubeError(
                    f"this step is safe only with a look at the stack's state, which could not be read: {error}\n"
                    "Run again once `pulumi stack export` works in the project's folder."
                ) from None
        await operation.pause_to_retry(backoff(failures), "pulumi stack export")
