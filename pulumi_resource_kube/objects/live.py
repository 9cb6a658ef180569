"""What objects and patches share: each is checked, written, awaited and refreshed against one live object."""

import contextlib
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from pulumi_resource_kube.apply.refusals import explaining
from pulumi_resource_kube.apply.write import Modify, Unfinished, Write, Written
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, BadRequest, ClusterError, Invalid, KindNotServed
from pulumi_resource_kube.diffing.compare import Edit
from pulumi_resource_kube.diffing.display import shown_changes
from pulumi_resource_kube.diffing.merge import ignored_patterns
from pulumi_resource_kube.drift.additions import Addition
from pulumi_resource_kube.foresight.program import Planned
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.annotations import Options, declared_options, options_of, without_adopt_uid
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.refs import Kind, Ref, known_ref, with_metadata
from pulumi_resource_kube.model.values import Object, dig, has_null, has_secret, identical, reveal
from pulumi_resource_kube.model.verbs import (
    Action,
    Change,
    ChangeRequest,
    CheckRequest,
    CreateRequest,
    Difference,
    StoredRequest,
)
from pulumi_resource_kube.objects.diff import changed_fields
from pulumi_resource_kube.objects.foreseeing import without_defaults_unknown
from pulumi_resource_kube.objects.forgiving import judge_annotations, known_inputs, known_part, without_refused_fields
from pulumi_resource_kube.objects.inputs import checked_inputs, refuse_bad_quantities
from pulumi_resource_kube.ownership.fieldset import FieldPath
from pulumi_resource_kube.ownership.lineage import is_mid_procedure
from pulumi_resource_kube.ownership.managers import Ownership
from pulumi_resource_kube.preview.changes import (
    ObjectChange,
    Verb,
    adoption,
    effect_on_pods,
    late_reorderings,
    removals_by_strict_drift,
    value_changes,
)
from pulumi_resource_kube.preview.strategy import preview
from pulumi_resource_kube.procedures.saved_copy import Shelf, read_shelf_if_allowed
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.resources.resource import Context, Resource
from pulumi_resource_kube.run.state import State, plain_object, predecessor_outputs, public_outputs, uid_of
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_scope, builtin_shape, is_builtin
from pulumi_resource_kube.schema.conforming import without_unset
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.awaiter import NotReady
from pulumi_resource_kube.waiting.policy import WaitPolicy, wait_policy

T = TypeVar("T")
W = TypeVar("W", bound=Write)


class LiveResource(Resource):
    advice_on_namesake = "To manage that one, import it."
    is_patch = False

    def __init__(self, context: Context, kind: Kind) -> None:
        super().__init__(context)
        self.kind = kind
        self.rules = rules_for(kind)

    @abstractmethod
    def replaces(self, edit: Edit, new: Object, live: Object) -> bool: ...

    @abstractmethod
    def deletes_first(self, new: Object, live: Object) -> bool: ...

    def whole_object(self, inputs: Object) -> Object | None:
        """The object as the program wants it, if the inputs say all of that."""
        return None

    def is_unclaimed(self, live: Object, ownership: Ownership) -> bool:
        """Whether another resource would still take the object for its own alone, and delete it."""
        return False

    def rolls_back(self, inputs: Object) -> bool:
        """Whether a failed rollout of these inputs is undone."""
        return False

    async def additions(self, declared: Object, live: Object, ownership: Ownership) -> list[Addition]:
        """What people have added to the object, if the resource answers for all of it."""
        return []

    def unwanted(self, request: ChangeRequest) -> dict[FieldPath, Path]:
        """The additions that an update removes, and where each would be in the inputs."""
        return {}

    @property
    def shape(self) -> Shape:
        return self.api.cluster.shapes.known(self.kind)

    def namespace(self, outputs: Object) -> str | None:
        namespace: str | None = dig(reveal(outputs.get("metadata")), "namespace")
        return namespace

    def predecessor_outputs(self, outputs: Object, inputs: Object, earlier: Object) -> Object:
        return predecessor_outputs(outputs, inputs, earlier, self.kind)

    def plain(self, marked: Object) -> Object:
        return without_adopt_uid(plain_object(marked, self.kind))

    def load(self, outputs: Object) -> State:
        return State.load(outputs, self.record.urn, self.kind, patch=self.is_patch)

    def replaced(self) -> Object | None:
        """The object that this run may replace."""
        stored = self.record.replaced
        return self.plain(stored) if stored and uid_of(stored) else None

    async def checked(self, request: CheckRequest, *, managed_by: str | None = None) -> Object:
        namespace = await self._placement(request)
        await self._learn_of_status(request)
        keeps_status = self._writes_status(request.old_inputs)
        inputs = checked_inputs(
            request, self.kind, namespace=namespace, keeps_status=keeps_status, managed_by=managed_by
        )
        judge_annotations(inputs, self.settings, self.report)
        if self.settings.forgives_mistakes and is_builtin(self.kind) and inputs != request.old_inputs:
            inputs = await known_inputs(self.api, inputs, self.kind)
        self.policy(declared_options(inputs))  # so that a bad `waitFor` fails before any write
        if inputs != request.old_inputs:
            refuse_bad_quantities(inputs, self.kind)
        if request.old_inputs and builtin_shape(self.kind) is None and inputs != request.old_inputs:
            # Diff asks the cluster nothing. Without the schema it compares literally, which errs towards a change.
            with contextlib.suppress(ClusterError):
                await self.api.shape(self.kind)
        return inputs

    def diff(self, request: ChangeRequest) -> Difference:
        own = self.record.own_changes
        removals = [Change(path, Action.DELETE) for path in self.unwanted(request).values()]
        if not (own or removals) and identical(request.old_inputs, request.inputs):
            return Difference()
        old, new, live = map(self.plain, (request.old_inputs, request.inputs, request.old_outputs))
        if not self._writes_status(old):
            old.pop("status", None)
            new.pop("status", None)
        if self.settings.forgives_mistakes and is_builtin(self.kind):
            # pulumi-kubernetes has stored the fields that our Check leaves out.
            published = self.api.cluster.shapes.published_so_far(self.kind)
            old = known_part(old, published)
            new = known_part(new, published)
        changed = changed_fields(old, new, live, self.kind, self.shape, request.ignore_changes)
        is_replaced = any(change.replaces for change in own)
        changes = shown_changes(changed, lambda edit: is_replaced or self.replaces(edit, new, live))
        # The order is given for any change, because `replaceOnChanges` can make a replacement of it.
        return Difference([*(changes or own), *removals], self.deletes_first(new, live))

    def declare(self, inputs: Object, old_outputs: Object) -> None:
        if not self.rules.defines:
            self.context.forecast.declare(self.plain(inputs), has_secrets=has_secret(inputs))

    async def foresee(self, inputs: Object, predicted: Object, old_outputs: Object) -> None:
        if self.rules.defines:
            return
        existing = old_outputs or self.record.adopted
        stored = existing or self.record.replaced
        after = without_defaults_unknown(self.plain(predicted), self.plain(inputs))
        planned = Planned(after, self.plain(stored) if stored else None, replaces=not existing)
        redactor = Redactor(inputs, predicted, stored)
        await self.context.forecast.gather(self.api, self.record.urn, [planned], inputs, redactor.redact)

    def review(self, request: CreateRequest | ChangeRequest, outputs: Object) -> None:
        diffed = self.record.diffed
        if self.record.adopted:
            change = self._adoption(self.record.adopted, request.inputs, outputs)
        elif diffed:
            change = self._change("update" if isinstance(request, ChangeRequest) else "replace", diffed, outputs)
        elif isinstance(request, CreateRequest) and (ref := known_ref(self.plain(request.inputs))):
            change = ObjectChange("create", ref)
        else:
            return
        self.run.reviews.tell(request.urn, [change], self.report)

    def _change(self, verb: Verb, diffed: ChangeRequest, outputs: Object) -> ObjectChange:
        old, new, live = diffed.old_inputs, diffed.inputs, diffed.old_outputs
        secrets = Redactor(old, new, live)
        values = value_changes(old, new, self.kind, secrets, shape=self.shape, live=live)
        if verb == "update":
            values += removals_by_strict_drift(self.unwanted(diffed), secrets)
            values += late_reorderings(live, outputs, self.kind, secrets, values)
        effect = effect_on_pods(verb, self.kind, live, outputs, values)
        return ObjectChange(verb, Ref.from_id(self.kind, diffed.id), values, effect)

    def _adoption(self, found: Object, inputs: Object, outputs: Object) -> ObjectChange:
        before = self.conceal(found, inputs)
        after = without_defaults_unknown(outputs, inputs)
        return adoption(before, after, self.kind, self.shape, Redactor(inputs, before, after))

    def write_of(self, sort: type[W], desired: Object, ownership: Ownership, **fields: Any) -> W:
        options = options_of(desired)
        force = self.settings.patch_force if options.patch_force is None else options.patch_force
        manager = options.field_manager or (ownership.manager if self.settings.shared_state else ownership.holder)
        return sort(desired=desired, shape=self.shape, ownership=ownership, manager=manager, force=force, **fields)

    def modification(self, sort: type[W], request: ChangeRequest, **fields: Any) -> W:
        state = self.load(request.old_outputs)
        ref = Ref.from_id(self.kind, request.id)
        return self.write_of(
            sort,
            _named(self.plain(request.inputs), ref),
            state.ownership,
            previous=_named(self.plain(state.unrecorded_inputs or request.old_inputs), ref),
            stored=state.object,
            ignored=ignored_patterns(self.kind, request.ignore_changes),
            dry_run=request.preview,
            **fields,
        )

    async def predict(self, write: Write, *, ask_server: bool = True) -> Object:
        """The outputs that the write is expected to give."""
        write = await self._without_unset_fields(write)
        enabled = ask_server and self.settings.dry_run
        predicted = await self._attempt(
            write, lambda each: preview(self.api, each, enabled=enabled, is_redefined=self.run.is_redefining)
        )
        return public_outputs(predicted, replace(write.ownership, manager=write.manager), write.desired)

    async def send(self, write: Write, inputs: Object) -> Written:
        try:
            return await self._attempt(await self._without_unset_fields(write), lambda each: each.send(self.api))
        except Unfinished as error:
            raise _partial(State(error.written.live, error.written.ownership), inputs, [str(error)]) from error

    async def wait(self, written: Written, inputs: Object, *, is_update: bool) -> Object:
        """The outputs once the object is ready. Whatever goes wrong now, the object must reach state."""
        state = State(written.live, written.ownership, unrecorded_inputs=inputs if is_update else None)
        try:
            ready = await self.awaiter.until_ready(
                self.api, written.live, self.policy(declared_options(inputs), inputs), inputs
            )
        except NotReady as error:
            raise _partial(replace(state, object=error.last_seen), inputs, [str(error)]) from error
        except Exception as error:
            reason = f"{Ref.of(written.live)} was written, but the wait for it broke: {error!r}"
            raise _partial(state, inputs, [reason]) from error
        self.warn_if_terminating(ready)
        return State(ready, written.ownership).outputs(inputs)

    async def modify(self, write: Modify, request: ChangeRequest) -> Object:
        """Update's outputs. After a failed run it comes with no change, to resume the wait."""
        if self.rules.defines:
            stored_definition = self.rules.defines(write.stored)
            self.run.define(self.record, self.run.definition_of(stored_definition.group_kind) or stored_definition)
        await self.guard.check_write(write)
        try:
            if request.preview:
                return await self.predict(write)
            written = await self.send(write, request.inputs)
        except ClusterError as error:
            if not error.in_doubt:
                raise
            # Partial state makes the engine come back, even if the user now reverts the edit.
            stored = self.load(request.old_outputs).outputs(request.old_inputs)
            raise PartialFailure(request.id, stored, [str(error)], request.old_inputs) from error
        return await self.wait(written, request.inputs, is_update=True)

    async def shelf(self, state: State, live: Object | None) -> Shelf:
        """What an unfinished procedure has saved. It costs a request only where there can be something."""
        if self.rules.procedure is None or (live and not is_mid_procedure(live)):
            return Shelf()
        return await read_shelf_if_allowed(self.api, self.rules.procedure, state.object, live)

    def stored_for_delete(self, request: StoredRequest) -> tuple[Ref, State]:
        ref = Ref.from_id(self.kind, request.id)
        state = self.load(request.outputs)
        if not state.uid:
            raise KubeError(
                f"the state of {ref} has no UID, so it is not known to be ours. Run `pulumi refresh` first."
            )
        return ref, state

    async def _attempt(self, write: Write, attempt: Callable[[Write], Awaitable[T]]) -> T:
        try:
            async with explaining(self.api, write.desired, self.record.inputs):
                if self.settings.forgives_mistakes:
                    return await without_refused_fields(self.api, write, attempt)
                return await attempt(write)
        except (Invalid, BadRequest) as error:
            # The refusal may quote the whole of a field, with what other resources have put in it.
            ref = known_ref(write.desired)
            if ref and (live := await self._find_if_allowed(ref)):
                error.args = (Redactor(public_outputs(live, write.ownership, write.desired)).redact(error.args[0]),)
            raise

    async def _find_if_allowed(self, ref: Ref) -> Object | None:
        try:
            return await self.api.find(ref)
        except ClusterError:
            return None

    def policy(self, options: Options, inputs: Object | None = None) -> WaitPolicy:
        rule = self.settings.wait_rules.get(self.kind.group_kind)
        declared = self.whole_object(inputs) if inputs and self.rules.held_back else None
        return wait_policy(options, await_all=self.settings.await_all, rule=rule, declared=declared)

    async def _placement(self, request: CheckRequest) -> str | None:
        if not await self._is_namespaced(request):
            return None
        declared = dig(reveal(request.inputs.get("metadata")), "namespace")
        return declared if isinstance(declared, str) and declared else self.api.cluster.default_namespace

    async def _is_namespaced(self, request: CheckRequest) -> bool:
        if (known := builtin_scope(self.kind)) is not None:
            return known
        if definition := self.run.definition_of(self.kind.group_kind):
            return definition.namespaced
        if request.old_outputs.get("kind") == self.kind.name:
            return "namespace" in reveal(request.old_outputs["metadata"])
        try:
            return await self.api.is_namespaced(self.kind)
        except (KindNotServed, *NO_WAY_TO_CLUSTER):
            # Most kinds are, and a needless namespace is dropped on the way to the server.
            return True

    async def _learn_of_status(self, request: CheckRequest) -> None:
        """Discovery tells whether a custom kind's `status` is a subresource. Diff may not ask."""
        if not is_builtin(self.kind) and (request.inputs.get("status") or request.old_inputs.get("status")):
            with contextlib.suppress(ClusterError):
                await self.api.is_namespaced(self.kind)

    def _writes_status(self, old_inputs: Object) -> bool:
        """Whether `status` is a field like any other, as it is in a custom kind that has no such subresource."""
        if is_builtin(self.kind):
            return False
        if definition := self.run.definition_of(self.kind.group_kind):
            return self.kind.version not in definition.status_versions
        if served := self.api.cluster.discovery.known(self.kind):
            return not served.has_status
        # A server that has the subresource ignores the field, so in doubt a new object is sent it.
        return not old_inputs or "status" in old_inputs

    async def _without_unset_fields(self, write: W) -> W:
        """SDKs send null for "not set", and only a custom kind's schema says where null is a value."""
        if builtin_shape(self.kind) is not None or not has_null(write.desired):
            return write
        try:
            shape = await self.api.shape(self.kind)
            if shape is UNKNOWN_KIND and not write.dry_run:
                shape = await self.api.shape_once_published(self.kind)
        except ClusterError:
            return write  # The write meets the same trouble, and reports it better.
        return replace(write, desired=without_unset(write.desired, shape), shape=shape)

    def warn_if_terminating(self, live: Object) -> None:
        if is_terminating(live) and not self.rules.will_remove_itself(live):
            self.report.warn(
                f"{Ref.of(live)} is being deleted. Once it has gone, `pulumi up --refresh` makes it again."
            )


def _named(obj: Object, ref: Ref) -> Object:
    """Take the name and namespace from the resource's id.

    The inputs may lack a generated name, or carry a namespace that Check guessed before the CRD existed.
    """
    if not isinstance(obj["metadata"], dict):
        return obj
    obj["metadata"].pop("namespace", None)
    return with_metadata(obj, name=ref.name, **({"namespace": ref.namespace} if ref.namespace else {}))


def _partial(state: State, inputs: Object, reasons: Sequence[str]) -> PartialFailure:
    return PartialFailure(Ref.of(state.object).id, replace(state, unready=True).outputs(inputs), reasons, inputs)
