"""Which objects a project declares, as what, and why it leaves out the others. Pure."""

import enum
import re
from collections.abc import Sequence

from msgspec import Struct, json

from pulumi_resource_kube.adopt.listing import Listing, identity_of
from pulumi_resource_kube.adopt.releases import is_record
from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.helm.hooks import HOOK
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import ADOPT_UID, SKIP_AWAIT, annotation_mistakes, options_of
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.refs import Kind, Ref, with_metadata
from pulumi_resource_kube.model.values import SIGNATURE_KEY, UNKNOWN_MARKERS, Object, dig
from pulumi_resource_kube.ownership.entries import Entry, entries_of
from pulumi_resource_kube.ownership.handover import claiming_release
from pulumi_resource_kube.ownership.managers import (
    HELM_MANAGERS,
    PREDECESSOR_CLIENT_SIDE,
    PREDECESSOR_MANAGER,
    applied_fields,
    authored_fields,
    describe_manager,
    is_person_or_tool,
    is_resource_manager,
    listed_holders,
    speaks_for_a_person,
)
from pulumi_resource_kube.readiness.rule import Ready
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.secrets.screening import Screen
from pulumi_resource_kube.secrets.unknown import foreign_fields
from pulumi_resource_kube.waiting.policy import wait_policy
from pulumi_resource_kube.waiting.saved import look_among

# In JSON: a key or a text that means something else to the engine.
_PULUMI_MARKER = re.compile(f'"({"|".join([SIGNATURE_KEY, *UNKNOWN_MARKERS])})"')


class Reason(enum.Enum):
    SECRET = enum.auto()
    FINISHED = enum.auto()
    MAYBE_A_CONTROLLERS = enum.auto()
    CUSTOM = enum.auto()
    OTHER_STACKS = enum.auto()
    IMPOSSIBLE = enum.auto()
    HELMS = enum.auto()
    CONTROLLERS = enum.auto()


class LeftOut(Struct, frozen=True):
    ref: Ref
    reason: Reason
    # For Helm's objects, the id of the release, if they name one.
    detail: str = ""
    has_secret: bool = False


class Choice(Struct, frozen=True):
    manifests: Sequence[Object]
    left_out: Sequence[LeftOut]
    # Those of the manifests that an update is told not to wait for.
    unready: Sequence[Ref] = ()


class Namespace:
    """What the objects of a namespace tell about one another."""

    def __init__(self, listing: Listing) -> None:
        objects = [obj for obj in listing.objects if not is_record(obj)]
        targets = [scales(obj) for obj in objects if (scales := rules_of(obj).scales)]
        self.objects = objects
        self._listing = listing
        self._look = look_among(objects)
        self._screen = Screen(objects, sees_secrets=listing.secrets is not None)
        self._scaled = {(target.kind.name, target.name) for target in targets}
        self._makers = {obj["metadata"]["name"]: obj for obj in objects if rules_of(obj).has_made}

    def choose(self) -> Choice:
        manifests, left_out, unready = [], [], []
        for live in self.objects:
            if identity_of(live) not in self._listing.selected:
                continue
            verdict = self._judge(live)
            if isinstance(verdict, LeftOut):
                left_out.append(verdict)
                continue
            manifests.append(verdict)
            if options_of(verdict).skip_await and not options_of(live).skip_await:
                unready.append(Ref.of(live))
        return Choice(manifests, left_out, unready)

    def manifest_of(self, live: Object) -> Object:
        """What people set, and the mark by which a new resource adopts this object and no other."""
        shape = self._listing.shapes[Kind.of(live)]
        manifest = authored_inputs(live, authored_fields(live), shape, applied=applied_fields(live))
        if (live["kind"], live["metadata"]["name"]) in self._scaled and isinstance(manifest.get("spec"), dict):
            manifest["spec"].pop("replicas", None)
        annotations = dig(manifest, "metadata", "annotations", default={}) | {ADOPT_UID: identity_of(live)}
        if self._would_be_awaited_in_vain(live):
            annotations[SKIP_AWAIT] = "true"
        return with_metadata(manifest, annotations=annotations)

    def secret_in(self, live: Object, manifest: Object) -> str | None:
        """Why the object's manifest must not be written down."""
        if rules_of(live).secret_fields:
            return "its data is secret"
        if foreign_fields(live, ours=()):
            return "what Pulumi, Helm or its controller wrote in it may be secret"
        return self._screen.objection(manifest)

    def _judge(self, live: Object) -> Object | LeftOut:
        ref = Ref.of(live)
        rules = rules_of(live)
        if live["metadata"].get("ownerReferences") or rules.is_made_by_cluster(live) or self._has_maker(live):
            return LeftOut(ref, Reason.CONTROLLERS)
        writes = [entry for entry in entries_of(live) if not entry.subresource]
        if left_out := _held_by_another(live, writes):
            return left_out
        if obstacle := _obstacle(live):
            return LeftOut(ref, Reason.IMPOSSIBLE, obstacle)
        manifest = live if rules.secret_fields else self.manifest_of(live)
        secret = self.secret_in(live, manifest)
        if rules.has_finished(live):
            return LeftOut(ref, Reason.FINISHED, has_secret=bool(secret))
        if writes and not any(map(speaks_for_a_person, writes)):
            return LeftOut(ref, Reason.MAYBE_A_CONTROLLERS, f"only {writes[0].manager} has written it", bool(secret))
        if secret:
            return LeftOut(ref, Reason.SECRET, secret, has_secret=True)
        if damage := _damage_by_pulumi(manifest):
            return LeftOut(ref, Reason.IMPOSSIBLE, f"Pulumi would {damage} in it. Put it in a Helm release")
        return manifest

    def _would_be_awaited_in_vain(self, live: Object) -> bool:
        """An adoption mends nothing, so it would wait out its timeout and fail."""
        verdict = wait_policy(options_of(live), await_all=False).judge(live, self._look)
        return not isinstance(verdict, Ready)

    def _has_maker(self, live: Object) -> bool:
        """What a controller makes has its maker's name inside its own, which spares trying every pair."""
        words = live["metadata"]["name"].split("-")
        for start in range(1, len(words) - 1):
            maker = self._makers.get("-".join(words[start:-1]))
            has_made = maker and rules_of(maker).has_made
            if maker and has_made and has_made(maker, live):
                return True
        return False


def _obstacle(live: Object) -> str | None:
    if is_terminating(live):
        return "it is being deleted"
    if not live["metadata"].get("uid"):
        return "its API gives it no UID. Use `pulumi import`"
    mistakes = list(annotation_mistakes(live))
    try:
        wait_policy(options_of(live), await_all=False)
    except InputError as error:
        mistakes.append(error)
    return f"an update would refuse its {mistakes[0].path}. Remove that, and run this again" if mistakes else None


def _damage_by_pulumi(manifest: Object) -> str | None:
    """What would happen to it on its way through the engine."""
    try:
        Manifest(manifest).check_numbers()
    except KubeError:
        return "round a number"
    return "misread a text" if _PULUMI_MARKER.search(json.encode(manifest).decode()) else None


def _held_by_another(live: Object, writes: Sequence[Entry]) -> LeftOut | None:
    ref = Ref.of(live)
    managers = [entry.manager for entry in writes]
    is_hook = dig(live, "metadata", "annotations", HOOK) and any(name in HELM_MANAGERS for name in managers)
    release = claiming_release(live)
    if release or is_hook:
        return LeftOut(ref, Reason.HELMS, release or "")
    holders = [*listed_holders(live), *filter(_writes_for_a_stack, managers)]
    if holders:
        return LeftOut(ref, Reason.OTHER_STACKS, describe_manager(holders[-1]), has_secret=True)
    if writes and not any(map(is_person_or_tool, writes)):
        return LeftOut(ref, Reason.CONTROLLERS)
    return None


def _writes_for_a_stack(manager: str) -> bool:
    return is_resource_manager(manager) or manager.startswith(PREDECESSOR_MANAGER) or manager in PREDECESSOR_CLIENT_SIDE
