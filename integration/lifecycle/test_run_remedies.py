"""Each test provokes a message about a whole run of the engine, does just what it says, and passes."""

import re
import shutil
import subprocess

from integration.components.samples import CHART, GREETING, hook, program, write_chart
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.manifests import config_map


def test_a_plugin_that_was_started_by_hand(make_stack, cluster):
    usage = subprocess.run([PLUGIN, "--help"], capture_output=True, text=True, check=True).stdout
    variable, value = re.search(r"(\w+)=(kube:PORT)", usage).groups()
    stack = make_stack(plugin=shutil.which("false"))
    with subprocess.Popen([PLUGIN], stdout=subprocess.PIPE, text=True, env=isolated_environment(None)) as plugin:
        try:
            stack.env[variable] = value.replace("PORT", plugin.stdout.readline().strip())
            stack.up({"settings": config_map()})
        finally:
            plugin.kill()
    assert cluster.find(config_map())


def test_hooks_that_a_targeted_destroy_took_from_their_chart(stack, cluster, tmp_path):
    chart = write_chart(tmp_path, GREETING, hook(config_map("farewell"), "pre-delete"))
    stack.up(program(CHART, chart=chart))
    stages = [each["urn"] for each in stack.resources().values() if each["type"].endswith("Hooks")]
    assert "The next `pulumi up` brings them back" in stack.destroy(target=stages[-1]).output
    stack.up()
    with cluster.audit.recording() as requests:
        stack.destroy()
    assert any(request.writes and request.name == "farewell" for request in requests)
