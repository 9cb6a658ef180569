"""The plain manifests of the corpus, in an order in which they can all be installed in one cluster."""

from integration.harness import manifests
from integration.harness.client import ref
from pulumi_resource_kube.manifests.objects import read_manifests
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.schema.builtin import builtin_scope

CRD = "CustomResourceDefinition"


def plain_manifests(corpus, *, large_crds=True):
    """Each project that names no namespace gets one of its own. A later project may repeat an earlier one's object."""
    found = []
    for project in sorted(path for path in corpus.iterdir() if path.is_dir() and not (path / "Chart.yaml").exists()):
        files = [file for file in sorted(project.rglob("*.yaml")) if file.name != "kustomization.yaml"]
        objects = [each.body for file in files for each in read_manifests(file.read_bytes(), file.name)]
        namespace = "in-" + project.name.replace(".", "-")
        found += [ref("v1", "Namespace", namespace), *(_placed(obj, namespace) for obj in objects)]
    if not large_crds:
        used = {obj["kind"] for obj in found}
        found = [obj for obj in found if obj["kind"] != CRD or obj["spec"]["names"]["kind"] in used]
    return sorted(found, key=lambda obj: obj["kind"] not in ("Namespace", CRD))


def identity(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


def _placed(obj, namespace):
    if builtin_scope(Kind.of(obj)) is False:
        return manifests.merged(obj, {"metadata": {"namespace": None}})
    return manifests.merged(obj, {"metadata": {"namespace": obj["metadata"].get("namespace", namespace)}})
