"""Whether ten times the objects take more than ten times the time, or the state."""

import yaml

from integration.bench.driver import launched, time_creating
from integration.bench.measuring import Row, bare_api_server, in_new_namespace
from integration.bench.workloads import mixed
from integration.harness.engine import Stack
from integration.harness.manifests import crd, widget
from integration.harness.programs import declare_component


def rows(plan):
    with bare_api_server() as plane:
        count = plan.count(500)
        in_new_namespace(plane, _time_creating, count)  # The server is slower until it has met each kind.
        whole, tenth = plan.medians(
            lambda: in_new_namespace(plane, _time_creating, 10 * count),
            lambda: in_new_namespace(plane, _time_creating, count),
        )
        yield Row(f"Check and Create of {10 * count:,} mixed objects", whole, "s", "a tenth of them", tenth, 11)

        pairs = plan.count(15)
        large, small = (in_new_namespace(plane, _kilobytes_of_state, each) for each in (10 * pairs, pairs))
        work = f"State of a chart with {20 * pairs + 2} objects, half of them custom"
        yield Row(work, large, "kB", f"one with {2 * pairs + 2}", small, 11)


def _time_creating(plane, count):
    with launched(plane) as provider:
        return time_creating(provider, mixed(count + 1))


def _kilobytes_of_state(plane, pairs):
    definition = crd()
    objects = [definition, *mixed(pairs + 1), *(widget(definition, f"widget-{n}") for n in range(pairs))]
    chart = plane.folder / f"chart-{pairs}"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: operator, version: 1.0.0}")
    (chart / "templates" / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    with Stack(plane.folder / plane.namespace, {"kubeconfig": plane.kubeconfig, "namespace": plane.namespace}) as stack:
        stack.up(lambda: declare_component("kube:helm.sh/v4:Chart", "operator", {"chart": str(chart)}), event_log="")
        return len(stack.checkpoint()) / 1000
