"""The real `helm`, version 3 or 4, with a private folder that lasts as long as one operation."""

import asyncio
import contextlib
import glob
import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.manifests.programs import ProgramMissing, find_tool, run_program
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.files import private_folder
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import Settings

OLDEST_VERSION = (3, 13)

_HOW_TO_INSTALL = "Install Helm 3 or 4 and put it on PATH: see https://helm.sh/docs/intro/install/"
_SETTING_VARIABLES = {
    "driver": "HELM_DRIVER",
    "pluginsPath": "HELM_PLUGINS",
    "registryConfigPath": "HELM_REGISTRY_CONFIG",
    "repositoryConfigPath": "HELM_REPOSITORY_CONFIG",
    "repositoryCache": "HELM_REPOSITORY_CACHE",
}
_RENDERING_VERBS = ("template", "install", "upgrade")
_LAUNCH = "import os, subprocess, sys; os.environ['PATH'] = sys.argv[1]; sys.exit(subprocess.call(sys.argv[2:]))"
_versions = defaultdict[str, Shared[str]](Shared)


class Helm(Struct, frozen=True):
    """It knows of no cluster until it is `connected`, or is `reading` one."""

    executable: str
    # As in "4.2.0+g0646808".
    version: str
    folder: Path
    environment: Mapping[str, str]
    operation: Operation
    post_renderer_flags: Sequence[str] = ()
    # Held while the user's post-renderer runs. Many pass their input to Kustomize in a file of a fixed name.
    post_renderer_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    async def run(self, verb: str, *flags: str, on: Sequence[str] = (), stdin: str = "", limited: bool = True) -> str:
        """`on` holds the positional arguments, which stay so even if they start with a dash."""
        options = [each for each in flags if each]
        post_rendering = self.post_renderer_flags if verb in _RENDERING_VERBS else ()
        output = await run_program(
            f"helm {verb}",
            [self.executable, *verb.split(), *options, *post_rendering, "--", *on],
            self.operation,
            shown=[*on, *options],
            stdin=stdin,
            environment=self.environment,
            limited=limited,
        )
        return output.decode(errors="replace")

    def file(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def unhurried(self) -> "Helm":
        """For what must still be found out after a cancel or a timeout."""
        return replace(self, operation=Operation(self.operation.report, asyncio.Event()))

    def with_environment(self, **variables: object) -> "Helm":
        return replace(self, environment={**self.environment, **{key: str(value) for key, value in variables.items()}})

    def with_post_renderer(self, command: str, *arguments: str) -> "Helm":
        if self.major < 4:
            flags = [f"--post-renderer={command}", *(f"--post-renderer-args={argument}" for argument in arguments)]
            return replace(self, post_renderer_flags=flags)
        # Helm 4 runs only post-renderers that are plugins. It expands variables in a plugin's command and arguments,
        # and splits the command at spaces. So the words go in variables, and the program is found through PATH.
        words = [command, *arguments]
        plugins = self.new_folder()
        variables = {"HELM_PLUGINS": glob.escape(str(plugins))}  # Helm takes it for a pattern.
        if re.search(r"[ $]", command):
            python = Path(sys.executable)
            words = [python.name, "-IS", "-c", _LAUNCH, os.environ.get("PATH", ""), *words]
            variables["PATH"] = os.pathsep.join([str(python.parent), os.environ.get("PATH", "")])
        named = {f"PULUMI_KUBE_ARGUMENT_{index}": word for index, word in enumerate(words[1:])}
        plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "pulumi", "version": "1.0.0"}
        runtime = {"platformCommand": [{"command": words[0], "args": [f"${name}" for name in named]}]}
        self.file(
            f"{plugins.name}/pulumi/plugin.yaml",
            json.dumps(plugin | {"runtime": "subprocess", "runtimeConfig": runtime}),
        )
        return replace(self.with_environment(**variables, **named), post_renderer_flags=["--post-renderer=pulumi"])

    @contextlib.asynccontextmanager
    async def connected(self, cluster: Cluster) -> AsyncIterator["Helm"]:
        async with cluster.kubeconfig_for_tools(self.operation) as kubeconfig:
            yield self.with_environment(KUBECONFIG=kubeconfig)

    @contextlib.asynccontextmanager
    async def reading(self, snapshot: Snapshot) -> AsyncIterator["Helm"]:
        """For a dry run. Helm asks one thing after another, and most of them many times, so it is answered here."""
        from pulumi_resource_kube.cluster.relay import relay

        async with relay(snapshot, self.operation) as url:
            context = {"cluster": "relay", "namespace": snapshot.cluster.default_namespace}
            config = {
                "clusters": [{"name": "relay", "cluster": {"server": url}}],
                "contexts": [{"name": "relay", "context": context}],
                "current-context": "relay",
            }
            folder = self.new_folder()
            kubeconfig = self.file(f"{folder.name}/kubeconfig", json.dumps(config))
            kubeconfig.chmod(0o600)
            # Helm would leave a cache in the user's home for each URL.
            yield self.with_environment(KUBECONFIG=kubeconfig, KUBECACHEDIR=folder)


@contextlib.asynccontextmanager
async def helm_program(settings: Settings, operation: Operation) -> AsyncIterator[Helm]:
    executable = find_tool("helm", settings)
    if not executable:
        raise ProgramMissing("helm", _HOW_TO_INSTALL)
    # HELM_KUBECONTEXT and its like would send Helm to another cluster than the provider's.
    environment = {name: "" for name in os.environ if name.startswith("HELM_KUBE")} | {"KUBECONFIG": os.devnull}
    # With it, Helm adds stack traces to its errors, and the values and manifests to its output.
    environment["HELM_DEBUG"] = "false"
    environment |= {_SETTING_VARIABLES[key]: value for key, value in settings.helm.items()}
    version = await _versions[executable].get(lambda: _version(executable, environment, operation))
    with private_folder("Helm") as folder:
        yield Helm(executable, version, folder, environment, operation)


def flag(name: str, value: object) -> str:
    """Empty, and so left out, for a value that is."""
    return "" if not value else f"--{name}" if value is True else f"--{name}={value}"


async def _version(executable: str, environment: Mapping[str, str], operation: Operation) -> str:
    answer = await run_program("helm version", [executable, "version", "--short"], operation, environment=environment)
    match = re.search(rb"v(\d+)\.(\d+)\S*", answer)
    if not match or (int(match[1]), int(match[2])) < OLDEST_VERSION:
        raise KubeError(f"{executable} is version {answer.decode(errors='replace').strip()}. {_HOW_TO_INSTALL}")
    return match[0].decode(errors="replace").removeprefix("v")
