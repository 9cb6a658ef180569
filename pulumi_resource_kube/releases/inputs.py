"""A Release's inputs: what Check settles, and which of them make an upgrade when they change."""

import re
from typing import Any

from pulumi_resource_kube.helm.digests import same_digest
from pulumi_resource_kube.helm.sources import SOURCE_INPUTS, VALUE_INPUTS
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.paths import Path, format_path, leaf_paths, value_at
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_unknown, reveal
from pulumi_resource_kube.model.verbs import Action, Change, ChangeRequest, CheckRequest, Difference
from pulumi_resource_kube.releases.client import DEFAULT_TIMEOUT_SECONDS, HelmAction
from pulumi_resource_kube.releases.notes import Notes
from pulumi_resource_kube.run.naming import generated_name
from pulumi_resource_kube.run.state import private_memo

LONGEST_NAME = 53

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_TYPES: dict[str, type] = {
    **dict.fromkeys(["name", "namespace", "description", "postrender"], str),
    **dict.fromkeys(["timeout", "maxHistory"], int),
    **dict.fromkeys(["skipAwait", "waitForJobs", "atomic", "cleanupOnFail", "createNamespace", "replace"], bool),
    **dict.fromkeys(["skipCrds", "disableOpenapiValidation", "disableWebhooks", "disableCRDHooks", "lint"], bool),
    **dict.fromkeys(["forceUpdate", "recreatePods", "resetValues", "reuseValues", "renderSubchartNotes"], bool),
    "takeOwnership": bool,
}
_WITHOUT_EFFECT = ("allowNullValues", "compat", "manifest", "resourceNames")
RELEASE_INPUTS = (*SOURCE_INPUTS, *VALUE_INPUTS, *_TYPES, *_WITHOUT_EFFECT)
_HOOK_SWITCHES = {"install": "disableWebhooks", "upgrade": "disableCRDHooks"}
_DEFAULTS: Object = {
    # pulumi-kubernetes 4.32 has no `takeOwnership`, and would take one in its state for a change.
    **{name: expected() for name, expected in _TYPES.items() if expected is not int and name != "takeOwnership"},
    **dict.fromkeys(["allowNullValues", "dependencyUpdate", "devel", "verify"], False),
    "keyring": "",
}

# The checksum of a chart that cannot change under one version.
PUBLISHED = "sha256:published"
# That of a chart which Helm was given outside Pulumi.
UNSEEN = "sha256:unknown"
# What `adopt` writes in place of a secret value, which `ignoreChanges` then takes from state.
WITHHELD = "(withheld by adopt)"
# Where a diff shows that the release's objects have drifted from it.
DRIFT: Path = ("manifest",)

_IDENTITY: tuple[Path, ...] = (("name",), ("namespace",))
# The other inputs say only how to install, and wait for the next upgrade.
_CONTENT: tuple[Path, ...] = (("chart",), ("repositoryOpts", "repo"), ("version",), ("postrender",), ("description",))


def validate_inputs(inputs: Inputs) -> None:
    inputs.allow_only((*RELEASE_INPUTS, "checksum"))
    for name, expected in _TYPES.items():
        if not has_unknown(inputs.marked.get(name)):
            value = inputs.get(name, expected)
            if isinstance(value, int) and value < 0:
                raise inputs.error(name, "must be zero or more.")
    inputs.refuse_secret("description", "Leave the secret out of it.")
    given = {"values": reveal(inputs.marked.get("values"))}
    if withheld := [format_path(path) for path in leaf_paths(given) if value_at(given, path) == WITHHELD]:
        raise InputError(
            "values",
            f"has no value for {', '.join(withheld)}, which `adopt` left to the stack's state. The chart would use its "
            "default, or draw a new one. Run `pulumi config set --secret NAME` and put ${NAME} in its place. While "
            "the release runs, `helm get values` shows it, and listing it under ignoreChanges keeps it.",
        )


def release_name(request: CheckRequest) -> Any:
    name = reveal(request.inputs.get("name") or request.old_inputs.get("name")) or generated_name(
        request.urn.name, request.autonaming, "release", LONGEST_NAME, "name"
    )
    if name is not UNKNOWN and (len(name) > LONGEST_NAME or not _NAME.fullmatch(name)):
        raise InputError("name", f"must be at most {LONGEST_NAME} lower-case letters, digits, dashes and dots.")
    return name


def runs_hooks(inputs: Inputs, action: HelmAction, settings: Settings) -> bool:
    if settings.release_inputs_per_operation:
        return action not in _HOOK_SWITCHES or not inputs.flag(_HOOK_SWITCHES[action])
    return not any(map(inputs.flag, _HOOK_SWITCHES.values()))


def keeps_last_values(marked: Object, settings: Settings) -> bool:
    return settings.keep_last_values and reveal(marked.get("values")) == {} and not reveal(marked.get("resetValues"))


def spelled_out(inputs: Object) -> Object:
    """As pulumi-kubernetes stores them, and so compares them with what its own Check returns."""
    given = {key: value for key, value in inputs.items() if key not in ("checksum", "compat", "resourceNames")}
    return _DEFAULTS | given | {"timeout": given.get("timeout") or DEFAULT_TIMEOUT_SECONDS}


def deployed_inputs(request: ChangeRequest, notes: Notes) -> Object:
    """What the new inputs are compared with."""
    old: Object = reveal(request.old_inputs)
    new: Object = reveal(request.inputs)
    is_imported = is_unplaced(old, notes.chart_name) and "firstDeployed" in private_memo(request.old_outputs)
    if is_imported and notes.has_other_chart:
        old = old | {"checksum": UNSEEN}
    if is_local(new):
        old = _with_local_chart_ignored(old, new, request)
    if is_imported and new.get("version") == old.get("version"):
        # Helm records neither where a chart came from nor how it was installed, so the program's word stands.
        recorded = ("name", "namespace", "values", "description", "postrender")
        checksum = {"checksum": UNSEEN} if old.get("checksum") == UNSEEN else {}
        return new | {key: old.get(key) for key in recorded} | checksum
    return old


def is_local(inputs: Object) -> bool:
    """Whether Check took a checksum of the chart's files."""
    return inputs.get("checksum") not in (None, PUBLISHED)


def is_unplaced(inputs: Object, chart_name: str | None) -> bool:
    """Whether they name that chart and not where it is, as an import leaves them."""
    return inputs.get("chart") == chart_name and not is_local(inputs) and not dig(inputs, "repositoryOpts", "repo")


def _with_local_chart_ignored(old: Object, new: Object, request: ChangeRequest) -> Object:
    """Check reads a local chart's version and checksum after the engine has applied `ignoreChanges`.

    The engine stores them even when they are ignored, so only the outputs tell which version is deployed.
    """
    version = dig(reveal(request.old_outputs.get("status")), "version") or old.get("version")
    ignored = {"checksum"} & set(request.ignore_changes)
    if "version" in request.ignore_changes and version != new.get("version"):
        ignored = {"version", "checksum"}
    return old | {"version": version} | {key: new.get(key) for key in ignored}


def release_difference(
    marked_old: Object, marked_new: Object, *, unfinished: bool, drifted: bool = False, every_input: bool = False
) -> Difference:
    old, new = reveal(marked_old), reveal(marked_new)
    # State from an import or from pulumi-kubernetes has no checksum of ours to compare.
    has_checksums = all(str(each.get("checksum", "")).startswith("sha256:") for each in (old, new))
    is_edited = has_checksums and not same_digest(*(each["checksum"].removeprefix("sha256:") for each in (old, new)))
    checksum = (("checksum",),) if is_edited or new.get("checksum") is UNKNOWN else ()
    changes = [
        Change(path, Action.UPDATE, replaces=path in _IDENTITY)
        for path in (*_IDENTITY, *_CONTENT, *checksum)
        if dig(old, *map(str, path), default="") != dig(new, *map(str, path), default="")
    ]
    changes += _value_changes(old.get("values") or {}, new.get("values") or {}, ("values",))
    if every_input:
        before = spelled_out(old)
        after = spelled_out(new)
        edited = (name for name in _TYPES if (name,) not in (*_IDENTITY, *_CONTENT))
        changes += [
            Change((name,), Action.UPDATE) for name in edited if (before.get(name) or 0) != (after.get(name) or 0)
        ]
    if drifted:
        changes.append(Change(DRIFT, Action.UPDATE))
    if unfinished and not changes:
        changes = [Change(("chart",), Action.UPDATE)]
    keeps_name = not any(change.replaces for change in changes)
    return Difference(changes, delete_first=keeps_name)


def _value_changes(old: Any, new: Any, path: Path) -> list[Change]:
    """To Helm a null is not an absence, nor a list in another order the same list."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new and isinstance(old, bool) == isinstance(new, bool) else [Change(path, Action.UPDATE)]
    changes = [Change((*path, key), Action.DELETE) for key in old if key not in new]
    changes += [Change((*path, key), Action.ADD) for key in new if key not in old]
    return changes + [each for key in old if key in new for each in _value_changes(old[key], new[key], (*path, key))]
