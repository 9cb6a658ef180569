"""Kubernetes' own descriptions of its types and fields, which a schema gains as it is served.

They come from the models of the `kubernetes` package, read as source: importing those takes seconds.
"""

import ast
import functools
import importlib.util
import re
from pathlib import Path

from msgspec import Struct

from pulumi_resource_kube.model.refs import PATCH_SUFFIX
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import is_builtin_type

# A model's class as far as its fields go.
_MODEL = re.compile(r"^class .*?(?=^    openapi_types: )", re.MULTILINE | re.DOTALL)


class _Model(Struct, frozen=True):
    description: str
    fields: dict[str, str]


def add_descriptions(schema: Object) -> None:
    """Describe the built-in resources and types of a package schema. What it already says of one comes after."""
    for token, member in (*schema["resources"].items(), *schema["types"].items()):
        if not (model := _model_of(token)):
            continue
        _prepend(member, model.description)
        for side in ("inputProperties", "properties"):
            for key, spec in member.get(side, {}).items():
                # The package drops the description of a field that holds a struct, so that of the struct stands in.
                held = _model_of(spec.get("$ref", ""))
                _prepend(spec, model.fields.get(key.replace("_", "-")) or (held.description if held else ""))


def _prepend(spec: Object, text: str) -> None:
    if text:
        spec["description"] = f"{text}\n\n{spec.get('description', '')}".rstrip()


def _model_of(token: str) -> _Model | None:
    name = token.partition(":")[2]
    return _model(name) or _model(name.removesuffix(PATCH_SUFFIX))


@functools.cache
def _model(name: str) -> _Model | None:
    """For a name such as `apps/v1:Deployment`. A version that Kubernetes has retired borrows from the stable one."""
    if not is_builtin_type(name):
        return None
    group, version, own = re.split("[/:]", name)
    stable = re.sub("(alpha|beta).*", "", version)
    # A model has its group in its name only where two groups have a type of that name.
    stems = (f"{prefix}{each}{own}".lower() for each in (version, stable) for prefix in (group.partition(".")[0], ""))
    return next((_read(_model_files()[stem]) for stem in stems if stem in _model_files()), None)


@functools.cache
def _model_files() -> dict[str, Path]:
    package = importlib.util.find_spec("kubernetes")
    assert package and package.origin
    return {file.stem.replace("_", ""): file for file in Path(package.origin).parent.glob("client/models/*.py")}


def _read(file: Path) -> _Model | None:
    if not (source := _MODEL.search(file.read_text(encoding="utf-8"))):
        return None
    (model,) = ast.parse(source[0]).body
    assert isinstance(model, ast.ClassDef)
    fields = {}
    for field in model.body:
        match field:
            case ast.AnnAssign(target=ast.Name(id=attribute), value=ast.Call(keywords=keywords)):
                given = {each.arg: str(each.value.value) for each in keywords if isinstance(each.value, ast.Constant)}
                fields[given.get("serialization_alias", attribute)] = _paragraphs(given.get("description", ""))
    summary = (ast.get_docstring(model) or "").partition("Attributes:")[0].strip()
    return _Model("" if summary == model.name else _paragraphs(summary), fields)


def _paragraphs(text: str) -> str:
    """The package has a space for each line break, so a run of them was an empty line or an indented one."""
    return re.sub(r"\s{2,}", "\n\n", text.strip())
