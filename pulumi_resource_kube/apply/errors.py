"""Refusals to write an object that is not ours."""

from pulumi_resource_kube.apply.intent import Written
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import entries_of
from pulumi_resource_kube.ownership.holders import rivals
from pulumi_resource_kube.ownership.managers import describe_manager, same_resource


class AlreadyExists(KubeError):
    def __init__(self, live: Object, holder: str) -> None:
        ref, holders = Ref.of(live), rivals(live, holder)
        authors = sorted((e for e in entries_of(live) if not e.subresource), key=lambda entry: len(entry.fields))
        owner = holders[-1] if holders else authors[-1].manager if authors else None
        # Then a replacement that the engine did not announce may be about to delete it.
        self.may_be_predecessor = owner is None or same_resource(owner, holder)
        owned = f", and belongs to {describe_manager(owner)}" if owner else ""
        lines = [f"{ref} already exists{owned}. A new resource never takes an object over by accident."]
        if self.may_be_predecessor:
            lines.append("If this resource is being replaced, set its deleteBeforeReplace option.")
        lines += [
            "If you renamed or moved the resource, give it an alias for its old name.",
            f'To manage the existing object, import it (id "{ref.id}"), or set kube:upsertExistingObjects.',
            f"To change only some of its fields, use a {ref.kind.name}Patch resource.",
        ]
        super().__init__("\n".join(lines))


class ObjectGone(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(f"{ref} was deleted outside Pulumi. Run `pulumi up --refresh` to create it again.")


class Recreated(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"{ref} was deleted and recreated outside Pulumi (its UID changed), so it is not this resource's to "
            "change. Run `pulumi refresh`, then import the new object or delete it."
        )


class Adopted(KubeError):
    def __init__(self, ref: Ref, adopter: str) -> None:
        super().__init__(
            f"{ref} was adopted by {describe_manager(adopter)}, so it is not this resource's to change. "
            "Remove one of the two from its program. The object stays with the other."
        )


class TargetMissing(KubeError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"{ref} does not exist, and a Patch never creates its target. "
            "Check the name and namespace, or make the Patch depend on whatever creates the object."
        )


class Unfinished(KubeError):
    """The object was written and is ours, but not as intended."""

    def __init__(self, cause: Exception, written: Written) -> None:
        super().__init__(str(cause))
        self.written = written
