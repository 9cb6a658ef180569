"""The command line: run the checks against a plugin command and print a table."""

import argparse
import contextlib
import fnmatch
import shlex
import shutil
import textwrap
from pathlib import Path

import requests
from kubernetes.config import ConfigException

from ..harness.client import ApiError
from ..harness.control_plane import cluster_under_test
from ..harness.launching import PLUGIN
from . import command, suite
from .subject import Subject


def main(argv=None):
    parser = _parser()
    options = parser.parse_args(argv)
    if not (options.command and shutil.which(options.command[0])):
        parser.error(f"--command: {shlex.join(options.command)!r} does not begin with a program that can be run")
    with contextlib.ExitStack() as cleanup:
        try:
            cluster = cleanup.enter_context(cluster_under_test(options.kubeconfig))
            cleanup.enter_context(cluster.fresh_namespace())
        except (ConfigException, ApiError, requests.RequestException) as error:
            parser.error(f"the cluster cannot be used: {error}")
        checks = [check for check in suite.CONTRACT + suite.kind_checks(cluster) if _chosen(check, options.only)]
        if not checks:
            parser.error(f"--only: no check matches {' or '.join(options.only)}")
        subject = Subject(options.command, options.package, cluster, options.patience)
        cleanup.callback(subject.close)
        print(f"{shlex.join(options.command)} on Kubernetes {cluster.version[0]}.{cluster.version[1]}\n")
        return _report(checks, subject)


def _report(checks, subject):
    width, failed = max(len(check.name) for check in checks), 0
    for check in checks:
        outcome = suite.run(check, subject)
        verdict = "pass" if outcome.failure is None else "FAIL"
        print(f"{verdict}  {check.name:{width}}  {outcome.seconds:5.1f} s  {check.claim}", flush=True)
        if outcome.failure is not None:
            failed += 1
            print(textwrap.indent(outcome.failure[:2000], " " * 6))
    print(f"\n{len(checks) - failed} passed, {failed} failed")
    return 1 if failed else 0


def _chosen(check, patterns):
    return not patterns or any(fnmatch.fnmatch(check.name, pattern) for pattern in patterns)


def _parser():
    parser = argparse.ArgumentParser(
        prog="pulumi-kube-conformance", description="Check a Pulumi provider for Kubernetes from outside, over gRPC."
    )
    add = parser.add_argument
    add("--command", type=shlex.split, default=[str(PLUGIN)], help="what starts the plugin (default: our own)")
    add("--package", default="kube", help="the package name in its tokens (default: kube)")
    add("--kubeconfig", type=Path, help="a cluster to use, as its administrator (default: a throwaway one)")
    add("--only", action="append", metavar="GLOB", help="run only the checks with such a name; may be repeated")
    add("--patience", type=float, default=90, metavar="SECONDS", help="when a wait counts as a hang (default: 90)")
    return parser


if __name__ == "__main__":
    command()
