"""Routing a function call, and the functions behind pulumi-kubernetes' older components.

Those name and register their children in the SDK. A child's name has a namespace in it only if its object has one, so
each function fills in just the namespaces that pulumi-kubernetes does.
"""

import json
from collections.abc import Awaitable, Callable, Sequence

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.components.children import learn_kinds
from pulumi_resource_kube.components.context import Call
from pulumi_resource_kube.groups import kustomize
from pulumi_resource_kube.helm.hooks import events_of
from pulumi_resource_kube.helm.program import flag, helm_program
from pulumi_resource_kube.helm.rendering import capabilities
from pulumi_resource_kube.helm.sources import ChartSource, fetch_chart
from pulumi_resource_kube.helm.templating import Template
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.sources import is_url, local_path
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.model.verbs import InvokeRequest
from pulumi_resource_kube.model.yaml_reader import read_documents
from pulumi_resource_kube.objects.reading import list_objects
from pulumi_resource_kube.provider.resources import Provider

_LIST_OBJECTS = "kube:index:listObjects"
# The Python SDK sends the first spelling, and the Node.js one the second.
_TLS_OPTIONS = {"ca_file": "caFile", "cert_file": "certFile", "key_file": "keyFile"}


async def invoke(request: InvokeRequest, provider: Provider, operation: Operation) -> Object:
    if request.token == _LIST_OBJECTS:
        return await list_objects(request, Api(provider.cluster, operation), provider.settings, provider.run)
    function = _FUNCTIONS.get(request.token)
    if not function:
        raise KubeError(f"there is no function {request.token.partition(':')[2]}. Use one of {', '.join(_NAMES)}.")
    is_skipped = await provider.skipping.applies_to_components(Api(provider.cluster, operation))
    manifests = await function(
        Call(request, provider.cluster, provider.settings, operation, cluster_is_away=is_skipped)
    )
    for manifest in manifests:
        manifest.check_numbers()
    return {"result": [manifest.body for manifest in manifests]}


async def _decode(call: Call) -> list[Manifest]:
    """The objects are not judged yet, since the program's transformations may still complete or drop them."""
    objects: list[Manifest] = []
    for document in read_documents(call.inputs.text("text"), "the manifest", call.warn):
        origin = f"the manifest, line {document.line}"
        if all(isinstance(dig(document.value, key), str) for key in ("apiVersion", "kind")):
            objects.append(Manifest(document.value, origin))
        else:
            call.warn(f"{origin}: this document is left out, because it lacks an apiVersion or a kind.")
    return await _placed(objects, call.inputs.text("defaultNamespace"), call)


async def _template(call: Call) -> list[Manifest]:
    """As plain `helm template`: `lookup` finds nothing, and hooks are objects like any other."""
    options = _options(call.inputs)
    async with helm_program(call.settings, call.operation) as helm:
        template = Template(
            await fetch_chart(_source(options), helm),
            options.required("release_name", "the chart's name"),
            options.text("namespace") or "default",
            options.flag("skip_crd_rendering"),
            call.operation.report.warn_once,
            await _capabilities(options, call),
        )
        manifests = await template.offline(helm, options.get("values", dict) or {})
    if not options.flag("include_test_hook_resources"):
        manifests = [each for each in manifests if not any(event.startswith("test") for event in events_of(each))]
    return await _placed(manifests, options.text("namespace"), call)


def _options(inputs: Inputs) -> Inputs:
    try:
        options = json.loads(inputs.text("jsonOpts"))
    except ValueError:
        options = None
    if not isinstance(options, dict):
        raise inputs.error("jsonOpts", "must be a JSON object with the chart's options.")
    return Inputs(options)


def _source(options: Inputs) -> ChartSource:
    if path := options.text("path"):
        return ChartSource.of(Inputs({"chart": str(local_path(path).absolute())}))
    fetch = Inputs(options.get("fetch_opts", dict) or {}, "fetchOpts.")
    chart = options.required("chart", "a chart's name or URL")
    named_repository = options.text("repo")
    if is_url(named_repository):
        raise options.error("repo", "is the name of a repository that Helm knows. Give a URL as fetchOpts.repo.")
    repository = {name: fetch.text(name) for name in ("repo", "username", "password")}
    repository |= {ours: fetch.text(theirs) or fetch.text(ours) for theirs, ours in _TLS_OPTIONS.items()}
    source = {
        "chart": f"{named_repository.rstrip('/')}/{chart}" if named_repository and not repository["repo"] else chart,
        "version": options.text("version") or fetch.text("version"),
        "repositoryOpts": repository,
        "keyring": fetch.text("keyring"),
        **{name: fetch.flag(name) for name in ("devel", "verify")},
    }
    return ChartSource.of(Inputs(source))


async def _capabilities(options: Inputs, call: Call) -> list[str]:
    """The cluster's, except where the program gives its own."""
    version = flag("kube-version", options.text("kube_version"))
    api_versions = [flag("api-versions", name) for name in options.items("api_versions", str)]
    if version and api_versions:
        return [version, *api_versions]
    found = await call.ask_cluster(lambda api: capabilities(Snapshot(api.cluster), api.operation), decides_objects=True)
    real_version, *served = found or [""]
    return [version or real_version, *(api_versions or served)]


async def _placed(manifests: Sequence[Manifest], namespace: str, call: Call) -> list[Manifest]:
    if not namespace:
        return list(manifests)
    facts = await learn_kinds(manifests, call)

    def needs_namespace(manifest: Manifest) -> bool:
        is_unplaced = dig(manifest.body, "metadata", "name") and not dig(manifest.body, "metadata", "namespace")
        # pulumi-kubernetes hands a List to the SDK whole, with its items as they were written.
        return bool(is_unplaced) and facts[manifest.kind].namespaced and not manifest.is_list_item

    return [each.placed(namespace) if needs_namespace(each) else each for each in manifests]


_FUNCTIONS: dict[str, Callable[[Call], Awaitable[list[Manifest]]]] = {
    "kube:yaml:decode": _decode,
    "kube:kustomize:directory": kustomize.build,
    "kube:helm:template": _template,
}
_NAMES = [token.partition(":")[2] for token in (_LIST_OBJECTS, *_FUNCTIONS)]
