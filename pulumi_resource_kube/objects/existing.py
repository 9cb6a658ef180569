"""An object that someone else makes. The resource waits for it and reads it, and never writes or deletes."""

from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER, Forbidden
from pulumi_resource_kube.model.annotations import (
    FAIL_WHEN,
    SKIP_AWAIT,
    TIMEOUT_SECONDS,
    WAIT_FOR,
    annotation_path,
    declared_options,
)
from pulumi_resource_kube.model.errors import InputError, KubeError, PartialFailure
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.paths import value_at
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, has_secret, has_unknown, opened, reveal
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
from pulumi_resource_kube.objects.forgiving import judge_annotations
from pulumi_resource_kube.objects.inputs import refuse_unusable_name
from pulumi_resource_kube.objects.reading import as_read, require_cluster
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.run.cluster_guard import Search
from pulumi_resource_kube.run.state import uid_of
from pulumi_resource_kube.schema.builtin import builtin_scope
from pulumi_resource_kube.waiting.absence import look_for
from pulumi_resource_kube.waiting.awaiter import NotReady, look_once
from pulumi_resource_kube.waiting.policy import WaitPolicy, wait_policy

_INPUTS = ("apiVersion", "kind", "metadata")
_METADATA = ("name", "namespace", "annotations")
_WAIT_ANNOTATIONS = (WAIT_FOR, FAIL_WHEN, TIMEOUT_SECONDS, SKIP_AWAIT)
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


class ExistingObject(Resource):
    """Its outputs are its inputs and `object`. They have no UID at the top, so nothing takes it for a holder."""

    async def check(self, request: CheckRequest) -> Object:
        require_cluster(self.settings, "an ExistingObject")
        given = Inputs(request.inputs)
        if given.marked.get("waitFor") is not None:
            raise InputError("waitFor", f"is an annotation. Move it to {annotation_path(WAIT_FOR)}.")
        given.allow_only(_INPUTS)
        api_version = _name(given, "apiVersion", "the group and version, such as v1 or apps/v1")
        kind = _name(given, "kind", "the object's kind, such as Secret")
        is_kind_known = not has_unknown([api_version, kind])
        # A custom kind may have no CRD yet. If it turns out to have no namespace, the request leaves that out.
        is_cluster_scoped = is_kind_known and builtin_scope(Kind.parse(str(api_version), str(kind))) is False
        inputs = {"apiVersion": api_version, "kind": kind, "metadata": self._metadata(given, is_cluster_scoped)}
        wait_policy(declared_options(inputs), await_all=False)  # so that a bad `waitFor` fails the preview
        return inputs

    def diff(self, request: ChangeRequest) -> Difference:
        old = reveal(request.old_inputs)
        new = reveal(request.inputs)
        if new.get("metadata") is UNKNOWN:
            return Difference([Change(("metadata",), Action.UPDATE, replaces=True)])
        changes = []
        for path in *_IDENTITY, ("metadata", "annotations"):
            before = value_at(old, path)
            after = value_at(new, path)
            if before != after:
                action = Action.ADD if before is None else Action.DELETE if after is None else Action.UPDATE
                changes.append(Change(path, action, replaces=path in _IDENTITY))
        return Difference(changes)

    async def create(self, request: CreateRequest) -> Created:
        live = await (self._peek if request.preview else self._wait)(request.inputs)
        return Created(Ref.of(live).id if live else "", _outputs(request.inputs, live))

    async def update(self, request: ChangeRequest) -> Object:
        live = await (self._peek if request.preview else self._wait)(request.inputs)
        return _outputs(request.inputs, live)

    async def read(self, request: StoredRequest) -> Found | None:
        if not request.inputs:
            raise KubeError(
                "an ExistingObject has nothing to import or get. Declare it, with apiVersion, kind and metadata.name."
            )
        ref = _ref(request.inputs)
        live = await self.api.find(ref)
        if live is None:
            self.report.warn(f"{ref} is gone. The next update waits for it again.")
            return None
        live, reasons = await self._judge(live, request.inputs)
        outputs = _outputs(request.inputs, live)
        if reasons:
            # Partial state makes the next update wait again, before anything that depends on the object gets it.
            raise PartialFailure(request.id, outputs, reasons, request.inputs)
        return Found(request.id, request.inputs, outputs)

    async def delete(self, request: StoredRequest) -> None:
        """The object is not ours."""

    async def foresee(self, inputs: Object, predicted: Object, old_outputs: Object) -> None:
        if predicted["object"] is UNKNOWN:
            self.context.forecast.await_object(self.api, reveal(inputs))

    def search(self, outputs: Object) -> Search | None:
        stored = reveal(outputs.get("object"))

        async def is_here() -> bool:
            return uid_of(await self.api.find(Ref.of(stored)) or {}) == uid_of(stored)

        return is_here if stored else None

    def namespace(self, outputs: Object) -> str | None:
        namespace: str | None = dig(reveal(outputs.get("object")), "metadata", "namespace")
        return namespace

    def stored(self, plain: Object, inputs: Object, earlier: Object, *history: Object) -> Object:
        live = plain["object"]
        if live is UNKNOWN:
            return plain
        return plain | {"object": as_read(live, self.run, inputs, earlier, *history)}

    def _metadata(self, given: Inputs, is_cluster_scoped: bool) -> object:
        if reveal(given.marked.get("metadata")) is UNKNOWN:
            return UNKNOWN
        given.get("metadata", dict)
        fields = Inputs(opened(given.marked.get("metadata")) or {}, "metadata.")
        metadata = {"name": _name(fields, "name", "the object's name. To find objects by label, call listObjects")}
        if not is_cluster_scoped:
            is_placed = reveal(fields.marked.get("namespace"))
            default = self.api.cluster.default_namespace
            metadata["namespace"] = _name(fields, "namespace", "a namespace") if is_placed else default
        for key, name in metadata.items():
            refuse_unusable_name(key, name)
        ignored = [f"metadata.{key}" for key, value in fields.marked.items() if value and key not in _METADATA]
        if reveal(fields.marked.get("annotations")) is UNKNOWN:
            metadata["annotations"] = UNKNOWN
        elif fields.get("annotations", dict):
            annotations = opened(fields.marked["annotations"])
            judge_annotations({"metadata": {"annotations": annotations}}, self.settings, self.report)
            ignored += [annotation_path(name) for name in annotations if name not in _WAIT_ANNOTATIONS]
            if kept := {name: value for name, value in annotations.items() if name in _WAIT_ANNOTATIONS}:
                metadata["annotations"] = kept
        if ignored:
            self.report.warn(
                f"an ExistingObject goes by its name and writes nothing, so it ignores {', '.join(ignored)}."
            )
        return metadata

    async def _wait(self, inputs: Object) -> Object:
        ref = _ref(inputs)
        while True:
            live = await self.awaiter.until_exists(self.api, ref)
            try:
                return await self.awaiter.until_ready(self.api, live, self._policy(inputs), inputs)
            except NotReady as error:
                if not (error.is_conclusive and self.operation.remaining and await self._has_gone(live)):
                    raise
            # Its maker may be making it anew.
            self.operation.diagnoses.clear()

    async def _has_gone(self, live: Object) -> bool:
        now = await self.api.find(Ref.of(live))
        return now is None or is_terminating(now) or uid_of(now) != uid_of(live)

    async def _peek(self, inputs: Object) -> Object | None:
        """For a preview: the object, if the update would not have to wait for it."""
        if has_unknown(inputs):
            return None
        ref = _ref(inputs)
        try:
            found = await look_for(self.api, ref)
        except NO_WAY_TO_CLUSTER as error:
            self.report.warn_once(f"existing objects are unknown in this preview: {error}")
            return None
        except Forbidden as error:
            if not self.run.previews_others(self.record):
                raise
            self.report.warn(f"{error}\nUnless this run grants that first, the update will stop here.")
            return None
        if isinstance(found, str):
            self.report.info(f"The update will wait for {ref}: {found}.")
            return None
        if self.run.is_replacing_namespace(Ref.of(found).namespace):
            return None
        live, reasons = await self._judge(found, inputs)
        for reason in reasons:
            self.report.info(f"The update will wait, because {reason}")
        return None if reasons else live

    async def _judge(self, live: Object, inputs: Object) -> tuple[Object, list[str]]:
        """The object as state may keep it, and the reasons why a wait for it would go on."""
        if is_terminating(live):
            return live, [f"{Ref.of(live)} is being deleted"]
        return await look_once(self.api, live, self._policy(inputs), inputs)

    def _policy(self, inputs: Object) -> WaitPolicy:
        """Unless the program asks for more, it is enough that the object exists."""
        rule = self.settings.wait_rules.get(_ref(inputs).kind.group_kind)
        policy = wait_policy(declared_options(inputs), await_all=False, rule=rule)
        is_asked_for = bool(policy.expectations or policy.failures)
        return replace(policy, skip=policy.skip or not is_asked_for, only_reads=True)


def _name(inputs: Inputs, key: str, meaning: str) -> object:
    """Text, or unknown."""
    if has_secret(inputs.marked.get(key)):
        raise inputs.error(
            key,
            "cannot be a secret, because Pulumi stores and shows it in clear. "
            "If the value is not sensitive, pass it through unsecret().",
        )
    return UNKNOWN if inputs.marked.get(key) is UNKNOWN else inputs.required(key, meaning)


def _ref(inputs: Object) -> Ref:
    return Ref.of(reveal(inputs))


def _outputs(inputs: Object, live: Object | None) -> Object:
    return inputs | {"object": live or UNKNOWN}
