"""The copy of an object that is being recreated, from which any later run can finish the job.

It is kept in a Secret, because a pod template may hold secrets. The Secret has no owner, so that no race with the
garbage collector can take it along with the object.
"""

import base64
import hashlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.errors import Forbidden
from pulumi_resource_kube.kinds.catalog import ALL_RULES
from pulumi_resource_kube.kinds.configuration import SECRET
from pulumi_resource_kube.kinds.steps import Procedure
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref, identity_of, with_metadata
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.lineage import is_mid_procedure, is_same_object
from pulumi_resource_kube.readiness.rule import Query
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.waiting.related import RelatedObjects

_TYPE = "pulumi.com/saved-copy"
_KEY = "copy.json"
_LONGEST_NAME = 253
_DIGEST_LENGTH = 10


class SavedCopy(Struct, frozen=True):
    # The object before its first deletion, and before its last. They differ when an edit follows one that failed.
    original: Object
    latest: Object
    # By UID, the names of all that those owned.
    dependents: dict[str, Object]

    @classmethod
    def of(cls, live: Object, dependents: list[Object], earlier: Self | None) -> Self:
        named = {each["metadata"]["uid"]: identity_of(each) for each in dependents}
        if earlier is None:
            return cls(live, live, named)
        is_first = earlier.original["metadata"]["uid"] == live["metadata"]["uid"]
        return cls(live if is_first else earlier.original, live, earlier.dependents | named)

    def holds(self, other: Self) -> bool:
        """Whether it has all that a successor needs of the other. A busy object's status never holds still."""
        return _lasting(self.latest) == _lasting(other.latest) and self.dependents == other.dependents

    def as_secret(self) -> Object:
        place = place_of_copy(Ref.of(self.latest))
        return {
            "apiVersion": place.kind.api_version,
            "kind": place.kind.name,
            "metadata": {"name": place.name, "namespace": place.namespace},
            "type": _TYPE,
            "data": {_KEY: base64.b64encode(msgspec.json.encode(self)).decode()},
        }


class Shelf(Struct, frozen=True):
    """What is in the place of one object's copy."""

    secret: Object | None = None
    # None if the Secret was left by another object of the same name.
    copy: SavedCopy | None = None


def place_of_copy(ref: Ref) -> Ref:
    name = f"pulumi-copy-of-{ref.kind.name.lower()}-{ref.name}"
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - _DIGEST_LENGTH] + hashlib.sha256(name.encode()).hexdigest()[:_DIGEST_LENGTH]
    return Ref(SECRET, ref.namespace, name)


async def read_shelf(api: Api, ref: Ref, uid: str | None, live: Object | None) -> Shelf:
    """`uid` is the one in state, which may be older or newer than the copy's. With none, any copy counts."""
    return _shelf(await api.find(place_of_copy(ref)), ref, uid, live)


def shelf_with(secret: Object | None, known: Object, live: Object | None) -> Shelf:
    """For an object that is gone or marked. `known` is how state or the program has it."""
    uid = known["metadata"].get("uid")
    # Someone may have deleted the successor, which state knows from an update that failed.
    successor = live or (known if uid and is_mid_procedure(known) else None)
    return _shelf(secret, Ref.of(known), uid, successor)


async def read_shelf_if_allowed(
    api: Api,
    procedure: Procedure,
    known: Object,
    live: Object | None,
    *,
    has_vanished: Callable[[], Awaitable[bool]] | None = None,
) -> Shelf:
    """An account that may not read Secrets has begun no procedure, but another may have. So it goes by the signs.

    A new resource gives `has_vanished`, which tells whether state has the object and the cluster does not.
    """
    if procedure.dependents is None:
        return Shelf()
    ref = Ref.of(known)
    try:
        return shelf_with(await api.find(place_of_copy(ref)), known, live)
    except Forbidden as error:
        sign = "it is marked so" if live else await _sign_in_absence(api, procedure, known, has_vanished)
        if sign is None:
            return Shelf()
        raise KubeError(
            f"an update of {ref} may have stopped half way, since {sign}. This account cannot tell, because it may "
            f"not get {place_of_copy(ref)}, where the saved copy would be. Allow that, or use an account that may."
        ) from error


async def objects_in_procedures(api: Api, namespace: str | None) -> list[Object]:
    """The saved copies in a namespace. For an account that may not list those, what it sees running with no owner."""
    try:
        secrets = (await api.list(SECRET, namespace, fields=f"type={_TYPE}"))["items"]
    except Forbidden:
        queries = [each.procedure.dependents for each in ALL_RULES.values() if each.procedure]
        found = [await _orphans(api, replace(query, namespace=namespace)) for query in queries if query]
        return [orphan for orphans in found for orphan in orphans or ()]
    return [copy.latest for copy in map(_copy_in, secrets) if copy]


def _shelf(secret: Object | None, ref: Ref, uid: str | None, live: Object | None) -> Shelf:
    if secret is None:
        return Shelf()
    copy = _copy_in(secret)
    if copy is None:
        raise KubeError(f"{Ref.of(secret)} is in the place of the saved copy of {ref}, and is not one. Remove it.")
    is_of_live = live is not None and is_same_object(live, copy.latest["metadata"]["uid"])
    is_ours = uid is None or is_same_object(copy.latest, uid) or is_of_live
    return Shelf(secret, copy if is_ours and Ref.of(copy.latest).id == ref.id else None)


def _copy_in(secret: Object) -> SavedCopy | None:
    try:
        return msgspec.json.decode(base64.b64decode(dig(secret, "data", _KEY, default="")), type=SavedCopy)
    except (ValueError, msgspec.DecodeError):
        return None


async def _sign_in_absence(
    api: Api, procedure: Procedure, known: Object, has_vanished: Callable[[], Awaitable[bool]] | None
) -> str | None:
    ref = Ref.of(known)
    dependents = procedure.dependents
    assert dependents
    # Not by its selector, which may be the very edit.
    orphans = await _orphans(api, replace(dependents, namespace=ref.namespace, prefix=f"{ref.name}-"))
    if orphans is not None:
        return f"{Ref.of(orphans[0])} has no owner" if orphans else None
    # With no sign to go by, an object is taken to be new only if state lacks it and no data depends on the guess.
    was_there = has_vanished is None or await has_vanished()
    if was_there or await RelatedObjects(api).consult(partial(procedure.needs_its_copy, known)):
        return f"it is not there, and its {dependents.kind.name} objects cannot be listed"
    return None


async def _orphans(api: Api, dependents: Query) -> list[Object] | None:
    """None if they cannot be listed."""
    found = await RelatedObjects(api).consult(lambda look: look(dependents))
    if found is None:
        return None
    return [each for each in found if not (dig(each, "metadata", "ownerReferences") or is_terminating(each))]


def _lasting(obj: Object) -> Object:
    entries = [
        each for each in dig(obj, "metadata", "managedFields", default=()) if each.get("subresource") != "status"
    ]
    return with_metadata(obj, resourceVersion=None, managedFields=entries) | {"status": None}
