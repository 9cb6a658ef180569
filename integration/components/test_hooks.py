"""A Chart's hooks, under the real engine."""

import json

from integration.components.samples import CHART, GREETING, assert_no_leak, construct, hook, job, program, write_chart
from integration.harness.client import ref
from integration.harness.manifests import config_map
from integration.harness.pod_behaviours import CRASH
from integration.harness.programs import declare_component

ACCOUNT = ref("v1", "ServiceAccount", "migrate")
RANDOM = config_map("random") | {"kind": "Secret", "data": {"key": "{{ randAlphaNum 20 | b64enc }}"}}
REMEMBERED = """\
{{ $found := lookup "v1" "ConfigMap" .Release.Namespace "remembered" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: remembered}
data: {key: "{{ dig "data" "key" (randAlphaNum 20) $found }}"}
"""


def writes_during(cluster, action):
    with cluster.audit.recording() as requests:
        action()
    done = [request for request in requests if request.writes]
    return [f"{'-' * (each.verb == 'delete')}{each.resource}/{each.name}" for each in done]


def test_hooks_run_in_order_and_only_when_the_output_changes(stack, cluster, tmp_path):
    pod = ref("v1", "Pod", "announce") | {"spec": job("announce")["spec"]["template"]["spec"]}
    chart = write_chart(
        tmp_path,
        hook(job("migrate"), "pre-install,pre-upgrade", weight=10),
        hook(ACCOUNT, "pre-install,pre-upgrade,post-install", weight=9, policy="hook-succeeded"),
        hook(RANDOM, "pre-install", weight=-1),
        hook(job("backup"), "pre-upgrade", policy="hook-succeeded"),
        hook(pod, "post-install,post-upgrade", weight=20),
        hook(job("farewell"), "pre-delete"),
        GREETING,
    )
    preview = stack.preview(program(CHART, chart=chart))
    assert any("not run: Job farewell (pre-delete)" in warning for warning in preview.warnings)
    assert writes_during(cluster, stack.up) == [
        *["secrets/random", "serviceaccounts/migrate", "jobs/migrate", "-serviceaccounts/migrate"],
        "configmaps/app",
        *["serviceaccounts/migrate", "pods/announce", "-serviceaccounts/migrate"],
    ]
    assert cluster.get(pod)["status"]["phase"] == "Succeeded"
    assert_no_leak(cluster.get(RANDOM)["data"]["key"], json.dumps(stack.export()))

    stack.assert_quiet()
    assert not writes_during(cluster, lambda: stack.up(program(CHART, chart=chart, values={"unused": 1})))

    assert "pre-upgrade hooks: Job" in stack.preview(program(CHART, chart=chart, values={"greeting": "hi"})).output
    assert writes_during(cluster, stack.up) == [
        *["jobs/backup", "serviceaccounts/migrate", "-jobs/migrate", "jobs/migrate"],
        *["-serviceaccounts/migrate", "-jobs/backup"],
        "configmaps/app",
        *["-pods/announce", "pods/announce"],
    ]

    stack.destroy()
    assert not any(map(cluster.find, [RANDOM, job("migrate"), job("farewell"), pod, config_map("app")]))


def test_a_failed_hook_stops_the_install_and_runs_again(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, hook(job("prepare"), "pre-install", policy="hook-succeeded"), GREETING, REMEMBERED)
    cluster.node.steer(CRASH.but(log="no database"))
    failed = stack.up(program(CHART, chart=chart), check=False)
    assert "the pre-install hook Job" in failed.output
    assert "no database" in failed.output
    assert not cluster.find(config_map("app"))

    cluster.node.release()
    stack.refresh()
    assert writes_during(cluster, stack.up)[:3] == ["-jobs/prepare", "jobs/prepare", "-jobs/prepare"]
    assert not stack.up().changes


def test_hooks_that_come_to_and_leave_an_installed_chart(stack, cluster, tmp_path):
    stack.up(program(CHART, chart=write_chart(tmp_path)))
    write_chart(tmp_path, GREETING, hook(job("install"), "pre-install,post-install"), hook(RANDOM, "post-upgrade"))
    assert writes_during(cluster, stack.up) == ["secrets/random"]
    write_chart(tmp_path)
    assert not writes_during(cluster, stack.up)


def test_hooks_can_be_turned_off(provider, tmp_path):
    chart = write_chart(tmp_path, GREETING, hook(job("prepare"), "pre-install"))
    [child] = construct(provider, CHART, "app", {"chart": chart, "includeHooks": False})
    assert child.outputs["kind"] == "ConfigMap"
    assert "not run: Job prepare (pre-install)" in provider.warnings[0]


def test_install_hooks_run_for_each_new_installation(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, hook(config_map("{{ .Release.Name }}-seed"), "pre-install"), GREETING)
    stack.up(program(CHART, chart=chart))
    stack.up(lambda: declare_component(f"kube:{CHART}", "app", {"chart": chart, "name": "renamed"}) and None)
    for name in "renamed", "renamed-seed":
        cluster.delete(cluster.get(config_map(name)))
    stack.up(refresh=True)
    assert cluster.find(config_map("renamed-seed"))


def test_an_object_of_the_chart_can_become_a_hook(stack, cluster, tmp_path):
    settings = config_map()
    stack.up(program(CHART, chart=write_chart(tmp_path, settings, GREETING)))
    stack.up(program(CHART, chart=write_chart(tmp_path, hook(settings, "pre-install,pre-upgrade"), GREETING)))
    assert "helm.sh/hook" in cluster.get(settings)["metadata"]["annotations"]
