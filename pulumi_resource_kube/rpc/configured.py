"""What Configure settles, once: the cluster, and which lifecycle serves which resource."""

from functools import cached_property

from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.lifecycle.objects import Objects
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.verbs import Lifecycle

_RELEASE_TYPE = ":helm.sh/v3:Release"
_HOOKS_TYPE = ":helm.sh/v4:Hooks"


class Configured:
    def __init__(self, settings: Settings, reference: str) -> None:
        self.settings = settings
        self.reference = reference
        self.cluster = Cluster(settings)

    def lifecycle_of(self, urn: Urn) -> Lifecycle:
        if urn.token.endswith(_HOOKS_TYPE):
            return self._hook_stages
        return self._releases if urn.token.endswith(_RELEASE_TYPE) else self._objects

    @cached_property
    def _objects(self) -> Lifecycle:
        if self.settings.render_directory is None:
            return Objects(self.cluster, self.settings)
        from pulumi_resource_kube.lifecycle.rendering import Rendering

        return Rendering(self.settings)

    @cached_property
    def _releases(self) -> Lifecycle:
        from pulumi_resource_kube.components.helm.release import Releases
        from pulumi_resource_kube.components.helm.rendered_release import RenderedReleases

        return (Releases if self.settings.render_directory is None else RenderedReleases)(self.cluster, self.settings)

    @cached_property
    def _hook_stages(self) -> Lifecycle:
        from pulumi_resource_kube.components.helm.hook_stage import HookStages

        return HookStages(self.cluster, self.settings)
