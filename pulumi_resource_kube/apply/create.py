"""Making an object in one request that fails if the name is taken."""

import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from http import HTTPStatus

from msgspec.structs import replace

from pulumi_resource_kube.apply.update import Update
from pulumi_resource_kube.apply.write import Method, Write, Written, until_not_stale
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import ApiError, ClusterError, Conflict, Forbidden, NotFound
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import ADOPT_UID
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import Ref, with_metadata
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import UPDATE, entries_of
from pulumi_resource_kube.ownership.handover import has_keep_policy
from pulumi_resource_kube.ownership.lineage import is_mid_procedure, uids_of
from pulumi_resource_kube.ownership.managers import describe_manager, rivals, same_resource, was_last_held_by

# An apply at a version that no object has creates an absent one, and fails with 409 on one that exists.
_IMPOSSIBLE_VERSION = "1"

# The server's own rule for `generateName`.
_NAME_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_NAME_SUFFIX_LENGTH = 5
_LONGEST_NAME_PREFIX = 58

_CLOCK_SKEW_SECONDS = 30


class AlreadyExists(KubeError):
    def __init__(self, live: Object, holder: str, adopt_uid: str | None = None) -> None:
        self.live = live
        ref = Ref.of(live)
        holders = rivals(live, holder)
        authors = sorted((e for e in entries_of(live) if not e.subresource), key=lambda entry: len(entry.fields))
        owner = holders[-1] if holders else authors[-1].manager if authors else None
        self.is_own = owner is not None and same_resource(owner, holder)
        # With `--replace` and the like, the engine may be about to delete it, and has not told us.
        self.may_be_replaced = owner is None or self.is_own
        owned = f", and belongs to {describe_manager(owner)}" if owner else ""
        lines = [f"{ref} already exists{owned}. A new resource never takes an object over by accident."]
        if self.is_own:
            lines = [
                f"{ref} already exists, and this same resource made it.",
                "If it is the leftover of an interrupted run, take it back with "
                "`PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true pulumi up`.",
            ]
        elif adopt_uid:
            uid = live["metadata"]["uid"]
            lines = [
                f"{ref} already exists{owned}, but it is not the object that {ADOPT_UID} names: its UID is {uid}. "
                "It was made again since, or this is another cluster. Nothing was changed.",
                f'To adopt this one, set that annotation to "{uid}".',
            ]
        if self.may_be_replaced:
            guarded = ", and allowDataLoss if its stored data may go" if rules_of(live).holds_data(live) else ""
            lines.append(f"If this resource is being replaced, set its deleteBeforeReplace option{guarded}.")
        lines += [
            "If you renamed or moved the resource, give it an alias for its old name.",
            f'To manage the existing object, import it (id "{ref.id}"), or set kube:upsertExistingObjects.',
            f"To change only some of its fields, use a {ref.kind.name}Patch resource.",
        ]
        super().__init__("\n".join(lines))


class StillTerminating(AlreadyExists):
    """The name will be free once this object has gone."""


class Create(Write, frozen=True, kw_only=True):
    method: Method
    # Adopt an object that has the name, and do not refuse.
    upsert: bool = False
    # Or adopt only the one with this UID.
    adopt_uid: str | None = None
    # Gives the id of the Release, if any, that an existing object is taken from.
    release_holding: Callable[[Object], Awaitable[str | None]] | None = None

    async def send(self, api: Api) -> Written:
        generates_name = not self.desired["metadata"].get("name")
        started = time.time()
        may_have_committed = False
        named = _with_generated_name(self) if generates_name else self

        async def attempt() -> Written:
            nonlocal may_have_committed, named
            try:
                return await _send(api, named)
            except Conflict as conflict:
                may_have_committed |= conflict.replayed
                live = await api.find(named.ref)
                if live is None:
                    raise
                if may_have_committed and _is_our_first_attempt(live, named, started):
                    return _created(named, live)
                if generates_name:
                    named = _with_generated_name(self)
                    raise
            if "deletionTimestamp" in live["metadata"]:
                raise StillTerminating(live, self.ownership.holder)
            if self.adopts(live):
                return await self.as_update().adopt(api, live)
            raise AlreadyExists(live, self.ownership.holder, self.adopt_uid)

        try:
            return await until_not_stale(api, attempt)
        except (ClusterError, Cancelled) as error:
            if not (may_have_committed or (isinstance(error, ClusterError) and error.in_doubt)):
                raise
            return await _last_look(api, named, started, error)

    @property
    def may_adopt(self) -> bool:
        return self.upsert or self.adopt_uid is not None

    def adopts(self, live: Object) -> bool:
        """An adoption that a procedure left half way may have given the object another UID."""
        uids = uids_of(live) if is_mid_procedure(live) else [live["metadata"]["uid"]]
        return self.upsert or self.adopt_uid in uids or _was_kept_for(self, live)

    def as_update(self) -> Update:
        return Update(
            desired=self.desired,
            shape=self.shape,
            ownership=self.ownership,
            manager=self.manager,
            force=self.force,
            dry_run=self.dry_run,
            method=self.method,
            is_new=True,
            release_holding=self.release_holding,
        )


def _was_kept_for(write: Create, live: Object) -> bool:
    """A chart that is installed again takes back what it kept when it was removed, as under Helm."""
    return has_keep_policy(live) and was_last_held_by(live, write.ownership.holder)


async def _last_look(api: Api, write: Create, started: float, error: KubeError) -> Written:
    """A create that failed may still have made the object, which must then reach state or be named to the user."""
    with contextlib.suppress(KubeError):
        live = await api.find(write.ref)
        if live and _is_our_first_attempt(live, write, started):
            return _created(write, live)
    raise KubeError(
        f"{error}\nIf {write.ref} exists with the field manager {write.manager}, this run made it and it is not in "
        "state: import it or delete it."
    ) from error


async def _send(api: Api, write: Create) -> Written:
    body = rules_of(write.desired).for_creation(write.desired)
    if write.method is not Method.CLIENT_SIDE:
        only_if_absent = with_metadata(body, resourceVersion=_IMPOSSIBLE_VERSION)
        try:
            return write.written(await api.apply(only_if_absent, manager=write.manager, dry_run=write.dry_run), "apply")
        except ApiError as error:
            if error.in_doubt or not _refuses_only_patch(error):
                raise
    return write.written(await api.create(body, manager=write.manager, dry_run=write.dry_run), "update")


def _refuses_only_patch(error: ApiError) -> bool:
    """An account may have `create` without `patch`, and an aggregated API may patch nothing, or only what exists."""
    if isinstance(error, NotFound):
        return not error.missing_namespace
    if isinstance(error, Forbidden):
        return "cannot patch resource" in error.message
    return error.code in (HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)


def _created(write: Create, live: Object) -> Written:
    """For an object whose reply was lost. Its entries tell which way of writing made it."""
    is_posted = any(entry.operation == UPDATE for entry in entries_of(live, only={write.manager}))
    return write.written(live, "update" if is_posted or write.method is Method.CLIENT_SIDE else "apply")


def _with_generated_name(write: Create) -> Create:
    """Chosen here and not by the server, so that a retry asks for the same name and cannot make a second object."""
    prefix = write.desired["metadata"]["generateName"][:_LONGEST_NAME_PREFIX]
    suffix = "".join(secrets.choice(_NAME_ALPHABET) for _ in range(_NAME_SUFFIX_LENGTH))
    return replace(write, desired=with_metadata(write.desired, name=prefix + suffix))


def _is_our_first_attempt(live: Object, write: Create, started: float) -> bool:
    managers = {entry.manager for entry in entries_of(live)}
    if write.ownership.holder in managers:
        return True
    # A manager that the user named is not unique, and an object with nothing but a name has no entry at all.
    is_bare = write.desired.keys() == {"apiVersion", "kind", "metadata"} and not managers
    created = datetime.fromisoformat(live["metadata"]["creationTimestamp"]).timestamp()
    return (is_bare or write.manager in managers) and created >= started - _CLOCK_SKEW_SECONDS
