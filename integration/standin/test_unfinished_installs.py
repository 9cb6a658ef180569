"""The pre-delete hooks of installs that never became ready, among other Charts and other runs."""

import pulumi

from integration.components.samples import CHART, GREETING, hook, job, write_chart
from integration.components.test_hooks import writes_during
from integration.harness.manifests import config_map, crd
from integration.harness.pod_behaviours import CRASH, HOLD
from integration.harness.polling import eventually
from integration.harness.programs import declare_component

WORK = job("{{ .Release.Name }}-work")
FAREWELL = hook(config_map("{{ .Release.Name }}-farewell"), "pre-delete")


def farewells(cluster, action):
    return sorted(each for each in writes_during(cluster, action) if each[0] != "-" and each.endswith("farewell"))


def test_each_chart_runs_its_own_when_it_goes_and_not_when_it_is_renamed(make_trial, cluster, tmp_path):
    def program(*names, **options):
        def run():
            for name, release in zip(names, ("one", "two"), strict=False):
                inputs = {"chart": str(tmp_path), "name": release, "includeHooks": True}
                declare_component(f"kubernetes:{CHART}", name, inputs, **options)

        return run

    stack = make_trial()
    write_chart(tmp_path, WORK, GREETING, FAREWELL)
    cluster.node.steer(CRASH)
    assert not stack.up(program("first", "second"), check=False, continue_on_error=True).ok

    write_chart(tmp_path, GREETING, FAREWELL)
    renamed = program("renamed", aliases=[pulumi.Alias(name="first")])
    assert farewells(cluster, lambda: stack.up(renamed)) == ["configmaps/two-farewell"]
    assert farewells(cluster, stack.destroy) == ["configmaps/one-farewell"]


def test_after_ctrl_c_in_a_hook_the_objects_are_there_for_the_next_try(stack, cluster, tmp_path):
    inputs = {"chart": write_chart(tmp_path, WORK, GREETING, hook(job("farewell"), "pre-delete"))}
    cluster.node.steer(CRASH)
    assert not stack.up(lambda: declare_component(f"kube:{CHART}", "app", inputs), check=False).ok

    cluster.node.steer(HOLD)
    running = stack.destroy(wait=False)
    eventually(lambda: cluster.find(job("farewell")))
    running.interrupt()
    assert not running.wait(check=False).ok
    assert cluster.find(config_map("app")) and cluster.find(job("app-work"))

    cluster.node.steer(CRASH)
    assert farewells(cluster, stack.destroy) == ["jobs/farewell"]


def test_a_stage_that_has_only_their_names_says_that_they_never_ran(stack, cluster, tmp_path):
    inputs = {"chart": write_chart(tmp_path, WORK, FAREWELL)}
    cluster.node.steer(CRASH)
    assert not stack.up(lambda: declare_component(f"kube:{CHART}", "app", inputs), check=False).ok
    state = stack.export()
    [stage] = [each for each in state["deployment"]["resources"] if each.get("id") == "pre"]
    stage["inputs"]["hooks"] = []
    stack.import_state(state)
    assert "without its pre-delete hooks: ConfigMap" in stack.destroy().output


def test_a_child_that_is_replaced_before_the_stage_is_checked_runs_none(stack, cluster, tmp_path):
    def deleting_first(args):
        options = pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(delete_before_replace=True))
        return pulumi.ResourceTransformResult(args.props, options)

    definition = crd()
    inputs = {"chart": write_chart(tmp_path, definition, WORK, FAREWELL)}
    cluster.node.steer(CRASH)
    assert not stack.up(
        lambda: declare_component(f"kube:{CHART}", "app", inputs, transforms=[deleting_first]), check=False
    ).ok
    urn = stack.resources()[f"app:{definition['metadata']['name']}"]["urn"]
    writes = writes_during(cluster, lambda: stack.up(replace=urn, check=False))
    assert f"-customresourcedefinitions/{definition['metadata']['name']}" in writes
    assert "configmaps/app-farewell" not in writes
