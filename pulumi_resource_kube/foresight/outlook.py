"""The cluster as the update would leave it: what it has now, under what the program writes."""

from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from pulumi_resource_kube.foresight.program import Planned, Program, Speaker
from pulumi_resource_kube.foresight.survey import Listing, Survey
from pulumi_resource_kube.kinds.fleets import Fleet
from pulumi_resource_kube.kinds.pod_admission import Judge
from pulumi_resource_kube.kinds.pod_needs import keys_of
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object


class Denial(Struct, frozen=True):
    judge: Judge
    reason: str


class Launch(Struct, frozen=True):
    """A write to a workload, and what the cluster has said of its pod."""

    planned: Planned
    fleet: Fleet
    speaker: Speaker
    # As admission left it, or else as the template has it. None if too little is known, or no pod starts.
    pod: Object | None = None
    denial: Denial | None = None
    why_unplaceable: str | None = None


class Outlook(Struct, frozen=True, dict=True):
    program: Program
    survey: Survey
    # The live objects that this stack manages. One that the program has not declared may be about to go.
    managed: frozenset[Ref] = frozenset()

    def objects(self, kind: Kind, namespace: str | None) -> Listing | None:
        """None if the live ones are not known."""
        live = self.survey.known(kind, namespace)
        if live is None:
            return None
        kept = {name: each for name, each in live.items() if Ref(kind, namespace, name) not in self.program.dropped}
        return kept | self._written[kind, namespace]

    def keys(self, ref: Ref) -> frozenset[str] | None:
        live = (self.survey.known(ref.kind, ref.namespace) or {}).get(ref.name, {})
        return keys_after(live, self.program.planned.get(ref))

    def stays(self, ref: Ref) -> bool:
        """A preview is never told of a delete."""
        return ref not in self.program.dropped and (ref in self.program.declared or ref not in self.managed)

    @cached_property
    def _written(self) -> dict[tuple[Kind, str | None], Listing]:
        written = defaultdict[tuple[Kind, str | None], Listing](dict)
        for ref, planned in self.program.planned.items():
            if isinstance(ref.name, str):
                written[ref.kind, ref.namespace][ref.name] = planned.after
        return written


def lost_keys(planned: Planned) -> frozenset[str]:
    before = keys_of(planned.before or {})
    after = keys_of(planned.after)
    return frozenset() if before is None or after is None else before - after


def keys_after(live: Object, planned: Planned | None) -> frozenset[str] | None:
    """Those that others have put in the object stay. None if they cannot be told."""
    now = keys_of(live)
    if planned is None or now is None:
        return now
    written = keys_of(planned.after)
    # An object that is made with no keys is there for something else to fill.
    if written is None or (planned.before is None and not written):
        return None
    return (now - lost_keys(planned)) | written
