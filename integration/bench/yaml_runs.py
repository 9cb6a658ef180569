"""The CPU time of a YAML program's preview, which loads the schema, beside one that is served the descriptions too."""

import functools
import shlex

import yaml

from integration.bench.measuring import Row, bare_api_server, cpu_of_children
from integration.harness.engine import Stack
from integration.harness.launching import PLUGIN
from integration.harness.tools import ROOT


def rows(plan):
    commands = {"plain": [str(PLUGIN)], "described": ["env", "-u", "PULUMI_CONFIG", str(PLUGIN)]}
    with bare_api_server() as plane:
        plain, described = plan.medians(*(previewer(plane, name, command) for name, command in commands.items()))
    yield Row("CPU time of `pulumi preview` of the YAML example", plain, "s", "served the descriptions", described)


def previewer(plane, name, command):
    """The engine keeps the schema of an installed plugin. Of one named by its path, it asks in each run."""
    stack = Stack(plane.folder / name, plugin=None)
    (launcher := stack.folder / PLUGIN.name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    launcher.chmod(0o755)
    example = yaml.safe_load((ROOT / "examples" / "yaml" / "Pulumi.yaml").read_text())
    program = {key: value for key, value in example.items() if key not in ("name", "runtime")}
    stack.load(yaml.safe_dump(program | {"plugins": {"providers": [{"name": "kube", "path": str(stack.folder)}]}}))
    stack.configure(kubeconfig=plane.kubeconfig)
    return functools.partial(cpu_of_children, stack.preview)
