"""Which edits to an object's inputs are changes, and which of those need a new object. Pure."""

from collections.abc import Sequence

from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.diffing.immutable import forces_replacement, is_refused_by
from pulumi_resource_kube.diffing.merge import ignored_patterns
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.annotations import AUTONAMED, without_options
from pulumi_resource_kube.model.paths import covers
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.schema.shape import Shape

# The same stored object was once served under these groups too.
_SHARED_GROUPS = ("extensions", "events.k8s.io")


def changed_fields(
    old: Object, new: Object, live: Object, kind: Kind, shape: Shape, ignore_changes: Sequence[str]
) -> list[Edit]:
    ignored = ignored_patterns(kind, ignore_changes)
    declared_before = _as_if_named(old, new) if _pins_generated_name(old, new, live) else old
    return [
        edit
        for edit in edits(declared_before, new, shape, live)
        if not any(covers(pattern, edit.path) for pattern in ignored) and not _is_needless_namespace(edit, live)
    ]


def needs_new_object(edit: Edit, new: Object, live: Object, kind: Kind, settings: Settings) -> bool:
    if changes_identity(edit, new, live) or rolls_consumers(edit, new, kind, settings):
        return True
    if settings.replace_to_rerun and is_refused_by(rules_for(kind).rerun_by, kind, edit, live, new):
        return True
    procedure = rules_for(kind).procedure
    return forces_replacement(kind, edit, live, new) and not (procedure and procedure.covers(edit.path, live, new))


def changes_identity(edit: Edit, new: Object, live: Object) -> bool:
    match edit.path:
        case ("metadata", "name" | "namespace"):
            return bool(edit.new != edit.live)
        case ("metadata", "generateName"):
            return not new["metadata"].get("name")
        case ("kind",):
            return True
        case ("apiVersion",) if edit.new is not UNKNOWN:
            groups = {Kind.of(new).group, Kind.of(live).group}
            return len(groups) > 1 and groups.isdisjoint(_SHARED_GROUPS)
    return False


def rolls_consumers(edit: Edit, new: Object, kind: Kind, settings: Settings) -> bool:
    """New data under a new generated name changes every workload that refers to it, which restarts their pods."""
    rules = rules_for(kind)
    is_eligible = settings.replace_named_data or has_generated_name(new)
    return edit.path[0] in rules.pod_data and not rules.is_mutable(settings) and is_eligible


def keeps_name(new: Object, live: Object) -> bool:
    """Whether a successor would have the old object's name, so that the old one must be deleted first."""
    metadata, stored = new["metadata"], live["metadata"]
    if metadata is UNKNOWN:
        return not has_generated_name(live)
    same_place = "namespace" not in stored or metadata.get("namespace") in (stored["namespace"], UNKNOWN)
    return not has_generated_name(new) and metadata["name"] in (stored.get("name"), UNKNOWN) and same_place


def _pins_generated_name(old: Object, new: Object, live: Object) -> bool:
    name = dig(new, "metadata", "name")
    return has_generated_name(old) and not has_generated_name(new) and name == dig(live, "metadata", "name")


def _as_if_named(old: Object, new: Object) -> Object:
    """The old inputs with the name that the new ones spell out, and without what only served to make it."""
    metadata = old["metadata"] | {"name": new["metadata"]["name"]}
    if "generateName" not in new["metadata"]:
        metadata.pop("generateName", None)
    return without_options(old | {"metadata": metadata}, [AUTONAMED])


def _is_needless_namespace(edit: Edit, live: Object) -> bool:
    """Check gives a namespace to a kind whose CRD does not exist yet, and the kind may turn out to have none."""
    return edit.path == ("metadata", "namespace") and "uid" in live["metadata"] and "namespace" not in live["metadata"]
