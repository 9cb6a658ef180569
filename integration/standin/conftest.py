import subprocess

import pytest

from integration.components.conftest import helm, repository  # noqa: F401
from integration.harness.control_plane import ControlPlane
from integration.harness.launching import PLUGIN


@pytest.fixture
def stand_in(tmp_path_factory):
    """The executable, in a folder whose name a shell and YAML would both trip over."""
    folder = tmp_path_factory.mktemp("plugins") / "it's $here: #1"
    written = subprocess.run([PLUGIN, "stand-in", folder], check=True, capture_output=True, text=True)
    [line] = [line for line in written.stdout.splitlines() if line.startswith("plugins:")]
    (folder / "advice").write_text(f"{line}\n")
    return folder / "pulumi-resource-kubernetes"


@pytest.fixture
def make_stand_in(make_provider, stand_in):
    """As `make_provider`."""
    return lambda config=None, **options: make_provider(config, command=[stand_in], package="kubernetes", **options)


@pytest.fixture
def make_trial(make_stack, cluster, namespace, stand_in):
    """A stack with `kubernetes:` settings, and the line in Pulumi.yaml that `stand-in` printed."""

    def make(config=None, **options):
        settings = {"kubeconfig": cluster.kubeconfig, "namespace": namespace} | (config or {})
        prefixed = {key if ":" in key else f"kubernetes:{key}": value for key, value in settings.items()}
        stack = make_stack({"kubeconfig": None, "namespace": None} | prefixed, **options)
        stack.plugins_line = stand_in.with_name("advice").read_text()
        stack.load(stack.plugins_line)
        return stack

    return make


@pytest.fixture
def plane():
    """Recorded objects have fixed names, some of them cluster-wide."""
    with ControlPlane() as started:
        yield started
