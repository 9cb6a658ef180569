"""The cluster that one provider is configured for. Nothing is read, imported or dialled until it is needed."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pulumi_resource_kube.cluster.discovery import Discovery, Shapes
from pulumi_resource_kube.cluster.errors import NoCluster
from pulumi_resource_kube.model.files import private_folder
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import dig

if TYPE_CHECKING:
    from pulumi_resource_kube.cluster.client import Client
    from pulumi_resource_kube.cluster.kubeconfig import Target

_CONTEXT_FLAGS = {"kubectl": "--context", "helm": "--kube-context"}


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.discovery = Discovery()
        self.shapes = Shapes()
        self._settings = settings
        self._client: Client | None = None

    @cached_property
    def default_namespace(self) -> str:
        """The provider's, else its context's. Rendering to a folder reads no kubeconfig."""
        if self._settings.namespace or self._settings.render_directory:
            return self._settings.namespace or "default"
        try:
            return self.target.namespace or "default"
        except NoCluster:
            return "default"

    @contextlib.asynccontextmanager
    async def kubeconfig_for_tools(self, operation: Operation) -> AsyncIterator[Path]:
        """A private kubeconfig for helm or kubectl, with this provider's cluster and user as its only context."""
        if self.target.user.fields.keys() & {"exec", "auth-provider"}:
            # Nobody would see a prompt from under the tool, and several tools would each spend one refresh token.
            await self.client.identity(operation)
        config = self.target.as_kubeconfig(self.default_namespace)
        with private_folder("Helm's kubeconfig") as folder:
            file = folder / "kubeconfig"
            file.touch(0o600)
            file.write_text(json.dumps(config, default=str))
            with contextlib.ExitStack() as afterwards:
                if dig(self.target.user.fields, "auth-provider", "name") == "oidc":
                    from pulumi_resource_kube.cluster.oidc import keeping_renewals

                    afterwards.enter_context(keeping_renewals(self.target.user, file, config["users"][0]["name"]))
                yield file

    def command(self, tool: str, *arguments: str) -> str:
        """For the user to run. It names this cluster, since the current one in their shell may be another."""
        from pulumi_resource_kube.cluster.kubeconfig import file_for_user

        selection = {"--kubeconfig": file_for_user(self._settings), _CONTEXT_FLAGS[tool]: self.target.context}
        flags = [word for name, value in selection.items() if value for word in (name, value)]
        return shlex.join([tool, *arguments, *flags])

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    @property
    def client(self) -> Client:
        if self._client is None:
            target = self.target  # First, so that having no cluster costs no import of aiohttp.
            from pulumi_resource_kube.cluster.client import Client

            self._client = Client(target, self._settings)
        return self._client

    @cached_property
    def target(self) -> Target:
        from pulumi_resource_kube.cluster.kubeconfig import find_target

        return find_target(self._settings)
