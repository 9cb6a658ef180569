"""Edits that Helm heeds, and that no file of the chart shows."""

from integration.components.samples import CHART, GREETING, program, write_chart
from integration.components.test_chart_memory import DRAWN, password
from integration.harness.manifests import config_map
from integration.lifecycle.samples import bind, claim, is_intact


def test_a_value_that_only_another_value_names_is_deployed(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, DRAWN | {"data": {"password": "{{ tpl .Values.url . | b64enc }}"}})

    def deploy(**values):
        values["url"] = "{{ randAlpha 9 }}@{{ .Values.host }}"
        stack.up(program(CHART, chart=chart, values=values))
        return password(cluster)

    first = deploy(host="old")
    assert deploy(host="old", unread=1) == first
    assert deploy(host="new").endswith("@new")


def test_an_object_that_is_given_the_keep_policy_by_hand_stays_when_it_leaves_the_chart(stack, cluster, tmp_path):
    kept = config_map("kept"), claim()
    whole = write_chart(tmp_path / "whole", GREETING, config_map("dropped"), *kept)
    stack.up(program(CHART, chart=whole, skipAwait=True))
    bind(cluster, claim())
    for each in kept:
        cluster.patch(each, {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})

    stack.up(program(CHART, chart=write_chart(tmp_path / "less"), skipAwait=True))
    assert all(is_intact(cluster, each) for each in kept)
    assert not cluster.find(config_map("dropped"))

    stack.up(program(CHART, chart=whole, skipAwait=True))
    stack.destroy()
    assert not any(is_intact(cluster, each) for each in kept)
