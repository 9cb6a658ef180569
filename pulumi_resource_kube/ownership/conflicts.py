"""Fields that a write would take from other managers, and what to say about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_resource_kube.model.annotations import PATCH_FORCE
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.ownership.entries import UPDATE, Entry, fields_of
from pulumi_resource_kube.ownership.fieldset import FieldPath, describe

_MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class FieldConflict:
    path: FieldPath
    owner: Entry

    def __str__(self) -> str:
        return f"{describe(self.path)}, owned by {self.owner.author}"


class OwnershipConflict(KubeError):
    def __init__(self, ref: Ref, conflicts: Sequence[FieldConflict]) -> None:
        super().__init__(
            f"{ref} has a conflict: the program would change fields that another manager owns.\n"
            f"{listed(conflicts)}\n"
            "To leave a field to its owner, remove it from the program or name it in the ignoreChanges option.\n"
            f'To take it, add the annotation {PATCH_FORCE}: "true".\n'
            f"To set a few fields of an object that someone else manages, use a {ref.kind.name}Patch resource."
        )


def conflicts_between(before: Sequence[Entry], after: Sequence[Entry], manager: str) -> list[FieldConflict]:
    """What an Update by the manager took from others. The server credits it with exactly the values that changed."""
    changed = fields_of(entry for entry in after if (entry.manager, entry.operation) == (manager, UPDATE))
    return [
        FieldConflict(path, entry)
        for entry in before
        if entry.manager != manager
        for path in sorted(entry.fields & changed)
    ]


def listed(conflicts: Sequence[FieldConflict]) -> str:
    lines = [f"  - {conflict}" for conflict in conflicts[:_MOST_LISTED]]
    if len(conflicts) > _MOST_LISTED:
        lines.append(f"  - and {len(conflicts) - _MOST_LISTED} more")
    return "\n".join(lines)
