"""Diff: compare inputs with inputs. It asks the cluster nothing and refuses nothing, since a refresh calls it too."""

from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.diffing.ignoring import ignored_patterns
from pulumi_resource_kube.diffing.immutable import forces_replacement
from pulumi_resource_kube.lifecycle.context import Context
from pulumi_resource_kube.lifecycle.data_guard import allows_data_loss, may_hold_data
from pulumi_resource_kube.lifecycle.inputs import plain_object
from pulumi_resource_kube.lifecycle.naming import has_generated_name
from pulumi_resource_kube.lifecycle.state import private_memo
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.model.paths import covers
from pulumi_resource_kube.model.refs import CONFIG_MAP, SECRET, Kind
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_unknown, secret_scalars
from pulumi_resource_kube.model.verbs import Action, Change, ChangeRequest, Difference
from pulumi_resource_kube.secrets.marking import displayable

# The same stored object was once served under these groups too.
_SHARED_GROUPS = ("extensions", "events.k8s.io")


def diff(context: Context, request: ChangeRequest) -> Difference:
    old_inputs = private_memo(request.old_outputs).get("inputs") or request.old_inputs
    is_unready = request.urn in context.run.unready_jobs
    # Equal messages decode to one value. `==` would not do, since to Python 1 equals True.
    if old_inputs is request.inputs and not is_unready:
        return Difference()
    target = Target.of(request.urn, request.inputs)
    kind = target.kind
    old, new, live = (plain_object(marked, kind) for marked in (old_inputs, request.inputs, request.old_outputs))
    old.pop("status", None)
    ignored = ignored_patterns(kind, request.ignore_changes)
    judge = _Judge(context, request, target, new, live)
    changes = [
        Change(edit.path, edit.action, judge.replaces(edit))
        for edit in edits(old, new, context.api.cluster.known_shape(kind), live)
        if not any(covers(pattern, edit.path) for pattern in ignored) and not _is_needless_namespace(edit, live)
    ]
    if is_unready:
        changes.append(Change(("spec",), Action.UPDATE, replaces=True))
    changes = changes or _newly_secret(old_inputs, request.inputs)
    if not changes:
        return Difference()
    context.run.changing[request.urn] = live
    return Difference(
        displayable(changes, old_inputs, request.inputs), delete_first=target.is_patch or _keeps_name(new, live)
    )


class _Judge:
    """Whether an edit needs a new object."""

    def __init__(self, context: Context, request: ChangeRequest, target: Target, new: Object, live: Object) -> None:
        self._context, self._target, self._new, self._live = context, target, new, live
        self._was_checked = request.urn in context.run.checked_with_unknowns

    def replaces(self, edit: Edit) -> bool:
        if edit.new is UNKNOWN and len(edit.path) == 1 and not self._was_checked:
            # The engine would delete this resource first, unchecked. Only a Namespace takes its dependents with it.
            return self._context.run.is_replacing_namespace(dig(self._live, "metadata", "namespace"))
        if self._target.is_patch:
            return self._changes_identity(edit)
        if has_unknown(edit.new) and may_hold_data(self._live) and not allows_data_loss(self._context, self._new):
            # If the value does turn out different, the data guard stops the update. It will not be replaced.
            return False
        if self._changes_identity(edit) or self._rolls_consumers(edit):
            return True
        return forces_replacement(self._target.kind, edit, self._live, self._new)

    def _changes_identity(self, edit: Edit) -> bool:
        match edit.path:
            case ("metadata", "name" | "namespace"):
                return bool(edit.new != edit.live)
            case ("metadata", "generateName"):
                return not self._new["metadata"].get("name")
            case ("kind",):
                return True
            case ("apiVersion",):
                groups = {Kind.of(self._new).group, Kind.of(self._live).group}
                return len(groups) > 1 and groups.isdisjoint(_SHARED_GROUPS)
        return False

    def _rolls_consumers(self, edit: Edit) -> bool:
        """New data under a new generated name changes every workload that refers to it, which restarts them."""
        settings = self._context.settings
        in_place = {CONFIG_MAP: settings.config_map_mutable, SECRET: settings.secret_mutable}.get(
            self._target.kind, True
        )
        return not in_place and edit.path[0] in ("data", "binaryData") and has_generated_name(self._new)


def _is_needless_namespace(edit: Edit, live: Object) -> bool:
    """A kind that was not installed yet was assumed to be namespaced."""
    return edit.path == ("metadata", "namespace") and "uid" in live["metadata"] and "namespace" not in live["metadata"]


def _keeps_name(new: Object, live: Object) -> bool:
    """Asked for on every change, since `replaceOnChanges` can make a replacement of any."""
    metadata, stored = new["metadata"], live["metadata"]
    if metadata is UNKNOWN:
        return not has_generated_name(live)
    same_place = "namespace" not in stored or metadata.get("namespace") in (stored["namespace"], UNKNOWN)
    return not has_generated_name(new) and metadata["name"] in (stored.get("name"), UNKNOWN) and same_place


def _newly_secret(old: Object, new: Object) -> list[Change]:
    """With no update, the outputs in state would keep in clear a value that the program has now made secret."""
    return [
        Change((key,), Action.UPDATE)
        for key, value in new.items()
        if not set(secret_scalars(value)) <= set(secret_scalars(old.get(key)))
    ]
