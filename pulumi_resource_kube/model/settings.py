"""The provider's configuration: every key, its variable and its meaning, and the values they settle to."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, convert, field
from msgspec.structs import replace

from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.refs import GroupKind
from pulumi_resource_kube.model.spelling import VERY_CLOSE, nearest
from pulumi_resource_kube.model.values import UNKNOWN, Object, Opaque, has_unknown, reveal


class Key(Struct, frozen=True):
    name: str
    type: Literal["string", "boolean", "integer", "number", "object", "array"]
    meaning: str
    variable: str | None = None
    members: tuple["Key", ...] = ()
    """Those of an object, or of each object in an array."""
    secret: bool = False


def _flag(name: str, variable: str, meaning: str) -> Key:
    return Key(name, "boolean", meaning, f"PULUMI_K8S_{variable}")


_CLIENT_KEYS = (
    Key("qps", "number", "Requests per second. Unlimited by default.", "PULUMI_K8S_CLIENT_QPS"),
    Key("burst", "integer", "Requests that may go at once above `qps`.", "PULUMI_K8S_CLIENT_BURST"),
    Key("timeout", "integer", "Seconds that one request may take.", "PULUMI_K8S_CLIENT_TIMEOUT"),
)
_HELM_KEYS = (
    Key("driver", "string", "Where Helm stores releases.", "PULUMI_K8S_HELM_DRIVER"),
    Key("pluginsPath", "string", "Helm's plugins folder.", "PULUMI_K8S_HELM_PLUGINS_PATH"),
    Key("registryConfigPath", "string", "Helm's registry logins.", "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH"),
    Key("repositoryConfigPath", "string", "Helm's repository list.", "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH"),
    Key("repositoryCache", "string", "Helm's repository cache.", "PULUMI_K8S_HELM_REPOSITORY_CACHE"),
)
_WAIT_RULE_KEYS = (
    Key("group", "string", "The kind's API group, such as `cert-manager.io`. Leave it out for the core group."),
    Key("kind", "string", "The kind, such as `Certificate`."),
    Key("waitFor", "string", "As the annotation `pulumi.com/waitFor`. `ready` by default."),
    Key("failWhen", "string", "As the annotation `pulumi.com/failWhen`."),
)
KEYS = (
    Key("kubeconfig", "string", "A path, a list of paths, or a kubeconfig's text.", "KUBECONFIG", secret=True),
    Key("context", "string", "The kubeconfig context to use instead of the current one."),
    Key("cluster", "string", "The kubeconfig cluster to use instead of the context's."),
    Key("namespace", "string", "The namespace of objects that name none. Else the context's, else `default`."),
    Key("clusterIdentifier", "string", "Your name for the cluster. Resources are replaced only when it changes."),
    _flag("enableServerSideApply", "ENABLE_SERVER_SIDE_APPLY", "False selects client-side apply. True by default."),
    _flag("enableDryRun", "ENABLE_DRY_RUN", "Preview by server dry run. Follows `enableServerSideApply` by default."),
    _flag("enableReplaceCRD", "ENABLE_REPLACE_CRD", "Update CRDs by PUT. True by default only in client-side mode."),
    _flag("enablePatchForce", "ENABLE_PATCH_FORCE", "Take conflicting fields from their owners."),
    _flag("upsertExistingObjects", "UPSERT_EXISTING_OBJECTS", "Let a new resource adopt an existing object."),
    _flag("allowDataLoss", "ALLOW_DATA_LOSS", "Allow replacements and deletes that destroy stored data."),
    _flag("enableConfigMapMutable", "ENABLE_CONFIGMAP_MUTABLE", "Update ConfigMaps with generated names in place."),
    _flag("enableSecretMutable", "ENABLE_SECRET_MUTABLE", "Update Secrets with generated names in place."),
    _flag("deleteUnreachable", "DELETE_UNREACHABLE", "Drop resources from state when the cluster is unreachable."),
    _flag("skipUpdateUnreachable", "SKIP_UPDATE_UNREACHABLE", "Leave resources as they are when it is unreachable."),
    _flag("suppressDeprecationWarnings", "SUPPRESS_DEPRECATION_WARNINGS", "Hide warnings about deprecated APIs."),
    _flag("suppressHelmHookWarnings", "SUPPRESS_HELM_HOOK_WARNINGS", "Hide warnings about hooks that are not run."),
    _flag("awaitAll", "AWAIT_ALL", "Wait for every custom resource to be ready."),
    _flag("rollbackOnFailure", "ROLLBACK_ON_FAILURE", "Restore the last good pod template when a rollout fails."),
    _flag("strictDrift", "STRICT_DRIFT", "What a person added with kubectl is drift, and an update removes it."),
    Key("waitRules", "array", "What to wait for in every object of a kind.", members=_WAIT_RULE_KEYS),
    Key("renderYamlToDirectory", "string", "Write manifests to this folder and contact no cluster."),
    Key("alwaysRender", "boolean", "With `renderYamlToDirectory`, write every manifest on every update."),
    Key("strictMode", "boolean", "Refuse the default provider, and any without `kubeconfig` and `context`."),
    Key("kubeClientSettings", "object", "Limits on requests to the API server.", members=_CLIENT_KEYS),
    Key("helmReleaseSettings", "object", "Helm's environment.", members=_HELM_KEYS),
)
# Only a variable: as a key it would be stored with the provider, and outlast the one run that it is for.
ALLOW_NEW_CLUSTER = _flag("", "ALLOW_NEW_CLUSTER", "Go on in a cluster that was rebuilt.")


class ClientSettings(Struct, frozen=True, kw_only=True):
    qps: float | None = None
    burst: int | None = None
    timeout: int | None = None


class WaitRule(Struct, frozen=True):
    path: str
    wait_for: str | None
    fail_when: str | None


class Settings(Opaque, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """A field is filled from the key of its name."""

    kubeconfig: str | None = None
    context: str | None = None
    cluster: str | None = None
    namespace: str | None = None
    cluster_identifier: str | None = None
    allow_new_cluster: bool
    server_side_apply: bool = field(name="enableServerSideApply")
    dry_run: bool = field(name="enableDryRun")
    replace_crd: bool = field(name="enableReplaceCRD")
    patch_force: bool = field(default=False, name="enablePatchForce")
    upsert: bool = field(default=False, name="upsertExistingObjects")
    allow_data_loss: bool = False
    config_map_mutable: bool = field(default=False, name="enableConfigMapMutable")
    secret_mutable: bool = field(default=False, name="enableSecretMutable")
    delete_unreachable: bool = False
    skip_update_unreachable: bool = False
    suppress_deprecation_warnings: bool = False
    suppress_helm_hook_warnings: bool = False
    render_directory: str | None = field(default=None, name="renderYamlToDirectory")
    always_render: bool = False
    strict_mode: bool = False
    await_all: bool = False
    rollback_on_failure: bool = False
    strict_drift: bool = False
    managed_by: str
    wait_rules: Mapping[GroupKind, WaitRule]
    client: ClientSettings = field(name="kubeClientSettings")
    helm: Mapping[str, str] = field(name="helmReleaseSettings")
    # The rest are not for users to set. They are the rules in which a stand-in follows pulumi-kubernetes.
    # If false, a Chart runs hooks only under `includeHooks`, and otherwise has only objects.
    chart_hooks: bool = True
    # New data replaces a ConfigMap or Secret even if the program chose its name.
    replace_named_data: bool = False
    # If false, globs are Go's: `**` is one level, hidden files match, and there may be no match.
    recursive_globs: bool = True
    # A Release's hook switches and `lint` each cover one operation, and an edit to any input is an upgrade.
    release_inputs_per_operation: bool = False
    # pulumi-kubernetes may be the next to read the state, and to write the objects.
    shared_state: bool = False
    # The archive's own Helm 3 and Kustomize, which render as pulumi-kubernetes does, win over those on PATH.
    prefer_bundled_programs: bool = False
    # An unknown field, a bad `pulumi.com/*` annotation and an object's earlier twin are passed over with a warning.
    forgives_mistakes: bool = False
    # A Pod or a Job is replaced, and so runs again, for the edits that the server would make in place too.
    replace_to_rerun: bool = False
    # `skipUpdateUnreachable` covers whatever keeps a provider from its cluster, and holds its components whole.
    skips_any_fault: bool = False
    # As in `helm upgrade`, a Release that is given no values keeps its last ones.
    keep_last_values: bool = False

    def is_strict_about_drift(self, annotated: bool | None) -> bool:
        return self.strict_drift if annotated is None else annotated


def parse_settings(config: Object, environment: Mapping[str, str]) -> Settings:
    """Configuration beats the environment. An unknown value counts as unset."""
    given = _read_all(KEYS, reveal(config), environment)
    server_side = given.get("enableServerSideApply", True)
    defaults = {"enableServerSideApply": True, "enableDryRun": server_side, "enableReplaceCRD": not server_side}
    derived = {
        "allowNewCluster": bool(_read(ALLOW_NEW_CLUSTER, None, environment, "")),
        "managedBy": environment.get("PULUMI_KUBERNETES_MANAGED_BY_LABEL") or "pulumi",
        "waitRules": _wait_rules(given.get("waitRules", [])),
    }
    return convert(defaults | given | derived, Settings)


def bad_flags(config: Object, environment: Mapping[str, str]) -> dict[str, InputError]:
    """By key, what is wrong with each flag that is neither true nor false."""
    found = {}
    for key in KEYS:
        if key.type == "boolean":
            try:
                _read(key, reveal(config.get(key.name)), environment, key.name)
            except InputError as error:
                found[key.name] = error
    return found


def reject_misspelt_keys(config: Object) -> None:
    """A typo in `context` would deploy to another cluster. Keys unlike ours may be the engine's own, and pass."""
    names = [key.name for key in KEYS]
    for name in config.keys() - names:
        if meant := nearest(name, names, cutoff=VERY_CLOSE):
            raise InputError(name, f"there is no such setting. Did you mean {meant}?")


def _wait_rules(listed: list[Object]) -> dict[GroupKind, WaitRule]:
    """A rule that can match no kind is refused, or the wait that it asks for would silently not happen."""
    rules: dict[GroupKind, WaitRule] = {}
    for index, given in enumerate(listed):
        path = f"waitRules[{index}]"
        group = given.get("group", "")
        kind = given.get("kind", "")
        if not re.fullmatch(r"[A-Z][A-Za-z0-9-]*", kind):
            raise InputError(f"{path}.kind", "must be a kind as its objects spell it, such as Certificate.")
        if not re.fullmatch(r"[a-z0-9.-]*", group) or group in ("v1", "core"):
            raise InputError(
                f"{path}.group", "must be what is before the slash in apiVersion, such as cert-manager.io."
            )
        if earlier := rules.get((group, kind)):
            raise InputError(path, f"is for the same kind as {earlier.path}. Join the two.")
        rules[group, kind] = WaitRule(path, given.get("waitFor", "ready"), given.get("failWhen"))
    return rules


def _read_all(keys: tuple[Key, ...], given: Object, environment: Mapping[str, str], prefix: str = "") -> Object:
    values = {key.name: _read(key, given.get(key.name), environment, prefix + key.name) for key in keys}
    return {name: value for name, value in values.items() if value is not None}


def _read(key: Key, value: Any, environment: Mapping[str, str], path: str) -> Any:
    if key.name == "kubeconfig" and isinstance(value, dict):  # as a cluster's component may return it
        value = UNKNOWN if has_unknown(value) else json.dumps(value)
    if value in (None, "", UNKNOWN):
        value = environment.get(key.variable or "") or None
        path = key.variable or path
    if value is None:
        return _read_all(key.members, {}, environment) if key.type == "object" else None
    if isinstance(value, str) and key.type != "string":
        value = _from_json_text(value.strip().lower() if key.type == "boolean" else value)
    match key.type, value:
        case ("string", str()) | ("boolean", bool()):
            return value
        case ("integer", int()) | ("number", int() | float()) if 0 <= value < math.inf and not isinstance(value, bool):
            return value
        case "object", dict():
            # Python's SDKs turn a dict into JSON text without translating its keys.
            value = {re.sub(r"_([a-z])", lambda match: match[1].upper(), name): item for name, item in value.items()}
            members = [member.name for member in key.members]
            if stray := sorted(value.keys() - members):
                raise InputError(f"{path}.{stray[0]}", f"there is no such setting. Use {', '.join(members)}.")
            return _read_all(key.members, value, environment, f"{path}.")
        case "array", list():
            item = replace(key, type="object")
            known = [] if has_unknown(value) else value
            return [_read(item, each, environment, f"{path}[{index}]") for index, each in enumerate(known)]
    raise InputError(path, f"must be {_EXPECTED[key.type]}.")


def _from_json_text(text: str) -> Any:
    """Stack configuration and most SDKs send every value as text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


_EXPECTED = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number, zero or more",
    "number": "a number, zero or more",
    "object": "an object",
    "array": "a list of objects",
}
