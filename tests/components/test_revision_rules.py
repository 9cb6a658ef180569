import base64
import io
import tarfile

import pytest

from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.draws import NotStored, has_same_data, with_stored_draws
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.manifests.ordering import by_identity, operators, prerequisites


def secret(field, **entries):
    if field == "data":
        entries = {key: base64.b64encode(text.encode()).decode() for key, text in entries.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, field: entries}


@pytest.mark.parametrize("field", ["data", "stringData"])
def test_what_was_drawn_is_taken_from_the_stored_object(field):
    one, other = (secret(field, key=drawn, user="new") for drawn in "xy")
    assert with_stored_draws(one, one, other, secret("data", key="z", user="old")) == secret(field, key="z", user="new")
    with pytest.raises(NotStored):
        with_stored_draws(one, one, other, secret("data", user="old"))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [({}, True), ({"user": "bob"}, False), ({"file": "key=z\nport=81"}, False), ({"other": "theirs"}, True)],
)
def test_only_what_is_not_random_tells_whether_data_has_changed(stored, expected):
    one, other = (secret("stringData", file=f"key={drawn}\nport=80", user="ann") for drawn in "xy")
    assert (
        has_same_data(one, one, other, secret("data", **{"file": "key=z\nport=80", "user": "ann"} | stored)) == expected
    )


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as members:
        for name, content in files.items():
            (member := tarfile.TarInfo(f"chart/{name}")).size = len(content)
            members.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture(params=["folder", "archive"])
def chart_with(request, tmp_path_factory):
    def make(files):
        folder = tmp_path_factory.mktemp("chart")
        for name, content in (files if request.param == "folder" else {"a.tgz": archive(files)}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return ChartFiles.read(folder if request.param == "folder" else folder / "a.tgz")

    return make


def test_a_word_counts_only_inside_an_action_wherever_that_is(chart_with):
    part = archive({"templates/a.yaml": b"{{ if eq `}` (\n lookup) }}", "crds/a.yaml": b"{{ Revision }}"})
    files = chart_with({"templates/a.yaml": b"# IsUpgrade {{ .a }} IsUpgrade", "charts/part.tgz": part})
    assert [word for word in ("lookup", "Revision", "IsUpgrade") if files.mention({}, word)] == ["lookup"]
    assert files.mention({"a": "{{ .Release.IsUpgrade }}"}, "IsUpgrade")
    assert [path.name for path in files.crd_files] == ["a.yaml"]


def test_the_digest_covers_what_a_template_can_read(chart_with):
    def digest(values, template=b"{{ .Values.tls.host }}", readme=b""):
        return chart_with({"templates/a.yaml": template, "README.md": readme}).digest(values)

    usual = digest({"tls": {"host": "a"}})
    assert digest({"tls": {"host": "a"}, "unused": 1}, readme=b"unused") == usual
    assert digest({"tls": {"host": "b"}}) != usual
    assert digest({"tls": {"host": "a"}}, template=b"{{ .Values.tls.host | upper }}") != usual


def named(api_version, kind, **fields):
    return Manifest({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}} | fields, "")


def role(verb):
    return named("rbac.authorization.k8s.io/v1", "Role", rules=[{"apiGroups": ["example.com"], "verbs": [verb]}])


DEPLOYMENT, JOB = named("apps/v1", "Deployment"), named("batch/v1", "Job")
CRD = named(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", spec={"group": "example.com", "names": {"kind": "Widget"}}
)
FOLLOWER = named("v1", "ConfigMap").with_metadata(
    annotations={"config.kubernetes.io/depends-on": "example.com/Widget/a"}
)


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([DEPLOYMENT], set()),
        ([DEPLOYMENT, role("get")], set()),
        ([DEPLOYMENT, role("patch"), JOB], {"Deployment", "Role"}),
        ([DEPLOYMENT, CRD, FOLLOWER], {"Deployment"}),
        ([CRD, role("*")], set()),
    ],
)
def test_what_a_custom_resource_takes_for_its_operator(others, expected):
    objects = by_identity([named("example.com/v1", "Widget"), *others])
    assert {part.kind for parts in operators(objects, prerequisites(objects)).values() for part in parts} == expected
