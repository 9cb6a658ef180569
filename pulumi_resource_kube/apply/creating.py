"""Making an object in one request that fails if the name is taken."""

import contextlib
import secrets
import time
from dataclasses import replace
from datetime import datetime

from pulumi_resource_kube.apply.errors import AlreadyExists
from pulumi_resource_kube.apply.intent import Intent, Method, Written
from pulumi_resource_kube.apply.staleness import until_not_stale
from pulumi_resource_kube.apply.updating import adopt
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ClusterError, Conflict
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import NAMESPACE, with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import entries_of

# An apply at a version that no object has creates an absent one, and fails with 409 on one that exists.
_IMPOSSIBLE_VERSION = "1"

# The server's own rule for `generateName`.
_NAME_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_NAME_SUFFIX_LENGTH = 5
_LONGEST_NAME_PREFIX = 58

_CLOCK_SKEW_SECONDS = 30


class StillTerminating(AlreadyExists):
    """The name will be free once this object has gone."""

    def __init__(self, live: Object, holder: str) -> None:
        super().__init__(live, holder)
        self.live = live


async def create(api: Api, intent: Intent) -> Written:
    generates_name = not intent.desired["metadata"].get("name")
    started = time.time()
    may_have_committed = False
    named = _with_generated_name(intent) if generates_name else intent

    async def attempt() -> Written:
        nonlocal may_have_committed, named
        try:
            return _created(named, await _send(api, named))
        except Conflict as conflict:
            may_have_committed |= conflict.replayed
            live = await api.find(named.ref)
            if live is None:
                raise
            if may_have_committed and _is_our_first_attempt(live, named, started):
                return _created(named, live)
            if generates_name:
                named = _with_generated_name(intent)
                raise
        if "deletionTimestamp" in live["metadata"]:
            raise StillTerminating(live, intent.ownership.holder)
        if intent.upsert:
            return await adopt(api, intent, live)
        raise AlreadyExists(live, intent.ownership.holder)

    try:
        return await until_not_stale(api, attempt)
    except (ClusterError, Cancelled) as error:
        if not (may_have_committed or (isinstance(error, ClusterError) and error.in_doubt)):
            raise
        return await _last_look(api, named, started, error)


async def _last_look(api: Api, intent: Intent, started: float, error: KubeError) -> Written:
    """A create that failed may still have made the object, which must then reach state or be named to the user."""
    with contextlib.suppress(KubeError):
        if (live := await api.find(intent.ref)) and _is_our_first_attempt(live, intent, started):
            return _created(intent, live)
    raise KubeError(
        f"{error}\nIf {intent.ref} exists with the field manager {intent.manager}, this run made it and it is not in "
        "state: import it or delete it."
    ) from error


async def _send(api: Api, intent: Intent) -> Object:
    body = intent.desired
    if intent.ref.kind == NAMESPACE:
        # The server sets this label anyway. Declaring it leaves an entry, so even a bare Namespace shows its owner.
        labels = dig(body, "metadata", "labels", default={})
        body = with_metadata(body, labels={"kubernetes.io/metadata.name": intent.ref.name} | labels)
    if intent.method is Method.CLIENT_SIDE:
        return await api.create(body, manager=intent.manager, dry_run=intent.dry_run)
    body = with_metadata(body, resourceVersion=_IMPOSSIBLE_VERSION)
    return await api.apply(body, manager=intent.manager, dry_run=intent.dry_run)


def _created(intent: Intent, live: Object) -> Written:
    return intent.written(live, "update" if intent.method is Method.CLIENT_SIDE else "apply")


def _with_generated_name(intent: Intent) -> Intent:
    """Chosen here and not by the server, so that a retry asks for the same name and cannot make a second object."""
    prefix = intent.desired["metadata"]["generateName"][:_LONGEST_NAME_PREFIX]
    suffix = "".join(secrets.choice(_NAME_ALPHABET) for _ in range(_NAME_SUFFIX_LENGTH))
    return replace(intent, desired=with_metadata(intent.desired, name=prefix + suffix))


def _is_our_first_attempt(live: Object, intent: Intent, started: float) -> bool:
    managers = {entry.manager for entry in entries_of(live)}
    if intent.ownership.holder in managers:
        return True
    # A manager that the user named is not unique, and an object with nothing but a name has no entry at all.
    is_bare = intent.desired.keys() == {"apiVersion", "kind", "metadata"} and not managers
    created = datetime.fromisoformat(live["metadata"]["creationTimestamp"]).timestamp()
    return (is_bare or intent.manager in managers) and created >= started - _CLOCK_SKEW_SECONDS
