"""Delete hooks run when the whole Chart goes, and only then."""

import re
import shlex

import psutil
import pytest

from integration.components.samples import CHART, GREETING, assert_no_leak, hook, job, program, write_chart
from integration.components.test_hooks import ACCOUNT, writes_during
from integration.harness.manifests import config_map
from integration.harness.pod_behaviours import CRASH, HOLD
from integration.harness.polling import eventually
from integration.harness.wire import Secret

FAREWELL = hook(config_map("farewell"), "pre-delete")
EPITAPH = hook(config_map("epitaph"), "post-delete")


def test_they_run_after_a_failed_install_and_beside_an_unrelated_failure(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, GREETING, hook(job("seed"), "post-install"), FAREWELL)
    cluster.node.steer(CRASH)
    assert not stack.up(program(CHART, chart=chart), check=False).ok
    assert "configmaps/farewell" in writes_during(cluster, lambda: stack.destroy(refresh=True))

    write_chart(tmp_path, GREETING, FAREWELL)
    stack.up()
    cluster.create(config_map("taken"))
    taken = {"taken": config_map("taken")}
    assert "configmaps/farewell" in writes_during(cluster, lambda: stack.up(taken, continue_on_error=True, check=False))


def test_they_run_before_any_object_goes_if_the_install_never_became_ready(stack, cluster, namespace, tmp_path):
    farewell = hook(config_map("farewell", key="{{ .Values.key }}"), "pre-delete")
    chart = write_chart(tmp_path, job("work"), config_map("part"), GREETING, farewell, EPITAPH)
    cluster.node.steer(CRASH)
    assert not stack.up(program(CHART, chart=chart, values={"key": Secret("canary-of-a-hook")}), check=False).ok
    part = stack.resources()[f"app:{namespace}/part"]["urn"]
    assert writes_during(cluster, lambda: stack.destroy(target=part, target_dependents=True)) == ["-configmaps/part"]

    first, *others = writes_during(cluster, stack.destroy)
    assert first == "configmaps/farewell"
    assert [each for each in others if each[0] != "-"] == ["configmaps/epitaph"]
    assert "-configmaps/app" in others


def test_one_that_fails_does_not_keep_an_install_that_never_became_ready(stack, cluster, tmp_path):
    farewell = hook(job("farewell"), "pre-delete")
    farewell["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "{{ .Values.key }}"}]
    chart = write_chart(tmp_path, job("work"), farewell)
    cluster.node.steer(CRASH.but(log="bad key canary-of-a-hook"), image="example.invalid/run:1")
    assert not stack.up(program(CHART, chart=chart, values={"key": Secret("canary-of-a-hook")}), check=False).ok

    output = stack.up(lambda: None).output
    assert "the pre-delete hook Job" in output
    assert "removed all the same" in output
    assert "without its pre-delete hooks" not in output
    assert_no_leak("canary-of-a-hook", output)
    assert not any(map(cluster.find, [job("work"), job("farewell")]))


def test_a_spent_hook_that_cannot_be_deleted_has_a_way_out(make_stack, cluster, tmp_path):
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["get", "create", "patch"]},
    ]
    stack = make_stack({"kubeconfig": cluster.account(rules)})
    spent = hook(ACCOUNT, "pre-delete", policy="hook-succeeded")
    stack.up(program(CHART, chart=write_chart(tmp_path, GREETING, spent)))
    for _ in "the stage that ran it", "the stage that goes last":
        errors = "".join(stack.destroy(check=False).errors)
        assert "could not be cleared up" in errors
        stack.pulumi(*shlex.split(re.search(r"run `pulumi (state delete .*?)`", errors)[1]), "--yes")
    stack.destroy()
    assert not cluster.find(config_map("app"))


def test_a_targeted_destroy_runs_them_only_for_the_whole_chart(stack, cluster, namespace, tmp_path):
    seed = hook(config_map("seed"), "post-install,post-upgrade")
    stack.up(program(CHART, chart=write_chart(tmp_path, GREETING, config_map("part"), seed, FAREWELL, EPITAPH)))
    urns = {name: each["urn"] for name, each in stack.resources().items()}

    def destroy(name):
        return writes_during(cluster, lambda: stack.destroy(target=urns[name], target_dependents=True))

    assert destroy(f"app:{namespace}/part") == ["-configmaps/part"]
    assert writes_during(cluster, stack.up) == ["configmaps/part"]
    assert [each for each in destroy("app") if each[0] != "-"] == ["configmaps/farewell", "configmaps/epitaph"]


@pytest.mark.parametrize("event", ["pre-install", "post-install"])
def test_a_hook_that_a_killed_run_made_goes_with_the_chart(stack, cluster, tmp_path, event):
    generated = job("") | {"metadata": {"generateName": "seed-"}}
    chart = write_chart(tmp_path, GREETING, hook(generated, event))
    theirs = cluster.create(generated)["metadata"]["name"]
    cluster.node.steer(HOLD)
    running = stack.up(program(CHART, chart=chart), wait=False)
    eventually(lambda: len(cluster.list("batch/v1", "Job")) == 2)
    for plugin in psutil.Process(running.process.pid).children():
        if any("pulumi-resource-kube" in word for word in plugin.cmdline()):
            plugin.kill()
    running.wait(check=False)
    stack.destroy()
    assert [each["metadata"]["name"] for each in cluster.list("batch/v1", "Job")] == [theirs]
