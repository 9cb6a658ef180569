"""Blocks that the server defaulted for one type of strategy, and refuses to keep under another."""

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig

_STRATEGY_FIELD = {
    ("apps", "Deployment"): "strategy",
    ("apps", "StatefulSet"): "updateStrategy",
    ("apps", "DaemonSet"): "updateStrategy",
}


def stale_default(desired: Object, live: Object) -> tuple[str, ...] | None:
    """The path of the block to clear. The server clears a Service's leftovers itself."""
    field = _STRATEGY_FIELD.get(Kind.of(desired).group_kind, "")
    path = ("spec", field, "rollingUpdate")
    leaves_rolling = dig(desired, "spec", field, "type", default="RollingUpdate") not in ("RollingUpdate", "")
    return path if leaves_rolling and dig(desired, *path) is None and dig(live, *path) is not None else None
