"""The Harbor chart in a cluster that is 50 ms away, as a Chart and as a Release, beside Helm's own commands there."""

import itertools
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

from integration.bench.driver import launched
from integration.bench.far_cluster import AWAY, SlowLink
from integration.bench.measuring import Row, bare_api_server, seconds
from integration.harness.client import ref
from integration.harness.engine import Stack
from integration.harness.launching import isolated_environment
from integration.harness.programs import declare_component, declare_provider
from integration.harness.tools import tool


def rows(plan):
    if not (corpus := os.environ.get("KUBE_TEST_CORPUS")):
        return
    chart = Path(corpus, "harbor-chart").resolve()
    # Helm's search for primes takes anything from one to ten times as long.
    uneven = replace(plan, rounds=max(plan.rounds, plan.count(5)))
    with bare_api_server() as plane, SlowLink(plane.port) as link:
        yield from _chart_rows(uneven, plane, link, chart)
        with plane.fresh_namespace():
            # No controller makes it here, and without it the server takes seconds to refuse a pod.
            plane.create(ref("v1", "ServiceAccount", "default"))
            yield from _release_rows(uneven, plan, plane, link, chart)


def _chart_rows(plan, plane, link, chart):
    def ours():
        with plane.fresh_namespace() as namespace, Stack(plane.folder / namespace) as stack:
            kubeconfig = plane.kubeconfig_for(server=link.url)
            return [_construct(command, kubeconfig, chart) for command in (stack.up, stack.preview)]

    def helms():
        return _helm(plane, link, "template", "harbor", chart, "--dry-run=server")

    (first, unchanged), helm = plan.medians(ours, helms)
    baseline = "one `helm template --dry-run=server`"
    yield Row(f"Construct of the Harbor chart in its first update, {AWAY}", first, "s", baseline, helm, 1)
    yield Row("The same in a preview, unchanged", unchanged, "s", baseline, helm, 0.15)


def _construct(command, kubeconfig, chart):
    """Seconds from when the program declares the Chart, with its provider ready, until it has all its objects."""
    times = []

    def declare_chart(provider):
        times.append(time.perf_counter())
        inputs = {"chart": str(chart), "skipAwait": True}
        harbor = declare_component("kube:helm.sh/v4:Chart", "harbor", inputs, provider=provider)
        harbor.urn.apply(lambda _: times.append(time.perf_counter()))

    def program():
        provider = declare_provider("far", {"kubeconfig": str(kubeconfig)})
        provider.urn.apply(lambda _: declare_chart(provider))

    command(program, event_log="")
    return times[1] - times[0]


def _release_rows(preview_plan, upgrade_plan, plane, link, chart):
    """Each run changes one value, which restarts one Deployment. Neither side waits for pods."""
    edits = map(str, itertools.count())

    def inputs():
        values = {"core": {"podAnnotations": {"edit": next(edits)}}}
        return {"name": "ours", "chart": str(chart), "skipAwait": True, "values": values}

    def ours(command):
        provider.restart()
        return seconds(command, inputs())

    def helms(*flags):
        edit = f"--set-string=core.podAnnotations.edit={next(edits)}"
        return _helm(plane, link, "upgrade", "helms", chart, "--server-side=false", edit, *flags)

    kubeconfig = plane.kubeconfig_for(server=link.url)
    with launched(plane, kubeconfig=kubeconfig) as provider:
        release = provider.create("harbor", inputs(), token="kube:helm.sh/v3:Release")
        helms("--install")
        preview, dry_run = preview_plan.medians(lambda: ours(release.preview), lambda: helms("--dry-run=server"))
        yield Row(f"Preview of its upgrade as a Release, {AWAY}", preview, "s", "Helm's dry run", dry_run, 1.2)
        upgrade, helm = upgrade_plan.medians(lambda: ours(release.up), helms)
        yield Row("That upgrade", upgrade, "s", "`helm upgrade`", helm, 1.2)


def _helm(plane, link, *arguments):
    """Seconds. Helm keeps its cache of the cluster's schemas from one command to the next."""
    variables = {"KUBECONFIG": plane.kubeconfig_for(server=link.url), "KUBECACHEDIR": plane.folder / "cache"}
    options = {"env": isolated_environment(variables), "check": True, "capture_output": True}
    return seconds(subprocess.run, [tool("helm"), *arguments], **options)
