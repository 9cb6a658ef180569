"""A diff means a change: none for a spelling or a default, and always one for drift."""

import pytest

from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.polling import eventually
from integration.harness.webhook import admission_webhook
from integration.harness.wire import in_the_clear
from integration.lifecycle.samples import containers, core, env, role, rule, service, web, with_labels, with_spec

APP = "spec.template.spec.containers[0]"
APP_POINTER = "/spec/template/spec/containers/0"


def test_quantities_compare_by_value_and_text_does_not(either_mode, cluster):
    def sized(limit, size):
        resources = {"requests": {"cpu": 0.5, "memory": "1.5Gi"}, "limits": {"cpu": "1000m", "memory": limit}}
        return web(resources=resources, env=env(SIZE=size))

    resource = either_mode.create("web", sized("2048Mi", "2048Mi"))
    resource.assert_quiet()
    assert resource.preview(sized("2Gi", "2048Mi")).op == "same"
    assert resource.preview(sized("2Gi", "2Gi")).paths == {f"{APP}.env[0].value": "update"}
    cluster.patch(web(), [{"op": "replace", "path": f"{APP_POINTER}/resources/limits/memory", "value": "3Gi"}])
    assert resource.refresh().paths == {f"{APP}.resources.limits.memory": "update"}


def test_a_second_variable_of_a_declared_name_is_drift(either_mode, cluster):
    resource = either_mode.create("web", web(env=env(LEVEL="info", LOGIN=Secret("declared"))))
    declared = containers(cluster.get(web()))
    overrides = env(LEVEL="debug", LOGIN="typed-by-hand")
    appended = [{"op": "add", "path": f"{APP_POINTER}/env/-", "value": each} for each in overrides]
    cluster.patch(web(), appended, manager="kubectl-patch")

    assert resource.refresh().paths == {f"{APP}.env[2]": "delete", f"{APP}.env[3]": "delete"}
    assert any("env[0] (LEVEL) was changed by kubectl-patch" in each for each in either_mode.messages("info"))
    assert "typed-by-hand" not in str(in_the_clear([resource.inputs, resource.outputs]))
    resource.preview()
    assert containers(resource.up().outputs)[0]["env"] == env(LEVEL="info", LOGIN=Secret("declared"))
    assert containers(cluster.get(web())) == declared
    assert "typed-by-hand" not in str(either_mode.messages())
    resource.assert_quiet()
    resource.up(web(env=env(LEVEL="warn")))
    assert containers(cluster.get(web()))[0]["env"] == env(LEVEL="warn")


def test_empty_values_are_quiet_and_meaningful_ones_are_kept(either_mode):
    def pod(**fields):
        return with_spec(web(env=env(A=""), args=[], resources={}), template={"spec": fields})

    resource = either_mode.create("web", pod(hostNetwork=False, automountServiceAccountToken=False))
    resource.assert_quiet()
    assert resource.preview(pod(automountServiceAccountToken=False)).op == "same"
    assert resource.preview(pod()).paths == {"spec.template.spec.automountServiceAccountToken": "delete"}


@pytest.mark.parametrize(
    ("pointer", "value", "path"),
    [
        ("/rules/-", rule("secrets", "list"), "rules[1]"),
        ("/rules/0/verbs/-", "delete", "rules[0].verbs[1]"),
        ("/rules/0/resourceNames", ["one"], "rules[0].resourceNames"),
    ],
)
def test_anything_added_to_an_atomic_list_is_drift(provider, cluster, pointer, value, path):
    manifest = role(rule("pods", "get"))
    resource = provider.create("reader", manifest)
    cluster.patch(manifest, [{"op": "add", "path": pointer, "value": value}])
    assert resource.refresh().paths == {path: "delete"}
    [told] = provider.messages("info")
    assert told.startswith(f"Role {resource.id}: {path} was changed by outside (last write 2")
    assert resource.refresh().op == "same"
    with pytest.raises(PluginError, match="rules, owned by outside"):
        resource.up()
    assert resource.up(manifests.annotated(manifest, patchForce="true")).outputs["rules"] == manifest["rules"]


def test_a_rule_added_to_an_empty_role_is_drift(provider, cluster):
    resource = provider.create("reader", role())
    resource.assert_quiet()
    cluster.patch(role(), {"rules": [rule("secrets", "get")]})
    assert resource.refresh().op == "update"


def test_an_item_added_to_a_keyed_list_is_theirs(either_mode, cluster):
    manifest = manifests.annotated(web(env=env(A="1", B="2")), patchForce="true")
    resource = either_mode.create("web", manifest)
    cluster.patch(web(), [{"op": "add", "path": f"{APP_POINTER}/env/0", "value": {"name": "X", "value": "9"}}])
    assert resource.refresh().op == "same"
    [told] = either_mode.messages("info")
    assert told.startswith(f"Deployment {resource.id}: {APP}.env[0] (X) was added by outside (last write 2")
    assert told.endswith("; it is theirs, and is left alone")
    cluster.patch(web(), [{"op": "replace", "path": f"{APP_POINTER}/env/2/value", "value": "3"}])
    assert resource.refresh().paths == {f"{APP}.env[1].value": "update"}
    assert containers(resource.up().outputs)[0]["env"] == env(X="9", A="1", B="2")


def test_a_field_removed_outside_is_drift(either_mode, cluster):
    resource = either_mode.create("web", with_labels(web(env=env(A="1", B="2")), a="1"))
    cluster.patch(
        web(), [{"op": "remove", "path": f"{APP_POINTER}/env/0"}, {"op": "remove", "path": "/metadata/labels/a"}]
    )
    assert resource.refresh().op == "update"
    live = resource.up().outputs
    assert (containers(live)[0]["env"], live["metadata"]["labels"]["a"]) == (env(A="1", B="2"), "1")


def test_reordering_and_defaulted_keys_are_no_change(provider):
    http, https = {"name": "http", "port": 80}, {"name": "https", "port": 443}
    resource = provider.create("web", service(ports=[http, https]))
    assert resource.preview(service(ports=[https | {"protocol": "TCP"}, http])).op == "same"


def test_a_custom_kind_is_compared_by_its_own_schema(provider, cluster, new_crd):
    item = {
        "type": "object",
        "required": ["name"],
        "properties": {"name": {"type": "string"}, "weight": {"type": "integer", "default": 1}},
    }
    parts = {"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    crd = cluster.install_crd(
        new_crd({"type": "object", "properties": {"parts": parts, "steps": {"type": "array", "items": item}}})
    )
    eventually(lambda: f"apis/{crd['spec']['group']}/v1" in cluster.send("GET", "/openapi/v3").text)
    a, b = {"name": "a"}, {"name": "b"}
    widget = provider.create("one", manifests.widget(crd, parts=[a, b], steps=[a, b]))
    assert widget.preview(manifests.widget(crd, parts=[b, a], steps=[a, b])).op == "same"
    assert widget.preview(manifests.widget(crd, parts=[a, b], steps=[b, a])).op == "update"
    provider.restart()
    cluster.patch(widget.outputs, [{"op": "add", "path": "/spec/parts/0", "value": {"name": "theirs"}}])
    widget.assert_quiet()
    cluster.patch(widget.outputs, [{"op": "add", "path": "/spec/steps/-", "value": {"name": "theirs"}}])
    assert widget.refresh().paths == {"spec.steps[2]": "delete"}


@pytest.mark.parametrize(("number", "boolean"), [(1, True), (0, False), ([1], [True])])
def test_a_number_is_not_a_boolean(either_mode, cluster, new_crd, number, boolean):
    crd = cluster.install_crd(new_crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    widget = either_mode.create("one", manifests.widget(crd, value=number))
    widget.up(manifests.widget(crd, value=boolean))
    assert repr(cluster.get(widget.outputs)["spec"]["value"]) == repr(boolean)
    cluster.patch(widget.outputs, {"spec": {"value": number}})
    assert widget.refresh().op == "update"


def test_what_a_webhook_rewrites_or_injects_is_quiet(either_mode, cluster):
    def mutate(request):
        pod = request["object"]["spec"]["template"]["spec"]
        index = [container["name"] for container in pod["containers"]].index("app")
        patch = [
            {"op": "replace", "path": f"/spec/template/spec/containers/{index}/image", "value": "mirror.invalid/app:1"}
        ]
        if len(pod["containers"]) == 1:
            patch.append({"op": "add", "path": APP_POINTER, "value": {"name": "sidecar", "image": "sidecar:1"}})
        return patch

    with admission_webhook(cluster, mutate, resources=["deployments"]):
        resource = either_mode.create("web", web())
        assert [container["image"] for container in containers(resource.outputs)] == [
            "sidecar:1",
            "mirror.invalid/app:1",
        ]
        resource.assert_quiet()
        resource.up(web(replicas=2))
        resource.assert_quiet()
    cluster.patch(web(), [{"op": "replace", "path": "/spec/template/spec/containers/1/image", "value": "theirs:1"}])
    assert resource.refresh().paths == {f"{APP}.image": "update"}


def test_a_key_that_leaves_string_data_leaves_the_secret(either_mode, cluster):
    resource = either_mode.create("login", core("Secret", "login", stringData={"user": "u", "old": "x"}))
    assert resource.up(core("Secret", "login", stringData={"user": "u", "new": "x"})).op == "update"
    assert cluster.get(resource.outputs)["data"].keys() == {"user", "new"}
    cluster.patch(resource.outputs, {"data": {"user": "dg=="}})
    assert resource.refresh().paths == {"data.user": "update"}
    assert isinstance(resource.inputs["data"], Secret)


def test_an_update_that_was_written_but_never_recorded_shows_as_drift(provider, cluster):
    resource = provider.create("settings", manifests.config_map(a="1"))
    recorded = resource.state
    resource.up(manifests.config_map(a="2", b="2"))
    resource.state = recorded
    assert resource.refresh().paths == {"data.a": "update", "data.b": "delete"}
    assert resource.up(manifests.config_map(a="1")).outputs["data"] == {"a": "1"}


@pytest.mark.parametrize("refreshed", [False, True])
def test_reverting_a_failed_update_reverts_the_object(either_mode, cluster, refreshed):
    resource = either_mode.create("settings", manifests.config_map(a="1"))
    with pytest.raises(PluginError, match="not ready"):
        resource.up(manifests.annotated(manifests.config_map(a="1", b="2"), waitFor="jsonpath={.data.go}"), timeout=1)
    if refreshed:
        cluster.patch(resource.outputs, {"data": {"go": "1"}})
        resource.refresh()
        assert not resource.state.reasons
    assert "b" not in resource.up(manifests.config_map(a="1")).outputs["data"]


def test_declaring_a_zero_over_another_value_is_a_change(provider, cluster):
    resource = provider.create("web", web())
    cluster.kubectl("rollout", "pause", "deployment/web")
    resource.refresh()
    assert resource.up(with_spec(web(), paused=False)).paths == {"spec.paused": "add"}
    assert "paused" not in cluster.get(web())["spec"]


@pytest.mark.parametrize(
    ("schema", "full", "empty"),
    [
        ({"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}}, ["a"], []),
        ({"type": "object", "additionalProperties": {"type": "string"}}, {"a": "1"}, {}),
    ],
)
def test_a_custom_resource_keeps_an_emptied_collection(provider, cluster, new_crd, schema, full, empty):
    crd = cluster.install_crd(new_crd({"type": "object", "required": ["parts"], "properties": {"parts": schema}}))
    widget = provider.create("one", manifests.widget(crd, parts=full))
    for value in empty, full, empty:
        assert widget.up(manifests.widget(crd, parts=value)).outputs["spec"] == {"parts": value}
        widget.assert_quiet()


def test_an_object_that_is_being_deleted_is_mentioned(provider, cluster):
    resource = provider.create(
        "settings", manifests.merged(manifests.config_map(), {"metadata": {"finalizers": ["example.com/hold"]}})
    )
    cluster.delete(resource.outputs)
    resource.refresh()
    cluster.patch(resource.outputs, {"metadata": {"finalizers": None}})
    assert "is being deleted" in provider.warnings[0]
