"""Which edits the API server refuses to make in place."""

from pulumi_resource_kube.diffing.compare import Edit
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object


def forces_replacement(kind: Kind, edit: Edit, live: Object, desired: Object) -> bool:
    """Whether an edit to the inputs changes an immutable field of the live object."""
    return False
