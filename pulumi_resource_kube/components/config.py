"""ConfigFile and ConfigGroup: manifests from files, URLs, text and objects."""

import asyncio
from collections.abc import Sequence

from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.components.children import deploy
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.manifests.objects import Manifest, manifests_in, read_manifests
from pulumi_resource_kube.manifests.sources import expand, is_url, local_path, read_location
from pulumi_resource_kube.model.values import Object, has_secret
from pulumi_resource_kube.model.verbs import Registered
from pulumi_resource_kube.secrets.templates import Secrecy, wholly_secret

_TEXT_SOURCE = "the input yaml"


async def config_file(context: Context) -> list[Registered]:
    manifests = await _read_all([context.inputs.required("file", "a manifest's path or URL")], context)
    secrecy = Secrecy(context.request.inputs)
    return await deploy(manifests, lambda manifest: secrecy.mark_object(manifest.body), context)


async def config_group(context: Context) -> list[Registered]:
    inputs = context.inputs
    manifests = await _read_all([file for given in inputs.items("files", str) for file in expand(given)], context)
    manifests += read_manifests(inputs.text("yaml"), _TEXT_SOURCE, context.warn)
    for index, obj in enumerate(inputs.items("objs", dict)):
        manifests += manifests_in(obj, f"objs[{index}]")
    secrecy = Secrecy({name: value for name, value in inputs.marked.items() if name != "yaml"})
    text_is_secret = has_secret(inputs.marked.get("yaml"))

    def mark(manifest: Manifest) -> Object:
        from_secret_text = text_is_secret and manifest.origin.startswith(_TEXT_SOURCE)
        return wholly_secret(manifest.body) if from_secret_text else secrecy.mark_object(manifest.body)

    return await deploy(manifests, mark, context)


async def _read_all(locations: Sequence[str], context: Context) -> list[Manifest]:
    """A file that two globs match is read once."""
    distinct = {each if is_url(each) else local_path(each).absolute(): each for each in locations}.values()
    contents = await asyncio.gather(*map(read_location, distinct))
    return [
        manifest
        for location, content in zip(distinct, contents, strict=True)
        for manifest in read_manifests(content, displayed(location), context.warn)
    ]
