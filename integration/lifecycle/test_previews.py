"""A preview shows what the update will do, writes nothing, and says when it could not check."""

import copy

import pytest

from integration.harness import manifests
from integration.harness.plugin import UNKNOWN, PluginError
from integration.harness.webhook import Denied, admission_webhook
from integration.harness.wire import has_unknown
from integration.lifecycle.positions import positions, with_value_at
from integration.lifecycle.samples import containers, core, env, service, web, with_labels

READ_ONLY = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


def assert_predicts(predicted, actual, path=""):
    """Whatever the preview calls known is what the update gave."""
    if isinstance(predicted, dict):
        for key, value in predicted.items():
            assert_predicts(value, actual.get(key), f"{path}.{key}")
    elif isinstance(predicted, list):
        for index, (item, other) in enumerate(zip(predicted, actual, strict=True)):
            assert_predicts(item, other, f"{path}[{index}]")
    else:
        assert predicted in (UNKNOWN, actual), path


def job():
    template = {"spec": {"restartPolicy": "Never", "containers": [{"name": "run", "image": "example.invalid/run:1"}]}}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "run-"},
        "spec": {"template": template},
    }


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize("manifest", [web(), service(type="NodePort"), job()], ids=lambda manifest: manifest["kind"])
def test_what_a_preview_calls_known_comes_true(make_provider, manifest, dry_run):
    resource = make_provider({"enableDryRun": dry_run}).resource("it", manifest)
    predicted = resource.preview().outputs
    assert (predicted["metadata"]["uid"], predicted["status"]) == (UNKNOWN, UNKNOWN)
    assert_predicts(predicted, resource.up().outputs)


@pytest.mark.parametrize("dry_run", [True, False])
def test_an_update_preview_keeps_what_will_not_change(make_provider, dry_run):
    resource = make_provider({"enableDryRun": dry_run}).create("web", service())
    predicted = resource.preview(service(type="NodePort")).outputs
    assert (predicted["metadata"]["uid"], predicted["spec"]["clusterIP"]) == (
        resource.uid,
        resource.outputs["spec"]["clusterIP"],
    )
    assert not has_unknown(predicted["metadata"])
    assert_predicts(predicted, resource.up(service(type="NodePort")).outputs)


def test_a_dry_run_shows_defaults_and_admission(provider, cluster):
    assert containers(provider.resource("web", web()).preview().outputs)[0]["imagePullPolicy"] == "IfNotPresent"

    def refuse(request):
        raise Denied("needs an owner label")

    with admission_webhook(cluster, refuse) as hook:
        with pytest.raises(PluginError, match="needs an owner label"):
            provider.resource("settings", manifests.config_map()).preview()
        hook.reachable = False
        provider.resource("settings", manifests.config_map()).preview()
    assert "a webhook does not answer" in provider.warnings[-1]


def test_without_dry_run_the_cluster_is_not_asked(make_provider, cluster):
    for config in {"enableDryRun": False}, {"enableServerSideApply": False}:
        with cluster.audit.recording() as requests:
            make_provider(config).resource("web", web()).preview()
        assert requests == []


def test_a_read_only_account_sees_the_same_diff_and_is_told_once(make_provider, cluster, new_crd):
    admin, crd = make_provider(), new_crd()
    reader = make_provider(kubeconfig=cluster.account(READ_ONLY, cluster_rules=READ_ONLY))
    resources = [
        admin.create(name, each) for name, each in {"crd": crd, "cm": manifests.config_map(), "web": web()}.items()
    ]
    resources.append(admin.resource("new", manifests.config_map("new")))

    def preview_as(provider):
        steps = [each.using(provider).preview(with_labels(each.manifest, a="1")) for each in resources]
        return [(step.op, step.paths) for step in steps]

    with cluster.audit.recording() as requests:
        assert preview_as(admin) == preview_as(reader)
    assert any(request.dry_run for request in requests)
    assert not any(request.writes for request in requests)
    (warning,) = reader.warnings
    assert "did not check" in warning
    assert "not allowed" in warning


@pytest.mark.parametrize(
    "cause", ["namespace does not exist", "CustomResourceDefinition must come first", "no cluster answers"]
)
def test_a_preview_falls_back_to_inputs_and_says_why_once(make_provider, new_crd, cause):
    config, manifest = {
        "namespace does not exist": ({"namespace": "not-yet"}, manifests.config_map(None)),
        "CustomResourceDefinition must come first": ({}, manifests.widget(new_crd(), None)),
        "no cluster answers": ({"kubeconfig": None}, manifests.config_map(None)),
    }[cause]
    provider = make_provider(config)
    for name in "ab":
        outputs = provider.resource(name, manifest).preview().outputs
        assert outputs["metadata"]["name"].startswith(f"{name}-")
        assert outputs["metadata"]["uid"] is UNKNOWN
    (warning,) = provider.warnings
    assert cause in warning


def test_a_custom_resource_is_not_judged_by_a_schema_that_the_run_changes(provider, new_crd):
    crd = new_crd()
    definition, widget = provider.create("crd", crd), provider.create("one", manifests.widget(crd))
    coloured = manifests.widget(crd, size=1, colour="red")
    with pytest.raises(PluginError, match=r"spec\.colour"):
        widget.preview(coloured)
    wider = copy.deepcopy(crd)
    wider["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["colour"] = {
        "type": "string"
    }
    definition.preview(wider)
    assert widget.preview(coloured).outputs["spec"] == coloured["spec"]
    definition.up(wider)
    assert widget.up(coloured).outputs["spec"] == coloured["spec"]


def test_a_server_warning_is_shown_once(provider):
    for name in "ab":
        endpoints = provider.resource(name, core("Endpoints", name))
        endpoints.preview()
        endpoints.up()
    assert ["deprecated" in warning for warning in provider.warnings] == [True]


SAMPLES = {
    "Deployment": lambda crd: web(env=env(A="1"), ports=[{"containerPort": 80}], resources={"limits": {"cpu": 1}}),
    "Service": lambda crd: with_labels(service(type="NodePort"), a="1"),
    "Secret": lambda crd: core("Secret", None, stringData={"a": "1"}, data={"b": "Mg=="}),
    "CustomResourceDefinition": lambda crd: crd,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_an_unknown_at_any_position_gives_a_sound_preview(provider, cluster, new_crd, kind):
    manifest = SAMPLES[kind](new_crd())
    existing = provider.create("existing", manifest)
    with cluster.audit.recording() as requests:
        for path in positions(manifest):
            if path[0] not in ("apiVersion", "kind"):
                unsure = with_value_at(manifest, path, UNKNOWN)
                assert existing.preview(unsure).op != "same", path
                existing.state, stored = None, existing.state
                assert existing.preview(unsure).op == "create", path
                existing.state = stored
    assert [request for request in requests if request.writes] == []


@pytest.mark.parametrize("dry_run", [True, False])
def test_what_a_new_load_balancer_gets_is_unknown(make_provider, dry_run):
    resource = make_provider({"enableDryRun": dry_run}).create("web", service())
    predicted = resource.preview(service(type="LoadBalancer")).outputs
    assert (predicted["status"], predicted["spec"]["ports"][0]["nodePort"]) == (UNKNOWN, UNKNOWN)
