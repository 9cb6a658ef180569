"""Telling the user where an apply did more or less than the diff showed."""

from pulumi_resource_kube.apply.intent import Intent
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.model.annotations import LAST_APPLIED
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.paths import Path, covers, format_path
from pulumi_resource_kube.model.values import MISSING, Object
from pulumi_resource_kube.ownership.entries import authors_at, entries_of

_MOST_LISTED = 10


def report_leftovers(report: Reporter, intent: Intent, result: Object) -> None:
    """An apply cannot remove a field that another manager owns too."""
    raw_entries = result["metadata"].get("managedFields", ())
    managers = {entry["manager"] for entry in raw_entries if "subresource" not in entry} - {intent.manager}
    if not managers:
        return
    others = entries_of(result, only=managers)
    for path in _removed(result, three_way(intent.previous, intent.desired, result, intent.shape), intent):
        if authors := ", ".join(authors_at(path, others, result)):
            report.warn(f"{format_path(path)} is no longer declared, but stays because {authors} owns it.")


def report_undeclared_removals(report: Reporter, intent: Intent, live: Object, result: Object) -> None:
    """Fields that came to us from an earlier writer, and went because the program never declared them."""
    expected = three_way(intent.previous, intent.desired, live, intent.shape)
    paths = [
        format_path(path)
        for path in _removed(expected, result, intent)
        if path[0] != "status" and "managedFields" not in path and not _is_last_applied(path, live)
    ]
    if paths:
        listed = ", ".join(paths[:_MOST_LISTED]) + (", ..." if len(paths) > _MOST_LISTED else "")
        report.warn_once(f"{intent.ref}: this update removes what the program does not declare: {listed}.")


def _removed(before: Object, after: Object, intent: Intent) -> list[Path]:
    paths = (edit.path for edit in edits(before, after, intent.shape) if edit.new is MISSING)
    return [path for path in paths if not any(covers(pattern, path) for pattern in intent.ignored)]


def _is_last_applied(path: Path, live: Object) -> bool:
    if path == ("metadata", "annotations"):
        return list(live["metadata"].get("annotations", ())) == [LAST_APPLIED]
    return path[-1] == LAST_APPLIED
