import base64
import io
import tarfile

import pytest

from pulumi_resource_kube.helm.actions import in_values, with_earlier_clock, without_draws
from pulumi_resource_kube.helm.archives import unpack
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.draws import NotStored, fingerprint, has_same_data, with_stored_draws
from pulumi_resource_kube.helm.templating import with_blank_entries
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


@pytest.mark.parametrize("field", ["data", "stringData"])
@pytest.mark.parametrize(
    ("stored", "expected"), [("db://ann:zzz@host", True), ("db://bob:zzz@host", False), ("db://ann:zzz@other", False)]
)
def test_what_surrounds_a_random_word_is_data(field, stored, expected):
    one, other = (secret(field, url=f"db://ann:{drawn}@host") for drawn in ("axb", "ayb"))
    assert has_same_data(one, one, other, secret("data", url=stored)) == expected


def test_lines_that_two_certificates_share_by_chance_do_not_count():
    def bundle(*lines, port=80):
        return [
            {"conf": "\n".join([f"port={port}", "-----BEGIN CERTIFICATE-----", *lines, "-----END CERTIFICATE-----"])}
        ]

    usual = fingerprint(bundle("a", "b"), bundle("c", "d"))
    assert fingerprint(bundle("e", "same"), bundle("f", "same", "longer")) == usual
    assert fingerprint(bundle("a", port=81), bundle("b", port=81)) != usual


def archive(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as members:
        for name, content in files.items():
            (member := tarfile.TarInfo(f"chart/{name}")).size = len(content)
            members.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def read(path):
    return ChartFiles(path, path, unpack(path))


@pytest.fixture
def chart_with(tmp_path_factory):
    def make(files):
        folder = tmp_path_factory.mktemp("chart")
        (folder / "a.tgz").write_bytes(archive(files))
        return read(folder / "a.tgz")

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


def test_the_checksum_covers_names_and_every_file(chart_with):
    variants = [{"templates/a.yaml": b"1"}, {"templates/b.yaml": b"1"}, {"templates/a.yaml": b"2"}]
    variants += [variants[0] | {name: b"1"} for name in ("templates/a.md", "README.md", "values.schema.json")]
    assert len({chart_with(files).checksum() for files in [*variants, *variants]}) == len(variants)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ now | unixEpoch }}", True),
        ('{{- date "2006" (now) -}}', True),
        ("now {{ .Values.now }} {{ $now }} {{ known }}", False),
        ('{{ fail "not now" }} {{ `a now b` }} {{/* for now */}}', False),
    ],
)
def test_only_a_call_reads_the_clock(chart_with, template, expected):
    assert chart_with({"templates/a.yaml": template.encode()}).read_the_clock({}) == expected
    assert chart_with({}).read_the_clock({"a": [template]}) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ htpasswd $user $password | b64enc }}", "{{ cat $user $password | b64enc }}"),
        ("{{ print (randAlphaNum 9) uuidv4 }}", "{{ print (cat 9) cat }}"),
        ("{{ now | date `15` }}", "{{ (toDate `2006Z07` `2001Z`) | cat `15` }}"),
        ("{{- $ca := genCA $name 365 -}} {{ $ca.Cert }}", "{{- $ca := cat $name 365 PAIR-}} {{ $ca.Cert }}"),
        ("{{ (genCA (a | b) 1).Cert | b64enc }}", "{{ (cat (a | b) 1PAIR).Cert | b64enc }}"),
        ("{{ 1 | genCA `)` | toJson }}", "{{ 1 | cat `)` PAIR| toJson }}"),
        ("{{ genSignedCert $a nil nil 1 (genCA $b 1) }}", "{{ cat $a nil nil 1 (cat $b 1PAIR) PAIR}}"),
        ('bcrypt {{ .Values.bcrypt }} {{ $bcrypt }} {{ fail "bcrypt" }} {{/* genCA */}} {{ )) }}', None),
    ],
)
def test_without_draws_each_random_function_gives_its_arguments(template, expected):
    expected = (expected or template).replace("PAIR", " | dict `Key` `key` `Cert` ")
    assert in_values(without_draws, {"a": [template, 1]}) == {"a": [expected, 1]}


def test_a_copy_sets_the_clock_of_subcharts_back_too(chart_with, tmp_path):
    files = chart_with({"templates/a.yaml": b"{{ now }}", "charts/part.tgz": archive({"values.yaml": b"{{ now }}"})})
    copy = read(files.edited(tmp_path, prelude="", edits=[with_earlier_clock]))
    assert [b"dateModify" in content for content in copy.contents.values()] == [True, True]
    assert read(files.path) == files


LOOKS, REQUIRES = b"{{ lookup }}", b'{{ required "set a host" .Values.host }}'
REFUSED = "helm template failed: Error: execution error at (a/templates/b.yaml:1:3): "


@pytest.mark.parametrize(
    ("templates", "failure", "connected", "offline"),
    [
        ([b"{{ .Values.a }}"], REFUSED + "no", False, False),
        ([LOOKS], REFUSED + "no", True, True),
        ([b"{{ .Capabilities.KubeVersion }}"], REFUSED + "no", False, True),
        ([b""], "chart requires kubeVersion: <1.20", False, True),
        ([LOOKS, REQUIRES], REFUSED + "set a host", False, False),
        ([LOOKS + REQUIRES], REFUSED + "set a host", True, True),
        ([LOOKS], "values don't meet the specifications of the schema(s)", False, False),
        ([LOOKS], "parse error at (a/templates/b.yaml:1): unexpected EOF", False, False),
    ],
)
def test_which_failures_another_cluster_may_mend(chart_with, templates, failure, connected, offline):
    files = chart_with({f"templates/{index}.yaml": text for index, text in enumerate(templates)})
    assert [files.may_blame_cluster(failure, {}, is_offline=each) for each in (False, True)] == [connected, offline]


def test_blank_entries_hold_empty_text_except_in_a_selector():
    def deployment(blank, selected=None):
        pod = {"metadata": {"labels": {"a": blank}}, "spec": {"containers": [{"args": [blank], "image": None}]}}
        return named("apps/v1", "Deployment", spec={"selector": {"matchLabels": {"a": selected}}, "template": pod})

    assert with_blank_entries(deployment(None)) == deployment("")
    assert with_blank_entries(deployment(None), deployment("").body) == deployment("")
    assert with_blank_entries(deployment(None), DEPLOYMENT.body) == deployment(None)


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
    assert {part.kind for part in operators(objects, prerequisites(objects)).parts} == expected
