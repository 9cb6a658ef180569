"""The other half of `launching.ForkedPlugin`: import everything once, then fork a plugin for each request."""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys

import pulumi_resource_kube


def import_everything():
    own = pkgutil.walk_packages(pulumi_resource_kube.__path__, "pulumi_resource_kube.", onerror=lambda _: None)
    for name in ["aiohttp", "kubernetes.config", "yaml", *(module.name for module in own)]:
        with contextlib.suppress(Exception):  # the plugin that needs the module reports the fault
            importlib.import_module(name)
    gc.freeze()


def fork_on_request(channel):
    """Return, in each child, the request that it was forked for."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        request, outputs, _, _ = socket.recv_fds(channel, 65536, 2)
        if not request:
            sys.exit()
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(outputs[0], sys.stdout.fileno())
            os.dup2(outputs[1], sys.stderr.fileno())
            return json.loads(request)
        channel.sendall(str(pid).encode())
        for output in outputs:
            os.close(output)


if __name__ == "__main__":
    import_everything()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        request = fork_on_request(channel)
    os.chdir(request["cwd"])
    sys.argv = ["pulumi-resource-kube", *request["arguments"]]
    sys.exit(importlib.import_module("pulumi_resource_kube.cli").main())
