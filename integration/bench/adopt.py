"""How long `adopt` takes to write a large namespace down."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from integration.bench.measuring import Row, bare_api_server, cpu_of_children, seconds
from integration.bench.workloads import mixed
from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.manifests import merged
from integration.harness.tools import tool


def rows(plan):
    count = plan.count(5000)
    with bare_api_server() as plane:
        whole = filled_namespace(plane, count)
        tenth = filled_namespace(plane, max(1, count // 10))
        kinds = plane.kubectl("api-resources", "--namespaced", "--verbs=list,create", "--output=name").split()
        kinds = ",".join(kind for kind in kinds if not kind.startswith("events"))
        ours, kubectl, smaller = plan.medians(
            lambda: adopt(plane, whole), lambda: kubectl_get(plane, whole, kinds), lambda: adopt(plane, tenth)
        )
    baseline = "`kubectl get -o yaml` of the same kinds"
    yield Row(f"`adopt` of {count:,} mixed objects", ours[0], "s", baseline, kubectl[0], 2)
    yield Row("The same, in CPU time", ours[1], "s", baseline, kubectl[1], 2)
    yield Row(f"`adopt` of {count:,} mixed objects", ours[0], "s", "a tenth of them", smaller[0], 11)


def filled_namespace(plane, count):
    """Each Secret has a value of its own, which every other object is searched for."""
    name = plane.create(ref("v1", "Namespace", unique("adopt")))["metadata"]["name"]
    objects = [merged(each, {"metadata": {"namespace": name}}) for each in mixed(count)]
    objects = [
        each | {"stringData": {"password": unique("password")}} if each["kind"] == "Secret" else each
        for each in objects
    ]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(plane.create, objects))
    return name


def adopt(plane, namespace):
    out = plane.folder / unique("project")
    return timed([PLUGIN, "adopt", f"--kubeconfig={plane.kubeconfig}", f"--namespace={namespace}", f"--out={out}"])


def kubectl_get(plane, namespace, kinds):
    place = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.folder / 'kubectl'}", f"--namespace={namespace}"]
    return timed([tool("kubectl"), *place, "get", kinds, "--output=yaml"])


def timed(command):
    """By the clock, and in CPU time."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": isolated_environment()}
    elapsed = []
    cpu = cpu_of_children(lambda: elapsed.append(seconds(subprocess.run, command, check=True, **quiet)))
    return *elapsed, cpu
