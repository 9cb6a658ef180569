"""Patch resources."""

import json

import pytest

from integration.harness import manifests
from integration.harness.plugin import CheckFailed, PluginError
from integration.harness.wire import revealed
from integration.lifecycle.samples import containers, core, env, managers, web, with_labels


def web_patch(labels=None, **container):
    manifest = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "labels": labels or {"patched": "1"}},
    }
    if container:
        manifest["spec"] = {"template": {"spec": {"containers": [{"name": "app", **container}]}}}
    return manifests.annotated(manifest, patchForce="true", skipAwait="true")


def image(cluster):
    return containers(cluster.get(web()))[0]["image"]


@pytest.mark.parametrize("write", ["create", "apply"])
def test_deleting_a_patch_restores_what_it_displaced(either_mode, cluster, write):
    original = getattr(cluster, write)(manifests.web())
    patch = either_mode.resource("patch", web_patch(image="example.invalid/app:2", env=env(A="1")), patch=True)
    assert containers(patch.preview().outputs)[0]["image"] == "example.invalid/app:2"
    patch.up()
    patch.assert_quiet()
    patch.destroy()
    live = cluster.get(web())
    assert (live["spec"], live["metadata"].get("labels"), managers(live)) == (original["spec"], None, {"outside"})
    if write == "apply":
        cluster.apply(manifests.web(image="example.invalid/app:3"))  # its first owner has it back, so no conflict


def test_a_later_change_by_someone_else_stays(provider, cluster):
    cluster.create(manifests.web())
    patch = provider.create("patch", web_patch(image="example.invalid/app:2"), patch=True)
    cluster.patch(web(), [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "theirs:1"}])
    patch.destroy()
    assert image(cluster) == "theirs:1"


def test_the_first_value_survives_updates_and_returns_when_the_field_leaves_the_patch(provider, cluster):
    cluster.create(manifests.web())
    patch = provider.create("patch", web_patch(image="example.invalid/app:2"), patch=True)
    patch.up(manifests.annotated(web_patch(image="example.invalid/app:3"), patchFieldManager="renamed"))
    patch.refresh()
    assert containers(revealed(patch.preview(web_patch()).outputs))[0]["image"] == "example.invalid/app:1"
    patch.up(web_patch())
    assert image(cluster) == "example.invalid/app:1"
    patch.assert_quiet()
    patch.destroy()
    assert managers(cluster.get(web())) == {"outside"}


def test_patches_from_several_stacks_share_one_object(make_provider, cluster):
    owner = make_provider().create("settings", manifests.config_map(a="1"))
    patches = [
        make_provider(stack=name).create("patch", manifests.config_map(**{name: "x"}), patch=True)
        for name in ("one", "two")
    ]
    owner.assert_quiet()
    owner.up(manifests.config_map(a="2"))
    patches[0].destroy()
    assert cluster.get(owner.outputs)["data"] == {"a": "2", "two": "x"}
    patches[1].assert_quiet()
    owner.destroy()
    assert cluster.find(manifests.config_map()) is None
    patches[1].destroy()
    assert cluster.find(manifests.config_map()) is None


def test_an_unforced_patch_takes_nothing_even_from_kubectl(provider, cluster):
    cluster.create(manifests.config_map(a="1"), manager="kubectl-create")
    with pytest.raises(PluginError, match=r"data\.a, owned by kubectl-create"):
        provider.create("patch", manifests.config_map(a="2"), patch=True)


def test_a_patch_never_owns_its_object(provider, cluster, new_crd):
    widget = manifests.widget(cluster.install_crd(new_crd()))
    cluster.kubectl("apply", "-n", cluster.namespace, "-f", "-", stdin=json.dumps(widget))

    def noted(note):
        return manifests.merged(widget, {"spec": None, "metadata": {"annotations": {"note": note}}})

    patch = provider.create("patch", noted("a"), patch=True)
    assert patch.up(noted("b")).outputs["spec"] == {"size": 1}
    patch.destroy()
    live = cluster.get(widget)
    assert (live["spec"], "note" in live["metadata"]["annotations"]) == ({"size": 1}, False)

    cluster.delete(widget, wait=True)
    patch.preview()
    assert "target of a Patch does not exist" in provider.warnings[-1]
    with pytest.raises(PluginError, match="never creates its target"):
        patch.up(timeout=1)
    assert cluster.find(widget) is None


def test_a_patch_on_an_object_with_no_managers_is_undone_too(provider, cluster):
    cluster.patch(cluster.create(manifests.config_map(a="1")), {"metadata": {"managedFields": [{}]}})
    forced = manifests.annotated(manifests.config_map(a="2", b="2"), patchForce="true")
    provider.create("patch", forced, patch=True).destroy()
    assert cluster.get(forced)["data"] == {"a": "1"}


def test_a_patch_on_a_recreated_object_is_made_again(provider, cluster):
    target = core("ServiceAccount", "robot")
    cluster.create(target)
    patch = provider.create("patch", with_labels(target, a="1"), patch=True)
    cluster.delete(target, wait=True)
    cluster.create(target)
    assert (patch.refresh().op, patch.up().op) == ("delete", "create")


def test_a_patch_needs_a_name(provider):
    with pytest.raises(CheckFailed, match=r"metadata\.name"):
        provider.create("patch", manifests.config_map(None), patch=True)


def test_a_patch_takes_back_only_what_it_had(provider, cluster):
    cluster.create(manifests.config_map(a="1"), manager="kubectl-client-side-apply")
    patch = provider.create("patch", manifests.config_map(b="2"), patch=True)
    cluster.patch(patch.outputs, {"data": {"b": "edited"}}, manager="kubectl-edit")
    patch.refresh()
    assert patch.up().outputs["data"] == {"a": "1", "b": "2"}
    with pytest.raises(PluginError, match=r"data\.a, owned by kubectl-client-side-apply"):
        patch.up(manifests.config_map(a="9", b="2"))


def test_patches_with_different_options_do_not_conflict(provider, cluster):
    cluster.create(manifests.config_map())
    for name in "one", "two":
        manifest = manifests.annotated(manifests.config_map(**{name: "x"}), patchFieldManager=name)
        provider.create(name, manifest, patch=True).assert_quiet()
    assert managers(cluster.get(manifest)) == {"outside", "one", "two"}


def test_a_replaced_patch_never_removes_a_field_that_was_there_before(provider, cluster):
    cluster.create(manifests.config_map(a="first"))
    patch = provider.create("patch", manifests.annotated(manifests.config_map(a="2"), patchForce="true"), patch=True)
    patch.up(replace=True)
    patch.destroy()
    assert cluster.get(patch.manifest)["data"] == {"a": "2"}
    assert "data.a does not get its old value back" in provider.warnings[0]


def test_a_conflict_still_names_a_manager_that_the_patch_displaced(provider, cluster):
    cluster.create(manifests.config_map(a="1", b="1"))
    patch = provider.create("patch", manifests.annotated(manifests.config_map(a="2"), patchForce="true"), patch=True)
    with pytest.raises(PluginError, match="owned by outside"):
        patch.up(manifests.config_map(a="2", b="2"))


def test_a_patch_leaves_a_custom_resource_as_it_found_it(provider, cluster, new_crd):
    crd = cluster.install_crd(new_crd({"type": "object", "x-kubernetes-preserve-unknown-fields": True}))
    before = cluster.create(manifests.widget(crd, size=1, parts={}))
    forced = manifests.annotated(manifests.widget(crd, size=2, parts={"a": "1"}, extra={"b": 1}), patchForce="true")
    provider.create("patch", forced, patch=True).destroy()
    after = cluster.get(before)
    assert (after["spec"], managers(after)) == (before["spec"], {"outside"})


@pytest.mark.parametrize("manager", [{}, {"patchFieldManager": "chosen"}], ids=["its own manager", "a chosen one"])
@pytest.mark.parametrize("delete_first", [True, False], ids=["deleting first", "creating first"])
def test_a_replaced_patch_still_gives_the_old_value_back(provider, cluster, manager, delete_first):
    def setting(value):
        return manifests.annotated(manifests.config_map(a=value), patchForce="true", **manager)

    target = cluster.create(manifests.config_map(a="theirs"))
    patch = provider.create("note", setting("1"), patch=True)
    unforced = manifests.merged(setting("2"), {"metadata": {"annotations": {"pulumi.com/patchForce": None}}})
    options = {"replace_on_changes": ("data",), "delete_before_replace": delete_first}
    for phase in patch.preview, patch.up:
        assert phase(setting("2") if delete_first else unforced, **options).op == "replace"
    assert cluster.get(target)["data"] == {"a": "2"}
    patch.destroy()
    assert cluster.get(target)["data"] == {"a": "theirs"}
