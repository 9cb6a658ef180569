"""The provider passes the suite, and each check of the suite fails a provider that deserves it."""

import shlex
import sys

import pytest

from integration.conformance import process_checks, suite
from integration.conformance.__main__ import main
from integration.conformance.faults import FAULTS
from integration.conformance.subject import Subject
from integration.harness.launching import PLUGIN
from integration.harness.tools import ROOT

CHECKS = {check.name: check for check in [*suite.CONTRACT, suite.kind_check("apps/v1", "Deployment")]}
# These faults show only as a call that never ends, so their checks need not wait long.
HANGING = {"ignores-sigint", "outlives-the-engine", "serves-one-call-at-a-time", "ignores-cancel"}


def broken(fault):
    return ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "integration.conformance.broken_plugin", fault]


@pytest.fixture
def make_subject(cluster, namespace):
    subjects = []

    def make(command, **options):
        subjects.append(Subject(command, "kube", cluster, **options))
        return subjects[-1]

    yield make
    for subject in subjects:
        subject.close()


@pytest.mark.parametrize("check", suite.CONTRACT, ids=lambda check: check.name)
def test_the_provider_keeps_the_contract(check, make_subject):
    about_the_process = check.function.__module__ == process_checks.__name__
    check.function(make_subject([PLUGIN] if about_the_process else None))


def test_every_stored_kind_has_a_clean_life(cluster, make_subject):
    checks, subject = suite.kind_checks(cluster), make_subject([PLUGIN])
    assert len(checks) >= 50
    failures = {check.name: failure for check in checks if (failure := suite.run(check, subject).failure) is not None}
    assert not failures


def test_every_check_has_a_fault_to_catch():
    assert {fault.check for fault in FAULTS.values()} == set(CHECKS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_broken_plugin_is_caught(name, make_subject):
    fault = FAULTS[name]
    subject = make_subject(broken(name), **{"patience": 1} if name in HANGING else {})
    assert fault.report in (suite.run(CHECKS[fault.check], subject).failure or "it passed")


def test_the_command_prints_a_table_and_fails_with_a_check(cluster, capsys):
    options = ["--kubeconfig", str(cluster.kubeconfig), "--only", "drift", "--only", "config-d*"]
    assert main([*options, "--command", shlex.join(broken("never-reads"))]) == 1
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[2:] if line]
    assert rows == [["pass", "config-diff"], ["FAIL", "drift"], ["the", "refresh"], ["1", "passed,"]]


def test_the_package_name_is_an_option(cluster, capsys):
    options = ["--kubeconfig", str(cluster.kubeconfig), "--only", "schema", "--package", "other"]
    assert main(options) == 1
    assert "the schema names the package 'kube'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--command", "no-such-plugin"], "does not begin with a program"),
        (["--kubeconfig", "no-such-file"], "cannot be used"),
        (["--only", "no-such-check"], "no check matches"),
    ],
)
def test_bad_options_are_explained(options, message, cluster, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--kubeconfig", str(cluster.kubeconfig), *options])
    assert message in capsys.readouterr().err
