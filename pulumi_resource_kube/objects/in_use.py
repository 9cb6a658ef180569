"""Deleting an object that others still use.

The cluster accepts the delete of a volume under a claim, and then leaves it Terminating, which nothing can undo. It
deletes a ConfigMap at once, and the next pod that names it cannot start. So both stop before the request.
"""

import asyncio
import contextlib
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Forbidden, KindNotServed
from pulumi_resource_kube.kinds.catalog import ALL_RULES, rules_of
from pulumi_resource_kube.kinds.cluster import NAMESPACE
from pulumi_resource_kube.kinds.pod_relations import uses
from pulumi_resource_kube.kinds.rules import Users
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind, Ref, Urn
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.objects.live import LiveResource
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.naming import has_generated_name
from pulumi_resource_kube.run.selection import deletable
from pulumi_resource_kube.run.stack import Exported
from pulumi_resource_kube.run.state import uid_of

# A user that the run deletes beside this object, or has just scaled down, takes a moment to show it.
_PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.5
_MOST_NAMED = 10

_POD_MAKERS = [Kind(rules.group, "v1", rules.name) for rules in ALL_RULES.values() if rules.pod_template is not None]


class _User(Struct, frozen=True):
    live: Object
    # Nearest first, at any remove.
    owners: Sequence[Object]

    def __str__(self) -> str:
        return f"{Ref.of(self.live)} (of {Ref.of(self.owners[-1])})" if self.owners else str(Ref.of(self.live))


def may_be_in_use(resource: LiveResource, stored: Object) -> bool:
    """False if deleting the object needs no look for its users."""
    if resource.rules.protected_from_delete:
        return True
    command = engine_command()
    if not resource.rules.named_in_pods or resource.record.awaits_create or command.is_destroy:
        return False
    has_successor = resource.record.identity not in (None, uid_of(stored))
    return (has_successor and has_generated_name(stored)) or command.is_selective


async def require_unused(resource: LiveResource, live: Object) -> None:
    """A user that this run is going to delete does not count."""

    async def staying() -> list[_User]:
        users = await _users_of(resource.api, live)
        doomed = await _doomed_resources(resource) if users else []
        return [user for user in users if not _goes_with(doomed, user, resource)]

    users = await _with_patience(resource, staying)
    if not users:
        return
    if resource.rules.protected_from_delete:
        raise KubeError(
            f"{Ref.of(live)} cannot go while it is used by {_named(users)}. It was not deleted.\n"
            "Stop or delete what uses it, and run again. "
            f"To leave it in the cluster, run `pulumi state delete {shlex.quote(resource.record.urn.text)}`."
        )
    raise KubeError(
        f"{Ref.of(live)} was not deleted, because it is still named by {_named(users)}. It stays in state.\n"
        "Run `pulumi up` with no --target or --exclude. It goes in the first update after which no workload names it."
    )


async def warn_of_users(resource: LiveResource, old: Object) -> None:
    """For a replacement that begins with the delete, which no preview makes."""
    if not (resource.rules.protected_from_delete and resource.record.deletes_first):
        return
    with contextlib.suppress(ClusterError):
        live = await resource.api.find(Ref.of(old))
        if live and (users := await _users_of(resource.api, live)):
            resource.report.warn(
                f"{Ref.of(live)} cannot be replaced while it is used by {_named(users)}. "
                "Unless that has stopped by then, the update will stop here."
            )


async def outlasts_this_step(resource: LiveResource, deleted: Object) -> bool:
    """Whether a later step of the run has yet to delete a user. To wait for the object would keep that step back."""
    if not resource.rules.protected_from_delete:
        return False
    users = await _with_patience(resource, lambda: _users_of(resource.api, deleted))
    if users:
        resource.report.info(f"{Ref.of(deleted)} goes once this run has deleted {_named(users)}.")
    return bool(users)


async def _with_patience(resource: LiveResource, find: Callable[[], Awaitable[list[_User]]]) -> list[_User]:
    give_up_at = time.monotonic() + min(_PATIENCE_SECONDS, resource.operation.remaining)
    while (users := await find()) and time.monotonic() < give_up_at:
        await resource.operation.pause(_POLL_SECONDS)
    return users


async def _users_of(api: Api, live: Object) -> list[_User]:
    """Those that are not on their way out, and that this account can see."""
    protection = rules_of(live).protected_from_delete
    sorts = protection(live) if protection else _workloads_naming(live)
    found = await asyncio.gather(*(_listed(api, sort) for sort in sorts))
    return [user for users in found for user in users]


def _workloads_naming(live: Object) -> list[Users]:
    """What a controller makes follows its owner, as an old ReplicaSet's pods do."""

    def needs_it(workload: Object) -> bool:
        if dig(workload, "metadata", "ownerReferences") or rules_of(workload).has_finished(workload):
            return False
        return uses(workload, Ref.of(live), counts_pulls=True)

    return [Users(kind, live["metadata"]["namespace"], needs_it) for kind in _POD_MAKERS]


async def _listed(api: Api, sort: Users) -> list[_User]:
    try:
        page = await api.list(sort.kind, sort.namespace)
        using = [each for each in page["items"] if sort.uses(each)]
        chains = [await _owners_if_staying(api, each, sort) for each in using]
    except (Forbidden, KindNotServed):
        return []
    return [_User(each, owners) for each, owners in zip(using, chains, strict=True) if owners is not None]


async def _owners_if_staying(api: Api, live: Object, sort: Users) -> list[Object] | None:
    """None if the object is being deleted, or the garbage collector or a rollout is about to delete it."""
    chain = [live]
    while not (is_terminating(chain[-1]) or _rolls_away(chain[-1], sort)):
        owned = chain[-1]["metadata"]
        references = [each for each in owned.get("ownerReferences", ()) if each["uid"] not in map(uid_of, chain)]
        if not references:
            return chain[1:]
        owners = [await _owner(api, each, owned.get("namespace")) for each in references]
        owner = min(filter(None, owners), key=is_terminating, default=None)
        if owner is None:
            break
        chain.append(owner)
    return None


async def _owner(api: Api, reference: Object, namespace: str | None) -> Object | None:
    found = await api.find_at_any_version(Ref(Kind.of(reference), namespace, reference["name"]))
    return found if found and uid_of(found) == reference["uid"] else None


def _rolls_away(owner: Object, sort: Users) -> bool:
    delay = rules_of(owner).rollout_delay
    return delay is not None and not delay(owner) and not sort.is_wanted_by(owner)


async def _doomed_resources(resource: LiveResource) -> list[Exported]:
    """The resources in state that the run is known to delete."""
    run = resource.run
    command = engine_command()
    if not command.is_known or resource.record.awaits_create:
        return []  # A delete that makes room for a replacement comes before the removals, and holds them back.
    resources = await run.stack.resources(resource.operation, fresh=not command.is_destroy)
    reached = deletable(resources, command)
    candidates = [each for each in resources if each.urn in reached and not (each.external or each.retain_on_delete)]
    if command.is_destroy:
        return candidates
    if command.continues_on_error:
        return []  # A resource that a failure has made the engine skip looks like one that was removed.
    # Removals come last, so Check has seen all of this provider's resources that stay.
    own = {each.urn for each in await run.stack.own_resources(resource.operation)}
    return [
        each
        for each in candidates
        if each.urn in own
        and (each.delete or not run.record(Urn.parse(each.urn)).is_declared)
        and not run.standing_for(uid_of(each.outputs) or "")
    ]


def _goes_with(doomed: Sequence[Exported], user: _User, resource: LiveResource) -> bool:
    namespace = Ref.of(user.live).namespace
    if resource.run.is_replacing_namespace(namespace):
        return True
    # A Release that goes leaves what another resource has taken over.
    lineage = user.live, *user.owners
    takers = [Ref.of(each) for each in lineage if not resource.run.standing_for(each["metadata"]["uid"])]
    if namespace:
        takers.append(Ref(NAMESPACE, None, namespace))
    return any(each.takes_along(ref) for each in doomed for ref in takers)


def _named(users: Sequence[_User]) -> str:
    names = ", ".join(map(str, users[:_MOST_NAMED]))
    return f"{names} and {len(users) - _MOST_NAMED} more" if len(users) > _MOST_NAMED else names
