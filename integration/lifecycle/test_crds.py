"""CRD upgrades, and custom resources across them."""

import base64
import copy

import pytest

from integration.harness import manifests
from integration.harness.control_plane import ControlPlane
from integration.harness.plugin import PluginError
from integration.harness.polling import eventually
from integration.lifecycle.corpus import objects_in
from integration.lifecycle.samples import uid, with_labels, with_spec

METHODS = {
    "apply": {},
    "put": {"enableReplaceCRD": True},
    "client-side": {"enableServerSideApply": False, "enableReplaceCRD": False},
    "client-side put": {"enableServerSideApply": False},
}


def with_property(crd, name, schema):
    crd = copy.deepcopy(crd)
    for version in crd["spec"]["versions"]:
        version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][name] = schema
    return crd


def stored_as(crd, *names):
    template = crd["spec"]["versions"][0]
    return with_spec(crd, versions=[template | {"name": name, "storage": name == names[0]} for name in names])


@pytest.mark.parametrize("method", METHODS)
def test_an_upgrade_keeps_objects_and_what_others_wrote(make_provider, cluster, new_crd, method):
    client = {"service": {"namespace": "default", "name": "absent"}}
    conversion = {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}}
    crd = with_labels(with_spec(new_crd(), conversion=conversion), drop="1")
    resource = make_provider(METHODS[method] | {"enableDryRun": True}).create("crd", crd)
    widget = resource.provider.create("one", manifests.widget(crd)).outputs
    bundle = cluster._flat_kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"]
    injected = {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}
    cluster.patch(crd, {"metadata": {"labels": {"theirs": "1"}, "annotations": {"theirs": "1"}}, "spec": injected})

    upgraded = with_labels(with_property(crd, "colour", {"type": "string"}), drop=None)
    predicted = resource.preview(upgraded).outputs
    with cluster.audit.recording() as requests:
        assert resource.up(upgraded).op == "update"
    assert {request.verb for request in requests if request.writes} == {"update" if "put" in method else "patch"}
    live = cluster.get(crd)
    assert predicted["spec"] == live["spec"]
    assert base64.b64decode(live["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"])
    assert (
        live["metadata"]["labels"].keys() - {"app.kubernetes.io/managed-by"}
        == live["metadata"]["annotations"].keys()
        == {"theirs"}
    )
    assert uid(cluster.get(widget)) == uid(widget)
    resource.assert_quiet()


def test_switching_between_apply_and_put_replaces_nothing_and_leaves_nothing(make_provider, cluster, new_crd):
    crd = new_crd()
    resource = make_provider().create("crd", with_labels(crd, turn0="1"))
    assert resource.using(make_provider({"enableReplaceCRD": True})).preview().op == "same"
    for turn, (replace, verb) in enumerate([("true", "update"), ("false", "patch"), ("true", "update")], start=1):
        with cluster.audit.recording() as requests:
            assert (
                resource.up(manifests.annotated(with_labels(crd, **{f"turn{turn}": "1"}), replaceCRD=replace)).op
                == "update"
            )
        assert [request.verb for request in requests if request.writes][-1] == verb
        assert cluster.get(crd)["metadata"]["labels"] == {f"turn{turn}": "1"}


def test_a_patch_that_drops_a_stored_version_stops(provider, cluster, new_crd):
    crd = cluster.install_crd(new_crd(versions=["v1alpha1"]))
    cluster.patch(crd, {"spec": stored_as(crd, "v1", "v1alpha1")["spec"]})
    fields = {
        "metadata": {"name": crd["metadata"]["name"]},
        "spec": {"versions": stored_as(crd, "v1")["spec"]["versions"]},
    }
    dropping = manifests.annotated({"apiVersion": crd["apiVersion"], "kind": crd["kind"], **fields}, patchForce="true")
    resource = provider.resource("crd", dropping, patch=True)
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match="v1alpha1, which is still a stored version"):
            phase()
    cluster.patch(crd, {"status": {"storedVersions": ["v1"]}}, subresource="status")
    assert resource.up().op == "create"


def test_a_custom_resource_moves_between_versions_in_place(either_mode, cluster, new_crd):
    crd = cluster.install_crd(new_crd(versions=["v1", "v1beta1"]))
    old = either_mode.create("one", manifests.widget(crd, version="v1beta1", size=1))
    cluster.patch(crd, {"spec": {"versions": stored_as(crd, "v1")["spec"]["versions"]}})
    eventually(lambda: cluster.send("GET", cluster.path(old.outputs)).status_code == 404)
    either_mode.restart()
    assert old.refresh().op == "same"

    moved = either_mode.resource(
        "one", manifests.merged(manifests.widget(crd), {"spec": {"size": None}}), state=old.state
    )
    moved.preview()
    assert (moved.up().op, moved.uid, moved.outputs.get("spec", {})) == ("update", old.uid, {})
    moved.assert_quiet()


def test_both_spellings_of_an_extension_are_one(provider, cluster, new_crd):
    crd = new_crd({"type": "object", "x_kubernetes_preserve_unknown_fields": True})
    resource = provider.create("crd", crd)

    def spec_schema(obj):
        return obj["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]

    assert spec_schema(resource.outputs) == spec_schema(crd)
    assert resource.preview(with_spec(crd, versions=cluster.get(crd)["spec"]["versions"])).op == "same"


def test_a_crd_with_objects_is_not_deleted_unless_allowed(make_provider, cluster, new_crd):
    crd, provider = new_crd(), make_provider()
    resource = provider.create("crd", crd)
    widget = provider.create("one", manifests.widget(crd))
    with pytest.raises(PluginError, match=r"(?s)1 Widget object would be deleted.*PULUMI_K8S_ALLOW_DATA_LOSS"):
        resource.destroy(timeout=1)
    with pytest.raises(PluginError, match=r"1 Widget object would be deleted.*pulumi\.com/allowDataLoss"):
        resource.preview(with_spec(crd, scope="Cluster"))
    assert cluster.find(widget.outputs)
    resource.using(make_provider(env={"PULUMI_K8S_ALLOW_DATA_LOSS": "true"})).destroy()
    assert cluster.find(crd) is None
    assert widget.refresh().op == "delete"


def test_consent_in_the_new_inputs_carries_to_the_delete(provider, new_crd):
    crd = new_crd()
    resource = provider.create("crd", crd)
    provider.create("one", manifests.widget(crd))
    assert resource.up(manifests.annotated(with_spec(crd, scope="Cluster"), allowDataLoss="true")).op == "replace"


@pytest.mark.parametrize("method", ["apply", "put", "client-side"])
def test_gateway_api_upgrades_under_a_live_route(make_provider, corpus, method):
    # The new release installs a policy that refuses the old one, so each method gets a server of its own.
    with ControlPlane(controllers=False) as plane:
        provider = make_provider(METHODS[method] | {"namespace": "default"}, kubeconfig=plane.kubeconfig)
        resources = {name: provider.create(name, obj) for name, obj in objects_in(corpus / "gateway-api-1.4.1").items()}
        route = {"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "web"}}
        route = provider.create("route", route | {"spec": {"hostnames": ["web.example.com"]}})
        uids = {name: resource.uid for name, resource in resources.items()}

        for name, obj in objects_in(corpus / "gateway-api-1.6.1").items():
            resource = resources.setdefault(name, provider.resource(name, obj))
            expected = "update" if name in uids else "create"
            assert resource.preview(obj).op == resource.up(obj).op == expected
            assert resource.refresh().op == resource.preview().op == "same"

        assert uids.items() <= {name: resource.uid for name, resource in resources.items()}.items()
        assert uid(plane.get(route.outputs)) == route.uid
