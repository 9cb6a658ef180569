"""A chart's values: the files in order, then `values`. Secret markers end up on the leaves."""

from typing import Any

from pulumi_resource_kube.components.inputs import Inputs, opened
from pulumi_resource_kube.components.sources import displayed, read_asset
from pulumi_resource_kube.components.yaml_reader import Warn, as_text, read_documents
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Asset, Object, Secret

VALUE_INPUTS = ("values", "valueYamlFiles")


async def merged_values(inputs: Inputs, warn: Warn) -> Object:
    """A null is kept, since it tells Helm to drop the chart's default."""
    values: Object = {}
    marked_files = opened(inputs.marked.get("valueYamlFiles"))
    for index, asset in enumerate(inputs.items("valueYamlFiles", Asset)):
        source = displayed(asset.path or asset.uri or f"valueYamlFiles[{index}]")
        for document in read_documents(await read_asset(asset), source, warn):
            if not isinstance(document.value, dict):
                raise KubeError(f"{source}, line {document.line}: values must be a map, as in `replicaCount: 2`.")
            is_secret = isinstance(marked_files[index], Secret)
            values = _merged(values, await _leaves(Secret(document.value) if is_secret else document.value))
    return _merged(values, await _leaves(inputs.marked["values"])) if inputs.get("values", dict) else values


def _merged(under: Object, over: Object) -> Object:
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: _merged(under[key], over[key]) for key in both}


async def _leaves(value: Any) -> Any:
    """Each asset becomes its text."""
    value = opened(value)
    if isinstance(value, dict):
        return {key: await _leaves(item) for key, item in value.items()}
    if isinstance(value, list):
        return [await _leaves(item) for item in value]
    if isinstance(value, Secret):
        return Secret(await _leaves(value.value))
    return as_text(await read_asset(value), value.path or "an asset") if isinstance(value, Asset) else value
