"""ConfigFile and ConfigGroup: manifests from files, URLs, text and objects."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path

from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.components.children import Mark, Plan, plan_children, register_children, without_twins
from pulumi_resource_kube.components.context import ComponentContext
from pulumi_resource_kube.components.losses import refuse_losses
from pulumi_resource_kube.manifests.objects import Manifest, manifests_in, read_manifests
from pulumi_resource_kube.manifests.sources import expand, is_url, local_path, read_location
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.values import Object, has_secret, reveal
from pulumi_resource_kube.model.verbs import Registered
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.data_guard import FOR_ONE_RUN
from pulumi_resource_kube.run.state import private_memo, remembering
from pulumi_resource_kube.secrets.templates import Secrecy, wholly_secret

_TEXT_SOURCE = "the input yaml"

# The name of a file, text or kustomization, and the objects in it.
Source = tuple[str, list[Manifest]]


async def config_file(context: ComponentContext) -> list[Registered]:
    sources = await _read_all([context.inputs.required("file", "a manifest's path or URL")], context)
    secrecy = Secrecy(context.request.inputs)
    return await deploy_sources(sources, lambda manifest: secrecy.mark_object(manifest.body), context)


async def config_group(context: ComponentContext) -> list[Registered]:
    inputs = context.inputs
    sources = await _read_all(inputs.items("files", str), context)
    in_text = read_manifests(inputs.text("yaml"), _TEXT_SOURCE, context.warn)
    if inputs.get("yaml", str) is not None:
        sources.append((_TEXT_SOURCE, in_text))
    for index, obj in enumerate(inputs.items("objs", dict)):
        sources.append((f"objs[{index}]", list(manifests_in(obj, f"objs[{index}]"))))
    secrecy = Secrecy({name: value for name, value in inputs.marked.items() if name != "yaml"})
    in_secret_text = {each.ref for each in in_text if has_secret(inputs.marked.get("yaml"))}

    def mark(manifest: Manifest) -> Object:
        return wholly_secret(manifest.body) if manifest.ref in in_secret_text else secrecy.mark_object(manifest.body)

    return await deploy_sources(sources, mark, context)


async def deploy_sources(sources: Sequence[Source], mark: Mark, context: ComponentContext) -> list[Registered]:
    manifests = [manifest for _, found in sources for manifest in found]
    plan = await plan_children(await without_twins(manifests, context), mark, context)
    if empty := {_digest(name): name for name, found in sources if not found}:
        _refuse_newly_empty(empty, plan, context)
        context.private_outputs = remembering({}, emptySources=sorted(empty))
    await refuse_losses(plan, context)
    return list((await register_children(plan, context)).values())


def _refuse_newly_empty(empty: dict[str, str], plan: Plan, context: ComponentContext) -> None:
    """A source that has lost all its objects is more often a failed generator than a wish to delete them."""
    deployed = context.deployed
    if deployed is None or context.settings.allow_data_loss:
        return
    were_empty = reveal(private_memo(deployed.outputs)).get("emptySources", ())
    emptied = [name for digest, name in empty.items() if digest not in were_empty]
    dropped = sorted(deployed.objects.keys() - plan.children.keys())
    if emptied and dropped and not engine_command().is_destroy:
        others = f" and {len(dropped) - 1} more" if len(dropped) > 1 else ""
        raise KubeError(
            f"{emptied[0]} has no objects any more, and the update would delete {dropped[0]}{others}. Nothing was "
            f"deleted. Restore that source. To go ahead, take it out of {context.request.name} in the program, or "
            f"{FOR_ONE_RUN}."
        )


def _digest(name: str) -> str:
    """The name may be secret, and the project may be in another folder at each run."""
    return hashlib.sha256(name.replace(str(Path.cwd()), "").encode()).hexdigest()[:16]


async def _read_all(given: Sequence[str], context: ComponentContext) -> list[Source]:
    """A file that two globs match is read once."""
    as_in_go = not context.settings.recursive_globs
    matches = {each: expand(each, as_in_go=as_in_go, warn=context.warn) for each in given}
    locations = [file for files in matches.values() for file in files]
    distinct = {each if is_url(each) else local_path(each).absolute(): each for each in locations}.values()
    contents = await asyncio.gather(*map(read_location, distinct))
    named = zip(map(displayed, distinct), contents, strict=True)
    unmatched: list[Source] = [(glob, []) for glob, files in matches.items() if not files]
    return unmatched + [(name, read_manifests(content, name, context.warn)) for name, content in named]
