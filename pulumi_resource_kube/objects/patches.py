"""A Patch: some fields of an object that someone else manages. It never creates or deletes the object."""

import contextlib
import secrets
from collections.abc import Iterator

from msgspec.structs import replace

from pulumi_resource_kube.apply.patch import Patch
from pulumi_resource_kube.apply.write import REPLICAS, ObjectGone, Recreated, current
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, Invalid
from pulumi_resource_kube.diffing.compare import Edit
from pulumi_resource_kube.diffing.merge import three_way
from pulumi_resource_kube.foresight.program import Planned
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.pod_needs import needs_of, pod_of
from pulumi_resource_kube.kinds.rules import Rewrite
from pulumi_resource_kube.model.annotations import STRICT_DRIFT, declared_options
from pulumi_resource_kube.model.errors import KubeError, PartialFailure
from pulumi_resource_kube.model.refs import PATCH_SUFFIX, Kind, Ref, known_ref
from pulumi_resource_kube.model.values import Object, Secret, dig, reveal
from pulumi_resource_kube.model.verbs import ChangeRequest, CheckRequest, Created, CreateRequest, Found, StoredRequest
from pulumi_resource_kube.objects.diff import changes_identity
from pulumi_resource_kube.objects.inputs import require_target_name
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.objects.refreshing import refresh
from pulumi_resource_kube.ownership.lineage import is_same_object
from pulumi_resource_kube.ownership.managers import Ownership, default_manager
from pulumi_resource_kube.procedures.successor import lacks_its_managers
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.state import State, stored_ownership, uid_of
from pulumi_resource_kube.schema.builtin import is_builtin
from pulumi_resource_kube.secrets.redaction import Redactor


class ObjectPatch(LiveResource):
    advice_on_namesake = "The next update patches that one."
    is_patch = True

    def __init__(self, context: Context, kind: Kind) -> None:
        super().__init__(context, kind)
        # What this call puts back. A value that came from another Patch is in none of the request's secrets.
        self._restored: list[object] = []

    async def check(self, request: CheckRequest) -> Object:
        require_target_name(request.inputs)
        if declared_options(request.inputs).strict_drift:
            self.report.warn(f"{STRICT_DRIFT} is ignored on a Patch, since the rest of its object is someone else's.")
        if uid_of(request.old_outputs):
            self.record.ownership = stored_ownership(request.old_outputs, request.urn, patch=True)
        return await self.checked(request)

    async def create(self, request: CreateRequest) -> Created:
        holder = default_manager(request.urn, secrets.token_hex(), patch=True)
        patch = self.write_of(
            Patch,
            self.plain(request.inputs),
            Ownership(holder=holder, manager=holder),
            counterpart=self._predecessor(request.inputs),
            is_new=True,
            dry_run=request.preview,
        )
        await self.guard.check_write(patch)
        if request.preview:
            is_target_replaced = self.run.is_replacing_namespace(self.namespace(request.inputs))
            return Created("", await self.predict(patch, ask_server=not is_target_replaced))
        await self._hold(patch)
        written = await self.send(patch, request.inputs)
        self.record.ownership = written.ownership
        return Created(Ref.of(written.live).id, await self.wait(written, request.inputs, is_update=False))

    async def update(self, request: ChangeRequest) -> Object:
        patch = self.modification(Patch, request, restored=self._restored)
        if not request.preview:
            await self._hold(patch)
        with self._hiding_restored(), _advising_on_lost_target(patch.ref):
            if (patch.ownership.displaced or patch.ownership.key) and not request.preview:
                await self._check_what_returns(patch)
            return await self.modify(patch, request)

    async def foresee(self, inputs: Object, predicted: Object, old_outputs: Object) -> None:
        """A workload's pods can be told only from the whole of it, and are no news unless the Patch changes them."""
        is_whole = uid_of(predicted) is not None
        if not self.rules.fleet or (is_whole and (old_outputs or pod_of(self.plain(inputs)))):
            await super().foresee(inputs, predicted, old_outputs)

    async def _hold(self, patch: Patch) -> None:
        if self.rules.fleet and needs_of(patch.desired) and (live := await self._find_if_allowed(patch.ref)):
            patched = three_way(patch.previous, patch.desired, live, patch.shape)
            await self.context.holds.until_startable(self.api, Planned(patched, live))

    async def read(self, request: StoredRequest) -> Found | None:
        ref = Ref.from_id(self.kind, request.id)
        if not uid_of(request.outputs):
            raise KubeError(f"a Patch cannot be imported. Declare it, or import {ref} as a {ref.kind.name}.")
        state = self.load(request.outputs)
        if live := await self.api.find_at_any_version(ref):
            return await refresh(self, request, state, live)
        will_return = (await self.shelf(state, None)).copy is not None
        return Found(request.id, request.inputs, request.outputs) if will_return else None

    async def delete(self, request: StoredRequest) -> None:
        ref, state = self.stored_for_delete(request)
        live = await self.api.find_at_any_version(ref)
        if await self._is_being_recreated(state, live):
            finding = f"{ref} is being recreated, and will come back with this Patch's fields."
            if not engine_command().is_destroy:
                raise KubeError(f"{finding} Finish its update first.")
            self.report.warn(finding)
            return
        if live is None or is_terminating(live):
            return
        patch = Patch(
            desired=live,
            previous=self.plain(request.inputs),
            stored=state.object,
            shape=self.shape,
            ownership=state.ownership,
            manager=state.ownership.manager,
            counterpart=self._successor(request.outputs, state.ownership),
            restored=self._restored,
        )
        with self._hiding_restored(), contextlib.suppress(ObjectGone, Recreated):
            try:
                await self._check_what_returns(patch.withdrawn())
                await patch.withdrawn().send(self.api)
            except Invalid as error:
                raise KubeError(
                    f"{ref} is not valid without this Patch's fields: {error}\n"
                    "Have another manager set them, or keep them as they are with the retainOnDelete option."
                ) from error

    def conceal(self, plain: Object, like: Object, *history: Object, uid: str | None = None) -> Object:
        restored = {"restored": [Secret(value) for value in self._restored]}
        return super().conceal(plain, like, *history, restored, uid=uid)

    def identity(self, outputs: Object) -> str | None:
        return f"a patch of {uid_of(outputs)}"

    def replaces(self, edit: Edit, new: Object, live: Object) -> bool:
        return changes_identity(edit, new, live)

    def deletes_first(self, new: Object, live: Object) -> bool:
        return True

    async def _is_being_recreated(self, state: State, live: Object | None) -> bool:
        """Until its managers are back, the Patch owns nothing in it, and so can withdraw nothing."""
        if live and not is_terminating(live):
            return lacks_its_managers(live) and is_same_object(live, state.uid)
        return (await self.shelf(state, live)).copy is not None

    async def _check_what_returns(self, patch: Patch) -> None:
        """A value that comes back can destroy data as an edit can. A dry run shows which come back."""
        data = rules_of(patch.stored).stored_data
        if data is None or data.lost_in_update is None or not data.held_by(patch.stored):
            return
        live = await current(self.api, patch)
        after = (await replace(patch, dry_run=True).send(self.api)).live
        # A count that comes back is not one that the program asks for.
        previous = after if dig(patch.desired, *REPLICAS) is None else patch.previous
        await self.guard.check_rewrite(Rewrite(live, after, previous), patch.desired)

    @contextlib.contextmanager
    def _hiding_restored(self) -> Iterator[None]:
        """The server quotes a value that it refuses."""
        try:
            yield
        except KubeError as error:
            redactor = Redactor(Secret(self._restored))
            if isinstance(error, PartialFailure):
                error.reasons = [redactor.redact(reason) for reason in error.reasons]
                error.args = tuple(redactor.redact(str(part)) for part in error.args)
            elif redactor.redact(str(error)) != str(error):
                raise KubeError(redactor.redact(str(error))) from None
            raise

    def _predecessor(self, inputs: Object) -> Ownership | None:
        """The Patch of the same object that this one replaces. The engine does not show it under `--replace`."""
        ref = known_ref(self.plain(inputs))
        stored = self.record.replaced
        if not (ref and stored and uid_of(stored)):
            return None
        old = self.load(stored)
        return old.ownership if Ref.of(old.object).id == ref.id else None

    def _successor(self, outputs: Object, ownership: Ownership) -> Ownership | None:
        current = self.record.ownership
        if current and current.holder != ownership.holder and self.record.identity == self.identity(outputs):
            return current
        return None


@contextlib.contextmanager
def _advising_on_lost_target(ref: Ref) -> Iterator[None]:
    """An owner can make its object again, or import the new one. A Patch can do neither."""
    try:
        yield
    except (ObjectGone, Recreated) as error:
        raise KubeError(
            f"the {ref} that this Patch changed has been deleted. "
            "Once an object of that name exists, `pulumi up --refresh` patches it."
        ) from error


async def patched_kind(token: Kind, properties: Object, api: Api | None) -> Kind | None:
    """The kind that a resource type is the Patch of, if it is one. A custom kind's own name may end in "Patch"."""
    if not token.name.endswith(PATCH_SUFFIX):
        return None
    target = replace(token, name=token.name.removesuffix(PATCH_SUFFIX))
    if declared := reveal(properties.get("kind")):
        return None if declared == token.name else target
    # An import has no properties, and a YAML program leaves the kind out.
    with contextlib.suppress(*NO_WAY_TO_CLUSTER):
        if api and not is_builtin(target) and await api.served_versions(token):
            return None
    return target
