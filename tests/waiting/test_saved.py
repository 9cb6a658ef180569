"""The `ready` command."""

import io
import json
import os
import subprocess
import sys
from unittest import mock

import pytest
import yaml

from pulumi_resource_kube.cli import main
from pulumi_resource_kube.readiness.rule import Query
from tests.readiness.samples import an, pod, workload, written

READY = an("Widget", status=written("Ready"), name="a")
WAITING = an("Widget", status={"phase": "Failed", "message": "no\n\x1b[0mdisk é"}, name="b")
FAILED = an("Widget", status=written("Stalled"), name="c")
UNSURE = an("Widget", status={"phase": "Blue"}, name="d")
ALL = [READY, WAITING, FAILED, UNSURE]
LINES = [
    "ready Widget shop/a: condition Ready is True",
    "waiting Widget shop/b: status.phase is Failed (no [0mdisk é)",
    "failed Widget shop/c: its controller has given up",
    "unsure Widget shop/d: status.phase is Blue, which may or may not mean ready",
]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(content, file="-"):
        content = content if isinstance(content, str | bytes) else yaml.safe_dump_all(content)
        content = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        with pytest.raises(SystemExit) as ended:
            main(["ready", str(file)])
        printed = capsys.readouterr()
        return ended.value.code, printed.out.splitlines(), printed.err

    return run


def listed(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


FORMS = {
    "documents": yaml.safe_dump_all(ALL),
    "a List": yaml.safe_dump(listed(ALL)),
    "a JSON List": json.dumps(listed(ALL), indent=4),
    "JSON lines": "\n".join(map(json.dumps, ALL)),
    "from PowerShell": yaml.safe_dump_all(ALL, allow_unicode=True).replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_line_for_each_object_in_order(run, form):
    assert run(FORMS[form]) == (1, LINES, "")


def test_it_reads_a_file(run, tmp_path):
    (tmp_path / "saved.yaml").write_text(FORMS["documents"])
    assert run("", tmp_path / "saved.yaml") == (1, LINES, "")


@pytest.mark.parametrize(("objects", "status"), [([], 0), ([READY, UNSURE], 0), ([READY, WAITING], 1), ([FAILED], 1)])
def test_the_exit_status_is_zero_unless_one_is_waiting_or_failed(run, objects, status):
    assert run([listed(objects)])[0] == status


@pytest.mark.parametrize(
    ("annotations", "word"),
    [
        ({"pulumi.com/skipAwait": "true"}, "unsure"),
        ({"pulumi.com/waitFor": "jsonpath={.status.phase}=Blue"}, "ready"),
        ({"pulumi.com/failWhen": "jsonpath={.status.phase}=Blue"}, "failed"),
    ],
)
def test_an_object_is_judged_by_its_own_expressions_and_never_skipped(run, annotations, word):
    assert run([an("Widget", status={"phase": "Blue"}, annotations=annotations)])[1][0].split()[0] == word


def test_an_object_that_no_server_would_return_does_not_hide_the_others(run):
    _, lines, _ = run([workload("Deployment", {"replicas": "many"}), READY])
    assert lines[0].startswith("unsure Deployment shop/web: a field is missing") and lines[1:] == LINES[:1]


def test_a_rule_sees_the_other_objects_in_the_file(run):
    job, broken = workload("Job", {"active": 1}), pod(waiting="InvalidImageName", owner="Job/web")
    assert [run(objects)[1][0].split()[0] for objects in ([job], [job, broken])] == ["waiting", "failed"]


@pytest.mark.parametrize(
    ("content", "file", "said"),
    [
        ("", "-", "standard input is empty"),
        ("", "no-such-file.yaml", "cannot read no-such-file.yaml"),
        ("a: [", "-", "standard input, line"),
        ("NAME READY\nweb True", "-", "expected a Kubernetes object"),
        ([an("Widget", annotations={"pulumi.com/waitFor": "soon"})], "-", "'soon' is not something to wait for"),
    ],
)
def test_bad_input_is_explained(run, content, file, said):
    status, lines, error = run(content, file)
    assert (status, lines) == (2, []) and said in error


@pytest.mark.parametrize(("obj", "status"), [(READY, 0), (WAITING, 1)])
def test_a_closed_pipe_is_no_error_and_leaves_the_exit_status(obj, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", "from pulumi_resource_kube.cli import main; main()", "ready", "-"]
    ended = subprocess.run(command, input=json.dumps(obj).encode(), stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (status, b"")


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("ready - <&-", 2, "error: standard input is closed"),
        ("ready - >&-", 2, "error: standard output is closed"),
        ("stand-in folder >&-", 2, "error: standard output is closed"),
        ("ready - <&- 2>&-", 2, ""),
        ("ready saved.json <&- >/dev/null", 0, ""),
    ],
)
def test_a_closed_stream_is_explained(tmp_path, words, status, said):
    (tmp_path / "saved.json").write_text(json.dumps(READY))
    command = ["sh", "-c", f'"$0" -c "from pulumi_resource_kube.cli import main; main()" {words}', sys.executable]
    ended = subprocess.run(command, input="", capture_output=True, text=True, cwd=tmp_path, check=False)
    assert (ended.returncode, ended.stderr.partition(".")[0]) == (status, said)


def application(number):
    """A Service with its pod and its Ingress. One label is the same in every application."""
    name = f"app-{number}"
    labels = {"part-of": "shop", "app": name}
    metadata = {"name": name, "namespace": "shop", "labels": labels}
    ingress = {
        "spec": {"defaultBackend": {"service": {"name": name}}},
        "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}},
    }
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": labels}},
        pod() | {"metadata": metadata},
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, **ingress},
    ]


def test_the_work_grows_as_the_objects_do(run):
    def comparisons(count):
        with mock.patch.object(Query, "selects", autospec=True, side_effect=Query.selects) as selects:
            _, lines, _ = run(json.dumps(listed([obj for number in range(count) for obj in application(number)])))
        assert not [line for line in lines if line.startswith("unsure") or "do not exist" in line]
        return selects.call_count

    assert comparisons(100) == 10 * comparisons(10) > 0


def test_ctrl_c_ends_it_quietly(run, monkeypatch):
    def interrupted(file):
        raise KeyboardInterrupt

    monkeypatch.setattr("pulumi_resource_kube.waiting.saved.report_readiness", interrupted)
    assert run("") == (130, [], "")
