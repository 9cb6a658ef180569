"""Replacements that lose nothing. Which fields need one is proved in integration/oracle."""

import pytest

from integration.harness import manifests
from integration.harness.cluster import unique
from integration.harness.plugin import UNKNOWN, PluginError
from integration.lifecycle.positions import with_value_at
from integration.lifecycle.samples import bind, claim, core, rule, service, team, uid, web, with_labels, with_spec


def test_a_claim_keeps_its_data_through_every_edit(provider, cluster):
    name = unique("slow")
    storage_class = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
    cluster.delete_later(
        cluster.create(storage_class | {"provisioner": "none.example.com", "allowVolumeExpansion": True})
    )
    csi = {"driver": "none.example.com", "volumeHandle": "h1"}
    disk = {"storageClassName": name, "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "csi": csi}
    cluster.delete_later(cluster.create(core("PersistentVolume", name, spec=disk)))
    data = provider.create("data", claim("1Gi", name))
    first = data.uid

    assert data.up(claim("2Gi", name)).outputs["spec"]["volumeName"] == name
    with pytest.raises(PluginError, match="less than"):
        data.up(claim("500Mi", name))
    for phase in data.preview, data.up:
        with pytest.raises(PluginError, match=rf"data loss.*volume {name}.*allowDataLoss"):
            phase(claim("2Gi", "fast"))
    assert uid(cluster.get(claim())) == first
    assert data.up(manifests.annotated(claim("2Gi", "fast"), allowDataLoss="true", skipAwait="true")).op == "replace"


def test_replace_on_changes_meets_the_data_guard_too(provider, cluster):
    manifest = manifests.annotated(claim(), skipAwait="true")
    resource = provider.create("data", manifest)
    bind(cluster, manifest)
    with pytest.raises(PluginError, match="data loss"):
        resource.up(with_labels(manifest, a="1"), replace_on_changes=("metadata",))


@pytest.mark.parametrize(
    ("when_deleted", "template_name", "refused"),
    [("Retain", "data", False), ("Delete", "data", True), ("Retain", "other", True)],
)
def test_a_stateful_set_is_replaced_only_if_its_claims_follow(provider, cluster, when_deleted, template_name, refused):
    def database(size, name):
        template = {key: claim(size, name=name)[key] for key in ("metadata", "spec")}
        policy = {"whenDeleted": when_deleted}
        return with_spec(
            web(0) | {"kind": "StatefulSet"},
            volumeClaimTemplates=[template],
            persistentVolumeClaimRetentionPolicy=policy,
        )

    resource = provider.create("db", database("1Gi", "data"))
    bind(cluster, cluster.create(claim(name="data-web-0")))
    edited = with_spec(database("1Gi", template_name), minReadySeconds=1)
    if refused:
        with pytest.raises(PluginError, match=r"data loss.*data-web-0"):
            resource.preview(edited, replace_on_changes=("spec",))
    else:
        assert resource.preview(edited, replace_on_changes=("spec",)).op == "replace"


def test_a_namespace_with_claims_is_not_replaced(provider, cluster):
    resource = provider.create("team", team(cluster))
    bind(cluster, cluster.create(manifests.merged(claim(), {"metadata": {"namespace": resource.id}})))
    with pytest.raises(PluginError, match="1 PersistentVolumeClaim object would be deleted"):
        resource.up(team(cluster))


def test_an_invalid_replacement_leaves_the_old_object(either_mode, cluster):
    resource = either_mode.create("web", service())
    with pytest.raises(PluginError, match=r"spec\.ports: Required") as caught:
        resource.up(service(ports=[]))
    assert "replaceOnChanges" not in caught.value.message
    with pytest.raises(PluginError, match=r"old one stays.*70000"):
        resource.up(service(clusterIP="None", ports=[{"port": 70000}]))
    assert uid(cluster.get(service())) == resource.uid


def test_a_replacement_may_reuse_the_port_and_address_of_the_old_object(provider):
    resource = provider.create("web", service(type="NodePort"))
    held = {key: resource.outputs["spec"][key] for key in ("type", "ports", "clusterIP")}
    assert resource.up(service(**held)).op == "update"
    for phase in resource.preview, resource.up:
        assert phase(with_labels(service(**held), a="1"), replace_on_changes=("metadata",)).op == "replace"


def test_an_immutable_field_of_a_custom_resource_fails_with_its_path(provider, cluster, new_crd):
    zone = {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "pick once"}]}
    crd = cluster.install_crd(new_crd({"type": "object", "properties": {"size": {"type": "integer"}, "zone": zone}}))
    widget = provider.create("one", manifests.widget(crd, size=1, zone="a"))
    assert widget.up(manifests.widget(crd, size=2, zone="a")).op == "update"
    moved = manifests.widget(crd, size=3, zone="b")
    with pytest.raises(PluginError, match=r'(?s)pick once.*replaceOnChanges: \["spec\.zone"\]'):
        widget.preview(moved)
    assert widget.up(moved, replace_on_changes=("spec.zone",)).outputs["spec"] == {"size": 3, "zone": "b"}


@pytest.mark.parametrize(
    ("name", "extra", "config", "op", "delete_first"),
    [
        ("settings", {}, {}, "update", True),
        ("settings", {"immutable": True}, {}, "replace", True),
        (None, {}, {}, "replace", False),
        (None, {}, {"enableConfigMapMutable": True}, "update", False),
    ],
)
def test_new_data_in_a_config_map(make_provider, name, extra, config, op, delete_first):
    resource = make_provider(config).create("settings", manifests.config_map(name, a="1") | extra)
    edited = manifests.config_map(name, a="2") | extra
    for step in resource.preview(edited), resource.up(edited):
        assert (step.op, step.diff.delete_first, step.outputs["data"]) == (op, delete_first, {"a": "2"})


def test_a_new_name_is_created_before_the_old_is_deleted(provider, cluster):
    step = provider.create("settings", manifests.config_map("old")).up(manifests.config_map("new"))
    assert (step.paths, step.diff.delete_first) == ({"metadata.name": "update_replace"}, False)
    assert cluster.find(manifests.config_map("old")) is None


def test_only_a_namespace_takes_its_dependents_with_it(provider, cluster):
    """The engine diffs a dependent with whole properties unknown, and deletes it first if told to replace."""
    home = provider.create("team", team(cluster))
    inside = manifests.merged(manifests.config_map() | {"immutable": True}, {"metadata": {"namespace": home.id}})
    resource = provider.create("settings", inside)

    def replaced_with(key):
        return provider.plugin.diff(resource.urn, resource.state, resource.inputs | {key: UNKNOWN}).replaces

    assert (replaced_with("data"), replaced_with("metadata")) == (False, False)
    home.preview(with_labels(home.manifest, a="1"), replace_on_changes=("metadata",))
    assert replaced_with("metadata")


@pytest.mark.parametrize("obstacle", ["a missing prerequisite", "no right to create"])
def test_a_successor_that_cannot_be_validated_leaves_the_old_object(provider, make_provider, cluster, obstacle):
    pod = manifests.annotated(core("Pod", "one", spec=web()["spec"]["template"]["spec"]), skipAwait="true")
    resource, edited = provider.create("one", pod), with_spec(pod, priorityClassName="misspelt")
    if obstacle == "no right to create":
        resource.using(make_provider(kubeconfig=cluster.account([rule("pods", "get", "patch", "delete")])))
        edited = with_spec(pod, hostname="other")
    assert resource.preview(edited).op == "replace"
    with pytest.raises(PluginError, match="old one stays"):
        resource.up(edited)
    assert "deletionTimestamp" not in cluster.get(pod)["metadata"]


def test_the_guard_goes_by_the_live_retention_policy(provider, cluster):
    template = {key: claim()[key] for key in ("metadata", "spec")}
    manifest = with_spec(web(0) | {"kind": "StatefulSet"}, volumeClaimTemplates=[template], serviceName="a")
    resource = provider.create("db", manifest)
    bind(cluster, cluster.create(claim(name="data-web-0")))
    cluster.patch(manifest, {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}})
    with pytest.raises(PluginError, match="data loss"):
        resource.preview(with_spec(manifest, serviceName="b"), replace_on_changes=("spec",))


def test_an_unknown_does_not_trip_the_guard(provider, cluster):
    manifest = manifests.annotated(claim(), skipAwait="true")
    resource = provider.create("data", manifest)
    bind(cluster, manifest)
    for path in ("metadata", "name"), ("metadata", "namespace"), ("spec", "storageClassName"):
        assert resource.preview(with_value_at(manifest, path, UNKNOWN)).op == "update"


def test_the_autonamed_annotation_cannot_be_lost_or_borrowed(provider, cluster):
    generated = provider.create("generated", manifests.config_map(None))
    cluster.patch(generated.outputs, {"metadata": {"annotations": None}}, manager="kubectl-edit")
    generated.assert_quiet()
    saved = provider.create("saved", manifests.annotated(manifests.config_map(a="1"), autonamed="true"))
    assert saved.up(manifests.annotated(manifests.config_map(a="2"), autonamed="true")).op == "update"
