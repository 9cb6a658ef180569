"""The text of a project, or of an import file. Whatever comes from the cluster stays text in it. Pure."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.adopt.releases import Release, ValuePath
from pulumi_resource_kube.model.paths import Path, children, format_path
from pulumi_resource_kube.model.refs import PACKAGE, PREDECESSOR_PACKAGE, RELEASE, Kind, Ref
from pulumi_resource_kube.model.values import Object, map_leaves
from pulumi_resource_kube.model.yaml_reader import FALSE_WORDS, TRUE_WORDS, plain_value
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.releases.inputs import WITHHELD
from pulumi_resource_kube.run.helm_records import pinned_id
from pulumi_resource_kube.schema.builtin import is_builtin

PROGRAM = "Pulumi.yaml"
CONFIG_GROUP = f"{PACKAGE}:yaml/v2:ConfigGroup"

_ABOUT_SECRET_VALUES = """\
# The values under a Release's ignoreChanges may be secret, so only the stack's state has them.
# To set one yourself, put ${NAME} of a secret setting in its place, and take it off that list.
"""
_LONGEST_NAME = 64
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
# Of the texts that YAML reads as something else, Pulumi's generator quotes only these.
_QUOTED_IN_CODE = re.compile(r"|true|false|[-+]?(\d+(_\d+)*\.?|\.\d)(\d+(_\d+)*)?([eE][-+]?\d+)?")
# A project of such a name would share its settings with the package.
_PACKAGES = (PACKAGE, PREDECESSOR_PACKAGE, "pulumi")


class Place(Struct, frozen=True):
    """Where the objects were read."""

    namespace: str
    context: str | None
    # Only if the user named one.
    kubeconfig: str | None


def project_files(place: Place, manifests: Sequence[Object], releases: Sequence[Release]) -> dict[str, str]:
    """By path. The program is last, so that a folder which has one is whole."""
    files = {_manifest_path(Ref.of(each)): to_yaml([each], sort_keys=False) for each in map(_in_order, manifests)}
    resources = {"objects": {"type": CONFIG_GROUP, "properties": {"files": ["manifests/**/*.yaml"]}}} if files else {}
    for release in releases:
        values_file = f"values/{slug(release.name)}.yaml"
        files[values_file] = to_yaml([release.public_values])
        resources[f"release-{slug(release.name)}"] = _release_resource(release, place.namespace, values_file)
    program = {
        "name": f"{place.namespace}-namespace" if place.namespace in _PACKAGES else place.namespace,
        "runtime": "yaml",
        "config": {key: {"value": value} for key, value in stack_settings(place, releases).items()},
        "resources": resources,
    }
    comment = _ABOUT_SECRET_VALUES if any(release.secret_paths for release in releases) else ""
    return files | {PROGRAM: comment + to_yaml([program], sort_keys=False)}


def stack_settings(place: Place, releases: Sequence[Release]) -> dict[str, str]:
    driver = next((release.driver for release in releases if release.driver), None)
    settings = {
        "kubeconfig": place.kubeconfig,
        "context": place.context,
        "namespace": place.namespace,
        "helmReleaseSettings": driver and json.dumps({"driver": driver}),
    }
    return {f"{PACKAGE}:{key}": value for key, value in settings.items() if value}


def import_file(refs: Sequence[Ref]) -> str:
    resources = [{"type": ref.kind.token(), "name": resource_name(ref), "id": ref.id} for ref in refs]
    return json.dumps({"resources": resources}, indent=2) + "\n"


def miswritten_in_yaml(value: Any, path: Path = ()) -> Iterator[Path]:
    """The fields whose key or text would mean something else in the YAML that `pulumi import` generates."""
    for step, item in children(value):
        if any(isinstance(text, str) and _is_miswritten(text) for text in (step, item)):
            yield (*path, step)
        yield from miswritten_in_yaml(item, (*path, step))


def _is_miswritten(text: str) -> bool:
    """The generator also leaves `$$` as it is, which a program reads as one `$`."""
    if text in TRUE_WORDS or text in FALSE_WORDS:
        return False  # Unlike kubectl, Pulumi reads `on` and `no` as text.
    try:
        needs_quotes = not isinstance(plain_value(text), str)
    except ValueError:  # It is a number that is not finite.
        needs_quotes = True
    return "$$" in text or (needs_quotes and not _QUOTED_IN_CODE.fullmatch(text))


def resource_name(ref: Ref) -> str:
    return f"{_kind_slug(ref.kind)}-{slug(ref.name)}"


def slug(name: str) -> str:
    """For a file on any system, or a variable. Two names never share one, even where case is ignored."""
    plain = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:_LONGEST_NAME]
    if plain == name and not _RESERVED_ON_WINDOWS.fullmatch(plain):
        return plain
    return f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _kind_slug(kind: Kind) -> str:
    is_plain = is_builtin(kind) or kind == RELEASE
    return kind.name.lower() if is_plain else slug(f"{kind.name.lower()}.{kind.group}")


def _manifest_path(ref: Ref) -> str:
    return f"manifests/{_kind_slug(ref.kind)}/{slug(ref.name)}.yaml"


def _in_order(manifest: Object) -> Object:
    """As people write one."""
    metadata = manifest["metadata"]
    names = {key: metadata[key] for key in ("name", "namespace")}
    return {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"], "metadata": None} | (
        manifest | {"metadata": names | metadata}
    )


def _release_resource(release: Release, namespace: str, values_file: str) -> Object:
    """The engine replaces each ignored value with what the import read. Where it has none, Check refuses WITHHELD."""
    properties = {"name": release.name, "namespace": namespace} | map_leaves(release.source, _escaped)
    properties["valueYamlFiles"] = [{"fn::fileAsset": values_file}]
    options: Object = {"import": pinned_id(Ref(RELEASE, namespace, release.name).id, release.first_deployed)}
    if release.secret_paths:
        properties["values"] = _placeholders(release.secret_paths)
        options["ignoreChanges"] = [format_path(("values", *path)) for path in release.secret_paths]
    return {"type": RELEASE.token(), "properties": properties, "options": options}


def _placeholders(paths: Sequence[ValuePath]) -> Object:
    maps: Object = {}
    for path in paths:
        inner = maps
        for key in path[:-1]:
            inner = inner.setdefault(key, {})
        inner[path[-1]] = WITHHELD
    return maps


def _escaped(text: str) -> str:
    return text.replace("$", "$$")
