"""A Release's inputs, with the meaning that they have in pulumi-kubernetes and the one that they have here."""

import pytest

from integration.components.samples import GREETING, hook, write_chart
from integration.harness.manifests import config_map

EVENTS = ("pre-install", "pre-upgrade", "pre-delete")


@pytest.mark.parametrize(
    ("package", "switch", "expected"),
    [
        ("kubernetes", "disableWebhooks", {"pre-upgrade", "pre-delete"}),
        ("kubernetes", "disableCRDHooks", {"pre-install", "pre-delete"}),
        ("kube", "disableCRDHooks", set()),
    ],
)
def test_the_hook_switches(make_stand_in, make_provider, cluster, tmp_path, package, switch, expected):
    provider = make_provider() if package == "kube" else make_stand_in()
    chart = write_chart(tmp_path / "chart", GREETING, *(hook(config_map(event), event) for event in EVENTS))
    inputs = {"chart": chart, switch: True}
    release = provider.create("app", inputs, token=f"{package}:helm.sh/v3:Release")
    assert release.up(inputs | {"atomic": False, "timeout": 300}).op == "same"
    assert release.preview(inputs | {"timeout": 60}).op == ("same" if package == "kube" else "update")
    release.up(inputs | {"values": {"greeting": "new"}})
    release.destroy()
    assert {event for event in EVENTS if cluster.find(config_map(event))} == expected
