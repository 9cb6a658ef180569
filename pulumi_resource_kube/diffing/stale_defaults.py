"""Fields that the server filled in for the old inputs, and that would defeat the new ones if they stayed."""

from collections.abc import Iterator

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.schema.builtin import is_builtin

_STRATEGY_FIELD = {"Deployment": "strategy", "StatefulSet": "updateStrategy", "DaemonSet": "updateStrategy"}
_POD_SPECS = (("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"), ("template", "spec"))


def stale_defaults(desired: Object, previous: Object, live: Object) -> list[tuple[str, ...]]:
    """The paths to clear. The server clears a Service's leftovers itself."""
    if not is_builtin(Kind.of(desired)):
        return []
    return [path for path in _outdated(desired, previous) if dig(desired, *path) is None and dig(live, *path)]


def _outdated(desired: Object, previous: Object) -> Iterator[tuple[str, ...]]:
    field = _STRATEGY_FIELD.get(desired["kind"], "")
    if dig(desired, "spec", field, "type") not in (None, "", "RollingUpdate"):
        yield "spec", field, "rollingUpdate"
    for pod in _POD_SPECS:
        # The server copies the name to its deprecated twin, and would copy it back.
        if dig(previous, *pod, "serviceAccountName") and not dig(desired, *pod, "serviceAccountName"):
            yield *pod, "serviceAccount"
