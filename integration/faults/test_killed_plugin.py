"""The plugin dies between the server's commit and its own reply, under the real engine."""

import json
import os
import shlex
import signal

import pytest

from integration.harness.launching import PLUGIN
from integration.harness.manifests import config_map


def program(**data):
    settings = {"type": "kube:core/v1:ConfigMap", "properties": config_map(**data)}
    return f"resources: {json.dumps({'settings': settings})}"


@pytest.fixture
def stack(make_stack, proxy, tmp_path):
    """A stack whose plugin leaves its process id in a file, so that `stack.kill_plugin` is a fault."""
    launcher = tmp_path / "plugin"
    launcher.write_text(
        f'#!/bin/sh\necho $$ > {shlex.quote(f"{launcher}.pid")}\nexec {shlex.quote(str(PLUGIN))} "$@"\n'
    )
    launcher.chmod(0o755)

    def kill_plugin(exchange):
        with exchange.forwarded():
            os.kill(int((tmp_path / "plugin.pid").read_text()), signal.SIGKILL)
            exchange.reset()

    stack = make_stack({"kubeconfig": proxy.kubeconfig}, plugin=launcher)
    stack.kill_plugin = kill_plugin
    return stack


def test_the_next_update_converges(stack, proxy, cluster):
    stack.up(program(a="1", b="1"))
    uid = cluster.get(config_map())["metadata"]["uid"]
    proxy.inject(stack.kill_plugin, when=lambda seen: seen.writes)
    assert not stack.up(program(a="2", c="2"), check=False).ok

    stack.up(program(a="3"))
    live = cluster.get(config_map())
    assert (live["metadata"]["uid"], live["data"]) == (uid, {"a": "3"})


def test_an_interrupted_create_is_explained_next_time(stack, proxy, cluster):
    proxy.inject(stack.kill_plugin, when=lambda seen: seen.writes)
    assert not stack.up(program(), check=False).ok
    made = cluster.get(config_map())

    again = stack.up(check=False)
    assert "already exists" in again.output
    assert "import" in again.output
    assert cluster.get(made) == made
