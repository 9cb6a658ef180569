"""Real manifests, once applied or imported, show nothing more."""

import pytest

from integration.harness import manifests
from integration.harness.control_plane import ControlPlane
from integration.harness.provider import Provider, token_of
from integration.harness.wire import revealed
from integration.oracle.corpus import CRD, identity, plain_manifests
from integration.oracle.exceptions import is_kept_by_import
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import MISSING
from pulumi_resource_kube.schema.builtin import UNKNOWN_KIND, builtin_shape


@pytest.fixture
def place(request):
    """A cluster of the test's own, since the corpus installs webhooks and an APIService, and a provider for it."""
    with ControlPlane(controllers=request.param) as plane, Provider({"kubeconfig": plane.kubeconfig}) as provider:
        yield plane, provider


@pytest.mark.parametrize("place", [True], ids=["with controllers"], indirect=True)
def test_after_up_neither_refresh_nor_preview_nor_import_shows_anything(corpus, place):
    cluster, provider = place
    resources, shown = {}, []
    for manifest in plain_manifests(corpus):
        key = identity(manifest)
        resource = resources.setdefault(key, provider.resource("-".join(filter(None, key)), manifest))
        resource.up(manifests.annotated(manifest, skipAwait="true"))
    for key, resource in resources.items():
        steps = [phase() for _ in range(2) for phase in (resource.refresh, resource.preview)]
        if cluster.find(resource.manifest):  # a finished Job may have removed itself
            steps.append(provider.import_(token_of(resource.manifest), resource.id).preview())
        shown += [(key, step.op, step.paths) for step in steps if step.op != "same"]
    assert shown == []
    assert len(resources) > 150


@pytest.mark.parametrize("place", [False], ids=["without controllers"], indirect=True)
def test_importing_what_kubectl_created_gives_its_manifest_and_applying_that_changes_nothing(corpus, place):
    cluster, provider = place
    faults = []
    for key, manifest in {identity(obj): obj for obj in plain_manifests(corpus, large_crds=False)}.items():
        # `kubectl create` is credited with every default, and leaves no annotation to tell them by.
        before = cluster.install_crd(manifest) if key[0] == CRD else cluster.create(manifest, manager="kubectl-create")
        resource = provider.import_(token_of(manifest), Ref.of(before).id, name="-".join(filter(None, key)))
        shape = builtin_shape(Kind.of(manifest)) or UNKNOWN_KIND
        for edit in edits(manifest, rules_of(manifest).for_server(revealed(resource.inputs)), shape):
            is_folded = "stringData" in manifest and edit.path == ("data",)
            if edit.old is MISSING and not is_kept_by_import(edit.path) and not is_folded:
                faults.append(f"{key} gained {format_path(edit.path)}")
        if resource.preview().op != "same":
            faults.append(f"{key} shows {resource.preview().paths}")
        # The annotation makes it a real write, which removes whatever the inputs have lost.
        assert resource.up(manifests.annotated(resource.manifest, skipAwait="true")).op == "update"
        changes = edits(_content(before), _content(cluster.get(manifest)), UNKNOWN_KIND)
        faults += [f"{key} changed at {format_path(edit.path)}" for edit in changes]
    assert faults == []


def _content(live):
    ours = {"pulumi.com/skipAwait": None, "pulumi.com/heldBy": None}
    volatile = dict.fromkeys(("managedFields", "resourceVersion", "generation"))
    return manifests.merged(live, {"metadata": volatile | {"annotations": ours}, "status": None})
