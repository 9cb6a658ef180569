"""Dropping a version from a CRD, whose objects may be stored in it or have managers that wrote through it."""

from collections.abc import Iterator

from pulumi_resource_kube.kinds.custom_objects import (
    declared_versions,
    dropped_versions,
    has_webhook,
    kind_at,
    served_versions,
    stored_versions,
)
from pulumi_resource_kube.kinds.steps import (
    WRITE_INPUTS,
    Amend,
    AwaitStorage,
    CannotProceed,
    Migrate,
    Plan,
    Procedure,
    Situation,
    Step,
    WriteInterim,
)
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.rule import Look


def _plan(situation: Situation, look: Look) -> Plan:
    live, wanted = situation.live, situation.wanted
    if situation.must_recreate:
        raise CannotProceed(live, "its group, scope or names are not those in state. Run `pulumi up --refresh`.")
    storage = _storage_version(situation)
    dropped = dropped_versions(live, wanted)
    unstored = set(dropped).isdisjoint(stored_versions(live))
    if not storage.get("served"):
        if unstored:
            return Plan([WRITE_INPUTS])
        raise CannotProceed(live, f"its objects must be rewritten as {storage['name']}, which is not served. Serve it.")
    if dropped:
        return Plan([*_retirement(situation, storage, dropped), WRITE_INPUTS])
    if situation.is_written:
        # A client may have written through the old version until the moment that it went.
        return Plan([WRITE_INPUTS, _migration("move the managers that came late", situation, storage, is_total=False)])
    return Plan([WRITE_INPUTS])


def _storage_version(situation: Situation) -> Object:
    marked = [each for each in (declared_versions(situation.wanted) or {}).values() if each.get("storage")]
    if len(marked) != 1:
        raise CannotProceed(situation.live, "exactly one of spec.versions must have `storage: true`.")
    return marked[0]


def _retirement(situation: Situation, storage: Object, dropped: list[str]) -> Iterator[Step]:
    live = situation.live
    old = ", ".join(dropped)
    new = storage["name"]
    objects = f"{live['spec']['names']['kind']} object"
    yield WriteInterim(f"write it with {new} as its storage version, and {old} still in it", _interim(situation, new))
    yield AwaitStorage(f"wait for the API server to store {objects}s as {new}", kind_at(live, storage))
    managers = f"move any field manager at {old} to {new}"
    if set(dropped).isdisjoint(stored_versions(live)):
        yield _migration(f"in each {objects}, {managers}", situation, storage, is_total=False)
        return
    yield _migration(f"rewrite every {objects} as {new}, and {managers}", situation, storage, is_total=True)
    patch = {"status": {"storedVersions": [new]}}
    yield Amend(f"set status.storedVersions to {new} alone, so that {old} can go", live, patch, "status", trial={})


def _interim(situation: Situation, storage: str) -> Object:
    """The rewrite needs the new schemas, the old versions, and any webhook that converts from those."""
    live, wanted = situation.live, situation.wanted
    present = declared_versions(live) or {}
    kept = [present[name] | {"storage": False} for name in dropped_versions(live, wanted)]
    spec = {"versions": [*wanted["spec"]["versions"], *kept]}
    if not has_webhook(live) or has_webhook(wanted):
        return spec
    if storage not in present:
        raise CannotProceed(
            live,
            f"its objects must be converted to the new version {storage}, and the edit removes the conversion webhook. "
            "Keep the webhook for this update.",
        )
    return spec | {"conversion": live["spec"]["conversion"]}


def _migration(summary: str, situation: Situation, storage: Object, *, is_total: bool) -> Migrate:
    live = situation.live
    kind = kind_at(situation.live, storage)
    served_now = [kind_at(live, version) for version in served_versions(live)]
    return Migrate(
        summary,
        kind=kind,
        lasting=frozenset(f"{kind.group}/{name}" for name in declared_versions(situation.wanted) or ()),
        is_total=is_total,
        trial_kind=kind if kind in served_now else next(iter(served_now), None),
    )


def drops_stored_version(live: Object, desired: Object) -> str | None:
    """The server refuses this too, but only with a dry run would a preview hear of it."""
    dropped = [version for version in dropped_versions(live, desired) if version in stored_versions(live)]
    if not dropped:
        return None
    # Steps by hand would leave field managers at the dropped version, and then every apply to those objects fails.
    return (
        f"{Ref.of(live)} cannot drop {', '.join(dropped)}, which is still a stored version: objects may be saved "
        "in it. Nothing was changed.\n"
        "Keep it in spec.versions, with `served: false` and `storage: false`. To remove it for good, import the CRD "
        "as a resource of its own and drop the version there, which moves its objects first."
    )


RETIRING_VERSIONS = Procedure(
    plan=_plan,
    is_needed=lambda live, wanted: bool(dropped_versions(live, wanted)),
    prospect="have its objects rewritten",
)
