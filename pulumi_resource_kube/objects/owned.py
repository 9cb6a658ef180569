"""An object that the resource owns. It takes no existing one over unless told to, and deletes only the one it made."""

import contextlib
import secrets
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from pulumi_resource_kube.apply.create import Create
from pulumi_resource_kube.apply.update import NeedsMoreSteps, Update
from pulumi_resource_kube.apply.write import Method, ObjectGone, Write, Written
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, ClusterError, Invalid, NotFound
from pulumi_resource_kube.diffing.compare import Edit, edits, repeats_a_key
from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.drift.additions import Addition, additions, has_additions_to_look_for
from pulumi_resource_kube.model.annotations import (
    HELD_BY,
    REPLACE_UNREADY,
    ROLL_WORKLOADS,
    ROLLBACK_ON_FAILURE,
    Options,
    declared_options,
    options_of,
)
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.paths import Path, format_path, overlaps
from pulumi_resource_kube.model.refs import Kind, Ref, known_ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_secret, has_unknown
from pulumi_resource_kube.model.verbs import (
    Action,
    Change,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.objects import day_two, in_use, replacement, rollback, strict_drift
from pulumi_resource_kube.objects.creation import create_or_adopt
from pulumi_resource_kube.objects.deletion import delete_object, release_holding
from pulumi_resource_kube.objects.diff import keeps_name, needs_new_object
from pulumi_resource_kube.objects.foreseeing import planned_write
from pulumi_resource_kube.objects.inputs import kept_label
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.objects.refreshing import refresh
from pulumi_resource_kube.objects.rolling import ROLLOUT, modify_and_roll
from pulumi_resource_kube.ownership.fieldset import FieldPath
from pulumi_resource_kube.ownership.handover import claiming_release
from pulumi_resource_kube.ownership.managers import (
    PREDECESSOR_MANAGER,
    Ownership,
    applied_fields,
    authored_fields,
    default_manager,
    describe_manager,
    rivals,
    same_stack,
)
from pulumi_resource_kube.preview import inputs_only
from pulumi_resource_kube.readiness.status import condition_with
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.generated_code import require_code_can_be_generated, warn_of_secrets_in_code
from pulumi_resource_kube.run.helm_records import is_some_stacks
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.run.state import (
    State,
    last_good_template,
    last_written_inputs,
    private_memo,
    public_outputs,
    remembering,
    stored_ownership,
    uid_of,
)
from pulumi_resource_kube.secrets.credentials import with_credentials_marked


class KubeObject(LiveResource):
    def whole_object(self, inputs: Object) -> Object:
        return self.plain(inputs)

    def rolls_back(self, inputs: Object) -> bool:
        annotated = declared_options(inputs).rollback_on_failure
        is_asked_for = self.settings.rollback_on_failure if annotated is None else annotated
        return is_asked_for and self.rules.rollout_delay is not None

    async def additions(self, declared: Object, live: Object, ownership: Ownership) -> list[Addition]:
        # A program declares nothing of what it reads with `get`, and fields do not compare across versions.
        is_comparable = declared["metadata"] and Kind.of(live) == Kind.of(declared)
        if not (is_comparable and has_additions_to_look_for(live, ownership.managers)):
            return []
        return additions(live, declared, await self.api.shape(self.kind), ownership.managers)

    def unwanted(self, request: ChangeRequest) -> dict[FieldPath, Path]:
        return strict_drift.unwanted(self, request)

    async def send(self, write: Write, inputs: Object) -> Written:
        written = await super().send(write, inputs)
        return strict_drift.noting_additions(write, written) if isinstance(write, Update) else written

    async def check(self, request: CheckRequest) -> Object:
        is_new = not request.old_inputs
        label, is_client_side = self.settings.managed_by, not self.settings.server_side_apply
        managed_by = label if is_new and is_client_side else kept_label(request.old_inputs, label)
        inputs = await self.checked(request, managed_by=managed_by)
        if declared_options(inputs).roll_workloads and not self.rules.named_in_pods:
            self.report.warn(f"{ROLL_WORKLOADS} works only on a ConfigMap or a Secret, and is ignored here.")
        if declared_options(inputs).rollback_on_failure and not self.rules.rollout_delay:
            self.report.warn(
                f"{ROLLBACK_ON_FAILURE} works only on a Deployment, a StatefulSet or a DaemonSet, and is ignored here."
            )
        if self.rules.defines:
            self.run.define(self.record, self.rules.defines(self.plain(inputs)))
        if is_new and (ref := known_ref(self.plain(inputs))):
            self.run.want(self.record, ref)
        if not is_new:
            await self._prepare_diff(request, inputs)
        elif old := self.replaced():
            await self._clear_replacement(old, self.plain(inputs))
        return inputs

    async def create(self, request: CreateRequest) -> Created:
        holder = default_manager(request.urn, secrets.token_hex(), patch=False)
        # When pulumi-kubernetes first applies to an object, it takes over client-side fields only from its own name.
        manager = PREDECESSOR_MANAGER if self.settings.shared_state and not self.settings.server_side_apply else holder
        create = self._creation(self.plain(request.inputs), Ownership(holder=holder, manager=manager), request.preview)
        if not self.replaced():
            create = replace(create, adopt_uid=declared_options(request.inputs).adopt_uid)
        try:
            return await create_or_adopt(self, create, request, self._go_back)
        except KubeError as error:
            # If this is a rename, the engine may go on to delete the old resource, which still has the object.
            self.record.is_held_up |= create.may_adopt and not isinstance(error, PartialFailure)
            raise

    async def update(self, request: ChangeRequest) -> Object:
        try:
            return await self._update(request)
        except PartialFailure as failure:
            if not self.rules.rollout_delay:
                raise
            raise await rollback.after_failure(self, request, failure, self._go_back) from failure

    async def _go_back(self, context: Context, request: ChangeRequest) -> Object:
        resource = KubeObject(context, self.kind)
        update = resource._update_of(request)
        if self.rules.procedure is None:
            return await resource.modify(update, request)
        return await day_two.take_steps(resource, self.rules.procedure, update, request, is_rollback=True)

    def _update_of(self, request: ChangeRequest) -> Update:
        method = self._method(declared_options(request.inputs), *map(self.plain, (request.inputs, request.old_inputs)))
        was_never_ready = last_good_template(request.old_inputs, request.old_outputs) is None
        unwanted = tuple(self.unwanted(request))
        return self.modification(Update, request, method=method, was_never_ready=was_never_ready, unwanted=unwanted)

    async def _update(self, request: ChangeRequest) -> Object:
        update = self._update_of(request)
        if not request.preview:
            planned = planned_write(update.desired, update.previous, update.stored)
            await self.context.holds.until_startable(self.api, planned)
        procedure = self.rules.procedure
        if procedure is None:
            return await self._update_in_place(update, request)
        is_due = partial(day_two.is_due, procedure, update)
        if not is_due(update.stored):
            # State may be behind the cluster, as after a run that was killed.
            with contextlib.suppress(NeedsMoreSteps, ObjectGone):
                return await self._update_in_place(replace(update, needs_more_steps=is_due), request)
        if request.preview:
            return await day_two.preview_steps(self, procedure, update)
        return await day_two.take_steps(self, procedure, update, request)

    async def _update_in_place(self, update: Update, request: ChangeRequest) -> Object:
        try:
            return await modify_and_roll(self, update, request)
        except Invalid as error:
            await strict_drift.blame_removal(self, update, request, error)
            raise await replacement.explain_refusal(self.api, update, error) from error
        except ObjectGone:
            if not self.rules.will_remove_itself(update.stored):
                raise
        # A Job that its TTL removed is still in state. New inputs, or a retry after its failure, mean a new run.
        create = replace(self._creation(update.desired, update.ownership, request.preview), upsert=False)
        if request.preview:
            return public_outputs(inputs_only.predict(create), create.ownership, request.inputs)
        return await self.wait(await self.send(create, request.inputs), request.inputs, is_update=True)

    async def read(self, request: StoredRequest) -> Found | None:
        ref = Ref.from_id(self.kind, request.id)
        # `get` passes its arguments as outputs, but only state has a UID.
        if not uid_of(request.outputs):
            return await self._import(ref, request)
        state = self.load(request.outputs)
        live = await self.run.read_ahead.find(self.api, ref)
        if await day_two.is_unfinished(self, state, live):
            # Partial state keeps the resource, and makes the engine come back whatever the program now says.
            reason = f"an update of {ref} stopped half way. The next one finishes it."
            good = last_good_template(request.inputs, request.outputs)
            outputs = remembering(state.outputs(request.inputs), lastGood=good)
            raise PartialFailure(request.id, outputs, [reason], request.inputs)
        if live:
            return await refresh(self, request, state, live)
        has_expired = not state.unready and self.rules.may_have_expired(state.object, datetime.now(UTC))
        return Found(request.id, request.inputs, request.outputs) if has_expired else None

    async def delete(self, request: StoredRequest) -> None:
        await delete_object(self, request)

    @property
    def may_hold_data(self) -> bool:
        return self.rules.stored_data is not None

    def identity(self, outputs: Object) -> str | None:
        return uid_of(outputs)

    def replaces(self, edit: Edit, new: Object, live: Object) -> bool:
        if edit.path == ("metadata",) and edit.new is UNKNOWN and has_unknown(self.record.inputs):
            self.report.warn(
                "metadata is not known until the update. A new name or namespace in it means a replacement."
            )
        if not needs_new_object(edit, new, live, self.kind, self.settings):
            return False
        if self.record.is_guarded and has_unknown(edit.new):
            self.report.warn(
                f"{format_path(edit.path)} is not known until the update. If it changes, the update stops there, "
                f"because replacing {Ref.of(live)} risks data loss (allowDataLoss)."
            )
            return False
        return True

    def is_unclaimed(self, live: Object, ownership: Ownership) -> bool:
        """Within one stack, the run itself shows what is still declared."""
        holder = ownership.holder
        return ownership.is_taking_over and not all(same_stack(rival, holder) for rival in rivals(live, holder))

    def deletes_first(self, new: Object, live: Object) -> bool:
        is_renamed = dig(new, "metadata", "name") != dig(live, "metadata", "name")
        return keeps_name(new, live) or (self.rules.runs_alone(new) and has_generated_name(live) and not is_renamed)

    def _method(self, options: Options, *written: Object) -> Method:
        by_put = self.settings.replace_crd if options.replace_crd is None else options.replace_crd
        if by_put and self.rules.may_update_by_put:
            return Method.PUT
        can_apply = self.settings.server_side_apply and not any(repeats_a_key(each, self.shape) for each in written)
        return Method.SERVER_SIDE if can_apply else Method.CLIENT_SIDE

    async def _prepare_diff(self, request: CheckRequest, inputs: Object) -> None:
        """Find out what Diff will need to know of the cluster, which it may not ask."""
        if uid_of(request.old_outputs):
            self.record.ownership = stored_ownership(request.old_outputs, request.urn, patch=False)
            if self.may_hold_data and has_unknown(inputs):
                self.record.is_guarded = await self.guard.would_refuse(
                    self.plain(request.old_outputs), self.plain(inputs)
                )
            if private_memo(request.old_outputs).get("unclaimed"):
                self.record.own_changes.append(Change(("metadata", "annotations", HELD_BY), Action.ADD))
            if uid_of(request.old_outputs) in self.run.rolled:
                self.record.own_changes.append(ROLLOUT)
            if self.rules.restarted_by and await self._must_run_again(request, inputs):
                self.record.own_changes.append(Change(("spec",), Action.UPDATE, replaces=True))
        if declared_options(inputs).replace_unready and await self._is_unready(request.old_outputs or inputs):
            self.record.own_changes.append(Change(("spec",), Action.UPDATE, replaces=True))

    async def _is_unready(self, stored: Object) -> bool:
        if not self.rules.final_events:
            self.report.warn(f"{REPLACE_UNREADY} works only on a Job, and is ignored here.")
            return False
        ref = known_ref(self.plain(stored))
        try:
            latest = await self.api.find(ref) if ref else None
        except NO_WAY_TO_CLUSTER:
            latest = self.plain(stored)  # A preview goes on without the cluster.
        return latest is not None and not condition_with(latest, "Complete")

    async def _must_run_again(self, request: CheckRequest, inputs: Object) -> bool:
        """Whether the edit is one that restarts containers, and they have finished, which state may not show."""
        old = self.plain(last_written_inputs(request.old_inputs, request.old_outputs))
        changed = (edit.path for edit in edits(old, self.plain(inputs), self.shape))
        if not any(overlaps(field, path) for path in changed for field in self.rules.restarted_by):
            return False
        latest = self.plain(request.old_outputs)
        with contextlib.suppress(ClusterError):
            latest = await self.api.find(Ref.of(latest)) or latest
        return self.rules.has_finished(latest)

    async def _clear_replacement(self, old: Object, new: Object) -> None:
        """Stop a replacement that would go wrong, while the old object is still there."""
        await self.guard.check_replacement(old, new)
        await in_use.warn_of_users(self, old)
        self.record.is_validated = await replacement.validate(self.api, old, new)
        self.record.propagation = options_of(new).propagation
        self.run.replaces(self.record, old)
        if self.rules.pod_template and self.record.deletes_first:
            await day_two.warn_of_outage(self, old, self.record.propagation or options_of(old).propagation)

    def _creation(self, desired: Object, ownership: Ownership, dry_run: bool) -> Create:
        method = self._method(options_of(desired), desired) if self.settings.server_side_apply else Method.CLIENT_SIDE
        return self.write_of(
            Create,
            desired,
            ownership,
            method=method,
            upsert=self.settings.upsert,
            release_holding=None if dry_run else self._release_giving_way,
            dry_run=dry_run,
        )

    async def _release_giving_way(self, live: Object) -> str | None:
        """The Release, of any stack, that an object is taken from. It stays a holder until its uninstall."""
        release = claiming_release(live)
        if release and not await self.run.stack.knows_release(release, self.operation):
            return release if await is_some_stacks(self.api, release) else None
        return await release_holding(self, live)

    async def _import(self, ref: Ref, request: StoredRequest) -> Found | None:
        try:
            live = await self.api.get(ref)
        except NotFound:
            return None
        require_code_can_be_generated(ref, self.record.urn)
        shape = await self.api.shape(ref.kind)
        authored = self.rules.for_sdk(authored_inputs(live, authored_fields(live), shape, applied=applied_fields(live)))
        ownership = stored_ownership(live, request.urn, patch=False)
        inputs = self.conceal(
            authored, public_outputs(live, ownership, {}), request.inputs, request.outputs, uid=uid_of(live)
        )
        # The engine prints and stores these before the program can say what is secret.
        inputs = with_credentials_marked(inputs)
        if siblings := [rival for rival in rivals(live, ownership.holder) if same_stack(rival, ownership.holder)]:
            self.report.warn(
                f"{ref} was made by {describe_manager(siblings[0])}. If you are moving it from that resource, use an "
                "alias, or deploy retainOnDelete there first: deleting that resource can delete the object."
            )
        if has_secret(inputs):
            warn_of_secrets_in_code(self.report, f"the secret values of {ref}")
        outputs = State(live, ownership, unclaimed=self.is_unclaimed(live, ownership)).outputs({})
        self.record.adopted = outputs
        return Found(Ref.of(live).id, inputs, outputs)
