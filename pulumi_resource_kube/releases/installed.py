"""A Release in a cluster: a real Helm release, which `helm list` shows."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator

from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.helm.secrets import redacted_without_chart
from pulumi_resource_kube.helm.sources import ChartSource, fetch_chart
from pulumi_resource_kube.manifests.programs import ProgramFailed
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.refs import RELEASE, Ref
from pulumi_resource_kube.model.tasks import meanwhile
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_secret, has_unknown, reveal
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.preview.dry_run import obstacle
from pulumi_resource_kube.releases import recovery
from pulumi_resource_kube.releases.client import STATUS_FIELDS, HelmRevision, Hook, ReleaseClient, Rollout
from pulumi_resource_kube.releases.drift import report_drift
from pulumi_resource_kube.releases.foreseeing import stored_objects
from pulumi_resource_kube.releases.holders import Holders
from pulumi_resource_kube.releases.importing import imported_values, manifests_of
from pulumi_resource_kube.releases.inputs import UNSEEN, is_local, is_unplaced, keeps_last_values, runs_hooks
from pulumi_resource_kube.releases.notes import notes_of
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.releases.previews import ReleasePreview, says_no_permission
from pulumi_resource_kube.releases.release import UNKNOWN_OUTPUTS, Release, added_by_hand
from pulumi_resource_kube.releases.rendering import live_renderer
from pulumi_resource_kube.releases.rollouts import roll_out
from pulumi_resource_kube.releases.secrets import marked_values, redacting_rollout
from pulumi_resource_kube.releases.steps import Steps
from pulumi_resource_kube.releases.waits import ReleaseWaits, explanation
from pulumi_resource_kube.run.cluster_guard import Search
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.generated_code import warn_of_secrets_in_code
from pulumi_resource_kube.run.helm_records import pinned_id, unpinned_id
from pulumi_resource_kube.run.state import private_memo, remembering, with_additions

_LONGEST_LABEL = 63
_MAY_NOT_READ = "this account is not allowed to read all that Helm reads"


class InstalledRelease(Release):
    async def check(self, request: CheckRequest) -> Object:
        inputs = await super().check(request)
        old = None if request.old_inputs else self.record.replaced
        # An unknown name or namespace may turn out to be the old one.
        if old and not self.settings.allow_data_loss and not has_unknown([inputs["name"], inputs["namespace"]]):
            with contextlib.suppress(ClusterError, ProgramFailed):  # Delete will ask again, and insist on an answer.
                await self._guard_replacement(old, inputs)
        if not request.old_inputs and await self._may_strand_a_chart():
            # A failed Check stops any run. A failed Create does not, and may not even know which objects to protect.
            await self._preview(Inputs(inputs), None)
        if is_local(inputs) and is_unplaced(reveal(request.old_inputs), self.notes.chart_name):
            self.notes.has_other_chart = not await self._renders_as_deployed(Inputs(inputs), request.old_inputs)
        return inputs

    async def create(self, request: CreateRequest) -> Created:
        inputs = Inputs(request.inputs)
        if request.preview:
            await self._preview(inputs, None)
            # Programs read a chart's objects by the names in `status`. Were those known for a release that does not
            # exist yet, the engine would make that read in the preview, and fail.
            id = _id_of(request.inputs)
            status = {"status": _status_of(id)} if id == self._replaced_id else {}
            return Created("", self.outputs_from(request.inputs) | UNKNOWN_OUTPUTS | status)
        async with self._client_for_rollout(_id_of(request.inputs)) as release:
            latest = await release.revision()
            if latest and not _gives_way(latest, inputs):
                self.run.want(self.record, Ref.from_id(RELEASE, release.id))
                raise KubeError(await recovery.name_taken_notice(release, latest.status))
            await recovery.report_leftovers(release, self._replaced_id, self.run.stack)
            self.notes.id = release.id
            rollout = await self._install(release, inputs)
            return Created(release.id, await roll_out(self, self._steps(release), rollout, latest))

    async def update(self, request: ChangeRequest) -> Object:
        inputs = Inputs(request.inputs)
        if request.preview:
            status = _status_of(request.id) | await self._preview(inputs, request)
            return self.outputs_from(request.inputs) | UNKNOWN_OUTPUTS | {"status": status}
        async with self._client_for_rollout(request.id) as release:
            latest = await release.revision()
            rollout = await self._next_rollout(release, latest, request)
            return await roll_out(self, self._steps(release), rollout, latest)

    def declare(self, inputs: Object, old_outputs: Object) -> None:
        for each in stored_objects(old_outputs):
            self.context.forecast.declare(each)

    async def foresee(self, inputs: Object, predicted: Object, old_outputs: Object) -> None:
        if not self.context.forecast.has_gathered(self.record.urn):
            self.context.forecast.lose_sight(self.api)

    async def read(self, request: StoredRequest) -> Found | None:
        async with self._client(request.id) as release:
            latest = await release.revision()
            if latest and await self._is_anothers(release, latest, request.outputs):
                self.report.warn(f"{_not_ours(release)} To manage it, import it.")
                return None
            if latest is None or latest.status == "uninstalled":
                return None
            if not request.outputs:
                _refuse_other_installation(request.id, latest)
            if recovery.is_unfinished(latest.status):
                self.report.warn(await recovery.unfinished_notice(release, latest.status))
            found = await self._found(release, latest, request)
            if latest.values and not request.outputs:
                warn_of_secrets_in_code(self.report, f"the values of the Helm release {release.id}, secret or not,")
            if unpinned_id(request.id) != request.id:
                found = replace(found, id=request.id)
            if not request.outputs:
                self.notes.id = found.id
                return found
            return replace(found, outputs=await self._with_drift(found.outputs, release, latest))

    async def delete(self, request: StoredRequest) -> None:
        if self._stays_under_another_id(request):
            return
        inputs = Inputs(request.inputs)
        async with self._client(request.id) as release:
            latest = await release.revision()
            if latest is None:
                return
            if await self._is_anothers(release, latest, request.outputs):
                self.report.warn(f"{_not_ours(release)} It is left in place.")
                return
            with_hooks = runs_hooks(inputs, "delete", self.settings)
            if latest.status != "uninstalled":
                if not self.record.is_declared:
                    self.run.check_delete(Ref.from_id(RELEASE, release.id))
                moves = self.record.is_declared and _id_of(self.record.inputs) != release.id
                await self._steps(release).before_uninstall(latest, self._delete_hooks(latest, inputs), moves=moves)
            if with_hooks:
                await recovery.clear_hooks(release, latest, "delete", self.awaiter)
            waits = ReleaseWaits(self.context, release, inputs)
            try:
                async with waits.observing(self._delete_hooks(latest, inputs)):
                    await release.uninstall(latest, inputs, runs_hooks=with_hooks)
            except ProgramFailed as error:
                why = "\n".join(explanation(await waits.unready_objects((), error), error))
                # The chart that this revision came from may be gone, so there is nothing to render with decoys.
                values = request.inputs.get("values"), request.outputs.get("values")
                raise KubeError(redacted_without_chart(why, *values)) from None

    def identity(self, outputs: Object) -> str | None:
        return f"{_id_of(outputs)} {private_memo(outputs).get('firstDeployed')}"

    def search(self, outputs: Object) -> Search | None:
        async def is_installed() -> bool:
            async with self._client(_id_of(outputs)) as release:
                latest = await release.revision()
                return latest is not None and not await self._is_anothers(release, latest, outputs)

        return is_installed if outputs.get("status") else None

    @contextlib.asynccontextmanager
    async def _client(self, id: str) -> AsyncIterator[ReleaseClient]:
        ref = Ref.from_id(RELEASE, unpinned_id(id))
        owner = hashlib.sha256(self.record.urn.text.encode()).hexdigest()[:_LONGEST_LABEL]
        cluster = self.api.cluster
        namespace = ref.namespace or cluster.default_namespace
        async with helm_program(self.settings, self.operation) as offline, offline.connected(cluster) as helm:
            yield ReleaseClient(self.api, helm, namespace, ref.name, owner, Snapshot(cluster))

    @contextlib.asynccontextmanager
    async def _client_for_rollout(self, id: str) -> AsyncIterator[ReleaseClient]:
        """What its dry run will ask first is on its way while the chart is fetched."""
        async with self._client(id) as release, meanwhile(release.snapshot.look_ahead(self.operation)):
            yield release

    def _steps(self, release: ReleaseClient) -> Steps:
        objects = ReleaseObjects(self.api, self.guard, release.namespace, release.name)
        return Steps(release, objects, Holders(self.context, release.id, self._replaced_id))

    @property
    def _replaced_id(self) -> str | None:
        return _id_of(self.record.replaced) if self.record.replaced else None

    def _stays_under_another_id(self, request: StoredRequest) -> bool:
        """After an edit to the `import` option, the engine imports the release again and deletes the "original"."""
        holders = self.run.standing_for(self.identity(request.outputs) or "")
        return any(notes_of(each).id not in (None, request.id) for each in holders)

    async def _is_anothers(self, release: ReleaseClient, latest: HelmRevision, outputs: Object) -> bool:
        stored = private_memo(outputs).get("firstDeployed")
        if stored in (None, latest.first_deployed):
            return False
        # We install anew over an install that failed, and that run may have been killed before it could say so.
        has_failed = dig(reveal(outputs.get("status")), "status") != "deployed"
        has_other_resource = self.run.standing_for(f"{release.id} {latest.first_deployed}")
        if has_other_resource or not has_failed:
            return True
        return release.name not in await release.owned_releases()

    async def _may_strand_a_chart(self) -> bool:
        """Whether the engine would delete a Chart that this new Release is to succeed, even if the Release failed."""
        if not engine_command().continues_on_error:
            return False
        resources = await self.run.stack.resources(self.operation)
        is_new = all(each.urn != self.record.urn.text for each in resources)
        return is_new and any(each.type.endswith(":helm.sh/v4:Chart") for each in resources)

    async def _renders_as_deployed(self, inputs: Inputs, imported: Object) -> bool:
        """An import has no checksum, and a local chart may have been edited under its version since Helm read it."""
        if has_unknown(inputs.marked):
            return False
        try:
            async with self._client(_id_of(imported)) as release:
                latest = await release.revision()
                files = await ChartFiles.read(await fetch_chart(ChartSource.of(inputs), release.helm), release.helm)
                renderer = await live_renderer(release, Rollout("upgrade", files, inputs, runs_hooks=False))
                return latest is not None and await renderer.could_have_given(manifests_of(latest))
        except Cancelled:
            raise
        except KubeError:
            return False  # The upgrade meets the same fault, and tells it without the secrets that it may quote.

    async def _guard_replacement(self, old: Object, inputs: Object) -> None:
        async with self._client(_id_of(old)) as release:
            latest = await release.revision()
            if latest and latest.status != "uninstalled" and not await self._is_anothers(release, latest, old):
                hooks = self._delete_hooks(latest, Inputs(old))
                moves = _id_of(inputs) != release.id
                await self._steps(release).objects.check_replacement(latest.objects, hooks, moves=moves)

    def _delete_hooks(self, latest: HelmRevision, inputs: Inputs) -> list[Hook]:
        return latest.hooks_at("delete") if runs_hooks(inputs, "delete", self.settings) else []

    async def _install(self, release: ReleaseClient, inputs: Inputs) -> Rollout:
        chart = await fetch_chart(ChartSource.of(inputs), release.helm, self.notes.download)
        files = await ChartFiles.read(chart, release.helm)
        for warning in files.unused_value_warnings(inputs.get("values", dict) or {}):
            self.report.warn(warning)
        with_hooks = runs_hooks(inputs, "install", self.settings)
        return Rollout("install", files, inputs, with_hooks, reuses_name=inputs.flag("replace"))

    async def _next_rollout(
        self, release: ReleaseClient, latest: HelmRevision | None, request: ChangeRequest
    ) -> Rollout:
        inputs = Inputs(request.inputs)
        if latest and await self._is_anothers(release, latest, request.old_outputs):
            raise KubeError(f"{_not_ours(release)} Run `pulumi refresh`, then import or uninstall it.")
        if latest and recovery.is_unfinished(latest.status):
            raise KubeError(await recovery.unfinished_notice(release, latest.status))
        install = replace(await self._install(release, inputs), stored=(request.old_inputs, request.old_outputs))
        history = await release.history() if latest and latest.status == "failed" else {}
        action = recovery.next_action(
            latest, history.values(), runs_install_hooks=install.runs_hooks, atomic=inputs.flag("atomic")
        )
        if action == "install":
            return replace(install, reuses_name=True)
        keeps_values = bool(latest and latest.values) and keeps_last_values(request.inputs, self.settings)
        with_hooks = runs_hooks(inputs, "upgrade", self.settings)
        return replace(
            install,
            action="upgrade",
            runs_hooks=with_hooks,
            reuses_name=False,
            keeps_values=keeps_values,
            added_by_hand=added_by_hand(request),
        )

    async def _preview(self, inputs: Inputs, update: ChangeRequest | None) -> Object:
        """Fails on what the update would fail on. Returns as much of `status` as it comes to know."""
        if not self.settings.dry_run:
            return {}
        preview = ReleasePreview(self.context, update.old_outputs if update else {})
        if has_unknown(inputs.marked):
            preview.say_unchecked("some of its inputs are not known until the update")
            return {}
        try:
            async with self._client_for_rollout(update.id if update else _id_of(inputs.marked)) as release:
                latest = await release.revision()
                if update:
                    rollout = await self._next_rollout(release, latest, update)
                    is_in_the_way = False
                else:
                    rollout = await self._install(release, inputs)
                    is_in_the_way = await self._meets_earlier_release(release, latest, inputs)
                async with redacting_rollout(release, rollout):
                    return await preview.of(self._steps(release), rollout, latest, may_clash=is_in_the_way)
        except (ClusterError, ProgramFailed) as error:
            cause = _MAY_NOT_READ if says_no_permission(error) else obstacle(error)
            if not cause:
                raise
        await preview.without_cluster(inputs, cause)
        return {}

    async def _meets_earlier_release(self, release: ReleaseClient, latest: HelmRevision | None, inputs: Inputs) -> bool:
        """For the preview of a Create: whether a release exists that the engine may be about to delete."""
        others = await recovery.report_leftovers(release, self._replaced_id, self.run.stack)
        for earlier in [*others, *([release] if latest else [])]:
            last = None if earlier.id == self._replaced_id else await earlier.revision()
            if last:
                await self._steps(earlier).objects.warn_of_replacement(last.objects, self._delete_hooks(last, inputs))
        if latest is None or _gives_way(latest, inputs):
            return bool(others) or self._replaced_id is not None
        if self._replaced_id == release.id and self.record.deletes_first:
            return True
        notice = await recovery.name_taken_notice(release, latest.status)
        if latest.status == "pending-install":
            raise KubeError(notice)
        self.report.warn(f"{notice}\nUnless this run deletes it first, the update will stop here.")
        return True

    async def _found(self, release: ReleaseClient, latest: HelmRevision, stored: StoredRequest) -> Found:
        status = latest.status_output
        last = stored.outputs
        last_status = reveal(last.get("status"))
        if latest.number == dig(last_status, "revision"):
            # Earlier releases of the provider noted a skipped upgrade with this status, and stored its inputs.
            status |= {"status": "unknown"} if dig(last_status, "status") == "unknown" else {}
            facts = {key: reveal(last[key]) for key in (PRIVATE_KEY, "resourceNames") if key in last}
            facts["version"] = status["version"]  # The inputs may have one that was ignored.
            return Found(release.id, stored.inputs, self.outputs_from(stored.inputs) | facts | {"status": status})
        inputs = {"chart": status["chart"]} | stored.inputs
        inputs |= {"name": release.name, "namespace": release.namespace, "version": status["version"]}
        known = stored.inputs.get("values") or {}, last.get("values") or {}
        may_be_secret = has_secret(list(known)) or await release.may_have_secrets()
        if may_be_secret:
            inputs["values"] = marked_values(latest.values, *known)
        else:
            inputs["values"] = latest.values if last else await imported_values(self.api, release.namespace, latest)
        if "checksum" in inputs:
            # Someone else made this revision, from a chart that we cannot see.
            inputs["checksum"] = UNSEEN
        return Found(release.id, inputs, self.outputs_from(inputs) | self.facts(latest, release.namespace))

    async def _with_drift(self, outputs: Object, release: ReleaseClient, latest: HelmRevision) -> Object:
        """The outputs, remembering what an upgrade has to put back, and what people have added."""
        deployed = self._steps(release).objects.placed(latest.objects) if latest.status == "deployed" else []
        found = await asyncio.gather(*(report_drift(self.api, self.settings, each) for each in deployed))
        has_drifted = any(drift.is_undone_by_upgrade for drift in found)
        if has_drifted or private_memo(outputs):
            outputs = remembering(outputs, drifted=has_drifted)
        return with_additions(outputs, [drift.added for drift in found])


def _id_of(properties: Object) -> str:
    return f"{reveal(properties.get('namespace'))}/{reveal(properties.get('name'))}"


def _status_of(id: str) -> Object:
    """What is known of `status` in any preview, so that what depends on it is not shown as replaced."""
    ref = Ref.from_id(RELEASE, unpinned_id(id))
    return dict.fromkeys(STATUS_FIELDS, UNKNOWN) | {"name": ref.name, "namespace": ref.namespace}


def _gives_way(latest: HelmRevision, inputs: Inputs) -> bool:
    return inputs.flag("replace") and latest.status in ("failed", "uninstalled")


def _refuse_other_installation(id: str, latest: HelmRevision) -> None:
    plain = unpinned_id(id)
    if id not in (plain, pinned_id(plain, latest.first_deployed)):
        raise KubeError(
            f"the Helm release {plain} is not the one that the id {id} was written for: it was installed again, or "
            f"this is another cluster. To import it even so, use the id {plain}."
        )


def _not_ours(release: ReleaseClient) -> str:
    return f"the Helm release {release.id} was uninstalled and installed again outside Pulumi, so it is not this one."
