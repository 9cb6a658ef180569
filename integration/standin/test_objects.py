"""The stand-in's executable, its schema, and the rules in which it follows pulumi-kubernetes."""

import json
import subprocess

import pytest

from integration.harness import manifests
from integration.harness.launching import PLUGIN
from integration.harness.plugin import Plugin, PluginError, Secret, State
from integration.harness.programs import declare
from integration.lifecycle.samples import containers, managers


def test_the_real_plugin_is_never_overwritten(tmp_path):
    (real := tmp_path / "pulumi-resource-kubernetes").write_bytes(b"\x7fELF")
    for folder, cause in (tmp_path, "may be pulumi-kubernetes"), (real / "below", "cannot write"):
        refused = subprocess.run([PLUGIN, "stand-in", folder], capture_output=True, text=True)
        assert (refused.returncode, real.read_bytes()) == (2, b"\x7fELF")
        assert cause in refused.stderr


def test_it_introduces_itself_once_for_each_time_it_is_written(make_stand_in, stand_in):
    def introductions():
        return [message for message in make_stand_in().messages("info") if "standing in" in message]

    assert (len(introductions()), len(introductions())) == (1, 0)
    subprocess.run([PLUGIN, "stand-in", stand_in.parent], check=True, capture_output=True)
    assert len(introductions()) == 1


def test_the_schema_is_ours_under_the_other_name(stand_in):
    in_a_run = {"PULUMI_CONFIG": "{}"}
    with Plugin([stand_in], env=in_a_run) as plugin, Plugin(env=in_a_run) as own:
        schema, ours = plugin.schema(), own.schema()
    assert (schema["name"], schema["version"]) == ("kubernetes", "4.32.0")
    for section in "resources", "types":
        assert list(schema[section]) == [token.replace("kube:", "kubernetes:") for token in ours[section]]
    assert "#/types/kube:" not in json.dumps(schema)
    assert {"type": "kube:apps/v1:Deployment"} in schema["resources"]["kubernetes:apps/v1:Deployment"]["aliases"]
    assert schema["provider"]["aliases"] == [{"type": "pulumi:providers:kube"}]


@pytest.mark.parametrize(("mutable", "op"), [(False, "replace"), (True, "update")])
def test_new_data_replaces_unless_the_kind_is_mutable(make_stand_in, mutable, op):
    provider = make_stand_in({"enableConfigMapMutable": mutable, "enableSecretMutable": mutable})
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"a": "1"}}
    for manifest, field in (manifests.config_map(), "data"), (secret, "stringData"):
        resource = provider.create(manifest["kind"], manifest)
        before = resource.uid
        assert resource.up(manifest | {field: {"a": "2"}}).op == op
        assert (resource.uid == before) == mutable


def test_a_replacement_under_the_same_name_rolls_the_workloads_that_depend_on_it(make_trial, cluster, namespace):
    stack = make_trial()

    def program(value):
        settings = declare("settings", manifests.config_map(a=value), token="kubernetes:core/v1:ConfigMap")
        for name, source in ("dependent", settings.metadata["name"]), ("bystander", "settings"):
            workload = manifests.annotated(manifests.web(name), skipAwait="true")
            containers(workload)[0]["envFrom"] = [{"configMapRef": {"name": source}}]
            declare(name, workload, token="kubernetes:apps/v1:Deployment")

    def stamps():
        templates = (cluster.get(manifests.web(name))["spec"]["template"] for name in ("dependent", "bystander"))
        return [list(template["metadata"].get("annotations", ())) for template in templates]

    stack.up(lambda: program("1"))
    assert f"will roll Deployment {namespace}/dependent." in stack.preview(lambda: program("2")).output
    assert stamps() == [[], []]
    assert stack.up().ops == {"default": "same", "settings": "replace", "dependent": "same", "bystander": "same"}
    assert stamps() == [["pulumi.com/rolledFor"], []]


def test_advice_names_the_setting_that_works(make_stand_in, cluster):
    cluster.create(manifests.config_map())
    with pytest.raises(PluginError, match="set kubernetes:upsertExistingObjects"):
        make_stand_in().create("settings", manifests.config_map())


def test_private_outputs_follow_every_verb(make_stand_in, cluster):
    provider = make_stand_in()
    web = provider.create("web", manifests.config_map(a="1", key=Secret("canary")))
    assert web.outputs["__inputs"] == web.inputs
    assert web.outputs["__inputs"]["data"]["key"] == Secret("canary")
    assert (web.outputs["__initialApiVersion"], {web.outputs["__fieldManager"]}) == (
        "v1",
        set(managers(cluster.get(web.outputs))),
    )

    cluster.patch(web.outputs, {"data": {"a": "drifted"}})
    web.refresh()
    assert web.outputs["__inputs"]["data"] == {"a": "drifted", "key": Secret("canary")}

    never_ready = manifests.annotated(
        manifests.config_map(a="drifted", key=Secret("canary")), waitFor="jsonpath={.data.b}"
    )
    with pytest.raises(PluginError):
        web.up(never_ready, timeout=1)
    assert web.outputs["__inputs"]["metadata"]["annotations"] == never_ready["metadata"]["annotations"]

    cluster.create(manifests.config_map("other"))
    imported = provider.import_("kubernetes:core/v1:ConfigMap", "other")
    assert imported.outputs["__inputs"] == imported.inputs


def test_private_inputs_lack_the_empty_values_that_pulumi_kubernetes_drops(make_stand_in):
    """It would take the address for a declared one, and replace the Service to remove it."""
    spec = {"clusterIP": "", "publishNotReadyAddresses": False, "ports": [{"port": 80}]}
    service = make_stand_in().create("web", {"apiVersion": "v1", "kind": "Service", "spec": spec})
    assert service.outputs["__inputs"]["spec"] == {"ports": [{"port": 80}]}


def test_the_first_api_version_is_remembered(make_stand_in, cluster):
    crd, provider = cluster.install_crd(manifests.crd(versions=("v1", "v2"))), make_stand_in()
    first = provider.create("one", manifests.widget(crd))
    moved = provider.resource("one", manifests.widget(crd, version="v2"), state=first.state)
    assert moved.up().op == "update"
    moved.refresh()
    versions = moved.outputs["__initialApiVersion"], moved.outputs["__inputs"]["apiVersion"]
    assert versions == (first.inputs["apiVersion"], moved.manifest["apiVersion"])


@pytest.mark.parametrize("server_side", [True, False])
def test_an_object_goes_back_and_forth_under_one_manager(make_stand_in, cluster, server_side):
    """In between, the test writes and stores what pulumi-kubernetes would."""
    provider = make_stand_in({"enableServerSideApply": server_side, "enableConfigMapMutable": True})
    settings = provider.create("settings", manifests.config_map(a="1", b="1"))
    manager = settings.outputs["__fieldManager"]
    assert (manager == "pulumi-kubernetes") != server_side

    edited = manifests.merged(settings.inputs, {"data": {"a": "2"}})
    live = cluster.apply(edited, manager=manager) if server_side else cluster.patch(edited, edited, manager=manager)
    private = {"__inputs": edited, "__fieldManager": manager, "__initialApiVersion": "v1"}
    settings.state = State(settings.id, live | private, edited)

    provider.restart()
    assert settings.up(manifests.config_map(a="3")).op == "update"
    live = cluster.get(live)
    assert (live["data"], set(managers(live)), settings.outputs["__fieldManager"]) == ({"a": "3"}, {manager}, manager)
    assert "annotations" not in live["metadata"]


def test_the_core_group_may_be_spelt_out(make_stand_in, cluster):
    settings = make_stand_in().create("settings", manifests.config_map() | {"apiVersion": "core/v1"})
    assert cluster.get(manifests.config_map())["data"] == {"a": "1"}
    settings.assert_quiet()


def test_a_yaml_program_may_ask_for_any_version(make_trial):
    stack = make_trial()
    program = """
resources:
  explicit: {type: pulumi:providers:kubernetes}
  old: {type: kubernetes:core/v1:ConfigMap, options: {version: 4.0.0}}
  new: {type: kubernetes:core/v1:ConfigMap, options: {version: 4.250.0}}
  group:
    type: kubernetes:yaml/v2:ConfigGroup
    properties: {objs: [{apiVersion: core/v1, kind: ConfigMap, metadata: {name: listed}}]}
"""
    run = stack.up(stack.plugins_line + program)
    assert (run.changes, run.warnings) == ({"create": 6}, [])
    stack.up()
    assert "4.999" not in json.dumps(stack.export())


def test_the_managed_by_label_takes_its_value_from_the_environment(make_stand_in, cluster):
    env = {"PULUMI_KUBERNETES_MANAGED_BY_LABEL": "platform"}
    settings = make_stand_in({"enableServerSideApply": False}, env=env).create("settings", manifests.config_map())
    assert cluster.get(settings.outputs)["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "platform"}
    settings.using(make_stand_in(env=env)).assert_quiet()


def test_strict_mode_in_the_stack_binds_explicit_providers(make_trial):
    stack = make_trial({"strictMode": True})
    program = "resources: {loose: {type: pulumi:providers:kubernetes, properties: {context: test}}}"
    assert "is required when strictMode is on" in stack.preview(stack.plugins_line + program, check=False).output


def test_an_adoption_is_told_and_keeps_state_readable(make_stand_in, cluster, namespace):
    cluster.create(manifests.config_map(a="1"), manager="kubectl-create")
    provider = make_stand_in({"upsertExistingObjects": True})
    settings = provider.resource("settings", manifests.config_map(a="2"))
    settings.preview()
    assert f'This will adopt ConfigMap {namespace}/settings: data.a: "1" => "2"' in provider.messages()
    settings.up()
    assert settings.outputs["__inputs"] == settings.inputs
