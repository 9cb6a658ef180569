"""What only the real engine can show."""

import json

import pulumi
import pytest

from integration.harness import manifests
from integration.harness.control_plane import ControlPlane
from integration.harness.programs import declare, declare_component, declare_provider
from integration.lifecycle.corpus import objects_in
from integration.lifecycle.samples import containers, core, team, uid, web

CUSTOM_RESOURCE = "kube:apiextensions.k8s.io:CustomResource"


def test_real_manifests_from_preview_to_destroy(make_stack, corpus):
    folders = ["guestbook", "microservices-demo", "ingress-nginx", "cert-manager-crds", "prometheus-operator"]

    def program():
        for folder in folders:
            home = declare(folder, core("Namespace", folder))
            for name, obj in objects_in(corpus / folder).items():
                if obj["kind"] != "Namespace":
                    placed = manifests.merged(
                        obj, {"metadata": {"namespace": obj["metadata"].get("namespace", folder)}}
                    )
                    declare(f"{folder}-{name}", placed, depends_on=[home])

    # They install cluster-wide names and a webhook.
    with ControlPlane() as plane:
        stack = make_stack({"kubeconfig": plane.kubeconfig, "namespace": None})
        with plane.audit.recording() as requests:
            planned = stack.preview(program).changes
        assert any(request.dry_run for request in requests)
        assert not any(request.writes for request in requests)
        assert stack.up().changes == planned
        objects = [resource["outputs"] for resource in stack.resources().values()]
        assert len(objects) == planned["create"] - 1 > 80

        assert not stack.refresh().changes
        with plane.audit.recording() as requests:
            assert not stack.preview().changes
        assert requests == []
        stack.destroy()
        assert [obj["metadata"]["name"] for obj in objects if plane.find(obj)] == []


def test_a_yaml_program_with_a_crd_its_object_a_patch_and_a_get(stack, cluster, new_crd):
    crd, home = new_crd(), team(cluster)["metadata"]["name"]
    cluster.create(manifests.config_map("theirs", greeting="hello"))
    program = f"""
        resources:
          home:
            type: kube:core/v1:Namespace
            properties: {{metadata: {{name: {home}}}}}
          crd:
            type: kube:apiextensions.k8s.io/v1:CustomResourceDefinition
            properties: {json.dumps({"spec": crd["spec"]})}
          one:
            type: {CUSTOM_RESOURCE}
            properties:
              apiVersion: {crd["spec"]["group"]}/v1
              kind: Widget
              metadata: {{namespace: "${{home.metadata.name}}"}}
              spec: {{size: SIZE}}
            options: {{dependsOn: ["${{crd}}"]}}
          found:
            type: kube:core/v1:ConfigMap
            get: {{id: {cluster.namespace}/theirs}}
          note:
            type: {CUSTOM_RESOURCE}Patch
            properties:
              apiVersion: v1
              kind: ConfigMap
              metadata: {{name: theirs}}
              otherFields: {{data: {{widget: "${{one.metadata.name}}"}}}}
        outputs:
          greeting: ${{found.data.greeting}}
          size: ${{one.spec.size}}
    """
    stack.up(program.replace("SIZE", "1"), skip_preview=False)
    widget = stack.resources()["one"]
    assert widget["type"] == f"kube:{crd['spec']['group']}/v1:Widget"
    assert cluster.get(manifests.config_map("theirs"))["data"]["widget"] == widget["outputs"]["metadata"]["name"]
    run = stack.up(program.replace("SIZE", "2"))
    assert (run.ops["note"], run.step("one").paths) == ("same", {"spec.size": "update"})
    assert stack.outputs() == {"greeting": "hello", "size": 2}
    stack.destroy()
    assert cluster.get(manifests.config_map("theirs"))["data"] == {"greeting": "hello"}
    assert cluster.find(crd) is None


def test_a_generic_resource_keeps_its_options_and_moves_between_versions(stack, cluster, new_crd):
    crd = cluster.install_crd(new_crd(versions=["v1", "v1beta1"]))

    def program(version, size):
        declare_component(
            CUSTOM_RESOURCE,
            "one",
            manifests.widget(crd, version=version, size=size),
            ignore_changes=["spec"],
            retain_on_delete=True,
        )
        declare_component(CUSTOM_RESOURCE, "one", core("ServiceAccount", "one"))

    stack.up(lambda: program("v1beta1", 1))
    before = cluster.get(manifests.widget(crd))
    assert stack.up(lambda: program("v1", 2)).changes == {"update": 1}
    stack.destroy()
    after = cluster.get(before)
    assert (uid(after), after["spec"]) == (uid(before), {"size": 1})


def test_replacing_a_config_map_never_deletes_its_consumer(stack, cluster):
    def program(value):
        settings = declare("settings", manifests.config_map(a=value) | {"immutable": True})
        declare("web", web(envFrom=[{"configMapRef": {"name": settings.metadata["name"]}}]))

    stack.up(lambda: program("1"))
    consumer = uid(cluster.get(web()))
    assert stack.up(lambda: program("2"), skip_preview=False).ops["settings"] == "replace"
    assert (uid(cluster.get(web())), cluster.get(manifests.config_map())["data"]) == (consumer, {"a": "2"})


def test_updating_a_namespace_previews_no_change_to_its_contents(stack, cluster):
    program = f"""
        resources:
          home:
            type: kube:core/v1:Namespace
            properties: {{metadata: {{name: {team(cluster)["metadata"]["name"]}, labels: {{turn: TURN}}}}}}
          inside:
            type: kube:core/v1:ConfigMap
            properties: {{metadata: {{namespace: "${{home.metadata.name}}"}}}}
    """
    stack.up(program.replace("TURN", "one"))
    assert stack.preview(program.replace("TURN", "two")).changes == {"update": 1}


def test_renames_lose_nothing(stack, cluster):
    home = team(cluster)
    stack.up({"old": home})
    inside = cluster.create(
        manifests.merged(manifests.config_map(), {"metadata": {"namespace": home["metadata"]["name"]}})
    )

    refused = stack.up({"new": home}, check=False)
    assert "alias" in refused.errors[0]
    assert not stack.up(lambda: declare("aliased", home, aliases=[pulumi.Alias(name="old")]) and None).changes
    stack.configure(upsertExistingObjects=True)
    assert stack.up({"upserted": home}).changes.items() >= {"create": 1, "delete": 1}.items()
    stack.up(replace=stack.resources()["upserted"]["urn"])
    assert "deletionTimestamp" not in cluster.get(home)["metadata"]
    assert cluster.get(inside) == inside
    stack.destroy()
    assert cluster.find(home) is None


def test_import_then_remove_a_container(stack, cluster):
    both = web()
    containers(both).append({"name": "helper", "image": "example.invalid/helper:1"})
    cluster.kubectl("apply", "-n", cluster.namespace, "-f", "-", stdin=json.dumps(both))
    stack.import_("kube:apps/v1:Deployment", "web", f"{cluster.namespace}/web")
    assert stack.preview({"web": both}).ops["web"] == "same"
    stack.up({"web": web()}, skip_preview=False)
    assert [container["name"] for container in containers(cluster.get(both))] == ["app"]


def test_a_provider_edit_moves_resources_only_to_another_cluster(stack, cluster, second_cluster):
    home = team(cluster)

    def program(kubeconfig):
        declare("home", home, provider=declare_provider("explicit", {"kubeconfig": kubeconfig.read_text()}))

    stack.up(lambda: program(cluster.kubeconfig_for()))
    server = cluster._flat_kubeconfig["clusters"][0]["cluster"]["server"].replace("127.0.0.1", "localhost")
    run = stack.up(lambda: program(cluster.kubeconfig_for(server=server, tls_server_name="127.0.0.1")))
    assert (run.ops["explicit"], run.ops["home"]) == ("update", "same")
    assert stack.preview(lambda: program(second_cluster.kubeconfig_for())).ops["home"] == "replace"


@pytest.mark.parametrize(
    ("config", "manifest", "named"), [({"contxt": "prod"}, web(), "context"), ({}, web(replicas="2"), "spec.replicas")]
)
def test_bad_input_gets_one_message(make_stack, config, manifest, named):
    run = make_stack(config).up({"web": manifest}, check=False)
    assert not run.ok
    assert named in run.output
    assert "Traceback" not in run.output
