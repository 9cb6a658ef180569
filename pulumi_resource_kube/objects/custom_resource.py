"""The generic CustomResource and CustomResourcePatch.

The schema calls them components, but each registers only the object, under its real token and the request's own name.
State then matches pulumi-kubernetes', and two kinds may share a resource name.
"""

from pulumi_resource_kube.kinds.catalog import USUAL_VERSIONS, kinds_alias_tokens
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.refs import PATCH_SUFFIX, Kind, patch_suffix
from pulumi_resource_kube.model.values import UNKNOWN, Object, opened, reveal
from pulumi_resource_kube.model.verbs import Child, Constructed, ConstructRequest, Registrar

_OTHER_FIELDS = "otherFields"
_OUTPUTS = ("apiVersion", "kind", "metadata", "spec", "status")


async def construct_custom_resource(request: ConstructRequest, registrar: Registrar) -> Constructed:
    kind = Kind.parse(_required_text(request, "apiVersion"), _required_text(request, "kind"))
    is_patch = request.token.endswith(PATCH_SUFFIX)
    inputs = {key: value for key, value in request.inputs.items() if key != _OTHER_FIELDS}
    resource = Child(
        token=kind.token() + patch_suffix(is_patch),
        name=request.name,
        inputs=inputs | _other_fields(request, inputs),
        type_aliases=kinds_alias_tokens(kind, is_patch, versions=USUAL_VERSIONS),
    )
    registered = await registrar.instead(resource)
    absent = UNKNOWN if request.preview else None
    return Constructed(registered.urn, {key: registered.outputs.get(key, absent) for key in _OUTPUTS})


def _required_text(request: ConstructRequest, name: str) -> str:
    value = reveal(request.inputs.get(name))
    if value is UNKNOWN:
        raise InputError(name, f"must be known at preview, because it decides the type of {request.name}.")
    if not isinstance(value, str) or not value or ":" in value:
        raise InputError(name, f"{request.name} needs one, such as apiVersion example.com/v1 and kind Widget.")
    return value


def _other_fields(request: ConstructRequest, inputs: Object) -> Object:
    fields = opened(request.inputs.get(_OTHER_FIELDS) or {})
    if reveal(fields) is UNKNOWN:
        # Their names are unknown too. Any unknown input keeps the preview from judging the object without them.
        return {_OTHER_FIELDS: UNKNOWN}
    if not isinstance(fields, dict):
        raise InputError(_OTHER_FIELDS, f"must be a map of {request.name}'s top-level fields.")
    if repeated := sorted(name for name in fields if inputs.get(name) is not None):
        raise InputError(f"{_OTHER_FIELDS}.{repeated[0]}", f"{request.name} sets it directly too. Remove one.")
    return fields
