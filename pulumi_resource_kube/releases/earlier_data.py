"""The data from before a failed rollout that undoing it would destroy.

Not all of that shows beforehand. A new claim may bind a volume that was waiting, and an operator may adopt old claims.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.helm.hooks import is_kept
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.rules import KindRules
from pulumi_resource_kube.kinds.storage import CLAIM
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.refs import GroupKind, Ref
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.releases.objects import ReleaseObjects
from pulumi_resource_kube.run.owned_claims import OwnedClaims


class Outset(Struct, frozen=True):
    """What tells the claims that a rollout makes from earlier ones. Their timestamps have only whole seconds."""

    time: datetime
    claim_uids: frozenset[str]

    @classmethod
    async def of(cls, objects: ReleaseObjects, manifests: Sequence[Manifest]) -> Self:
        namespaces = {objects.namespace, *filter(None, (each.ref.namespace for each in manifests))}
        listed = await side_by_side(_claims_in(objects, namespace) for namespace in namespaces)
        uids = frozenset(claim["metadata"]["uid"] for claims in listed for claim in claims)
        return cls(objects.api.cluster.client.server_time().replace(microsecond=0), uids)

    def precedes(self, claim: Object) -> bool:
        metadata = claim["metadata"]
        is_recent = datetime.fromisoformat(metadata["creationTimestamp"]) >= self.time
        return is_recent and metadata["uid"] not in self.claim_uids


async def lost_in_going_back(
    objects: ReleaseObjects, failed: Sequence[Manifest], restored: Sequence[Manifest], outset: Outset
) -> list[str]:
    """From the objects of the failed revision to the restored one's, of which an uninstall has none."""
    deleted = [each.placed(objects.namespace) for each in objects.absent_from(failed, restored) if not is_kept(each)]
    holders = [each for each in deleted if _may_take_claims(each.rules)]
    sets = [each.placed(objects.namespace) for each in failed if each.rules.pod_template and each.rules.stored_data]
    disposable: set[tuple[GroupKind, str]] = set()
    for namespace in {each.ref.namespace for each in (*holders, *sets)}:
        claims = await _disposable_claims(objects, namespace, outset)
        disposable |= {(ref.kind.group_kind, ref.id) for ref in map(Ref.of, claims)}

    # Owners have changed since the run first asked.
    guard = replace(objects.guard, going=disposable, owned_claims=OwnedClaims())
    found = [await objects.api.find(each.ref) for each in holders if objects.key(each) not in disposable]
    return [
        *await guard.losses(filter(None, found)),
        *(f"  {loss}" for loss in await replace(objects, guard=guard).lost_in_undoing(restored, sets)),
    ]


async def _disposable_claims(objects: ReleaseObjects, namespace: str | None, outset: Outset) -> list[Object]:
    """Those that the rollout made, and that take no earlier volume with them."""
    made = filter(outset.precedes, await _claims_in(objects, namespace))
    return [each for each in made if not await _takes_earlier_volume(objects, each)]


async def _claims_in(objects: ReleaseObjects, namespace: str | None) -> list[Object]:
    try:
        return list((await objects.api.list(CLAIM, namespace))["items"])
    except Forbidden:
        return []


async def _takes_earlier_volume(objects: ReleaseObjects, claim: Object) -> bool:
    has_new_storage = _storage_test(rules_of(claim))
    if has_new_storage and has_new_storage(claim):
        return False
    return await objects.guard.lost_in_undoing(None, claim) is not None


def _may_take_claims(rules: KindRules) -> bool:
    """As a custom object does those that it owns, and a Namespace those that it holds."""
    return rules.is_custom or (rules.is_groundwork and not rules.defines) or _storage_test(rules) is not None


def _storage_test(rules: KindRules) -> Callable[[Object], bool] | None:
    return rules.stored_data.has_new_storage if rules.stored_data else None
