"""What has been done to a release's objects behind Helm's back. Finding it takes no right but to read them."""

from collections.abc import Container, Sequence

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import merge_patch
from pulumi_resource_kube.diffing.projection import Projection
from pulumi_resource_kube.drift.additions import additions, has_additions_to_look_for, removable
from pulumi_resource_kube.drift.edits import edited_fields, restored
from pulumi_resource_kube.drift.report import by_whom, drift_report
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Path, format_path, overlaps
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import Entry, entries_of, owners_at
from pulumi_resource_kube.ownership.managers import speaks_for_a_person
from pulumi_resource_kube.releases.contents import MANAGER, WRITERS, declared_by, subject_of
from pulumi_resource_kube.releases.strict_drift import left_by_helm
from pulumi_resource_kube.run.state import AddedByHand
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape


class Drift(Struct, frozen=True):
    is_undone_by_upgrade: bool = False
    added: AddedByHand = AddedByHand(())


async def report_drift(api: Api, settings: Settings, manifest: Manifest) -> Drift:
    """Of one object, which is in its namespace. What cannot be read fails the refresh, as for any resource."""
    report = api.operation.report
    live = await _read(api, manifest)
    if live is None:
        if _may_be_absent(manifest):
            return Drift()
        report.warn(f"{manifest.ref} was deleted. The next update puts it back.")
        return Drift(is_undone_by_upgrade=True)
    if Kind.of(live) != manifest.kind:
        report.warn(f"{manifest.ref} was not checked for drift: the cluster no longer serves its API version.")
        return Drift()

    declared = declared_by(manifest)
    if restored(live, declared, manifest.shape) == live and not has_additions_to_look_for(live, ()):
        return Drift()
    shape = await api.shape(manifest.kind)
    annotated = options_of(declared).strict_drift
    is_strict = settings.is_strict_about_drift(annotated)
    overwritten = left_by_helm(live, declared, shape)
    edited = _by_people(await _edited(api, live, declared, shape, WRITERS), live)
    if edited:
        remedy = _remedy(manifest, is_ours_to_undo=is_strict and bool(overwritten))
        authors = by_whom(owner for owners in edited.values() for owner in owners)
        credit = f" It was changed{authors}." if authors else ""
        report.warn(
            f"{manifest.ref} differs from the chart in {', '.join(map(format_path, edited))}. {remedy}.{credit}"
        )
    added = additions(live, declared, shape)
    if added:
        report.info(drift_report(live, Projection({}), added, is_strict=is_strict))
    by_hand = AddedByHand((*removable(added), *overwritten), subject_of(manifest), annotated)
    return Drift(is_builtin(manifest.kind) and bool(edited), by_hand)


async def differs(api: Api, manifest: Manifest) -> bool:
    """Whether what runs is something else than a manifest that has not been deployed yet."""
    live = await _read(api, manifest)
    if live is None:
        return not _may_be_absent(manifest)
    if Kind.of(live) != manifest.kind:
        return False
    paths = await _edited(api, live, declared_by(manifest), await api.shape(manifest.kind), writers=())
    return bool(_by_people(paths, live))


async def _read(api: Api, manifest: Manifest) -> Object | None:
    try:
        return await api.find_at_any_version(manifest.ref)
    except ApiError as error:
        raise KubeError(f"{manifest.ref} could not be compared with the chart: {error}") from None


def _remedy(manifest: Manifest, *, is_ours_to_undo: bool) -> str:
    if is_builtin(manifest.kind):
        return "The next update puts it back"
    return "The next update undoes what was done with kubectl" if is_ours_to_undo else "Helm will not put it back"


def _may_be_absent(manifest: Manifest) -> bool:
    return manifest.rules.runs_to_completion or "name" not in manifest.body["metadata"]


async def _edited(api: Api, live: Object, declared: Object, shape: Shape, writers: Container[str]) -> list[Path]:
    """A dry run, if the account may make one, clears a field that this server does not have yet."""
    paths = edited_fields(live, declared, shape, writers)
    if not paths:
        return []
    lenient = Api(api.cluster, api.operation, field_validation="Ignore")
    patch = merge_patch(live, restored(live, declared, shape))
    try:
        patched = await lenient.merge_patch(Manifest(live).ref, patch, manager=MANAGER, dry_run=True)
    except ApiError:
        return paths
    changed = [edit.path for edit in edits(live, patched, shape)]
    return [path for path in paths if any(overlaps(path, each) for each in changed)]


def _by_people(paths: Sequence[Path], live: Object) -> dict[Path, list[Entry]]:
    """What a controller sets, such as an autoscaler's count, is its own: to undo it is a fight without an end."""
    entries = entries_of(live) if paths else []
    owned = {path: owners_at(path, entries, live) for path in paths}
    return {path: owners for path, owners in owned.items() if not owners or any(map(speaks_for_a_person, owners))}
