"""How the plugin ends while a call is still at work, as when another resource has failed the run."""

import os
import signal

import pytest
from pulumi.runtime.proto import provider_pb2

from integration.harness.polling import eventually
from integration.harness.provider import Provider
from integration.harness.wire import encode

from .test_launch import KUBECONFIG

SLOW_TO_STOP = """#!/bin/sh
cd "$(dirname "$0")"
trap 'touch asked; sleep 1; touch stopped; exit 1' TERM
cat > /dev/null  # Until its input is closed, the plugin is still starting it.
touch started
while :; do sleep 0.05; done
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_a_call_that_the_engine_gave_up_on_gets_to_clean_up(tmp_path, ending):
    (tmp_path / "helm").write_text(SLOW_TO_STOP)
    (tmp_path / "helm").chmod(0o755)
    with Provider({"kubeconfig": KUBECONFIG}, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) as provider:
        plugin = provider.plugin
        urn = provider.urn_of("kube:helm.sh/v3:Release", "app")
        inputs = encode({"chart": str(tmp_path), "name": "app"})
        call = plugin.stub.Check.future(provider_pb2.CheckRequest(urn=urn, news=inputs))
        eventually((tmp_path / "started").exists, "Helm to start")
        call.cancel()
        eventually((tmp_path / "asked").exists, "Helm to be asked to stop")
        plugin.process.send_signal(ending)
        assert (plugin.process.wait(), plugin.stderr) == (0, "")
    assert (tmp_path / "stopped").exists()
