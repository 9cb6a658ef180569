import asyncio
import base64
import json
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from integration.harness import manifests
from integration.harness.tools import ROOT
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.package.crd_sources import package_from_arguments
from pulumi_resource_kube.package.crds import CrdPackage

AWKWARD = ROOT / "integration" / "schema" / "awkward_crd.yaml"
MODULE = "odd:odd-things.example.com"
ANY = {"$ref": "pulumi.json#/Any"}


def package(*arguments, warnings=None):
    operation = Operation(SimpleNamespace(warn=([] if warnings is None else warnings).append), asyncio.Event())
    return asyncio.run(package_from_arguments(list(map(str, arguments)), {}, operation))


def saved(name, *objects):
    Path(name).write_text(yaml.safe_dump_all(objects))
    return name


def widgets(group="example.com", kind="Widget", **options):
    return manifests.merged(manifests.crd(**options), {"spec": {"group": group, "names": {"kind": kind}}})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def schema():
    return package("-n", "odd", AWKWARD).schema()


def type_of(schema, spec):
    return schema["types"][spec["$ref"].removeprefix("#/types/")]


def spec_of(schema, name="Gadget"):
    return type_of(schema, schema["resources"][f"{MODULE}/v1:{name}"]["inputProperties"]["spec"])


def test_each_served_version_has_a_resource_and_a_twin(schema):
    assert schema["resources"].keys() == {
        f"{MODULE}/{version}:{name}" for version in ("v1", "v1beta1") for name in ("Gadget", "GadgetPatch")
    }
    assert "deprecated" in schema["resources"][f"{MODULE}/v1beta1:Gadget"]["deprecationMessage"]


def test_aliases_cover_both_providers_and_the_other_versions(schema):
    aliases = {alias["type"] for alias in schema["resources"][f"{MODULE}/v1:GadgetPatch"]["aliases"]}
    assert aliases == {
        f"{owner}:odd-things.example.com/{version}:GadgetPatch"
        for owner in ("odd", "kube", "kubernetes")
        for version in ("v1", "v1beta1")
    } - {f"{MODULE}/v1:GadgetPatch"}


def test_descriptions_come_from_the_crd(schema):
    assert schema["resources"][f"{MODULE}/v1:Gadget"]["description"].startswith("A gadget, with")
    assert spec_of(schema)["properties"]["mode"]["description"].split("\n\n") == [
        "How it runs.",
        'One of `"fast"`, `"slow"`.',
        'The server\'s default is `"slow"`.',
    ]


def test_a_field_is_required_unless_it_has_a_default_or_is_in_a_patch(schema):
    assert schema["resources"][f"{MODULE}/v1:Gadget"]["requiredInputs"] == ["spec"]
    assert spec_of(schema)["required"] == ["size"]
    assert "required" not in spec_of(schema, "GadgetPatch")


@pytest.mark.parametrize("name", ["Gadget", "GadgetPatch"])
def test_types_whose_paths_spell_alike_stay_apart(schema, name):
    fields = spec_of(schema, name)["properties"]
    inner = {key: list(type_of(schema, fields[key])["properties"]) for key in ("patch", "output", "args", "dnsName")}
    assert inner == {"patch": ["op"], "output": ["file"], "args": ["first"], "dnsName": ["host"]}
    assert list(type_of(schema, type_of(schema, fields["dns"])["properties"]["name"])["properties"]) == ["zone"]


@pytest.mark.parametrize("field", ["alike", "dotted", "reserved", "open", "template"])
def test_what_an_sdk_cannot_spell_is_free_form(schema, field):
    assert spec_of(schema)["properties"][field] == ANY


def test_a_kind_without_a_schema_takes_any_spec(schema):
    assert schema["resources"][f"{MODULE}/v1beta1:Gadget"]["inputProperties"]["spec"] == ANY


def test_a_kind_named_like_a_twin_is_itself():
    resources = package(saved("a.yaml", widgets(), widgets(kind="WidgetPatch"))).schema()["resources"]
    assert resources["a:example.com/v1:WidgetPatch"]["inputProperties"]["kind"]["const"] == "WidgetPatch"


def test_a_group_goes_by_its_whole_name_when_its_first_label_is_taken():
    file = saved("a.yaml", *map(widgets, ["source.a.io", "source.b.io", "cert-manager.io", "lambda.a.io"]))
    assert package(file).schema()["language"]["python"]["moduleNameOverrides"] == {
        "cert-manager.io/v1": "certmanager/v1",
        "lambda.a.io/v1": "lambdaaio/v1",
        "meta/v1": "meta/v1",
        "source.a.io/v1": "sourceaio/v1",
        "source.b.io/v1": "sourcebio/v1",
    }


@pytest.mark.parametrize(("flags", "form"), [([], "extensionParameterization"), (["--standalone"], "parameterization")])
def test_the_parameter_gives_the_same_schema_without_the_files(flags, form):
    schema = package(*flags, "-v", "v2.1.0", AWKWARD).schema()
    again = CrdPackage.from_parameter("awkward-crd", "2.1.0", base64.b64decode(schema[form]["parameter"]))
    assert again.schema() == schema
    assert ("provider" in schema) == bool(flags)


@pytest.mark.parametrize("parameter", [b"", b"text", zlib.compress(b"[]"), zlib.compress(b'{"format": 2}')])
def test_a_foreign_parameter_is_refused(parameter):
    with pytest.raises(KubeError, match="run `pulumi package add` again"):
        CrdPackage.from_parameter("a", "1.0.0", parameter)


def test_every_way_to_name_and_save_the_files_gives_one_package():
    first, second = widgets(), widgets(kind="Gizmo")
    Path("crds").mkdir()
    saved("crds/a.yaml", manifests.config_map(), first)
    Path("crds/b.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [second]}))
    Path("crds/kustomization.yaml").write_text("resources: [a.yaml]")
    Path("windows.yaml").write_text(yaml.safe_dump_all([second, first]), encoding="utf-8-sig", newline="\r\n")
    ways = [["crds"], ["crds/[ab].*"], ["-c", "crds/b.json", "-c", "crds/a.yaml"], ["windows.yaml"]]
    parameters = {package("-n", "a", *way).parameter() for way in [*ways, ["crds", "windows.yaml"]]}
    assert len(parameters) == 1
    assert [kind.name for kind in package("crds").kinds] == ["Gizmo", "Widget"]


def test_a_group_that_no_token_can_name_is_left_out_with_a_warning():
    warnings = []
    kinds = package(saved("a.yaml", widgets("3scale.net"), widgets()), warnings=warnings).kinds
    assert [kind.api_version for kind in kinds] == ["example.com/v1"]
    assert "3scale.net" in warnings[0]


@pytest.mark.parametrize(
    ("runtime", "flags", "warns"),
    [("yaml", [], True), ({"name": "yaml"}, [], True), ("yaml", ["--standalone"], False), ("python", [], False)],
)
def test_an_extension_in_a_yaml_project_gets_a_warning(runtime, flags, warns):
    saved("Pulumi.yaml", {"name": "project", "runtime": runtime})
    package(*flags, AWKWARD, warnings=(warnings := []))
    assert ["--standalone" in warning for warning in warnings] == [True] * warns


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either files of CRDs or --from-cluster"),
        (["a.yaml", "--from-cluster"], "give either files"),
        (["a.yaml", "--context", "c"], "--context goes with --from-cluster"),
        (["a.yaml", "--nmae", "c"], "unrecognized arguments: --nmae"),
        (["a.yaml", "-n", "My CRDs"], "'My CRDs' cannot name the package"),
        (["a.yaml", "-n", "kube"], "'kube' cannot name the package"),
        (["a.yaml", "-v", "1.2"], "'1.2' is not a version"),
        (["a.yaml", "--group", "example.org"], "no CRD of the group example.org. It has example.com"),
        (["absent.yaml"], "there is no file absent.yaml"),
        (["*.yml"], "no file matches"),
        (["other.yaml"], "there is no CustomResourceDefinition in other.yaml"),
        (["a.yaml", "changed.yaml"], "defined in two ways, at a.yaml, line 1 and at changed.yaml, line 1"),
    ],
)
def test_bad_arguments(arguments, message):
    saved("a.yaml", widgets())
    saved("changed.yaml", widgets(spec_schema={"type": "string"}))
    saved("other.yaml", manifests.config_map())
    with pytest.raises(KubeError, match=message):
        package(*arguments)


@pytest.mark.parametrize(
    ("crd", "message"),
    [
        (widgets() | {"apiVersion": "apiextensions.k8s.io/v1beta1"}, "Use a copy at apiextensions.k8s.io/v1"),
        (widgets() | {"spec": None}, "spec: is missing"),
        (widgets(kind=None), "spec.names.kind: is missing"),
        (manifests.merged(widgets(), {"spec": {"versions": ["v1"]}}), r"spec.versions\[0\].name: is missing"),
        (manifests.merged(widgets(), {"spec": {"versions": []}}), "has a served version"),
        (widgets(spec_schema={"properties": {"a": "string"}}), "properties.spec.properties.a: must be a map"),
        (widgets(spec_schema={"required": True}), "properties.spec.required: must be a list"),
        (widgets(spec_schema={"type": ["string", "null"]}), "properties.spec.type: must be text"),
    ],
)
def test_bad_crds(crd, message):
    with pytest.raises(KubeError, match=message):
        package(saved("a.yaml", crd))


def enum_of(schema, name):
    return {member["name"]: member["value"] for member in schema["types"][f"{MODULE}/v1:{name}"]["enum"]}


def test_an_enum_names_each_value_that_every_language_can_write(schema):
    assert enum_of(schema, "GadgetSpecAction") == {
        "Replace": "replace",
        "ReplaceValue": "Replace",
        "InputValue": "input",
        "Empty": "",
        "NotEqual": "!=",
        "Value12": "1.2",
        "None": "None",
        "Equals": "equals",
    }
    assert enum_of(schema, "GadgetSpecUsages") == {"ServerAuth": "server auth", "SMime": "s/mime"}
    assert spec_of(schema)["properties"]["code"] == {"type": "integer"}


def test_an_enum_gives_way_to_a_type_that_is_named_like_one_of_its_constants(schema):
    assert enum_of(schema, "GadgetSpecModeValue") == {"Fast": "fast", "Slow": "slow"}
    assert spec_of(schema)["properties"]["modeFast"]["$ref"].endswith(":GadgetSpecModeFast")


@pytest.mark.parametrize("source", [AWKWARD, "clashing.yaml"])
def test_enums_change_no_type_that_a_program_already_uses(source, monkeypatch):
    choice, struct = {"type": "string", "enum": ["a"]}, {"type": "object", "properties": {"x": {"type": "string"}}}
    fields = {"dns": {"type": "object", "properties": {"name": choice}}, "dnsName": struct}
    saved("clashing.yaml", widgets(spec_schema={"type": "object", "properties": fields}))

    def structure():
        schema = package("-n", "odd", source).schema()
        return schema["resources"], {token: spec for token, spec in schema["types"].items() if "enum" not in spec}

    with_enums = structure()
    monkeypatch.setattr("pulumi_resource_kube.package.members.choices_of", lambda *_: ())
    assert with_enums == structure()
