"""`skipUpdateUnreachable`: whether this run leaves a provider's resources as they are.

That is decided once. What was rendered without the cluster must not be written to one that has come back meanwhile.
"""

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.discovery import Shared
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.model.settings import Settings


class Skipping:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._decision = Shared[bool]()
        self.cause: ClusterError | None = None

    async def applies(self, api: Api) -> bool:
        """Raises a fault that the setting does not cover."""
        return self._settings.skip_update_unreachable and await self._decision.get(lambda: self._decide(api))

    async def applies_to_components(self, api: Api) -> bool:
        return self._settings.skips_any_fault and not self._settings.render_directory and await self.applies(api)

    def refuse_if_skipped(self) -> None:
        if self.cause:
            raise self.cause

    async def _decide(self, api: Api) -> bool:
        try:
            await api.server_version()
        except ClusterError as error:
            if not error.is_skipped_under(self._settings):
                raise
            api.operation.report.warn_once(f"existing resources are left as they are (skipUpdateUnreachable): {error}")
            self.cause = error
        return self.cause is not None
