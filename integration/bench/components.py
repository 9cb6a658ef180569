"""The plugin's own CPU time in previews of components, under the real engine."""

import contextlib
import os
import subprocess
from pathlib import Path

import yaml

from integration.bench.contenders import CURRENT, RELEASE, released
from integration.bench.measuring import Row, bare_api_server, cpu_of_children, cpu_seconds
from integration.bench.workloads import mixed
from integration.harness.engine import Stack
from integration.harness.processes import Process
from integration.harness.programs import declare_component
from integration.harness.tools import tool


def rows(plan):
    with bare_api_server() as plane:
        yield _config_group(plan, plane)
        if corpus := os.environ.get("KUBE_TEST_CORPUS"):
            yield _unchanged_chart(plan, plane, Path(corpus, "harbor-chart").resolve())


def _config_group(plan, plane):
    count, file = plan.count(1000), plane.folder / "objects.yaml"
    file.write_text(yaml.safe_dump_all(mixed(count)))
    with Stack(plane.folder / "group", {"kubeconfig": plane.kubeconfig}) as stack:
        stack.load(lambda: declare_component("kube:yaml/v2:ConfigGroup", "group", {"files": [str(file)]}))
        ours, theirs = plan.medians(lambda: _preview(stack, CURRENT), lambda: _preview(stack, released()))
    work = f"First preview of a ConfigGroup of {count:,} mixed objects: the plugin's CPU"
    return Row(work, ours, "s", f"commit {RELEASE}", theirs, 0.5)


def _unchanged_chart(plan, plane, chart):
    with Stack(plane.folder / "chart", {"kubeconfig": plane.kubeconfig}) as stack:
        inputs = {"chart": str(chart), "skipAwait": True}
        stack.up(lambda: declare_component("kube:helm.sh/v4:Chart", "harbor", inputs))
        assert not stack.preview().changes
        # Helm's search for primes takes anything from one to ten times as long.
        ours, helm = plan.times(3).medians(lambda: _preview(stack, CURRENT), lambda: _helm_template(chart))
    work = "Preview of the unchanged Harbor chart: the CPU of the plugin and its Helm"
    return Row(work, ours, "s", "one `helm template`", helm, 3)


def _preview(stack, command):
    """The engine attaches to a plugin of ours, whose CPU time can be read afterwards. It includes the launch."""
    options = {"cwd": stack.project, "env": stack.environment, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as cleanup:
        cleanup.callback((plugin := Process(command, **options)).stop)
        stack.env["PULUMI_DEBUG_PROVIDERS"] = f"kube:{int(plugin.stdout.readline())}"
        cleanup.callback(stack.env.pop, "PULUMI_DEBUG_PROVIDERS")
        stack.preview(event_log="")
        return cpu_seconds(plugin.pid)


def _helm_template(chart):
    return cpu_of_children(subprocess.run, [tool("helm"), "template", "harbor", chart], check=True, capture_output=True)
