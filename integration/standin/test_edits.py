"""Edits to an object that programs for pulumi-kubernetes make, and what they expect of each."""

import pytest

from integration.components.samples import job
from integration.harness import manifests
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.plugin import Secret


@pytest.fixture(params=["kube", "kubernetes"])
def make_either(request, make_provider, make_stand_in):
    return make_provider if request.param == "kube" else make_stand_in


def with_metadata(**fields):
    return merged(config_map(None), {"metadata": fields})


def test_a_generated_name_stays_beside_generate_name(make_either, cluster):
    settings = make_either().create("settings", config_map(None))
    before = settings.id, settings.uid
    assert settings.up(with_metadata(generateName="other-")).op == "update"
    assert (settings.id, settings.uid) == before
    assert cluster.get(settings.outputs)["metadata"]["generateName"] == "other-"
    settings.assert_quiet()
    assert settings.up(settings.manifest | {"data": {"a": "2"}}).op == "replace"
    assert settings.outputs["metadata"]["name"].startswith("other-")


def test_spelling_out_a_generated_name_is_no_change(make_either):
    provider = make_either({"enableConfigMapMutable": True})
    prefix = {"generateName": "made-"}
    for index, (before, after) in enumerate([({}, {}), (prefix, prefix), (prefix, {})]):
        settings = provider.create(f"settings-{index}", with_metadata(**before))
        uid = settings.uid
        named = with_metadata(name=settings.outputs["metadata"]["name"], **after)
        assert settings.up(named).op == "same"
        settings.assert_quiet()
        edit = settings.up(named | {"data": {"a": "2"}})
        assert (edit.op, list(edit.paths), edit.diff.delete_first, settings.uid) == ("update", ["data.a"], True, uid)


def pod(group, image):
    spec = {"containers": [{"name": "app", "image": "example.invalid/app:1"}]}
    spec[group] = [{"name": "edited", "image": image}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": group.lower()}, "spec": spec}


def test_an_edit_to_what_a_pod_or_a_job_runs_replaces_it_only_when_standing_in(make_either):
    provider = make_either()
    suspended = merged(job("step"), {"spec": {"suspend": True}})
    edits = [
        *([pod(group, f"example.invalid/app:{tag}") for tag in "12"] for group in ("containers", "initContainers")),
        [suspended, merged(suspended, {"spec": {"parallelism": 2}})],
    ]
    for before, after in edits:
        resource = provider.create(before["metadata"]["name"], annotated(before, skipAwait="true"))
        uid = resource.uid
        labelled = merged(resource.manifest, {"metadata": {"labels": {"a": "1"}}})
        assert resource.preview(labelled).op == "update"
        op = resource.up(annotated(after, skipAwait="true")).op
        assert (op, resource.uid == uid) == (("update", True) if provider.package == "kube" else ("replace", False))


def crd_with_status(**version):
    crd = manifests.crd()
    [served] = crd["spec"]["versions"]
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served["schema"]["openAPIV3Schema"]["properties"]["status"] = status
    served |= version
    return crd


@pytest.mark.parametrize("server_side", [True, False])
def test_a_status_that_is_no_subresource_is_a_field_like_any_other(make_either, cluster, server_side):
    provider = make_either({"enableServerSideApply": server_side})
    plain = manifests.widget(cluster.install_crd(crd_with_status()))
    widget = provider.create("one", plain | {"status": {"phase": "Up", "key": Secret("canary")}})
    assert cluster.get(plain)["status"] == {"phase": "Up", "key": "canary"}
    assert widget.outputs["status"] == {"phase": "Up", "key": Secret("canary")}
    widget.assert_quiet()

    provider.restart()
    assert widget.up(plain | {"status": {"phase": "Down"}}).paths.keys() == {"status.key", "status.phase"}
    assert cluster.get(plain)["status"] == {"phase": "Down"}
    cluster.patch(plain, {"status": {"phase": "Lost"}}, manager="kubectl-edit")
    provider.restart()
    assert (widget.refresh().op, widget.up().op) == ("update", "update")
    assert cluster.get(plain)["status"] == {"phase": "Down"}
    provider.restart()
    assert widget.up(plain).op == "update"
    assert not cluster.get(plain).get("status")


def test_a_status_in_another_stack_keeps_its_secret(make_provider, cluster):
    plain = manifests.widget(cluster.install_crd(crd_with_status()))
    make_provider(stack="theirs").create("one", plain | {"status": {"key": Secret("canary")}})
    patch = make_provider().create("one", merged(plain, {"spec": None, "metadata": {"labels": {"a": "1"}}}), patch=True)
    assert patch.outputs["status"] == {"key": Secret("canary")}


def test_a_status_that_is_a_subresource_is_the_operators(make_either, cluster):
    """Even where the object was checked before its kind was served."""
    provider = make_either()
    crd = crd_with_status(subresources={"status": {}})
    saved = manifests.widget(crd) | {"status": {"phase": "Stale"}}
    widget = provider.resource("one", saved)
    early = widget.preview().inputs
    cluster.install_crd(crd)
    widget.state = provider.plugin.create(widget.urn, early)
    cluster.patch(saved, {"status": {"phase": "Up"}}, subresource="status")
    provider.restart()
    widget.assert_quiet()
    assert widget.up().op == "same"
    assert "status" not in widget.inputs


def test_both_folders_are_rendered(make_either, tmp_path):
    for name, manifest in ("settings", config_map()), ("definition", manifests.crd()):
        make_either({"renderYamlToDirectory": name}).create(name, manifest)
        assert sorted(each.name for each in (tmp_path / name).iterdir()) == ["0-crd", "1-manifest"]
