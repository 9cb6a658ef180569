"""`strictDrift` for a release. Helm leaves what people have added, so we remove that once it has upgraded.

Until then the old pods may need it, as they would if a hook failed.
"""

import contextlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.write import guarded, until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Invalid
from pulumi_resource_kube.diffing.merge import merge_patch, three_way
from pulumi_resource_kube.drift.additions import removal
from pulumi_resource_kube.drift.edits import overwritten_by_people, restored
from pulumi_resource_kube.drift.report import refused_removal
from pulumi_resource_kube.kinds.rules import Rewrite
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import STRICT_DRIFT, options_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.fieldset import FieldPath, graft, value_of, without_fields
from pulumi_resource_kube.releases.contents import MANAGER, declared_by, subject_of
from pulumi_resource_kube.run.data_guard import DataGuard
from pulumi_resource_kube.run.state import AddedByHand
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.schema.shape import Shape


class Removal(Struct, frozen=True):
    old: Manifest
    new: Manifest
    # As the refresh found them.
    fields: Sequence[FieldPath]
    shape: Shape
    # The server would refuse Helm's own write, as when a person has put `value` where `valueFrom` was.
    is_in_helms_way: bool = False

    def applied_to(self, obj: Object, live: Object) -> Object:
        """`obj` is the live object, or what Helm will make of it. Only what is still a person's is touched."""
        declared = declared_by(self.new)
        target = without_fields(obj, removal(self.fields, live, declared, self.shape))
        for field in left_by_helm(live, declared, self.shape):
            if field in self.fields:
                graft(target, field, value_of(field, declared))
        return target

    async def carry_out(self, api: Api) -> None:
        """One that is in Helm's way comes before the upgrade, and so gives the object its old manifest back."""

        async def attempt() -> None:
            live = await api.find(self.new.ref)
            if live is None:
                return
            target = self.applied_to(live, live)
            if self.is_in_helms_way:
                target = restored(target, declared_by(self.old), self.shape)
            if patch := merge_patch(live, target):
                await api.merge_patch(Ref.of(live), guarded(patch, live), manager=MANAGER)

        await until_not_stale(api, attempt)


def left_by_helm(live: Object, declared: Object, shape: Shape) -> tuple[FieldPath, ...]:
    """The edits that an upgrade does not undo, since Helm patches a custom resource only where the chart changed."""
    return () if is_builtin(Kind.of(live)) else overwritten_by_people(live, declared, shape)


async def plan_removals(
    guard: DataGuard, added: Sequence[AddedByHand], old: Sequence[Manifest], new: Sequence[Manifest]
) -> list[Removal]:
    """The manifests are in their namespaces. It only reads, and raises what the removals would."""
    fields = {each.subject: each.fields for each in added}
    before = {subject_of(each): each for each in old}
    planned = []
    for manifest in new:
        subject = subject_of(manifest)
        is_strict = guard.settings.is_strict_about_drift(options_of(manifest.body).strict_drift)
        if is_strict and subject in fields and subject in before:
            planned.append(await _plan(guard, before[subject], manifest, fields[subject]))
    return list(filter(None, planned))


async def _plan(guard: DataGuard, old: Manifest, new: Manifest, unwanted: Sequence[FieldPath]) -> Removal | None:
    api = guard.api
    live = await api.find_at_any_version(new.ref)
    if live is None or Manifest(live).kind != new.kind:
        return None
    shape = await api.shape(new.kind)
    declared = declared_by(new)
    planned = Removal(old, new, unwanted, shape)
    if planned.applied_to(live, live) == live:
        return None
    upgraded = three_way(declared_by(old), declared, live, shape) if is_builtin(new.kind) else live
    stripped = planned.applied_to(upgraded, live)
    await guard.check_rewrite(Rewrite(upgraded, stripped, declared), declared)
    refusal = await _refusal(api, live, stripped)
    is_helm_refused = await _refusal(api, live, upgraded) is not None
    if refusal and not is_helm_refused:
        raise KubeError(
            f"{refused_removal(new.ref, unwanted, (cause.field for cause in refusal.causes))}\n"
            f'To keep that, declare it in the chart, or give the object the annotation {STRICT_DRIFT}: "false" there. '
            "To be rid of it, delete the object and run `pulumi up --refresh`."
        )
    return replace(planned, is_in_helms_way=is_helm_refused and not refusal)


async def _refusal(api: Api, live: Object, target: Object) -> Invalid | None:
    """Any other trouble is for the write itself to meet."""
    lenient = Api(api.cluster, api.operation, field_validation="Ignore")
    with contextlib.suppress(ClusterError):
        try:
            await lenient.merge_patch(Ref.of(live), merge_patch(live, target), manager=MANAGER, dry_run=True)
        except Invalid as error:
            return error
    return None
