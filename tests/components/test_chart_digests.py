"""Which edits to a chart's files are a change, and the limits on reading them."""

import gzip
import tarfile

import pytest

from pulumi_resource_kube.helm.archives import BYTE_ORDER_MARK, LARGEST_CHART_BYTES, pack, unpack
from pulumi_resource_kube.helm.chart_files import ChartFiles
from pulumi_resource_kube.helm.dependencies import repositories_for
from pulumi_resource_kube.helm.digests import same_digest
from pulumi_resource_kube.helm.sources import merged_values
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.values import Asset

CHART = {
    "Chart.yaml": b"name: a\nversion: 1.0.0\n",
    "templates/a.yaml": b'a: 1\n{{ .Files.Get "run.sh" }}\n{{ .Files.Get "app.ini" }}\n',
    "run.sh": b"exit\n",
    "app.ini": b"a=1\n",
}


@pytest.fixture
def chart(tmp_path_factory):
    def read(files):
        path = tmp_path_factory.mktemp("chart") / "a.tgz"
        pack(files, path)
        return ChartFiles(path, path, unpack(path))

    return read


def windows(files, *but):
    return files | {
        path: BYTE_ORDER_MARK + text.replace(b"\n", b"\r\n") for path, text in files.items() if path not in but
    }


@pytest.mark.parametrize(
    ("action", "values", "read"),
    [
        (".Values.extraFiles", {}, ""),
        ('.Files.Get "conf/a.ini"', {}, "conf/a.ini"),
        ('tpl (.Files.Get "first.tpl") .', {}, "first.tpl conf/b.ini"),
        ('$.Files.Lines "README.md"', {}, "README.md"),
        ('.Files.Glob "conf/{a,b}.ini"', {}, "conf/a.ini conf/b.ini"),
        ('.Files.Glob "**.md"', {}, "README.md notes.md"),
        (".Files.Get .Values.file", {}, "conf/a.ini conf/b.ini first.tpl notes.md"),
        ("tpl .Values.a .", {"a": '{{ .Files.Get "conf/a.ini" }}'}, "conf/a.ini conf/b.ini first.tpl notes.md"),
    ],
)
def test_a_file_counts_if_a_template_may_read_it(chart, action, values, read):
    others = dict.fromkeys(["conf/a.ini", "conf/b.ini", "README.md", "notes.md", ".git/index", ".helmignore"], b"")
    others["first.tpl"] = b'{{ .Files.Get "conf/b.ini" }}'
    files = others | {"templates/a.yaml": f"{{{{ {action} }}}}".encode()}
    stored = str(chart(files).digest(values))
    counted = {path for path in others if not chart(files | {path: files[path] + b"!"}).has_digest(values, stored)}
    assert counted == set(read.split())


@pytest.mark.parametrize(
    ("action", "url", "indirect"),
    [
        ("tpl .Values.url .", "db", set()),
        ("tpl .Values.url .", "{{ .Values.host }}", {"host"}),
        ("tpl .Values.url .", "{{ toYaml .Values }}", {"host", "port"}),
        ("toJson .Values | b64enc", "db", {"url", "host", "port"}),
    ],
)
def test_a_value_may_be_read_though_no_file_names_it(chart, action, url, indirect):
    files = chart({"templates/a.yaml": f"{{{{ {action} }}}}".encode()})
    assert files.indirect_values({"url": url, "host": "a", "port": 1}).keys() == indirect


def test_a_file_that_is_read_may_name_values_and_look_at_the_cluster(chart):
    files = chart(CHART | {"app.ini": b"{{ .Values.host }} {{ lookup }}", "other.yaml": b"port: {{ now }}"})
    assert files.mention({}, "lookup")
    assert not files.read_the_clock({})
    assert files.digest({"host": 1}) != files.digest({"host": 2})
    assert files.digest({"port": 1}) == files.digest({"port": 2})


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (windows(CHART), True),
        (windows(CHART, "run.sh"), True),
        (CHART | {"Chart.yaml": b"version: 1.0.0 # Laid out anew.\nname: a\n"}, True),
        (CHART | {"Chart.lock": b"generated: today"}, True),
        (CHART | {"run.sh": b"exit\r\n"}, False),
        (windows(CHART | {"app.ini": b"a=2\n"}), False),
        (CHART | {"run.sh": CHART["app.ini"], "app.ini": CHART["run.sh"]}, False),
    ],
)
def test_another_checkout_is_no_edit(chart, other, is_same):
    for one, two in (CHART, other), (other, CHART):
        assert same_digest(chart(one).checksum(), chart(two).checksum()) == is_same
        assert chart(two).has_digest({}, str(chart(one).digest({}))) == is_same


@pytest.mark.parametrize(("deployed", "current"), [(CHART, windows(CHART)), (windows(CHART), CHART)])
def test_another_checkout_is_rendered_as_the_deployed_one(chart, tmp_path, deployed, current):
    copy = chart(current).as_deployed({}, str(chart(deployed).digest({})), tmp_path)
    assert unpack(copy.path) == chart(deployed).contents


def test_a_script_never_gets_line_ends_that_it_was_not_deployed_with(chart, tmp_path):
    stored = str(chart(windows(CHART, "run.sh")).digest({}))
    copy = chart(CHART).as_deployed({}, stored, tmp_path)
    assert unpack(copy.path)["run.sh"] == b"exit\n"
    assert copy.has_digest({}, stored)


def test_a_subchart_is_the_same_packed_or_not(chart):
    loose = chart(CHART | {f"charts/a/{path}": text for path, text in CHART.items()})
    packed = chart(CHART | {"charts/a-1.0.0.tgz": chart(CHART).path.read_bytes()})
    assert loose.checksum() == packed.checksum() != chart(CHART).checksum()


def test_digests_of_the_first_version_are_still_recognised(chart):
    """These are in users' state, so they must never be edited."""
    of_chart = "9230fc869d8865feab070f30c9691c4b585552bccfc4c327f5c1791b3304d3ae"
    of_release = "83106c9d331b4b93c7c65dacc46a7d74c2349982df72b00fb6d89924b0b222e7"
    values = {"a": 2, "zzz": 3, "": [None, False]}
    files = CHART | {"charts/a-1.0.0.tgz": chart(CHART).path.read_bytes()}
    files |= {"README.md": b"zzz", "Chart.lock": b"", "crds/a.yaml": b"zzz"}
    for each, is_same in (chart(files), True), (chart(files | {"app.ini": b"a=2"}), False):
        assert each.has_digest(values, of_chart) == is_same
        assert same_digest(of_release, each.checksum(of_release)) == is_same
    assert same_digest(chart(files).checksum(of_release), chart(windows(files, "charts/a-1.0.0.tgz")).checksum())


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME])
def test_an_archive_may_unpack_to_only_so_much(chart, kind):
    header = tarfile.TarInfo("chart/large")
    header.type, header.size = kind, 6 * LARGEST_CHART_BYTES
    large = gzip.compress(header.tobuf()) + gzip.compress(bytes(2**20)) * 600
    with pytest.raises(KubeError, match="more than 100 MiB, which is the limit"):
        chart({"charts/large.tgz": large})


def test_dependencies_get_the_saved_repositories_that_they_name_and_no_others():
    saved = [{"name": name, "url": f"https://{name}.example/", "password": name} for name in "abcd"]
    places = ["https://a.example", "@b", "alias:c", "https://new.example/", "oci://e.example", "file://../f", ""]
    assert repositories_for(places, saved) == [
        *saved[:3],
        {"name": "pulumi-dependency-0", "url": "https://new.example"},
    ]


async def test_keys_in_a_values_file_are_read_as_helm_reads_them():
    files = [Asset(text='on: 1\na: {No: 2, "yes": 3}')]
    assert await merged_values(Inputs({"valueYamlFiles": files}), pytest.fail) == {
        "true": 1,
        "a": {"false": 2, "yes": 3},
    }
