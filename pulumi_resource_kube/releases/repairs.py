"""The drift that Helm leaves: edits to a custom resource, a repeated list key, and under `strictDrift` any addition.

We repair it once Helm has upgraded. Until then the old pods may need it, as they would if a hook failed. A repeated key
goes first, because Helm may patch the wrong one of its items, and would then be credited with them all.
"""

import contextlib
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.write import guarded, until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Invalid
from pulumi_resource_kube.diffing.merge import merge_patch, three_way, with_merge_patch
from pulumi_resource_kube.diffing.overrides import overrides, without_overrides
from pulumi_resource_kube.drift.additions import removal
from pulumi_resource_kube.drift.edits import overrides_by_people, restored, without_edits
from pulumi_resource_kube.drift.report import refused_removal, refused_undoing
from pulumi_resource_kube.kinds.rules import Rewrite
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import STRICT_DRIFT, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.fieldset import FieldPath, without_fields
from pulumi_resource_kube.releases.contents import MANAGER, declared_by, subject_of, writers_of
from pulumi_resource_kube.releases.drift import rehearse_change
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.run.state import AddedByHand
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape


class Repair(Struct, frozen=True):
    old: Manifest
    new: Manifest
    # The additions to remove, as the refresh found them.
    fields: Sequence[FieldPath]
    undoes_edits: bool
    undoes_overrides: bool
    shape: Shape
    # The server would refuse Helm's own write, as when a person has put `value` where `valueFrom` was.
    is_in_helms_way: bool = False

    def cleared(self, live: Object) -> Object:
        """Without the items by which people have repeated a key, unless the new chart has them too."""
        if not self.undoes_overrides:
            return live
        found = overrides_by_people(live, declared_by(self.old), self.shape, writers_of(live))
        lasting = {override.path for override in overrides(live, declared_by(self.new), self.shape)}
        return without_overrides(live, (override for override in found if override.path in lasting))

    def upgraded(self, live: Object) -> Object:
        """What Helm will make of the object."""
        before = declared_by(self.old)
        after = declared_by(self.new)
        if is_builtin(self.new.kind):
            return dict(three_way(before, after, self.cleared(live), self.shape))
        return dict(with_merge_patch(live, merge_patch(before, after)))

    def applied_to(self, obj: Object, live: Object) -> Object:
        """`obj` is the live object, or what Helm will make of it. Only what is still a person's is touched."""
        declared = declared_by(self.new)
        target = without_fields(obj, removal(self.fields, live, declared, self.shape))
        return without_edits(target, declared, self.shape, writers_of(live)) if self.undoes_edits else target

    def repaired(self, live: Object) -> Object:
        """With no part of the upgrade."""
        return self.applied_to(self.cleared(live), live)

    async def before_upgrade(self, api: Api) -> None:
        """One that is in Helm's way is made now, and so gives the object its old manifest back."""
        if self.is_in_helms_way:
            await self._write(api, lambda live: restored(self.repaired(live), declared_by(self.old), self.shape))
        elif self.undoes_overrides:
            await self._write(api, self.cleared)

    async def after_upgrade(self, api: Api) -> None:
        await self._write(api, self.repaired)

    async def _write(self, api: Api, change: Callable[[Object], Object]) -> None:
        async def attempt() -> None:
            live = await api.find(self.new.ref)
            if live is None:
                return
            if patch := merge_patch(live, change(live)):
                await api.merge_patch(Ref.of(live), guarded(patch, live), manager=MANAGER)

        await until_not_stale(api, attempt)


async def plan_repairs(
    guard: DataGuard, added: Sequence[AddedByHand], old: Sequence[Manifest], new: Sequence[Manifest]
) -> list[Repair]:
    """The manifests are in their namespaces. It only reads, and raises what the repairs would."""
    before = {subject_of(each): each for each in old}
    after = {subject_of(each): each for each in new}
    planned = []
    for found in added:
        if found.subject not in before or found.subject not in after:
            continue
        manifest = after[found.subject]
        is_strict = guard.settings.is_strict_about_drift(options_of(manifest.body).strict_drift)
        unwanted = found.fields if is_strict else ()
        if unwanted or found.is_edited or found.is_overridden:
            shape = await guard.api.shape(manifest.kind)
            repair = Repair(before[found.subject], manifest, unwanted, found.is_edited, found.is_overridden, shape)
            planned.append(await _checked(guard, repair))
    return list(filter(None, planned))


async def _checked(guard: DataGuard, planned: Repair) -> Repair | None:
    """None if nothing is left to repair."""
    api = guard.api
    live = await api.find_at_any_version(planned.new.ref)
    if live is None or Manifest(live).kind != planned.new.kind:
        return None
    upgraded = planned.upgraded(live)
    repaired = planned.applied_to(upgraded, live)
    if repaired == upgraded and planned.repaired(live) == live:
        return None
    declared = declared_by(planned.new)
    await guard.check_rewrite(Rewrite(upgraded, repaired, declared), declared)
    refusal = await _refusal(api, live, repaired)
    is_helm_refused = await _refusal(api, live, upgraded) is not None
    if refusal and not is_helm_refused:
        is_for_edits = await _refusal(api, live, replace(planned, fields=()).applied_to(upgraded, live)) is not None
        raise _refused(planned, [cause.field for cause in refusal.causes], is_for_edits=is_for_edits)
    return replace(planned, is_in_helms_way=is_helm_refused and not refusal)


def _refused(planned: Repair, blamed: Sequence[str], *, is_for_edits: bool) -> KubeError:
    ref = planned.new.ref
    if is_for_edits:
        return KubeError(
            f"{refused_undoing(ref, blamed)}\n"
            'To keep the edit, make it in the chart too, or add the resource option ignoreChanges: ["manifest"].'
        )
    return KubeError(
        f"{refused_removal(ref, planned.fields, blamed)}\n"
        f'To keep that, declare it in the chart, or give the object the annotation {STRICT_DRIFT}: "false" there. '
        "To be rid of it, delete the object and run `pulumi up --refresh`."
    )


async def _refusal(api: Api, live: Object, target: Object) -> Invalid | None:
    """Any other trouble is for the write itself to meet."""
    with contextlib.suppress(ClusterError):
        try:
            await rehearse_change(api, live, target)
        except Invalid as error:
            return error
    return None
