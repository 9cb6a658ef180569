"""CheckConfig and DiffConfig. Replacing a provider replaces all its resources, so that takes proof."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.cluster.identity import endpoint_of, identify
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.settings import ALLOW_NEW_CLUSTER, Settings, parse_settings, reject_misspelt_keys
from pulumi_resource_kube.model.values import UNKNOWN, Object, has_unknown, reveal
from pulumi_resource_kube.model.verbs import Action, Change, Difference
from pulumi_resource_kube.run.cluster_guard import Trace, finds_any
from pulumi_resource_kube.run.stack import Stack
from pulumi_resource_kube.schema.shape import FREE_FORM
from pulumi_resource_kube.waiting.policy import check_wait_rules

_CONNECTION_KEYS = ("kubeconfig", "context", "cluster")
_IDENTITY_TIMEOUT_SECONDS = 15.0


def check_config(urn: str, config: Object, environment: Mapping[str, str]) -> Object:
    reject_misspelt_keys(config)
    _refuse_blank_connection(reveal(config), environment)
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


def _refuse_blank_connection(config: Object, environment: Mapping[str, str]) -> None:
    """A stack output that came out blank must not send the provider to whichever cluster is at hand."""
    if config.get("renderYamlToDirectory"):
        return
    # SDKs copy the variable into every explicit provider, even when it is empty.
    is_ambient = config.get("kubeconfig") in (None, environment.get("KUBECONFIG"))
    if is_ambient and config.get("kubeconfig") == "" and not (config.get("context") or config.get("cluster")):
        raise InputError(
            "kubeconfig",
            "is blank, as is $KUBECONFIG. To use the current cluster, leave the setting out and unset the variable.",
        )
    for key in ("context", "cluster") if is_ambient else ("kubeconfig",):
        value = config.get(key)
        if isinstance(value, str) and not value.strip():
            raise InputError(
                key, "is blank. Check where its value comes from. To use the current cluster, leave it out altogether."
            )


def with_new_identifier(urn: str, config: Object, environment: Mapping[str, str]) -> Object:
    """A refresh is given the stored settings, which lack a `clusterIdentifier` that was set to get it going."""
    identifier = stack_config(environment).get("clusterIdentifier") if Urn.parse(urn).is_default_provider else None
    return {"clusterIdentifier": identifier} | config if identifier else config


def stack_config(environment: Mapping[str, str]) -> Object:
    """The package's settings as the stack has them now."""
    return dict(json.loads(environment.get("PULUMI_CONFIG") or "{}"))


def _check_strict(urn: Urn, config: Object) -> None:
    if urn.is_default_provider:
        raise InputError("strictMode", "forbids the default provider. Give each resource an explicit one.")
    for key in ("kubeconfig", "context"):
        if not config.get(key):
            raise InputError(key, "is required when strictMode is on.")


class ConfigComparer:
    def __init__(self, settings_of: Callable[[Object], Settings]) -> None:
        self._settings_of = settings_of
        # After a switch from pulumi-kubernetes the engine asks the same question once per resource.
        self._answers: dict[str, bool] = {}

    async def compare(self, old: Object, new: Object, stack: Stack, operation: Operation) -> Difference:
        """Any edit is a change, or the engine would go on configuring the provider with the old credentials."""
        old, new = reveal(old), reveal(new)
        changed = {
            str(edit.path[0]): edit.action if len(edit.path) == 1 else Action.UPDATE
            for edit in edits(old, new, FREE_FORM)
            if edit.path[0] != "__internal"
        }
        replacing = await self._replacing_keys(old, new, set(changed), stack, operation)
        return Difference([Change((key,), action, key in replacing) for key, action in changed.items()])

    async def _replacing_keys(
        self, old: Object, new: Object, changed: set[str], stack: Stack, operation: Operation
    ) -> set[str]:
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
            self._answers[question] = await self._is_another_cluster(old, new, stack, operation)
        return moved if self._answers[question] else set()

    async def _is_another_cluster(self, old: Object, new: Object, stack: Stack, operation: Operation) -> bool:
        settings = self._connection(new)
        if settings.allow_new_cluster:
            return False
        brief = operation.with_default_timeout(_IDENTITY_TIMEOUT_SECONDS)
        before, after = Api(Cluster(self._connection(old)), brief), Api(Cluster(settings), brief)
        try:
            if _is_alike(endpoint_of, before, after):
                return False  # Only the credentials are new, or a name. Each resource still checks for itself.
            return not await _is_same_cluster(before, after, stack)
        except ClusterError as error:
            is_skipped = error.is_skipped_under(self._settings_of(new))
            if is_skipped or _is_alike(lambda cluster: cluster.target.server, before, after):
                return False
            raise KubeError(
                f"cannot tell whether the provider now points at another cluster: {error}\n"
                "Nothing was changed. Mend that, and run again. If the cluster is the same, go on with "
                f"{ALLOW_NEW_CLUSTER.variable}=true, which replaces nothing. If it is another, first deploy the old "
                "settings with a clusterIdentifier, and then change both."
            ) from None
        finally:
            await before.cluster.close()
            await after.cluster.close()

    def _connection(self, config: Object) -> Settings:
        return self._settings_of({key: config.get(key) for key in _CONNECTION_KEYS})


def _render_folder(config: Object) -> Path | None:
    folder = config.get("renderYamlToDirectory")
    return Path(folder).expanduser().resolve() if folder else None


def _is_alike(feature: Callable[[Cluster], str | None], before: Api, after: Api) -> bool:
    try:
        old = feature(before.cluster)
        return old is not None and old == feature(after.cluster)
    except ClusterError:
        return False


async def _is_same_cluster(before: Api, after: Api, stack: Stack) -> bool:
    """State is asked first: the old settings may no longer work, or may by now select another cluster themselves."""
    here = await identify(after)
    traces = [Trace.of(each.outputs) for each in await stack.in_same_cluster(after.operation)]
    if any(trace.cluster and here.is_same(trace.cluster) is False for trace in traces):
        return False
    if await finds_any(after, here, traces):
        return True
    if (verdict := here.is_same(await identify(before))) is None:
        raise ClusterError(
            "this account may not read the Namespace kube-system, and finds none of the stack's objects."
        )
    return verdict
