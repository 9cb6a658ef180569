"""Helm does not wait for discovery to list the CRDs that it has just made. A Release does."""

import pytest

from integration.components.samples import GREETING, RELEASE, write_chart
from integration.harness import manifests
from integration.harness.plugin import PluginError
from integration.harness.proxy import fault_proxy


def not_listed_yet(exchange):
    exchange.answer_status(404, "NotFound", "the server could not find the requested resource")


def before_aggregated_discovery(exchange):
    """As old servers are asked, so that each group has a request of its own to be late with."""
    exchange.headers.replace_header("Accept", "application/json")
    exchange.relay()


def lagging(proxy, group):
    """Discovery lacks the group until Helm has come to the `crds` folder a second time."""

    def choose(seen):
        path = seen.path.partition("?")[0]
        attempts = [each for each in proxy.seen if each.writes and "/customresourcedefinitions" in each.path]
        if path in ("/api", "/apis"):
            return before_aggregated_discovery
        return not_listed_yet if path == f"/apis/{group}/v1" and len(attempts) < 2 else None

    return choose


@pytest.mark.parametrize("use", ["object", "lookup"])
def test_an_install_that_outruns_discovery_goes_on(use, make_provider, helm, cluster, tmp_path):
    definition = manifests.crd()
    group = definition["spec"]["group"]
    uses = {"object": manifests.widget(definition), "lookup": f'{{{{ $_ := lookup "{group}/v1" "Widget" "" "" }}}}'}
    chart = write_chart(tmp_path / "chart", GREETING, uses[use], files={"crds/widget.yaml": definition})
    with fault_proxy(cluster) as proxy:
        proxy.choose = lagging(proxy, group)
        provider = make_provider(kubeconfig=proxy.kubeconfig, env=helm.env)
        release = provider.create("app", {"chart": chart, "name": "app"}, token=RELEASE)
        assert not_listed_yet in proxy.faults
    assert (release.outputs["status"]["status"], release.outputs["status"]["revision"]) == ("deployed", 1)


def test_a_kind_that_the_chart_does_not_define_is_not_waited_for(make_provider, helm, tmp_path):
    chart = write_chart(tmp_path / "chart", manifests.widget(manifests.crd()), files={"crds/a.yaml": manifests.crd()})
    with pytest.raises(PluginError, match="no matches for kind"):
        make_provider(env=helm.env).create("app", {"chart": chart, "name": "app"}, token=RELEASE)
    installs = [each for each in helm.command_lines.splitlines() if each.startswith("install")]
    assert len([each for each in installs if "--dry-run" not in each]) == 1
