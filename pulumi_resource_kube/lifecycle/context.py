"""What every verb works with."""

from dataclasses import dataclass

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.lifecycle.run import Run
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object, dig


@dataclass(frozen=True, slots=True)
class Context:
    api: Api
    settings: Settings
    run: Run
    # The request's earlier inputs and outputs, whose secrets the object may still hold.
    history: tuple[Object, ...] = ()

    @property
    def report(self) -> Reporter:
        return self.api.operation.report

    def secrets_about(self, obj: Object) -> tuple[Object, ...]:
        return *self.history, self.run.secret_inputs.get(dig(obj, "metadata", "uid"), {})
