"""A Release after a run that ended early, under both versions of Helm."""

import json
import re
import shlex
import signal

import pytest

from integration.components.samples import GREETING, RELEASE, hook, job, write_chart
from integration.harness import manifests
from integration.harness.plugin import PluginError
from integration.harness.pod_behaviours import SUCCEED
from integration.harness.polling import eventually

READY, STUCK = "example.invalid/app:1", "example.invalid/app:missing"
WEB = manifests.web("{{ .Release.Name }}", image="{{ .Values.image }}")


@pytest.fixture
def provider(make_provider, helm):
    return make_provider(env=helm.env)


@pytest.fixture
def killed(provider, background):
    """Runs an update until `has_begun`, and then kills the plugin and its Helm, as a lost machine would."""

    def run(update, has_begun):
        running = background(update)
        eventually(has_begun)
        provider.plugin.process.signal_group(signal.SIGKILL)
        with pytest.raises(PluginError):
            running.result()
        provider.restart()

    return run


def statuses(helm):
    listed = json.loads(helm("list", "--deployed", "--failed", "--pending", "--uninstalling", "--output=json"))
    return {each["name"]: each["status"] for each in listed}


def follow_advice(helm, message):
    [command] = re.findall(r"`helm ([^`]*)`", str(message))
    helm(*shlex.split(command))
    return command.split()[0]


def images(cluster):
    return [
        each["spec"]["template"]["spec"]["containers"][0]["image"] for each in cluster.list("apps/v1", "Deployment")
    ]


@pytest.mark.parametrize("name", [{}, {"name": "app"}], ids=["generated", "chosen"])
def test_a_killed_install_is_named(provider, helm, cluster, killed, tmp_path, name):
    inputs = {"chart": write_chart(tmp_path / "chart", WEB), "values": {"image": READY}} | name
    release = provider.resource("app", inputs, token=RELEASE)
    killed(lambda: release.up(inputs | {"values": {"image": STUCK}}), lambda: images(cluster))
    for attempt in release.preview, release.up:
        with pytest.raises(PluginError, match=r"pending-install.*interrupted run") as refusal:
            attempt(inputs)
    assert follow_advice(helm, refusal.value) == "uninstall"
    release.up(inputs)
    assert statuses(helm) == {release.outputs["name"]: "deployed"}


def test_an_install_that_outlived_its_run_is_named(provider, helm, tmp_path):
    """Helm went on to the end, and the engine never heard of it."""
    inputs = {"chart": write_chart(tmp_path / "chart")}
    provider.create("chosen", inputs | {"name": "chosen"}, token=RELEASE)
    provider.create("generated", inputs, token=RELEASE)
    provider.restart()
    with pytest.raises(PluginError, match=r"(?s)this same resource made it.*interrupted run") as refusal:
        provider.create("chosen", inputs | {"name": "chosen"}, token=RELEASE)
    follow_advice(helm, refusal.value)
    release = provider.create("generated", inputs, token=RELEASE)
    [warning] = [each for each in provider.warnings if "interrupted run" in each]
    follow_advice(helm, warning)
    assert statuses(helm) == {release.outputs["name"]: "deployed"}

    release.up(inputs | {"name": "renamed"})
    assert len([each for each in provider.warnings if "interrupted run" in each]) == 1


def test_an_upgrade_that_was_killed_in_a_hook(provider, helm, cluster, killed, tmp_path):
    migration = hook(job("migrate", "{{ .Values.image }}"), "pre-upgrade", policy="hook-succeeded")
    inputs = {"chart": write_chart(tmp_path / "chart", WEB, migration), "name": "app", "values": {"image": READY}}
    release = provider.create("app", inputs, token=RELEASE)
    killed(lambda: release.up(inputs | {"values": {"image": STUCK}}), lambda: cluster.find(migration))
    mended = inputs | {"values": {"image": "example.invalid/app:2"}}
    for attempt in release.preview, release.up:
        with pytest.raises(PluginError, match="pending-upgrade") as refusal:
            attempt(mended)
    assert follow_advice(helm, refusal.value) == "rollback"
    release.up(mended)
    assert (statuses(helm), images(cluster)) == ({"app": "deployed"}, ["example.invalid/app:2"])


@pytest.mark.parametrize("event", ["pre-install", "post-install"])
def test_the_hooks_of_a_failed_install_run_at_the_next_update(provider, helm, cluster, tmp_path, event):
    setup = hook(job("setup", "{{ .Values.image }}"), event, policy="hook-succeeded")
    proof = hook(manifests.config_map("proof"), event, weight=1)
    inputs = {"chart": write_chart(tmp_path / "chart", GREETING, setup, proof), "name": "app"}
    release = provider.resource("app", inputs, token=RELEASE)
    with pytest.raises(PluginError, match=event):
        release.up(inputs | {"values": {"image": STUCK}, "timeout": 1})
    assert cluster.find(setup)
    assert not cluster.find(proof)

    before = release.state
    assert release.preview(inputs | {"values": {"image": READY}}).op == "update"
    release.up(inputs | {"values": {"image": READY}})
    assert cluster.find(proof)
    # As if that run too had been killed before the engine stored its result.
    release.state = before
    provider.restart()
    release.up()
    assert statuses(helm) == {"app": "deployed"}
    release.destroy()
    assert not statuses(helm)


def test_a_cancel_during_a_hook(provider, helm, cluster, background, tmp_path):
    setup = hook(job("setup", "{{ .Values.image }}"), "pre-install", policy="hook-succeeded")
    inputs = {"chart": write_chart(tmp_path / "chart", GREETING, setup), "name": "app"}
    release = provider.resource("app", inputs | {"values": {"image": STUCK}}, token=RELEASE)
    installing = background(release.up)
    cluster.wait_for(setup)
    provider.plugin.cancel()
    with pytest.raises(PluginError, match="cancelled"):
        installing.result()
    provider.restart()
    release.up(inputs | {"values": {"image": READY}})
    assert statuses(helm) == {"app": "deployed"}


def test_an_uninstall_that_was_killed_in_a_hook(provider, helm, cluster, killed, tmp_path):
    cleanup = hook(job("cleanup", STUCK), "pre-delete", policy="hook-succeeded")
    inputs = {"chart": write_chart(tmp_path / "chart", GREETING, cleanup), "name": "app"}
    release = provider.create("app", inputs, token=RELEASE)
    killed(release.destroy, lambda: cluster.find(cleanup))
    with pytest.raises(PluginError, match=r"uninstalling.*`helm uninstall app -n "):
        release.up(inputs | {"values": {"greeting": "new"}})
    provider.restart()
    cluster.node.steer(SUCCEED, image=STUCK)
    release.destroy()
    assert not statuses(helm)
    assert not cluster.find(manifests.config_map("app"))
