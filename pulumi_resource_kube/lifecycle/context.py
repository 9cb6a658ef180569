"""What every verb works with."""

from dataclasses import dataclass

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.lifecycle.run import Run
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.settings import Settings


@dataclass(frozen=True, slots=True)
class Context:
    api: Api
    settings: Settings
    run: Run

    @property
    def report(self) -> Reporter:
        return self.api.operation.report
