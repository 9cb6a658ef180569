"""Whole `pulumi` commands, beside the same commands with a provider that does nothing."""

import json
import shlex
import sys

from integration.bench import null_provider
from integration.bench.measuring import Row, bare_api_server, in_new_namespace, seconds
from integration.bench.workloads import mixed
from integration.harness.engine import Stack
from integration.harness.manifests import merged

COMMANDS = ("up", "refresh", "destroy")


def rows(plan):
    program = {manifest["metadata"]["name"]: manifest for manifest in mixed(plan.count(500))}
    with bare_api_server() as plane:
        nothing = in_new_namespace(plane, null_plugin, program)
        ours, baseline = plan.medians(
            lambda: in_new_namespace(plane, time_commands, program),
            lambda: in_new_namespace(plane, time_commands, program, plugin=nothing),
        )
    for command, measured, least in zip(COMMANDS, ours, baseline, strict=True):
        work = f"`pulumi {command}` of {len(program):,} mixed objects"
        yield Row(work, measured, "s", "a provider that does nothing", least, 1.25)


def null_plugin(plane, program):
    """Its outputs are the objects as the API server gives them, which any provider of Kubernetes has to store."""
    unmanaged = {"metadata": {"managedFields": None}}
    objects = {name: merged(plane.create(each), unmanaged) for name, each in program.items()}
    recorded = plane.folder / "objects.json"
    recorded.write_text(json.dumps(objects))
    plugin = plane.folder / "null-provider"
    plugin.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, null_provider.__file__, str(recorded)])}\n")
    plugin.chmod(0o755)
    return plugin


def time_commands(plane, program, **options):
    config = {"kubeconfig": plane.kubeconfig, "namespace": plane.namespace}
    with Stack(plane.folder / plane.namespace, config, **options) as stack:
        stack.load(program)
        return [seconds(getattr(stack, command), event_log="") for command in COMMANDS]
