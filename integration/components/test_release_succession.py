"""Whoever takes a running application over keeps its random values, unless something else has changed too."""

import json

import pytest

from integration.components.samples import CHART, GREETING, RELEASE, construct, hook, one_helm, write_chart
from integration.components.test_chart_memory import DRAW, DRAWN, HOLDS_IT, SEEN, password
from integration.components.test_release_conversion import UPSERT, as_chart, as_release, releases
from integration.harness import manifests
from integration.harness.manifests import config_map, merged
from integration.harness.plugin import PluginError
from integration.harness.pod_behaviours import CRASH

ANNOTATIONS = {
    "checksum": "{{ sha256sum $password }}",
    "revision": "{{ .Release.Revision }}",
    "deployed": "{{ now | date `2006-01-02 15:04:05` }}",
    "braces": "{{ `{{ kept }}` }}",
}
WEB = merged(manifests.web(), {"spec": {"template": {"metadata": {"annotations": ANNOTATIONS}}}})
HOOKS = [hook(SEEN | HOLDS_IT, "pre-install,pre-upgrade"), hook(config_map("seed"), "post-install")]


def drawing_chart(folder, *hooks):
    web = json.dumps(WEB).replace('"checksum"', '"blank": null, "checksum"')
    return write_chart(folder, DRAW, DRAWN | HOLDS_IT, GREETING, web, *hooks)


def running(cluster):
    web = cluster.get(WEB)
    return password(cluster), web["metadata"]["uid"], web["spec"]["template"]


@one_helm
def test_a_chart_that_was_upgraded_becomes_a_release(make_stack, helm, cluster, tmp_path):
    farewell = merged(SEEN | HOLDS_IT, {"metadata": {"name": "farewell"}})
    chart = drawing_chart(tmp_path / "chart", *HOOKS, hook(farewell, "pre-delete"))
    stack = make_stack(UPSERT, env=helm.env)
    for greeting in "a", "b", "c":
        stack.up(as_chart(chart, values={"greeting": greeting}))
    before = running(cluster)
    release = as_release(chart, values={"greeting": "c"})
    assert "adopt 3 objects with no change" in stack.up(release, skip_preview=False).output
    assert (running(cluster), releases(helm)) == (before, ["app"])
    assert password(cluster, SEEN) == password(cluster)
    stack.destroy()
    assert password(cluster, farewell) == before[0]


@pytest.mark.parametrize("hooks", [[], HOOKS], ids=["no hooks", "hooks"])
def test_a_takeover_that_fails_keeps_them_too(make_provider, helm, cluster, tmp_path, hooks):
    provider = make_provider(UPSERT, env=helm.env)
    inputs = {"chart": drawing_chart(tmp_path / "chart", *hooks), "name": "app", "skipAwait": True}
    cluster.node.steer(CRASH)
    construct(provider, CHART, "app", inputs)
    before = running(cluster)
    release = provider.resource("app", inputs | {"skipAwait": False, "timeout": 1}, token=RELEASE)
    with pytest.raises(PluginError, match="was not deployed"):
        release.up()
    release.up(inputs)
    assert running(cluster) == before


@one_helm
def test_a_release_that_becomes_a_chart_keeps_them(make_provider, helm, cluster, tmp_path):
    provider = make_provider(UPSERT, env=helm.env)
    chart = drawing_chart(tmp_path / "chart", hook(SEEN | HOLDS_IT, "post-upgrade"))
    inputs = {"chart": chart, "name": "app", "skipAwait": True}
    provider.create("app", inputs, token=RELEASE)
    before = running(cluster)
    construct(provider, CHART, "app", inputs)
    assert running(cluster) == before
    assert password(cluster, SEEN) == password(cluster)


def test_an_edit_in_the_same_update_is_an_upgrade(make_provider, helm, cluster, tmp_path):
    provider = make_provider(UPSERT, env=helm.env)
    inputs = {"chart": drawing_chart(tmp_path / "chart", *HOOKS), "name": "app", "skipAwait": True}
    construct(provider, CHART, "app", inputs)
    first = password(cluster)
    cluster.delete(config_map("seed"))
    provider.create("app", inputs | {"values": {"greeting": "hi"}}, token=RELEASE)
    assert cluster.get(config_map("app"))["data"]["greeting"] == "hi"
    assert password(cluster) == password(cluster, SEEN) != first
    assert not cluster.find(config_map("seed"))
    assert [each for each in provider.warnings if "drawn again" in each]
