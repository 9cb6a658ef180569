"""Errors whose text is meant for the user."""

from collections.abc import Sequence

from pulumi_resource_kube.model.values import Object


class KubeError(Exception):
    """Shown as it is, with secrets removed. Say what went wrong and the way out."""


class InputError(KubeError):
    """A wrong value at one property path. From Check and CheckConfig it becomes a failure on that property."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path}: {reason}" if path else reason)
        self.path = path
        self.reason = reason


class Cancelled(KubeError):
    def __init__(self) -> None:
        super().__init__("the operation was cancelled")


class PartialFailure(KubeError):
    """The resource exists but its operation did not finish. The engine stores it and calls Update next time."""

    def __init__(self, id: str, outputs: Object, reasons: Sequence[str], inputs: Object | None = None) -> None:
        super().__init__("\n".join(reasons))
        self.id = id
        self.outputs = outputs
        self.reasons = reasons
        self.inputs = inputs
