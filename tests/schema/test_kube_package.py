import json
import statistics

import kubernetes
import pytest

from integration.generate_schema import SCHEMA, TABLE, schema_text
from pulumi_resource_kube import __version__
from pulumi_resource_kube.kinds.catalog import kinds_alias_tokens
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.settings import KEYS
from pulumi_resource_kube.rpc.parameterize import package_schema
from pulumi_resource_kube.schema.builtin import builtin_kinds

SIDES = ("inputProperties", "properties")


@pytest.fixture(scope="module")
def schema():
    return json.loads(package_schema())


def aliases(resource):
    return [alias["type"] for alias in resource["aliases"]]


def test_the_committed_schema_is_what_the_generator_writes():
    assert SCHEMA.read_text().splitlines() == schema_text().splitlines(), "run `make schema`"


def test_the_served_schema_has_the_version(schema):
    assert (schema["name"], schema["version"]) == ("kube", __version__)


def test_every_kind_has_a_resource_and_a_patch_twin_with_constants_on_inputs_only(schema):
    for kind in builtin_kinds():
        for token in (kind.token(), kind.token() + "Patch"):
            resource = schema["resources"][token]
            assert aliases(resource)[0] == token.replace("kube:", "kubernetes:")
            assert [resource["inputProperties"][key]["const"] for key in ("apiVersion", "kind")] == [
                kind.api_version,
                kind.name,
            ]
            assert not any("const" in output for output in resource["properties"].values())
            assert "status" not in resource["inputProperties"]


def test_a_patch_requires_nothing(schema):
    assert schema["types"]["kube:core/v1:Container"]["required"] == ["name"]
    twins = {token: spec for token, spec in (schema["types"] | schema["resources"]).items() if token.endswith("Patch")}
    demanding = [token for token, spec in twins.items() if spec.get("required") or spec.get("requiredInputs")]
    assert [token for token in demanding if not token.endswith(":JSONPatch")] == [
        "kube:apiextensions.k8s.io:CustomResourcePatch"
    ]


@pytest.mark.parametrize("token", ["kube:core/v1:Secret", "kube:core/v1:SecretPatch"])
def test_the_data_of_a_secret_is_secret(schema, token):
    for side in ("inputProperties", "properties"):
        secret = [key for key, spec in schema["resources"][token][side].items() if spec.get("secret")]
        assert secret == ["data", "stringData"]


def test_the_provider_has_every_setting_and_no_default(schema):
    assert schema["provider"]["inputProperties"].keys() == {key.name for key in KEYS}
    assert schema["config"]["variables"] == schema["provider"]["inputProperties"]
    assert aliases(schema["provider"]) == ["pulumi:providers:kubernetes"]
    assert '"defaultInfo"' not in package_schema()
    assert not any("default" in spec for spec in schema["config"]["variables"].values())


def test_the_table_holds_no_prose():
    assert '"description":"' not in TABLE.read_text()


@pytest.mark.parametrize(
    ("kind", "options", "tokens"),
    [
        (Kind("", "v1", "Pod"), {}, ["kubernetes:core/v1:Pod"]),
        (
            Kind("batch", "v1", "CronJob"),
            {"patch": True},
            [
                "kubernetes:batch/v1:CronJobPatch",
                "kube:batch/v1beta1:CronJobPatch",
                "kubernetes:batch/v1beta1:CronJobPatch",
            ],
        ),
        (
            Kind("a.io", "v2", "A"),
            {"versions": ["v1", "v2"]},
            ["kubernetes:a.io/v2:A", "kube:a.io/v1:A", "kubernetes:a.io/v1:A"],
        ),
        (Kind("a.io", "v1", "A"), {"package": "mine"}, ["kube:a.io/v1:A", "kubernetes:a.io/v1:A"]),
    ],
)
def test_alias_tokens(kind, options, tokens):
    assert kinds_alias_tokens(kind, **options) == tokens


def test_versions_of_a_kind_alias_each_other(schema):
    autoscaler = schema["resources"]["kube:autoscaling/v1:HorizontalPodAutoscaler"]
    assert "kube:autoscaling/v2:HorizontalPodAutoscaler" in aliases(autoscaler)


@pytest.mark.parametrize("section", ["types", "resources"])
def test_nine_in_ten_fields_are_described_as_served_and_not_in_the_repository(schema, section):
    def described(package):
        sides = [member.get(side, {}) for member in package[section].values() for side in SIDES]
        return statistics.mean("description" in spec for fields in sides for spec in fields.values())

    assert described(schema) >= 0.9
    assert described(json.loads(SCHEMA.read_text())) < 0.1


@pytest.mark.parametrize(
    ("name", "key", "model", "attribute"),
    [
        ("core/v1:ServiceSpec", "clusterIP", "V1ServiceSpec", "cluster_ip"),
        ("core/v1:ContainerPatch", "image", "V1Container", "image"),
        ("networking.k8s.io/v1:NetworkPolicyIngressRule", "from", "V1NetworkPolicyIngressRule", "var_from"),
        ("rbac.authorization.k8s.io/v1:Subject", "kind", "RbacV1Subject", "kind"),
        ("flowcontrol.apiserver.k8s.io/v1beta3:Subject", "kind", "FlowcontrolV1Subject", "kind"),
        ("autoscaling/v2beta2:MetricSpec", "type", "V2MetricSpec", "type"),
        (
            "apiextensions.k8s.io/v1:JSONSchemaProps",
            "x_kubernetes_map_type",
            "V1JSONSchemaProps",
            "x_kubernetes_map_type",
        ),
    ],
)
def test_a_field_has_the_description_of_its_own_model(schema, name, key, model, attribute):
    expected = getattr(kubernetes.client, model).model_fields[attribute].description
    assert schema["types"][f"kube:{name}"]["properties"][key]["description"].split() == expected.split()


def test_a_field_that_holds_a_struct_has_its_description(schema):
    spec = schema["resources"]["kube:apps/v1:Deployment"]["inputProperties"]["spec"]
    assert spec["description"] == schema["types"]["kube:apps/v1:DeploymentSpec"]["description"]
    assert spec["description"] in kubernetes.client.V1DeploymentSpec.__doc__


def test_a_service_type_has_an_enum_and_stays_a_string(schema):
    members = schema["types"]["kube:core/v1:ServiceSpecType"]["enum"]
    assert members == [{"name": n, "value": n} for n in ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort")]
    for twin in ("ServiceSpec", "ServiceSpecPatch"):
        assert schema["types"][f"kube:core/v1:{twin}"]["properties"]["type"]["type"] == "string"
