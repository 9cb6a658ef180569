"""`skipUpdateUnreachable`: whether this run leaves a provider's resources as they are.

That is decided once. What was rendered without the cluster must not be written to one that has come back meanwhile.
"""

import asyncio

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.model.settings import Settings


class Skipping:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_decided = not settings.skip_update_unreachable
        self._deciding = asyncio.Lock()
        self.cause: ClusterError | None = None

    async def applies(self, api: Api) -> bool:
        """Raises a fault that the setting does not cover."""
        if not self._is_decided:
            async with self._deciding:
                if not self._is_decided:
                    await self._decide(api)
        return self.cause is not None

    async def applies_to_components(self, api: Api) -> bool:
        return self._settings.skips_any_fault and not self._settings.render_directory and await self.applies(api)

    def refuse_if_skipped(self) -> None:
        if self.cause:
            raise self.cause

    async def _decide(self, api: Api) -> None:
        try:
            await api.server_version()
        except ClusterError as error:
            if not error.is_skipped_under(self._settings):
                raise
            api.operation.report.warn_once(f"existing resources are left as they are (skipUpdateUnreachable): {error}")
            self.cause = error
        self._is_decided = True
