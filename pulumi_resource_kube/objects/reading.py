"""What a program is given of objects that it only reads, and the function `listObjects`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.numbers import with_large_numbers_as_text
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import UNKNOWN, Object, Secret, dig, has_secret, has_unknown
from pulumi_resource_kube.model.verbs import InvokeRequest
from pulumi_resource_kube.run.records import Run
from pulumi_resource_kube.run.state import foreign_outputs, uid_of
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape
from pulumi_resource_kube.secrets.marking import conceal

_ARGUMENTS = ("apiVersion", "kind", "namespace", "labelSelector", "fieldSelector")
_PAGE_SIZE = 500
_SELECTOR_WORD = re.compile(r"[\w./-]+")


def require_cluster(settings: Settings, reader: str) -> None:
    """Any answer made up without a cluster would end in the rendered files."""
    if settings.render_directory is not None:
        raise KubeError(
            f"{reader} reads a cluster, and a provider with renderYamlToDirectory contacts none. "
            "Give it another provider, without that setting."
        )


def as_read(live: Object, run: Run, *marked: Object, public: Sequence[Object] = ()) -> Object:
    """With a marker on its secret fields, on what may be another resource's secret, and on any secret of `marked`."""
    holders = (record.inputs for record in run.standing_for(uid_of(live) or ""))
    shape = builtin_shape(Kind.of(live)) or UNKNOWN_KIND
    concealed = conceal(foreign_outputs(live, *public), {}, shape, *marked, *holders)
    exact: Object = with_large_numbers_as_text(concealed)
    return exact


async def list_objects(request: InvokeRequest, api: Api, settings: Settings, run: Run) -> Object:
    """It fails where it cannot know. After an empty answer, the engine would delete what was made for each item."""
    require_cluster(settings, "listObjects")
    given = Inputs(request.inputs)
    given.allow_only(_ARGUMENTS)
    if has_unknown(request.inputs):
        return {"items": UNKNOWN}
    kind = Kind.parse(
        given.required("apiVersion", "the group and version, such as v1 or apps/v1"),
        given.required("kind", "the objects' kind, such as Service"),
    )
    namespace = given.text("namespace")
    labels = given.text("labelSelector")
    fields = given.text("fieldSelector")

    await run.cluster_guard.verify(api, is_dry_run=request.preview)
    if namespace and not await api.is_namespaced(kind):
        raise given.error("namespace", f"a {kind.name} is not in any namespace. Leave it out.")
    found: list[Object] = []
    async for page in api.pages(kind, namespace, labels=labels, fields=fields, size=_PAGE_SIZE):
        found += page["items"]

    spelt = set() if has_secret(request.inputs.get("labelSelector")) else set(_SELECTOR_WORD.findall(labels))
    items = [as_read(live, run, request.inputs, public=[_labelled_by(spelt, live)]) for live in found]
    if any(map(_is_in_doubt, items)):
        declared = await _declared(kind, api, run, is_preview=request.preview)
        items = [
            as_read(live, run, request.inputs, public=[_labelled_by(spelt, live), *declared[Ref.of(live).id]])
            for live in found
        ]
    if any(map(_is_in_doubt, items)):
        api.operation.report.info(
            f"listObjects leaves out the values of a {kind.name} that may be secret. An ExistingObject gives them."
        )
    return {"items": _without_secrets(items)}


def _labelled_by(words: set[str], live: Object) -> Object:
    """Its labels that a selector spells out, and that the caller therefore has in clear already."""
    labels = dig(live, "metadata", "labels", default={})
    return {"metadata": {"labels": {key: value for key, value in labels.items() if {key, value} <= words}}}


def _is_in_doubt(item: Object) -> bool:
    return any(has_secret(value) for key, value in item.items() if key not in rules_of(item).secret_fields)


async def _declared(kind: Kind, api: Api, run: Run, *, is_preview: bool) -> defaultdict[str, list[Object]]:
    """By id, this stack's stored inputs for the kind. Their secrets are encrypted, and so equal no live value."""
    declared = defaultdict(list)
    # An update may have made the objects a moment ago.
    for resource in await run.stack.resources(api.operation, fresh=not is_preview):
        if resource.inputs.get("kind") == kind.name:
            declared[resource.id].append(resource.inputs)
    return declared


def _without_secrets(value: Any) -> Any:
    """SDKs unwrap the secrets that a plain function call returns. In a list, null keeps the others in their places."""
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items() if not isinstance(item, Secret)}
    if isinstance(value, list):
        return [None if isinstance(item, Secret) else _without_secrets(item) for item in value]
    return value
