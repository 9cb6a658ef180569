"""Starting the plugin: the command, the environment that it gets, and a quick way to a fresh process."""

import atexit
import contextlib
import functools
import json
import os
import signal
import socket
import sys
import threading
from pathlib import Path

from .processes import Process, scratch_folder
from .tools import ROOT, search_path

PLUGIN = Path(sys.executable).with_name("pulumi-resource-kube")
_AMBIENT = ("KUBECONFIG", "KUBERNETES_", "PULUMI_", "HELM_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_forking = threading.Lock()


def isolated_environment(overrides=None):
    """Our environment with Helm and Kustomize, but no way to the user's clusters or settings. None unsets a name."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(_AMBIENT)}
    if "PATH" not in (overrides or {}):
        environment["PATH"] = search_path("helm", "kustomize")
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each launch would compile the plugin, which doubles its time
    environment |= {"HOME": str(_empty_home())} | (overrides or {})
    return {name: str(value) for name, value in environment.items() if value is not None}


class ForkedPlugin:
    """A new plugin process, forked from one that has already done the imports, which are most of a launch."""

    def __init__(self, arguments, *, cwd, stderr):
        reader, writer = os.pipe()
        request = json.dumps({"arguments": arguments, "cwd": str(cwd)}).encode()
        with _forking:
            socket.send_fds(_fork_server(), [request], [writer, stderr.fileno()])
            self.pid = int(_fork_server().recv(32))
        os.close(writer)
        self.stdout = os.fdopen(reader, "rb")

    def signal_group(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def stop(self):
        self.signal_group(signal.SIGKILL)


@functools.cache
def _fork_server():
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, ROOT / "integration" / "harness" / "fork_server.py", theirs.fileno()]
        server = Process(command, pass_fds=[theirs.fileno()], env=isolated_environment({"PYTHONSAFEPATH": "1"}))
    atexit.register(server.stop)
    return ours


@functools.cache
def _empty_home():
    cleanup = contextlib.ExitStack()
    atexit.register(cleanup.close)
    return cleanup.enter_context(scratch_folder())
