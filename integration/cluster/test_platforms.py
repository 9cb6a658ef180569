"""What managed clusters and their gateways do, played on the real API server with RBAC, admission and a proxy."""

import json
import re

import pytest

from integration.components.samples import RELEASE, write_chart
from integration.harness import proxy as faults
from integration.harness.cluster import unique
from integration.harness.manifests import annotated, config_map, crd, merged, widget
from integration.harness.plugin import PluginError
from integration.harness.webhook import admission_webhook
from pulumi_resource_kube.cluster.snapshot import Snapshot


def allowed(*verbs):
    return [{"apiGroups": [""], "resources": ["configmaps"], "verbs": list(verbs)}]


def not_found(name, kind):
    status = {"apiVersion": "v1", "kind": "Status", "code": 404, "reason": "NotFound"}
    status |= {"message": f'{kind} "{name}" not found', "details": {"name": name, "kind": kind}}
    return lambda exchange: exchange.answer(404, json.dumps(status).encode(), [("Content-Type", "application/json")])


def refusal(code, reason):
    return lambda exchange: exchange.answer_status(code, reason, "the server does not allow this method")


def throttled_in_plain_text(exchange):
    exchange.answer(429, b"Too Many Requests", [("Content-Type", "text/plain")])


def test_an_account_that_may_create_and_not_patch_creates(make_provider, provider, cluster):
    narrow = make_provider(kubeconfig=cluster.account(allowed("get", "create", "delete")))
    settings = narrow.resource("settings", config_map(a="1", b="2"))
    assert settings.preview().op == "create"
    assert not narrow.warnings
    assert cluster.find(config_map()) is None
    settings.up()
    settings.assert_quiet()
    with pytest.raises(PluginError, match="already exists"):
        narrow.create("twin", config_map())
    with pytest.raises(PluginError, match="cannot patch"):
        settings.up(config_map(a="3"))
    settings.using(provider).up(config_map(a="3"))
    assert cluster.get(config_map())["data"] == {"a": "3"}


def test_an_account_that_may_do_neither_is_told_that_it_may_not_create(make_provider, cluster):
    with pytest.raises(PluginError, match="cannot create"):
        make_provider(kubeconfig=cluster.account(allowed("get"))).create("settings", config_map())


@pytest.mark.parametrize(
    "answer",
    [not_found("settings", "namespaces.example"), refusal(405, "MethodNotAllowed"), refusal(415, "Unsupported")],
    ids=["404", "405", "415"],
)
@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_a_kind_that_no_patch_creates_is_created(make_provider, proxy, cluster, answer, reply_is_lost):
    posts = [faults.reset_after_commit] * reply_is_lost
    proxy.choose = lambda seen: answer if seen.method == "PATCH" else posts.pop() if posts else None
    settings = make_provider(kubeconfig=proxy.kubeconfig).create("settings", config_map(a="1", b="2"))
    proxy.heal()
    settings.up(config_map(a="3"))
    assert cluster.get(config_map())["data"] == {"a": "3"}


def test_a_kind_like_openshifts_project_is_created(make_provider, proxy, cluster):
    """A Project is a view of a Namespace, and a patch of one that does not exist is answered for the Namespace."""
    project = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": unique("project")}}
    answer = not_found(cluster.delete_later(project)["metadata"]["name"], "namespaces")
    proxy.choose = lambda seen: answer if seen.method == "PATCH" else None
    assert make_provider(kubeconfig=proxy.kubeconfig).create("project", project).uid


def webhook_configuration():
    selector = {"matchExpressions": [{"key": "team", "operator": "In", "values": ["a"]}]}
    hook = {"admissionReviewVersions": ["v1"], "sideEffects": "None", "clientConfig": {"url": "https://hook.invalid/"}}
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": unique("hooks")},
        "webhooks": [hook | {"name": "a.example.com"}, hook | {"name": "b.example.com", "namespaceSelector": selector}],
    }


def service_account():
    return {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": "app"},
        "imagePullSecrets": [{"name": "a"}],
    }


def as_aks(cluster, manifest):
    addition = {"key": "control-plane", "operator": "NotIn", "values": ["true"]}
    live = cluster.get(manifest)
    live["webhooks"][1]["namespaceSelector"]["matchExpressions"].append(addition)
    return cluster.replace(live, manager="admissionsenforcer")


def as_openshift(cluster, manifest):
    secrets = [*manifest["imagePullSecrets"], {"name": "app-dockercfg"}]
    return cluster.apply(manifest | {"imagePullSecrets": secrets}, force=True, manager="openshift.io/pull-secrets")


def content(obj):
    return {key: value for key, value in obj.items() if key != "metadata"}


@pytest.mark.parametrize("met_by", ["update", "refresh", "refresh in client-side mode"])
@pytest.mark.parametrize(
    ("declare", "edit", "path"),
    [
        (webhook_configuration, as_aks, "webhooks[1].namespaceSelector"),
        (service_account, as_openshift, "imagePullSecrets"),
    ],
)
def test_a_platforms_edit_comes_with_the_option_that_quiets_it(make_provider, cluster, declare, edit, path, met_by):
    provider, manifest = make_provider({"enableServerSideApply": "client" not in met_by}), declare()
    resource = provider.create("edited", cluster.delete_later(manifest))
    edited, changed = edit(cluster, manifest), merged(manifest, {"metadata": {"labels": {"a": "b"}}})
    if met_by == "update":
        with pytest.raises(PluginError) as conflict:
            resource.preview(changed)
        said = conflict.value.message
    else:
        assert resource.refresh().op == "update"
        said = "\n".join(provider.messages("info"))
    advised = json.loads(re.search(r"ignoreChanges: (\[.*\])", said)[1])
    assert advised == [path]

    resource = provider.resource("edited", manifest, state=resource.state, ignore_changes=advised)
    resource.assert_quiet()
    assert resource.up(changed).op == "update"
    resource.assert_quiet()
    assert content(cluster.get(manifest)) == content(edited)


def test_a_platforms_edit_is_no_drift_of_a_release(provider, cluster, tmp_path):
    hooks, account = cluster.delete_later(webhook_configuration()), service_account()
    release = provider.create("app", {"chart": write_chart(tmp_path / "chart", hooks, account)}, token=RELEASE)
    as_aks(cluster, hooks)
    as_openshift(cluster, account)
    assert release.refresh().op == release.preview().op == "same"
    assert not provider.warnings


def test_an_edit_by_hand_is_not_advised_away(provider, cluster):
    account = provider.create("account", service_account())
    cluster.patch(account.outputs, {"imagePullSecrets": [{"name": "b"}]}, manager="kubectl.exe")
    assert account.refresh().op == "update"
    account.up()
    assert cluster.get(account.outputs)["imagePullSecrets"] == [{"name": "a"}]
    assert "ignoreChanges" not in str(provider.messages())


def test_a_platforms_edit_at_admission_is_quiet(provider, cluster):
    def add_secret(request):
        if {"name": "added"} not in request["object"].get("imagePullSecrets", [{"name": "added"}]):
            return [{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "added"}}]
        return None

    with admission_webhook(cluster, add_secret, resources=["serviceaccounts"]):
        account = provider.create("account", service_account())
        account.assert_quiet()
        account.up(merged(service_account(), {"metadata": {"labels": {"a": "b"}}}))
        account.assert_quiet()
    assert account.outputs["imagePullSecrets"] == [{"name": "a"}, {"name": "added"}]


async def test_a_gateway_that_throttles_from_the_first_request_is_waited_for(connect, proxy):
    proxy.inject(*[throttled_in_plain_text] * 5)
    assert await connect(proxy.kubeconfig).apply(config_map(), manager="m")


async def test_a_throttled_api_is_not_taken_for_a_broken_one(connect, proxy):
    proxy.inject(throttled_in_plain_text, when=lambda seen: seen.path == "/api/v1")
    api = connect(proxy.kubeconfig)
    _, served = await Snapshot(api.cluster).version_and_kinds(api.operation)
    assert "ConfigMap" in {kind.name for kind in served}


GATEWAYS = {
    "a page for a delete": (faults.gateway_404, lambda seen: seen.method == "DELETE"),
    "a status for a delete": (not_found("one", "things"), lambda seen: seen.method == "DELETE"),
    "a page for all but discovery": (faults.gateway_404, lambda seen: seen.path != "/apis"),
    "a status about its own object": (not_found("c-1", "clusters"), lambda seen: seen.path != "/apis"),
}


@pytest.mark.parametrize("gateway", GATEWAYS)
@pytest.mark.parametrize("is_custom", [False, True])
def test_a_gateways_404_does_not_make_an_object_gone(make_provider, proxy, cluster, gateway, is_custom):
    manifest = widget(cluster.install_crd(crd())) if is_custom else config_map("one")
    manifest = annotated(manifest, deletionPropagationPolicy="background")  # The collector is slow to see a new kind.
    resource = make_provider(kubeconfig=proxy.kubeconfig).create("one", manifest)
    answer, applies = GATEWAYS[gateway]
    proxy.choose = lambda seen: answer if applies(seen) else None
    with pytest.raises(PluginError, match=r"404|not found"):
        resource.destroy()
    if "delete" not in gateway:
        with pytest.raises(PluginError, match=r"404|not found"):
            resource.refresh()
    proxy.inject(answer, when=lambda seen: seen.method == "DELETE")
    resource.destroy()
    assert cluster.find(manifest) is None
