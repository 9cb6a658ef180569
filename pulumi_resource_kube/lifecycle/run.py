"""What one process remembers between calls. The engine never says that a Check, Create or Delete is part of a
replacement, or what else the program declares; the order of its calls does.
"""

from dataclasses import dataclass, field

from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.model.values import Object, has_secret
from pulumi_resource_kube.ownership.holders import Ownership

GroupKind = tuple[str, str]


@dataclass(slots=True)
class Run:
    # By UID: the resources of the program that stand for that object. Deletes come last, so by then all are here.
    declared: dict[str, dict[Urn, Ownership]] = field(default_factory=dict)
    # By UID: inputs with secrets in them, which a Patch or `get` of the same object must hide too.
    secret_inputs: dict[str, Object] = field(default_factory=dict)
    # The stored object of each resource that Diff found changed. If a Check with no past follows, it is being replaced.
    changing: dict[Urn, Object] = field(default_factory=dict)
    replacing: dict[Urn, Ref] = field(default_factory=dict)
    # By the old object's UID: a successor that the server could not validate yet.
    unvalidated: dict[str, Object] = field(default_factory=dict)
    # UIDs that the data guard let go, on the strength of new inputs that their Delete will not see.
    cleared_for_loss: set[str] = field(default_factory=set)
    # A Diff with unknowns of any other resource is the engine asking whether a dependency's replacement deletes it.
    checked_with_unknowns: set[Urn] = field(default_factory=set)
    unready_jobs: set[Urn] = field(default_factory=set)
    # From the CRDs in the program, which the cluster may not have yet.
    namespaced: dict[GroupKind, bool] = field(default_factory=dict)
    changing_kinds: set[GroupKind] = field(default_factory=set)
    previewed: dict[tuple[GroupKind, str], Urn] = field(default_factory=dict)

    def declare(self, uid: str, urn: Urn, ownership: Ownership, inputs: Object) -> None:
        self.declared.setdefault(uid, {})[urn] = ownership
        if has_secret(inputs):
            self.secret_inputs[uid] = inputs

    def other_claimant(self, uid: str, holder: str) -> Ownership | None:
        return next(
            (ownership for ownership in self.declared.get(uid, {}).values() if ownership.holder != holder), None
        )

    def is_replacing_namespace(self, name: str | None) -> bool:
        return any(ref.kind.name == "Namespace" and ref.name == name for ref in self.replacing.values())
