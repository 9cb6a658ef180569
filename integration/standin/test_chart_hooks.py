"""A Chart that was deployed without its hooks, as pulumi-kubernetes does it."""

import pytest

from integration.components.samples import CHART, GREETING, write_chart
from integration.components.test_hooks import RANDOM, every_event, writes_during
from integration.harness.programs import declare_component


@pytest.mark.parametrize("package", ["kube", "kubernetes"])
def test_a_switch_from_pulumi_kubernetes_runs_no_hook(make_trial, cluster, tmp_path, package):
    """The stand-in leaves state as pulumi-kubernetes does, once the component's outputs are taken away."""
    chart = write_chart(tmp_path, GREETING, RANDOM, *every_event())

    def declared(package, **inputs):
        return lambda: declare_component(f"{package}:{CHART}", "app", {"chart": chart} | inputs) and None

    stack = make_trial({"kube:kubeconfig": cluster.kubeconfig, "kube:namespace": cluster.namespace})
    assert sorted(writes_during(cluster, lambda: stack.up(declared("kubernetes")))) == [
        "configmaps/app",
        "secrets/random",
    ]
    state = stack.export()
    assert not [each for each in state["deployment"]["resources"] if each["type"].endswith(":Hooks")]
    for resource in state["deployment"]["resources"]:
        if resource["type"].endswith(CHART):
            del resource["outputs"]
    stack.import_state(state)

    inputs = {"includeHooks": True} if package == "kubernetes" else {}
    assert not stack.up(declared(package, **inputs)).changes
    changed = writes_during(cluster, lambda: stack.up(declared(package, values={"greeting": "hi"}, **inputs)))
    assert [each for each in changed if "jobs/" in each] == ["jobs/pre-upgrade", "jobs/post-upgrade"]
