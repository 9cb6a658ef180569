"""Whole `pulumi` commands, beside the same commands with a provider that does nothing."""

import shlex
import sys

from integration.bench import null_provider
from integration.bench.measuring import Row, bare_api_server, seconds
from integration.bench.workloads import mixed
from integration.harness.engine import Stack

COMMANDS = ("up", "preview", "refresh", "destroy")


def rows(plan):
    count = plan.count(500)
    program = {manifest["metadata"]["name"]: manifest for manifest in mixed(count)}
    # A Deployment is deleted in the foreground, which only a garbage collector can finish.
    with bare_api_server(controllers=True) as plane:
        nothing = plane.folder / "null-provider"
        nothing.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, null_provider.__file__])}\n")
        nothing.chmod(0o755)
        config = {"kubeconfig": plane.kubeconfig}
        with Stack(plane.folder / "ours", config) as ours, Stack(plane.folder / "null", config, plugin=nothing) as null:
            ours.load(program)
            null.load(program)
            for command in COMMANDS:
                measured, baseline = (seconds(getattr(stack, command), event_log="") for stack in (ours, null))
                work = f"`pulumi {command}` of {count:,} mixed objects"
                yield Row(work, measured, "s", "a provider that does nothing", baseline)
