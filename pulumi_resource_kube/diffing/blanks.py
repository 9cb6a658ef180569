"""Fields that a program leaves empty for a controller to fill, such as a webhook's `caBundle: ""`."""

from typing import Any

from pulumi_resource_kube.diffing.compare import partners
from pulumi_resource_kube.model.paths import Path
from pulumi_resource_kube.model.values import MISSING, Object, member
from pulumi_resource_kube.schema.shape import Shape

# Here empty is a decision, to grant nothing or to pass nothing, and filling it in is drift.
_ACCESS_RULES = frozenset({"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "NetworkPolicy"})
_CONTAINERS = frozenset({"containers", "initContainers"})


def is_blank(obj: Object, path: Path, value: Any, shape: Shape) -> bool:
    if value not in ("", []):
        return False
    if obj["kind"] in _ACCESS_RULES:
        return path == ("rules",) and "aggregationRule" in obj
    return shape.omits_empty and _CONTAINERS.isdisjoint(path)


def without_filled_blanks(desired: Object, previous: Object, live: Object, shape: Shape) -> Object:
    """Leave out what is blank now, was blank before, and has been filled in. Newly emptying a field still clears it."""

    def visit(value: Any, old: Any, actual: Any, shape: Shape, path: Path) -> Any:
        if actual is MISSING:
            return value
        if actual and is_blank(desired, path, value, shape) and old in (MISSING, value):
            return MISSING
        if isinstance(value, dict) and not shape.atomic:
            fields = {
                key: visit(item, member(old, key), member(actual, key), shape.child(key), (*path, key))
                for key, item in value.items()
            }
            return {key: item for key, item in fields.items() if item is not MISSING}
        if isinstance(value, list) and shape.list_type == "map":
            paired = zip(value, partners(value, old, shape), partners(value, actual, shape), strict=True)
            return [
                visit(item, member(old, old_index), member(actual, live_index), shape.child(0), (*path, index))
                for index, (item, old_index, live_index) in enumerate(paired)
            ]
        return value

    return dict(visit(desired, previous, live, shape, ()))
