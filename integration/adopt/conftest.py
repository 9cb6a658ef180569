import json
import subprocess

import pytest

from integration.components.conftest import helm, repository
from integration.harness.launching import PLUGIN, isolated_environment

__all__ = ["helm", "repository"]

CONTEXT = "arn:aws:eks:${region}/shop $$ fn::on"


@pytest.fixture
def kubeconfig(cluster, namespace):
    """Its context has an awkward name, and is not the current one."""
    file = cluster.kubeconfig_for(namespace="default")
    document = json.loads(file.read_text())
    document["contexts"][0]["name"] = CONTEXT
    file.write_text(json.dumps(document | {"current-context": "another"}))
    return file


@pytest.fixture
def adopt(kubeconfig, namespace, tmp_path):
    """Run the command in the test's folder. A later flag wins over the test's own place."""

    def run(*arguments, status=0, env=None, **streams):
        place = [f"--kubeconfig={kubeconfig}", f"--context={CONTEXT}", f"--namespace={namespace}"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [PLUGIN, "adopt", *place, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=isolated_environment(env), text=True, **streams)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        assert "Exception" not in done.stderr
        return done

    return run


@pytest.fixture
def bare_stack(make_stack):
    """It names no cluster, so the project must."""
    return make_stack({"kubeconfig": None, "namespace": None})
