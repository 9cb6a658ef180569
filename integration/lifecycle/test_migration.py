"""Taking over objects that other tools, or our other mode, wrote."""

import json

import pytest

from integration.harness import manifests
from integration.harness.plugin import State
from integration.lifecycle.samples import containers, env, managers, web, with_labels, with_spec
from pulumi_resource_kube.model.annotations import LAST_APPLIED

TOKEN = "kube:apps/v1:Deployment"


def before():
    manifest = with_labels(web(env=env(A="1", B="2")), keep="1", drop="1")
    containers(manifest).append({"name": "helper", "image": "example.invalid/helper:1"})
    return manifest


def after():
    return with_labels(web(env=env(A="1"), image="example.invalid/app:2"), keep="1")


def imported(provider):
    return provider.import_(TOKEN, "web", name="web")


def by_kubectl(*flags):
    def write(cluster, provider, make_provider):
        cluster.kubectl("apply", "-n", cluster.namespace, "-f", "-", *flags, stdin=json.dumps(before()))
        return imported(provider)

    return write


def by_predecessor(manager, write_with):
    def write(cluster, provider, make_provider):
        live = getattr(cluster, write_with)(before(), manager=manager)
        inputs = manifests.merged(before(), {"metadata": {"namespace": cluster.namespace}})
        outputs = live | {"__inputs": inputs, "__initialApiVersion": "apps/v1", "__fieldManager": manager}
        return provider.resource("web", before(), state=State(f"{cluster.namespace}/web", outputs, inputs))

    return write


def by_us(server_side):
    def write(cluster, provider, make_provider):
        return make_provider({"enableServerSideApply": server_side}).create("web", before()).using(provider)

    return write


def untracked(cluster, provider, make_provider):
    cluster.patch(cluster.create(before()), {"metadata": {"managedFields": [{}]}})
    return imported(provider)


WRITERS = {
    "kubectl apply": by_kubectl(),
    "kubectl apply --server-side": by_kubectl("--server-side"),
    "pulumi-kubernetes client-side": by_predecessor("pulumi-kubernetes", "create"),
    "pulumi-kubernetes server-side": by_predecessor("pulumi-kubernetes-0a1b2c3d", "apply"),
    "our client-side mode": by_us(False),
    "our server-side mode": by_us(True),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_leaves_the_program_leaves_the_object(writer, either_mode, cluster, make_provider):
    resource = WRITERS[writer](cluster, either_mode, make_provider)
    cluster.patch(web(), {"metadata": {"labels": {"audit": "kept"}}})
    resource.refresh()
    uid, entries = resource.uid, managers(cluster.get(web()))

    with cluster.audit.recording() as requests:
        predicted = resource.preview(after()).outputs
    assert not [request for request in requests if request.writes]
    assert managers(cluster.get(web())) == entries
    assert resource.up(after()).op == "update"

    live = cluster.get(web())
    assert [(container["name"], container["env"]) for container in containers(live)] == [("app", env(A="1"))]
    assert live["metadata"]["labels"].keys() - {"app.kubernetes.io/managed-by"} == {"keep", "audit"}
    assert LAST_APPLIED not in live["metadata"]["annotations"]
    assert (live["metadata"]["uid"], predicted["spec"]) == (uid, live["spec"])
    assert "outside" in managers(live)
    assert not [warning for warning in either_mode.warnings if "is not ready" not in warning]
    resource.assert_quiet()


def test_an_object_with_no_managers_is_taken_over_too(provider, cluster):
    resource = untracked(cluster, provider, None)
    predicted = resource.preview(after()).outputs
    resource.up(after())
    assert [container["name"] for container in containers(cluster.get(web()))] == ["app"]
    assert predicted["spec"] == resource.outputs["spec"]


def test_migration_runs_once(provider, cluster):
    resource = WRITERS["kubectl apply"](cluster, provider, None)
    resource.up(after())
    cluster.patch(web(), {"metadata": {"labels": {"later": "1"}}}, manager="kubectl-client-side-apply")
    resource.up(with_spec(after(), replicas=2))
    assert cluster.get(web())["metadata"]["labels"] == {"keep": "1", "later": "1"}


def test_a_preview_sees_a_change_that_is_valid_only_after_migration(provider, cluster):
    cluster.create(web(livenessProbe={"httpGet": {"port": 80}}), manager="kubectl-client-side-apply")
    resource, probing_by_command = imported(provider), web(livenessProbe={"exec": {"command": ["true"]}})
    assert "httpGet" not in containers(resource.preview(probing_by_command).outputs)[0]["livenessProbe"]
    assert "httpGet" not in containers(resource.up(probing_by_command).outputs)[0]["livenessProbe"]


def test_modes_can_alternate_without_leaving_a_field_behind(make_provider, cluster):
    modes = [make_provider({"enableServerSideApply": flag}) for flag in (True, False)]
    resource = modes[0].create("settings", manifests.config_map(key0="x"))
    for turn in range(1, 5):
        assert resource.using(modes[turn % 2]).preview().op == "same"
        assert resource.up(manifests.config_map(**{f"key{turn}": "x"})).op == "update"
        assert cluster.get(resource.outputs)["data"] == {f"key{turn}": "x"}
    assert len(managers(cluster.get(resource.outputs))) == 1


def test_a_writer_that_keeps_racing_loses_nothing(provider, cluster, background):
    cluster.create(manifests.config_map(a="1", b="2"), manager="kubectl-client-side-apply")
    resource = provider.import_("kube:core/v1:ConfigMap", "settings")
    labels = {f"race{turn}": "1" for turn in range(40)}
    racing = background(lambda: [cluster.patch(resource.outputs, with_labels({}, **{key: "1"})) for key in labels])
    resource.up(manifests.config_map(a="1"))
    racing.result()
    live = cluster.get(resource.outputs)
    assert (live["data"], live["metadata"]["labels"]) == ({"a": "1"}, labels)
    (theirs,) = [entry for entry in live["metadata"]["managedFields"] if entry["manager"] == "outside"]
    assert theirs["fieldsV1"]["f:metadata"]["f:labels"].keys() >= {f"f:{key}" for key in labels}


def test_a_field_that_goes_without_showing_in_the_diff_is_announced(make_provider, cluster):
    cluster.kubectl("apply", "-f", "-", stdin=manifests.config_map(a="1", undeclared="x"))
    provider = make_provider({"upsertExistingObjects": True})
    provider.resource("settings", manifests.config_map(a="1")).preview()
    (warning,) = provider.warnings
    assert warning.endswith("removes what the program does not declare: data.undeclared.")
