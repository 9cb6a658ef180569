"""A new resource takes over an object that runs: which one, what its preview says, and whose the fields are then."""

import re

import pytest

from integration.harness import manifests
from integration.harness.plugin import PluginError
from integration.harness.programs import declare_component
from integration.lifecycle.samples import uid, web, with_labels, with_spec

GROUP = "kube:yaml/v2:ConfigGroup"


def adopting(manifest, live):
    return manifests.annotated(manifest, adoptUID=uid(live))


def test_the_annotation_adopts_its_object_and_is_then_no_part_of_it(either_mode, cluster):
    live = cluster.create(web(), manager="kubectl-create")
    resource = either_mode.resource("web", adopting(web(), live))
    resource.preview()
    resource.up()
    adopted = cluster.get(web())
    assert uid(adopted) == uid(live)
    assert adopted["spec"] == live["spec"]
    assert "pulumi.com/adoptUID" not in adopted["metadata"]["annotations"]
    resource.assert_quiet()
    assert resource.up(web()).op == "same"
    assert resource.up(manifests.annotated(web(), adoptUID="another")).op == "same"


def test_another_object_of_the_name_is_refused_and_an_absent_one_is_created(provider, cluster):
    settings = manifests.config_map(a="ours")
    first = cluster.create(manifests.config_map(a="theirs"), manager="kubectl-create")
    cluster.delete(first, wait=True)
    second = cluster.create(manifests.config_map(a="theirs"), manager="kubectl-create")
    resource = provider.resource("settings", adopting(settings, first))
    for phase in resource.preview, resource.up:
        with pytest.raises(PluginError, match=r"not the object that pulumi\.com/adoptUID names") as caught:
            phase()
    assert cluster.get(settings) == second

    advised = re.search(r'set that annotation to "(.*)"', caught.value.message)[1]
    resource.up(manifests.annotated(settings, adoptUID=advised))
    assert resource.uid == uid(second)

    absent = provider.create("absent", adopting(manifests.config_map("absent"), first))
    assert "annotations" not in cluster.get(absent.manifest)["metadata"]


def test_a_later_replacement_makes_a_new_object(provider, cluster):
    frozen = manifests.config_map(a="1") | {"immutable": True}
    live = cluster.create(frozen, manager="kubectl-create")
    resource = provider.create("settings", adopting(frozen, live))
    edited = adopting(frozen | {"data": {"a": "2"}}, live)
    assert resource.preview(edited).op == resource.up(edited).op == "replace"
    assert resource.uid != uid(live)


def test_a_rename_keeps_the_object_even_if_its_adoption_fails(provider, cluster):
    live = cluster.create(web())
    old = provider.create("old", adopting(web(), live))
    provider.restart()
    new = provider.resource("new", adopting(with_spec(web(), minReadySeconds=-1), live))
    with pytest.raises(PluginError, match="minReadySeconds"):
        new.up()
    with pytest.raises(PluginError, match="has yet to take it over"):
        old.destroy()

    new.up(adopting(web(), live))
    old.destroy()
    assert uid(cluster.get(web())) == uid(live)


def test_a_group_adopts(stack, cluster):
    objects = [web(2), with_labels(manifests.config_map(), team="shop")]
    found = [cluster.create(each, manager="kubectl-create") for each in objects]
    objs = list(map(adopting, objects, found))
    stack.up(lambda: declare_component(GROUP, "shop", {"objs": objs}))
    assert [uid(cluster.get(each)) for each in objects] == list(map(uid, found))
    assert cluster.get(web())["spec"] == found[0]["spec"]
