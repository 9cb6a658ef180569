"""Helm reads its annotations from a whole document, so a List can be a hook, or be kept."""

import pytest

from integration.components.samples import CHART, GREETING, hook, program, write_chart
from integration.harness.manifests import config_map, merged

KEEP = {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}
LOOKS_UP = '{{ $_ := lookup "v1" "Namespace" "" "default" }}'


def list_of(name):
    return {"apiVersion": "v1", "kind": "List", "items": [config_map(name)]}


@pytest.mark.parametrize("installer", ["helm", "Chart"])
def test_a_lists_annotations_hold_for_its_items(installer, helm, make_stack, cluster, tmp_path):
    lists = [list_of("plain"), merged(list_of("kept"), KEEP), hook(list_of("later"), "pre-upgrade")]
    chart = write_chart(tmp_path / "chart", GREETING, LOOKS_UP, *lists)

    def existing():
        return {name for name in ("plain", "kept", "later") if cluster.find(config_map(name))}

    if installer == "helm":
        helm("install", "app", chart)
        assert existing() == {"plain", "kept"}
        helm("uninstall", "app")
    else:
        stack = make_stack(env=helm.env)
        stack.up(program(CHART, chart=chart))
        assert existing() == {"plain", "kept"}
        stack.destroy()
    assert existing() == {"kept"}
