"""CheckConfig and DiffConfig. Replacing a provider replaces all its resources, so that takes proof."""

from collections.abc import Mapping
from pathlib import Path

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.settings import Settings, parse_settings, reject_misspelt_keys
from pulumi_resource_kube.model.values import UNKNOWN, Object, has_unknown, reveal
from pulumi_resource_kube.model.verbs import Action, Change, Difference
from pulumi_resource_kube.schema.shape import FREE_FORM
from pulumi_resource_kube.waiting.policy import check_wait_rules

_CONNECTION_KEYS = ("kubeconfig", "context", "cluster")
_IDENTITY_TIMEOUT_SECONDS = 15.0
_KUBE_SYSTEM = Ref(NAMESPACE, None, "kube-system")


def check_config(urn: str, config: Object, environment: Mapping[str, str]) -> Object:
    reject_misspelt_keys(config)
    settings = parse_settings(config, environment)
    check_wait_rules(settings)
    if settings.strict_mode:
        _check_strict(Urn.parse(urn), config)
    if settings.render_directory:
        for key in ("context", "cluster"):
            if config.get(key):
                raise InputError(key, "renderYamlToDirectory contacts no cluster. Remove one of the two.")
    elif settings.always_render and config.get("renderYamlToDirectory") is not UNKNOWN:
        raise InputError("alwaysRender", "works only with renderYamlToDirectory. Set that too, or remove this.")
    return config


def is_default_provider(urn: Urn) -> bool:
    return urn.name == "default" or urn.name.startswith("default_")


def _check_strict(urn: Urn, config: Object) -> None:
    if is_default_provider(urn):
        raise InputError("strictMode", "forbids the default provider. Give each resource an explicit one.")
    for key in ("kubeconfig", "context"):
        if not config.get(key):
            raise InputError(key, "is required when strictMode is on.")


class ConfigComparer:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        # After a switch from pulumi-kubernetes the engine asks the same question once per resource.
        self._answers: dict[str, bool] = {}

    async def compare(self, old: Object, new: Object, operation: Operation) -> Difference:
        """Any edit is a change, or the engine would go on configuring the provider with the old credentials."""
        old, new = reveal(old), reveal(new)
        changed = {
            str(edit.path[0]): edit.action if len(edit.path) == 1 else Action.UPDATE
            for edit in edits(old, new, FREE_FORM)
            if edit.path[0] != "__internal"
        }
        replacing = await self._replacing_keys(old, new, set(changed), operation)
        return Difference([Change((key,), action, key in replacing) for key, action in changed.items()])

    async def _replacing_keys(self, old: Object, new: Object, changed: set[str], operation: Operation) -> set[str]:
        known = {key for key in changed if not has_unknown(new.get(key))}
        # A replacement within one folder would write each file and then delete it.
        if "renderYamlToDirectory" in known and _render_folder(old) != _render_folder(new):
            return {"renderYamlToDirectory"}
        if new.get("renderYamlToDirectory"):
            return set()
        if old.get("clusterIdentifier") and new.get("clusterIdentifier"):
            return known & {"clusterIdentifier"}
        moved = changed.intersection(_CONNECTION_KEYS)
        if not moved or not moved <= known:
            return set()
        question = repr([config.get(key) for config in (old, new) for key in _CONNECTION_KEYS])
        if question not in self._answers:
            self._answers[question] = await self._is_another_cluster(old, new, operation)
        return moved if self._answers[question] else set()

    async def _is_another_cluster(self, old: Object, new: Object, operation: Operation) -> bool:
        before, after = Cluster(self._connection(old)), Cluster(self._connection(new))
        brief = operation.with_default_timeout(_IDENTITY_TIMEOUT_SECONDS)
        try:
            if await before.server() == await after.server():
                return False
            return await _identity(before, brief) != await _identity(after, brief)
        except KubeError as error:
            operation.report.warn(
                f"could not tell whether the provider now points at another cluster, so nothing is replaced: {error}\n"
                "If it does, run `pulumi up --refresh` to create the resources there. Set clusterIdentifier to decide."
            )
            return False
        finally:
            await before.close()
            await after.close()

    def _connection(self, config: Object) -> Settings:
        return parse_settings({key: config.get(key) for key in _CONNECTION_KEYS}, self._environment)


def _render_folder(config: Object) -> Path | None:
    folder = config.get("renderYamlToDirectory")
    return Path(folder).expanduser().resolve() if folder else None


async def _identity(cluster: Cluster, operation: Operation) -> str:
    return str((await Api(cluster, operation).get(_KUBE_SYSTEM))["metadata"]["uid"])
