"""What a preview says of one object's change, and of its mistakes."""

import pytest

from integration.harness import manifests
from integration.harness.client import ApiError
from integration.harness.manifests import merged
from integration.harness.plugin import CheckFailed, PluginError, Secret
from integration.harness.polling import eventually
from pulumi_resource_kube.model.quantities import is_refused

QUANTITY = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE])?$"
SPEC = {
    "type": "object",
    "properties": {
        "size": {"type": "integer"},
        "issuerRef": {"type": "object", "properties": {"name": {"type": "string"}}},
        "memory": {"x-kubernetes-int-or-string": True, "pattern": QUANTITY},
        "mode": {"type": "string", "enum": ["Fast"]},
    },
}


def web(replicas=2, **container):
    manifest = manifests.web(replicas=replicas)
    manifest["spec"]["template"]["spec"]["containers"][0] |= container
    return manifest


def env(host, password="canary-one"):
    return [{"name": "PASSWORD", "value": Secret(password)}, {"name": "DB_HOST", "value": host}]


def test_a_preview_names_items_and_counts_restarts(either_mode, namespace):
    resource = either_mode.create("web", web(env=env("a"), imagePullPolicy="IfNotPresent"))

    def said(manifest):
        either_mode.logs.clear()
        resource.preview(manifest)
        return [log.message for log in either_mode.logs if log.severity == "info" and not log.ephemeral]

    [text] = said(web(env=env("b", "canary-two"), imagePullPolicy="IfNotPresent"))
    assert text.splitlines() == [
        f"This will update Deployment {namespace}/web, which restarts 2 pods:",
        "  spec.template.spec.containers[app].env[PASSWORD].value changes (value hidden)",
        '  spec.template.spec.containers[app].env[DB_HOST].value: "a" => "b"',
    ]
    assert not said(web(env=env("a"), imagePullPolicy="IfNotPresent"))
    assert not said(web(5, env=env("a"), imagePullPolicy="IfNotPresent"))
    assert "restart" not in str(said(web(env=env("a"))))


@pytest.mark.parametrize("is_stored_first", [False, True])
@pytest.mark.parametrize(("is_server_side", "is_dry_run"), [(True, True), (True, False), (False, False)])
def test_a_new_order_that_goes_out_with_another_edit_counts_as_a_restart(
    is_stored_first, is_server_side, is_dry_run, make_provider, cluster
):
    provider = make_provider({"enableServerSideApply": is_server_side, "enableDryRun": is_dry_run})
    resource = provider.create("web", web(env=env("a")))
    reordered = env("a")[::-1]
    if is_stored_first:
        resource.up(web(env=reordered))
    before = cluster.get(web())["spec"]["template"]
    provider.logs.clear()
    resource.preview(web(3, env=reordered))
    said = " ".join(provider.messages("info"))
    resource.up(web(3, env=reordered))
    is_restarted = cluster.get(web())["spec"]["template"] != before
    assert is_restarted or not is_server_side
    assert ("restarts 2 pods" in said) == is_restarted
    assert said.count("env is reordered") == is_restarted


def test_mistakes_get_their_field_and_the_nearest_spelling(either_mode, cluster):
    crd = cluster.install_crd(manifests.crd(SPEC))
    schemas = f"/openapi/v3/apis/{crd['spec']['group']}/v1"
    eventually(lambda: "issuerRef" in str(cluster.kubectl("get", "--raw", schemas, check=False)))
    cases = [
        (web(imagee="a"), 'spec.template.spec.containers[0].imagee: unknown field "imagee". Did you mean image?'),
        (manifests.widget(crd, issuer_ref={}), 'spec.issuer_ref: unknown field "issuer_ref". Did you mean issuerRef?'),
        (manifests.widget(crd, size="3"), "spec.size: must be a whole number, but is text. Write it without quotes."),
        (manifests.widget(crd, issuerRef="a"), "spec.issuerRef: must be an object, but is text."),
        (manifests.widget(crd, memory="5MB"), 'spec.memory: "5MB" is not a quantity. Did you mean 5M or 5Mi?'),
    ]
    for index, (manifest, expected) in enumerate(cases):
        with pytest.raises(PluginError) as caught:
            either_mode.create(f"case{index}", manifest)
        assert caught.value.message == expected

    with pytest.raises(PluginError, match=r"(?s)is not a quantity.*spec\.mode: Unsupported value") as caught:
        either_mode.create("secret", manifests.widget(crd, memory=Secret("731MB"), mode="Slow"))
    assert "731" not in caught.value.message


def test_a_bad_quantity_fails_in_check(provider):
    with pytest.raises(CheckFailed) as caught:
        provider.resource("web", web(resources={"limits": {"memory": "512MB"}})).preview()
    path = "spec.template.spec.containers[0].resources.limits.memory"
    assert list(caught.value.failures) == [(path, '"512MB" is not a quantity. Did you mean 512M or 512Mi?')]


def test_check_refuses_just_the_quantities_that_the_server_does(cluster):
    for index, text in enumerate(
        ["1Gi", " 1Gi", "Gi", "1.", "+.5m", "1e3", "1E-3", "1E", "1K", "1ki", "1 Gi", "1e", ""]
    ):
        quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": f"q{index}"}}
        try:
            cluster.create(quota | {"spec": {"hard": {"memory": text}}})
            refusal = ""
        except ApiError as error:
            refusal = str(error)
        assert ("quantit" in refusal) == is_refused(text), text


def test_a_misspelt_kind_fails_the_preview_and_a_likely_one_passes(provider, cluster):
    widget = manifests.widget(cluster.install_crd(manifests.crd()))
    provider.create("one", widget)  # It waits until discovery has the kind.
    cases = [
        (widget | {"kind": "Wigdet"}, "kind: Widget"),
        (merged(widget, {"apiVersion": widget["apiVersion"].replace("example", "exmple")}), widget["apiVersion"]),
        (web() | {"kind": "Deploymnt"}, "kind: Deployment"),
        (web() | {"apiVersion": "v1"}, "apiVersion: apps/v1"),
    ]
    for index, (manifest, meant) in enumerate(cases):
        with pytest.raises(PluginError, match=f"Did you mean .*{meant}"):
            provider.resource(f"case{index}", manifest).preview()

    provider.resource("other", widget | {"kind": "WidgetSet"}).preview()
    assert "Unless you mean Widget" in provider.warnings[-1]


def test_a_misspelt_field_is_named_where_the_server_is_not_asked(make_provider):
    provider = make_provider({"enableDryRun": False})
    provider.resource("web", web(imagee="a", fromTheFuture=True)).preview()
    [warning] = provider.warnings
    assert "Did you mean image?" in warning
