"""Updates that the server will not make in place, and what the user can do about each."""

from pulumi_resource_kube.apply.intent import Intent, Method
from pulumi_resource_kube.cluster.errors import (
    Cause,
    ClusterError,
    Conflict,
    Forbidden,
    Invalid,
    NoCluster,
    Unreachable,
)
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.data_guard import may_hold_data
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig, has_unknown
from pulumi_resource_kube.ownership.managers import BOOKKEEPER


async def guard_stored_versions(context: Context, intent: Intent) -> None:
    """Checked here as well as by the server, so that a preview without a dry run stops too."""
    declared = _version_names(intent.desired)
    if declared is None or (_version_names(intent.stored) or set()) <= declared:
        return
    if any(pattern[:2] in (("spec",), ("spec", "versions")) for pattern in intent.ignored):
        return
    try:
        live = await context.api.find(ref := Ref.of(intent.stored))
    except (NoCluster, Unreachable, Forbidden):
        return
    stored = dig(live, "status", "storedVersions", default=[])
    if dropped := [version for version in stored if version not in declared]:
        name = ref.name
        remaining = ",".join(f'"{version}"' for version in stored if version in declared) or '"NEW_VERSION"'
        raise KubeError(
            f"{ref} cannot drop {', '.join(dropped)}, which is still a stored version: objects may be saved "
            "in it. Nothing was changed. To retire it:\n"
            "  1. Keep it in spec.versions, with another as the storage version, and run `pulumi up`.\n"
            f"  2. Rewrite every object: kubectl get {name} -A -o json | kubectl replace -f -\n"
            f"  3. Trim status.storedVersions: kubectl patch crd {name} --subresource=status --type=merge "
            f"""-p '{{"status":{{"storedVersions":[{remaining}]}}}}'\n"""
            "  4. Remove the version from the program."
        )


def _version_names(crd: Object) -> set[str] | None:
    versions = dig(crd, "spec", "versions")
    if not isinstance(versions, list):
        return None
    names = [dig(version, "name") if isinstance(version, dict) else version for version in versions]
    return None if has_unknown(names) else set(names)


async def explain_invalid(context: Context, intent: Intent, error: Invalid) -> KubeError:
    """A custom rule's message may say anything. If the same object is valid when new, the change is at fault."""
    can_replace = intent.method is not Method.PATCH_RESOURCE and not may_hold_data(intent.stored)
    if not can_replace or not await _is_valid_when_new(context, intent):
        return KubeError(str(error))
    fields = _blamed_fields(intent, error.causes)
    quoted = ", ".join(f'"{field}"' for field in fields)
    return KubeError(
        f"{error}\n{', '.join(fields)} cannot be changed like this in place. Undo the edit, or have the object "
        f"deleted and created again with the resource option replaceOnChanges: [{quoted}]."
    )


async def _is_valid_when_new(context: Context, intent: Intent) -> bool:
    try:
        await context.api.create(intent.desired, manager=BOOKKEEPER, dry_run=True)
    except ClusterError as error:
        return isinstance(error, Conflict)
    return True


def _blamed_fields(intent: Intent, causes: list[Cause]) -> list[str]:
    """The edits under the fields that the server names, since a rule may sit on a parent of the one that changed."""
    named = sorted({cause.field for cause in causes} - {"", "<nil>"})
    edited = [format_path(edit.path) for edit in edits(intent.previous, intent.desired, intent.shape)]
    return [path for path in edited if path.startswith(tuple(named))] or named or edited
