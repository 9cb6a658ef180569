"""ConfigFile and ConfigGroup: manifests from files, URLs, text and objects."""

import asyncio
import hashlib
from collections.abc import Sequence

from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.components.children import Mark, deploy
from pulumi_resource_kube.components.context import Context
from pulumi_resource_kube.manifests.objects import Manifest, manifests_in, read_manifests
from pulumi_resource_kube.manifests.sources import expand, is_url, local_path, read_location
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object, has_secret
from pulumi_resource_kube.model.verbs import SOURCE_KEY, EmptySource, Registered
from pulumi_resource_kube.secrets.templates import Secrecy, wholly_secret

_TEXT_SOURCE = "the input yaml"

# The name of a file, text or kustomization, and the objects in it.
Source = tuple[str, list[Manifest]]


async def config_file(context: Context) -> list[Registered]:
    sources = await _read_all([context.inputs.required("file", "a manifest's path or URL")], context)
    secrecy = Secrecy(context.request.inputs)
    return await deploy_sources(sources, lambda manifest: secrecy.mark_object(manifest.body), context)


async def config_group(context: Context) -> list[Registered]:
    inputs = context.inputs
    sources = await _read_all(inputs.items("files", str), context)
    if inputs.get("yaml", str) is not None:
        sources.append((_TEXT_SOURCE, read_manifests(inputs.text("yaml"), _TEXT_SOURCE, context.warn)))
    objects = [
        found for index, obj in enumerate(inputs.items("objs", dict)) for found in manifests_in(obj, f"objs[{index}]")
    ]
    if objects:
        sources.append(("objs", objects))
    secrecy = Secrecy({name: value for name, value in inputs.marked.items() if name != "yaml"})
    text_is_secret = has_secret(inputs.marked.get("yaml"))

    def mark(manifest: Manifest) -> Object:
        from_secret_text = text_is_secret and manifest.origin.startswith(_TEXT_SOURCE)
        return wholly_secret(manifest.body) if from_secret_text else secrecy.mark_object(manifest.body)

    return await deploy_sources(sources, mark, context)


async def deploy_sources(sources: Sequence[Source], mark: Mark, context: Context) -> list[Registered]:
    """Deploy the objects, and note each source that has none, as after a generator that failed.

    Construct is given no state, so only the Delete of a child can show that such a source had objects before.
    """
    component = Urn.parse(context.urn)
    digests: dict[int, str] = {}
    for name, manifests in sources:
        digest = hashlib.sha256(f"{component.name} {name}".encode()).hexdigest()[:16]
        digests |= dict.fromkeys(map(id, manifests), digest)
        if not manifests:
            shown = Secrecy(context.request.inputs).redact(name)
            context.empty_sources.append(EmptySource(shown, component, context.prefix, digest))
            if context.request.preview:
                context.operation.report.info(
                    f"{name} has no objects. If it had some, the update stops and does not delete them."
                )

    def with_source(manifest: Manifest) -> Object:
        urn_tells_source = len(sources) == 1 and context.prefix
        return mark(manifest) | ({} if urn_tells_source else {SOURCE_KEY: digests[id(manifest)]})

    return await deploy([manifest for _, manifests in sources for manifest in manifests], with_source, context)


async def _read_all(given: Sequence[str], context: Context) -> list[Source]:
    """A file that two globs match is read once."""
    as_in_go = not context.settings.recursive_globs
    locations = [file for each in given for file in expand(each, as_in_go=as_in_go, warn=context.warn)]
    distinct = {each if is_url(each) else local_path(each).absolute(): each for each in locations}.values()
    contents = await asyncio.gather(*map(read_location, distinct))
    named = zip(map(displayed, distinct), contents, strict=True)
    return [(name, read_manifests(content, name, context.warn)) for name, content in named]
