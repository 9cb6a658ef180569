"""One provider's preview: facts are gathered at each write, and judged at the end, when no request can be made."""

import asyncio
import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.foresight.admission import Admission
from pulumi_resource_kube.foresight.needs import lost_needs, unmet_needs
from pulumi_resource_kube.foresight.neighbours import Neighbours
from pulumi_resource_kube.foresight.outlook import Denial, Launch, Outlook, lost_keys
from pulumi_resource_kube.foresight.program import Finding, Planned, Program, Speaker, ref_of
from pulumi_resource_kube.foresight.quota import overruns
from pulumi_resource_kube.foresight.services import may_strand_service, stranded_services
from pulumi_resource_kube.foresight.survey import Survey
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.fleets import Fleet
from pulumi_resource_kube.kinds.networking import SERVICE
from pulumi_resource_kube.kinds.pod_admission import may_lift, trial_pod
from pulumi_resource_kube.kinds.pod_needs import needs_of, pod_of, substitute_kind, templated_claims
from pulumi_resource_kube.kinds.pod_placement import NODE, why_unplaceable
from pulumi_resource_kube.kinds.pod_quota import LIMIT_RANGE, QUOTA
from pulumi_resource_kube.kinds.pod_relations import (
    LASTING_WORKLOADS,
    has_builtin_owner,
    is_empty_when_new,
    limits_pods,
    may_change_nodes,
)
from pulumi_resource_kube.kinds.pods import POD
from pulumi_resource_kube.kinds.storage import CLAIM
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.operation import Operation, Reporter
from pulumi_resource_kube.model.quantities import is_quantity
from pulumi_resource_kube.model.refs import Kind, Ref, Urn
from pulumi_resource_kube.model.values import Object, dig, has_unknown, secret_scalars
from pulumi_resource_kube.ownership.managers import PREDECESSOR_CLIENT_SIDE, default_manager, same_stack
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.run.stack import Stack
from pulumi_resource_kube.secrets.redaction import MASK

# The engine gives all its plugins five seconds together to say their last words.
_MOST_FINDINGS = 50
_PATIENCE_SECONDS = 20.0
# What an object of the wrong form gives, where the server has not been able to refuse it.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# The server respells an amount, or sums several, so a secret one cannot be known by its text.
_FIGURE = re.compile(r"(?<![\w./-])\d[\d.]*[A-Za-z]{0,2}\b")


class Forecast:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._program = Program()
        self._survey = Survey()
        self._admission = Admission(self._survey)
        self._neighbours = Neighbours()
        self._managed: set[Ref] = set()
        self._gathered: set[Urn] = set()
        # What there is to judge, by namespace.
        self._launches = defaultdict[str | None, dict[Ref, Launch]](dict)
        self._needy = defaultdict[str | None, dict[Ref, Speaker]](dict)
        self._losing_keys = defaultdict[str | None, dict[Ref, Speaker]](dict)
        self._relabelled = defaultdict[str | None, dict[Ref, Speaker]](dict)

    def declare(self, obj: Object, *, has_secrets: bool = False) -> None:
        """The program has this object. It costs no request."""
        with self._unless_malformed():
            self._program.declare(obj)
            if has_secrets:
                self._program.with_secrets.add(ref_of(obj))

    def await_object(self, api: Api, obj: Object) -> None:
        """The update will wait for an object that someone else makes. Any part of `obj` may be unknown."""
        if has_unknown([obj["apiVersion"], obj["kind"]]) or not isinstance(obj["metadata"], dict):
            self.lose_sight(api)
            return
        self._program.await_object(obj)
        namespace = ref_of(obj).namespace
        self._tell_neighbours(api, None if has_unknown(namespace) else namespace)

    def lose_sight(self, api: Api) -> None:
        """The update will write objects that this preview cannot list."""
        self._program.is_partly_hidden = True
        self._tell_neighbours(api, None)

    async def gather(
        self,
        api: Api,
        urn: Urn,
        writes: Sequence[Planned],
        marked: Object,
        redact: Callable[[str], str],
        dropped: Sequence[Object] = (),
    ) -> None:
        """One resource's writes. `marked` has its secrets, which `redact` removes."""
        speaker = Speaker(urn.text, redact, hides_figures=any(map(is_quantity, secret_scalars(marked))))
        quiet = Operation(_OnlyDebug(api.operation.report), api.operation.cancelled, _PATIENCE_SECONDS)
        api = Api(api.cluster, quiet, field_validation="Ignore")

        async def gather_one(write: Planned) -> None:
            with self._unless_malformed(), contextlib.suppress(Cancelled):
                if planned := self._program.plan(write):
                    await self._look_around(api, urn, planned, speaker)

        self._gathered.add(urn)
        for obj in dropped:
            self._program.drop(obj)
            if rules_of(obj).named_in_pods:
                await self._read_users(api, urn, Ref.of(obj), speaker)
        await asyncio.gather(*map(gather_one, writes))

    def has_gathered(self, urn: Urn) -> bool:
        return urn in self._gathered

    def findings(self) -> list[Finding]:
        """Nothing is said twice."""
        found: list[Finding] = []
        if not self._program.is_partly_hidden:
            outlook = Outlook(self._program, self._survey, frozenset(self._managed))
            with self._unless_malformed():
                found.extend(itertools.islice(self._judge(outlook), _MOST_FINDINGS))
        for pending in (self._launches, self._needy, self._losing_keys, self._relabelled):
            pending.clear()
        return found

    def limits(self) -> str | None:
        """What the account's rights kept the preview from checking, said once."""
        refused = ", or ".join(sorted(self._survey.refused))
        self._survey.refused.clear()
        return f"This preview could not check all that pods need: the account may not {refused}." if refused else None

    def close(self) -> None:
        self._neighbours.close()

    async def _look_around(self, api: Api, urn: Urn, planned: Planned, speaker: Speaker) -> None:
        ref = planned.ref
        namespace = ref.namespace
        if not planned.is_change:
            return
        if not (is_empty_when_new(ref.kind) and planned.before is None):
            self._tell_neighbours(api, None if has_unknown(namespace) else namespace)
        if has_unknown([namespace, ref.name]):
            return
        absent: set[Kind] = set()
        if (planned.starts_pods if planned.fleet else planned.is_new) and needs_of(planned.after):
            self._needy[namespace][ref] = speaker
            absent = await self._read_needs(api, planned)
        if fleet := planned.fleet:
            self._launches[namespace][ref] = await self._launch(api, planned, fleet, speaker, absent)
        if limits_pods(ref.kind):
            await self._read_use(api, namespace)
        if lost_keys(planned):
            await self._read_users(api, urn, ref, speaker)
        if may_strand_service(planned):
            self._relabelled[namespace][ref] = speaker
            await self._read_managed(api, urn, SERVICE, namespace)
            await self._survey.read(api, POD, namespace)

    async def _read_needs(self, api: Api, planned: Planned) -> set[Kind]:
        """Returns the kinds of those that the cluster lacks."""
        absent = set()
        needs = needs_of(planned.after)
        listings = await asyncio.gather(*(self._survey.read(api, need.ref.kind, need.ref.namespace) for need in needs))
        for need, live in zip(needs, listings, strict=True):
            if live is not None and need.ref.name not in live:
                absent.add(need.ref.kind)
                if substitute := substitute_kind(need):
                    await self._survey.read(api, substitute, None)
        return absent

    async def _launch(self, api: Api, planned: Planned, fleet: Fleet, speaker: Speaker, absent: set[Kind]) -> Launch:
        launch = Launch(planned, fleet, speaker)
        pod = trial_pod(planned.after, fleet) if planned.starts_pods else None
        if pod is None:
            return launch
        namespace = planned.ref.namespace
        answer, quotas, nodes = await asyncio.gather(
            self._admission.ask(api, pod, absent, is_whole=not has_unknown(pod_of(planned.after)["spec"])),
            self._survey.read(api, QUOTA, namespace),
            self._survey.read(api, NODE, None),
        )
        if isinstance(answer, Denial):
            return replace(launch, denial=answer)
        if quotas:
            await self._read_use(api, namespace)
        if any(templated_claims(planned.after)):
            await self._survey.read(api, CLAIM, namespace)
        candidates = list((nodes or {}).values())
        cause = why_unplaceable(
            answer or pod, fleet, candidates, is_admitted=answer is not None, staying=planned.staying_pod
        )
        return replace(launch, pod=answer or pod, why_unplaceable=cause)

    async def _read_use(self, api: Api, namespace: str | None) -> None:
        await asyncio.gather(self._survey.read(api, POD, namespace), self._survey.read(api, LIMIT_RANGE, namespace))

    async def _read_users(self, api: Api, urn: Urn, data: Ref, speaker: Speaker) -> None:
        self._losing_keys[data.namespace][data] = speaker
        await asyncio.gather(*(self._read_managed(api, urn, kind, data.namespace) for kind in LASTING_WORKLOADS))

    async def _read_managed(self, api: Api, urn: Urn, kind: Kind, namespace: str | None) -> None:
        """Lists the kind, and notes which of its objects this stack may be about to delete."""
        ours = default_manager(urn, "", patch=False)
        for live in (await self._survey.read(api, kind, namespace) or {}).values():
            if has_builtin_owner(live):
                continue
            managers = [entry["manager"] for entry in dig(live, "metadata", "managedFields", default=())]
            is_ours = any(same_stack(each, ours) or _is_predecessor(each) for each in managers)
            try:
                is_ours = is_ours or await self._stack.has_release(live, api.operation)
            except KubeError:
                is_ours = True
            if is_ours:
                self._managed.add(Ref.of(live))

    def _tell_neighbours(self, api: Api, place: str | None) -> None:
        with contextlib.suppress(KubeError):  # There is no cluster.
            self._neighbours.note_write(api.cluster.target.server, place)

    def _judge(self, outlook: Outlook) -> Iterator[Finding]:
        planned = self._program.planned
        # A resource that the engine skips gets no Check, and may be what a pod needs.
        sees_all = not engine_command().is_selective
        for namespace in dict.fromkeys([*self._needy, *self._launches, *self._losing_keys, *self._relabelled]):
            if self._neighbours.write_in(namespace):
                continue
            launches = list(self._launches[namespace].values())
            for ref, speaker in self._needy[namespace].items() if sees_all else ():
                yield from map(speaker.says, unmet_needs(planned[ref], speaker, outlook))
            for launch in launches:
                yield from map(launch.speaker.says, _obstacles(launch, self._program))
            yield from overruns(namespace, launches, outlook)
            for ref, speaker in self._losing_keys[namespace].items():
                yield from map(speaker.says, lost_needs(ref, outlook))
            if self._relabelled[namespace]:
                yield from stranded_services(namespace, self._relabelled[namespace], outlook)

    @contextlib.contextmanager
    def _unless_malformed(self) -> Iterator[None]:
        try:
            yield
        except _MALFORMED:
            self._program.is_partly_hidden = True


def _obstacles(launch: Launch, program: Program) -> Iterator[str]:
    """Those that nothing else in the update may clear."""
    ref, denial = launch.planned.ref, launch.denial
    if denial and not any(may_lift(each, denial.judge, ref.namespace) for each in program.changed()):
        is_secret = launch.speaker.hides_figures or program.has_secret_limits
        reason = _FIGURE.sub(MASK, denial.reason) if is_secret else denial.reason
        yield f"{ref} will not start: the cluster refuses its pod: {reason}. {denial.judge.value}"
    if launch.why_unplaceable and not any(each != ref and may_change_nodes(each.kind) for each in program.changed()):
        yield (
            f"{ref} will not be scheduled: {launch.why_unplaceable}. "
            "Change what the pod asks for, unless a node that suits it is to be added."
        )


def _is_predecessor(manager: str) -> bool:
    return manager.startswith(tuple(PREDECESSOR_CLIENT_SIDE))


class _OnlyDebug:
    """What the server says of a pod that the program never declared would only confuse."""

    def __init__(self, report: Reporter) -> None:
        self.debug = self.status = self.info = self.warn = self.warn_once = report.debug
