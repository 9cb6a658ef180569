"""The lifecycle under `renderYamlToDirectory`: a resource is a file, and no cluster is contacted."""

from pathlib import Path

from pulumi_resource_kube.apply.directory import SECRETS_IN_CLEAR, ManifestDirectory
from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.lifecycle.inputs import checked_inputs, known_ref, plain_object
from pulumi_resource_kube.lifecycle.naming import has_generated_name
from pulumi_resource_kube.lifecycle.state import private_memo
from pulumi_resource_kube.lifecycle.target import Target
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import CONFIG_MAP, CRD, SECRET, Kind, Ref, Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, dig, has_secret, reveal
from pulumi_resource_kube.model.verbs import (
    PRIVATE_KEY,
    STATE_FORMAT,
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
from pulumi_resource_kube.schema.builtin import builtin_scope
from pulumi_resource_kube.schema.shape import FREE_FORM
from pulumi_resource_kube.secrets.marking import displayable


class Rendering:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._directory = ManifestDirectory(settings.render_directory or "")
        self._cluster_scoped: set[tuple[str, str]] = set()
        self._claims: dict[Path, Urn] = {}

    async def check(self, request: CheckRequest, operation: Operation) -> Object:
        kind = Target.of(request.urn, request.inputs).kind
        is_namespaced = builtin_scope(kind) is not False and kind.group_kind not in self._cluster_scoped
        if builtin_scope(kind) is None and request.old_inputs:
            # Whether its CRD is checked first can differ from run to run.
            is_namespaced = dig(reveal(request.old_inputs), "metadata", "namespace") is not None
        inputs = checked_inputs(request, namespace=(self._settings.namespace or "default") if is_namespaced else None)
        obj = plain_object(inputs, kind)
        if isinstance(obj["metadata"], dict) and not obj["metadata"].get("name"):
            raise InputError("metadata.generateName", "only a cluster can fill it in. To render the object, name it.")
        if kind.group_kind == CRD.group_kind and dig(obj, "spec", "scope") == "Cluster":
            self._cluster_scoped.add((dig(obj, "spec", "group"), dig(obj, "spec", "names", "kind")))
        if known_ref(obj):
            path = self._path(request.urn, inputs)
            if (first := self._claims.setdefault(path, request.urn)) != request.urn:
                raise InputError("metadata.name", f"{first.name} is rendered to {path} too. Rename one of the objects.")
        return inputs

    async def diff(self, request: ChangeRequest, operation: Operation) -> Difference:
        kind = Target.of(request.urn, request.inputs).kind
        old, new = plain_object(request.old_inputs, kind), plain_object(request.inputs, kind)
        changes = [Change(each.path, each.action, self._replaces(each, new)) for each in edits(old, new, FREE_FORM)]
        if not changes and (self._settings.always_render or private_memo(request.old_outputs).get("stale")):
            changes = [Change(("metadata",), Action.UPDATE)]
        return Difference(displayable(changes, request.old_inputs, request.inputs))

    async def create(self, request: CreateRequest, operation: Operation) -> Created:
        if request.preview:
            return Created("", request.inputs)
        return Created(Ref.of(reveal(request.inputs)).id, self._write(request.urn, request.inputs, operation))

    async def read(self, request: StoredRequest, operation: Operation) -> Found | None:
        """A file that was edited or deleted is written again. Its resource stays, and so does a generated name."""
        if not request.inputs or not dig(reveal(request.outputs), "metadata", "name"):
            raise KubeError("nothing can be imported or read while renderYamlToDirectory is set. Use another provider.")
        path = self._path(request.urn, request.outputs)
        if self._directory.holds(path, [_manifest(request.urn, request.inputs)]):
            return Found(request.id, request.inputs, request.outputs)
        memo = private_memo(request.outputs) | {"stale": True}
        return Found(request.id, request.inputs, request.outputs | {PRIVATE_KEY: memo})

    async def update(self, request: ChangeRequest, operation: Operation) -> Object:
        if request.preview:
            return request.inputs
        outputs = self._write(request.urn, request.inputs, operation)
        # The file's name has the API version in it. Under the same name, the new receipt keeps the file.
        self._remove(request.urn, request.old_outputs)
        return outputs

    async def delete(self, request: StoredRequest, operation: Operation) -> None:
        self._remove(request.urn, request.outputs)

    def _write(self, urn: Urn, inputs: Object, operation: Operation) -> Object:
        receipt = self._directory.write(self._path(urn, inputs), [_manifest(urn, inputs)])
        if has_secret(inputs):
            operation.report.warn_once(SECRETS_IN_CLEAR)
        return inputs | {PRIVATE_KEY: {"format": STATE_FORMAT, "receipt": receipt}}

    def _remove(self, urn: Urn, outputs: Object) -> None:
        self._directory.remove(self._path(urn, outputs), private_memo(outputs).get("receipt"))

    def _path(self, urn: Urn, marked: Object) -> Path:
        """A Patch gets a file beside that of its target."""
        ref, own_name = Ref.of(_manifest(urn, marked)), Kind.from_token(urn.token).name
        return self._directory.path_of(Ref(Kind(ref.kind.group, ref.kind.version, own_name), ref.namespace, ref.name))

    def _replaces(self, edit: Edit, new: Object) -> bool:
        if edit.path in (("metadata", "name"), ("metadata", "namespace")):
            return True
        # As with a cluster, new data gets a new generated name, which restarts the workloads that use it.
        in_place = {CONFIG_MAP: self._settings.config_map_mutable, SECRET: self._settings.secret_mutable}
        is_data = edit.path[0] in ("data", "binaryData") and not in_place.get(Kind.of(new), True)
        return is_data and has_generated_name(new)


def _manifest(urn: Urn, marked: Object) -> Object:
    return plain_object(marked, Target.of(urn, marked).kind)
