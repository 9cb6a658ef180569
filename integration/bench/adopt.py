"""How long `adopt` takes to write a large namespace down."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from integration.bench.measuring import Row, bare_api_server, in_new_namespace, seconds
from integration.bench.workloads import mixed
from integration.harness.cluster import unique
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.tools import tool


def rows(plan):
    count = plan.count(5000)
    with bare_api_server() as plane:
        whole = in_new_namespace(plane, fill, count)
        tenth = in_new_namespace(plane, fill, max(1, count // 10))
        kinds = plane.kubectl("api-resources", "--namespaced", "--verbs=list,create", "--output=name").split()
        kinds = ",".join(kind for kind in kinds if not kind.startswith("events"))
        ours, kubectl, smaller = plan.medians(
            lambda: adopt(plane, whole), lambda: kubectl_get(plane, whole, kinds), lambda: adopt(plane, tenth)
        )
    baseline = "`kubectl get -o yaml` of the same kinds"
    yield Row(f"`adopt` of {count:,} mixed objects", ours[0], "s", baseline, kubectl[0], 2)
    yield Row("The same, in CPU time", ours[1], "s", baseline, kubectl[1], 2)
    yield Row(f"`adopt` of {count:,} mixed objects", ours[0], "s", "a tenth of them", smaller[0], 11)


def fill(plane, count):
    """Each Secret has a value of its own, which every other object is searched for."""
    objects = [
        each | {"stringData": {"password": unique("password")}} if each["kind"] == "Secret" else each
        for each in mixed(count)
    ]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(plane.create, objects))
    return plane.namespace


def adopt(plane, namespace):
    out = plane.folder / unique("project")
    return timed([PLUGIN, "adopt", f"--kubeconfig={plane.kubeconfig}", f"--namespace={namespace}", f"--out={out}"])


def kubectl_get(plane, namespace, kinds):
    place = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.folder / 'kubectl'}", f"--namespace={namespace}"]
    return timed([tool("kubectl"), *place, "get", kinds, "--output=yaml"])


def timed(command):
    """By the clock, and in CPU time."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": isolated_environment()}
    before = os.times()
    elapsed = seconds(subprocess.run, command, check=True, **quiet)
    after = os.times()
    return elapsed, after.children_user + after.children_system - before.children_user - before.children_system
