"""What has been done to a release's objects behind Helm's back. Finding it takes no right but to read them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.merge import merge_patch
from pulumi_resource_kube.diffing.overrides import without_overrides
from pulumi_resource_kube.diffing.projection import Projection
from pulumi_resource_kube.drift.additions import additions, has_additions_to_look_for, removable, sparing_doubtful
from pulumi_resource_kube.drift.edits import edits_by_people, is_stored, overrides_by_people, restored
from pulumi_resource_kube.drift.report import by_whom, drift_report
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.paths import Path, format_path, overlaps
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import Entry, entries_of, owners_at
from pulumi_resource_kube.releases.contents import MANAGER, declared_by, subject_of, writers_of
from pulumi_resource_kube.run.state import AddedByHand
from pulumi_resource_kube.schema.builtin import is_builtin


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
    writers = writers_of(live)
    overridden = overrides_by_people(live, declared, shape, writers)
    edited = edits_by_people(without_overrides(live, overridden), declared, shape, writers)
    if edited:
        # The server drops a field that its version does not have yet. A dry run would tell only an administrator.
        published = await api.published_shape(manifest.kind)
        edited = {path: authors for path, authors in edited.items() if is_stored(path, published)}
    # Helm patches a custom resource only where the chart has changed.
    is_left_by_helm = bool(edited) and not is_builtin(manifest.kind)
    edited |= {override.path: owners_at(override.path, entries_of(live), live) for override in overridden}
    if edited:
        report.warn(_edit_report(manifest, edited))

    annotated = options_of(declared).strict_drift
    added = sparing_doubtful(additions(live, declared, shape, writers))
    if added:
        report.info(drift_report(live, Projection({}), added, is_strict=settings.is_strict_about_drift(annotated)))
    by_hand = AddedByHand(removable(added), subject_of(manifest), annotated, is_left_by_helm, bool(overridden))
    return Drift(bool(edited), by_hand)


async def differs(api: Api, manifest: Manifest) -> bool:
    """Whether what runs is something else than a manifest that has not been deployed yet."""
    live = await _read(api, manifest)
    if live is None:
        return not _may_be_absent(manifest)
    if Kind.of(live) != manifest.kind:
        return False
    declared = declared_by(manifest)
    shape = await api.shape(manifest.kind)
    edited = edits_by_people(live, declared, shape, writers=())
    if not edited:
        return False
    # A dry run, if the account may make one, clears what the server or a webhook would change again.
    try:
        patched = await rehearse_change(api, live, restored(live, declared, shape))
    except ApiError:
        return True
    return any(overlaps(edit.path, path) for edit in edits(live, patched, shape) for path in edited)


async def rehearse_change(api: Api, live: Object, target: Object) -> Object:
    """What the server would store, by a dry run under Helm's name. Like Helm, it lets an unknown field pass."""
    lenient = Api(api.cluster, api.operation, field_validation="Ignore")
    return await lenient.merge_patch(Ref.of(live), merge_patch(live, target), manager=MANAGER, dry_run=True)


async def _read(api: Api, manifest: Manifest) -> Object | None:
    try:
        return await api.find_at_any_version(manifest.ref)
    except ApiError as error:
        raise KubeError(f"{manifest.ref} could not be compared with the chart: {error}") from None


def _edit_report(manifest: Manifest, edited: Mapping[Path, Sequence[Entry]]) -> str:
    paths = ", ".join(map(format_path, edited))
    authors = by_whom(owner for owners in edited.values() for owner in owners)
    credit = f" It was changed{authors}." if authors else ""
    return f"{manifest.ref} differs from the chart in {paths}. The next update puts it back.{credit}"


def _may_be_absent(manifest: Manifest) -> bool:
    return manifest.rules.runs_to_completion or "name" not in manifest.body["metadata"]
