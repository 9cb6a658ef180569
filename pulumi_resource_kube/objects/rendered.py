"""An object or a Patch under `renderYamlToDirectory`."""

from pathlib import Path

from msgspec.structs import replace

from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.kinds.catalog import definition_in
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.refs import Kind, Ref, known_ref
from pulumi_resource_kube.model.values import Object, dig, has_secret, reveal
from pulumi_resource_kube.model.verbs import (
    Action,
    Change,
    ChangeRequest,
    CheckRequest,
    Created,
    CreateRequest,
    Difference,
    Found,
    StoredRequest,
)
from pulumi_resource_kube.objects.diff import rolls_consumers
from pulumi_resource_kube.objects.forgiving import judge_annotations
from pulumi_resource_kube.objects.inputs import checked_inputs, kept_label, require_target_name
from pulumi_resource_kube.resources.files import RenderedFile
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.run.state import plain_object, predecessor_outputs, private_memo, remembering
from pulumi_resource_kube.schema.builtin import builtin_scope, is_builtin
from pulumi_resource_kube.schema.shape import FREE_FORM


class RenderedObject(RenderedFile):
    def __init__(self, context: Context, kind: Kind) -> None:
        super().__init__(context)
        self.kind = kind

    async def check(self, request: CheckRequest) -> Object:
        namespace = self.api.cluster.default_namespace if self._is_namespaced(request) else None
        label = kept_label(request.old_inputs, self.settings.managed_by)
        keeps_status = not is_builtin(self.kind)
        inputs = checked_inputs(request, self.kind, namespace=namespace, keeps_status=keeps_status, managed_by=label)
        judge_annotations(inputs, self.settings, self.report)
        obj = plain_object(inputs, self.kind)
        if isinstance(obj["metadata"], dict) and not obj["metadata"].get("name"):
            raise InputError("metadata.generateName", "only a cluster can fill it in. To render the object, name it.")
        if definition := definition_in(obj):
            self.run.define(self.record, definition)
        if known_ref(obj) and (first := self.run.reserve(self.record, path := self._path(inputs))) is not self.record:
            raise InputError("metadata.name", f"{first.urn.name} is rendered to {path} too. Rename one of the objects.")
        return inputs

    def diff(self, request: ChangeRequest) -> Difference:
        old, new = plain_object(request.old_inputs, self.kind), plain_object(request.inputs, self.kind)
        changes = [Change(edit.path, edit.action, self._replaces(edit, new)) for edit in edits(old, new, FREE_FORM)]
        if not changes and (self.settings.always_render or private_memo(request.old_outputs).get("stale")):
            changes = [Change(("metadata",), Action.UPDATE)]
        return Difference(changes)

    async def create(self, request: CreateRequest) -> Created:
        if request.preview:
            return Created("", reveal(request.inputs))
        return Created(Ref.of(reveal(request.inputs)).id, self._write(request.inputs))

    async def read(self, request: StoredRequest) -> Found | None:
        """A file that was edited or deleted is written again. Its resource stays, and so does a generated name."""
        if not request.inputs or not dig(reveal(request.outputs), "metadata", "name"):
            raise self.refuse_import()
        if self.directory.holds(self._path(request.outputs), [plain_object(request.inputs, self.kind)]):
            return Found(request.id, request.inputs, request.outputs)
        return Found(request.id, request.inputs, remembering(reveal(request.outputs), stale=True))

    async def update(self, request: ChangeRequest) -> Object:
        if request.preview:
            return dict(reveal(request.inputs))
        outputs = self._write(request.inputs)
        # The file's name has the API version in it. Under the same name, the new receipt keeps the file.
        self.remove_file(self._path(request.old_outputs), request.old_outputs)
        return outputs

    async def delete(self, request: StoredRequest) -> None:
        self.remove_file(self._path(request.outputs), request.outputs)

    def predecessor_outputs(self, outputs: Object, inputs: Object, earlier: Object) -> Object:
        return predecessor_outputs(outputs, inputs, earlier, self.kind)

    def _is_namespaced(self, request: CheckRequest) -> bool:
        if (known := builtin_scope(self.kind)) is not None:
            return known
        if request.old_inputs:
            # Whether its CRD is checked first can differ from run to run.
            return dig(reveal(request.old_inputs), "metadata", "namespace") is not None
        definition = self.run.definition_of(self.kind.group_kind)
        return definition is None or definition.namespaced

    def _write(self, inputs: Object) -> Object:
        private = self.write_file(self._path(inputs), [plain_object(inputs, self.kind)], has_secrets=has_secret(inputs))
        return dict(reveal(inputs)) | private

    def _path(self, marked: Object) -> Path:
        """It is named after the resource's type, so a Patch gets a file beside that of its target."""
        ref = Ref.of(plain_object(marked, self.kind))
        own_name = Kind.from_token(self.record.urn.token).name
        return self.directory.path_of(replace(ref, kind=replace(ref.kind, name=own_name)))

    def _replaces(self, edit: Edit, new: Object) -> bool:
        is_moved = edit.path in (("metadata", "name"), ("metadata", "namespace"))
        return is_moved or rolls_consumers(edit, new, self.kind, self.settings)


class RenderedPatch(RenderedObject):
    async def check(self, request: CheckRequest) -> Object:
        require_target_name(request.inputs)
        return await super().check(request)
