"""The await logic: one loop each that waits for an object of any kind to exist, to be ready, and to be gone."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.read_ahead import ReadAhead
from pulumi_resource_kube.cluster.watch import LONGEST_POLL_SECONDS, Followed, Watches, outlasting_restart
from pulumi_resource_kube.kinds.catalog import rules_for, rules_of
from pulumi_resource_kube.kinds.cluster import EVENT
from pulumi_resource_kube.model.annotations import FAIL_WHEN, REPLACE_UNREADY, SKIP_AWAIT, TIMEOUT_SECONDS
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.operation import Diagnosis, Operation
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.rule import Failed, Query, Ready, Unready, Unsure, Verdict, Waiting
from pulumi_resource_kube.readiness.status import condition_with, is_terminating
from pulumi_resource_kube.waiting.absence import closer_look, look_for
from pulumi_resource_kube.waiting.diagnosis import (
    Findings,
    PodRecorder,
    diagnose,
    in_overtime,
    lingering_pods,
    own_events,
    status_line,
    unsure_warning,
    warnings_near,
    what_holds,
)
from pulumi_resource_kube.waiting.policy import WaitPolicy
from pulumi_resource_kube.waiting.probation import Probation
from pulumi_resource_kube.waiting.related import RelatedObjects, list_selected
from pulumi_resource_kube.waiting.screening import StatusScreen, blind_screen, messages_of, status_screen

# A wait that ends sooner than this never looks at pods or events, and shows no progress.
QUIET_SECONDS = 0.5
# How often the status line is renewed when nothing happens, since it may show a time.
PROGRESS_SECONDS = 10.0
# After Ctrl-C, nobody should have to wait long for a cluster that does not answer.
PARTING_SECONDS = 10.0


class NotReady(KubeError):
    """All of it may go into state. What the containers wrote is in the operation's `diagnoses`."""

    def __init__(self, last_seen: Object, headline: str, reason: str, advice: str) -> None:
        super().__init__(f"{headline}\n  {advice}" if advice else headline)
        self.last_seen = last_seen
        self.headline = headline
        self.reason = reason

    @property
    def is_conclusive(self) -> bool:
        """Whether the object was seen to fail or to run out of time. A cancel or a lost connection shows neither."""
        return not isinstance(self.__cause__, KubeError)


class Awaiter:
    """The waits on one cluster, which share their watches."""

    def __init__(self) -> None:
        self._watches = Watches()
        self._failed_pods = _FailedPods()

    async def until_exists(self, api: Api, ref: Ref) -> Object:
        """The object, once someone has made it. Its kind and its namespace may be still to come too."""
        operation = api.operation
        found = await look_for(api, ref)
        if not isinstance(found, str):
            return found
        alarm = _Alarm(operation)
        only_it = f"metadata.name={ref.name}"
        explained = reason = found
        next_look = 0.0
        with self._watches.mirror(api, ref.kind, ref.namespace, only_it, lambda _: alarm.ring()) as mirror:
            while isinstance(found, str):
                if found != explained or time.monotonic() >= next_look or not operation.remaining:
                    explained = found
                    reason = await closer_look(in_overtime(api), ref, found)
                    next_look = time.monotonic() + PROGRESS_SECONDS
                if not operation.remaining:
                    raise KubeError(
                        f"{ref} was not there after {operation.timeout:g} s: {reason}\n"
                        "  Check its name and whatever makes it. If this program does, list that in dependsOn. "
                        f"To allow longer, set customTimeouts or {TIMEOUT_SECONDS}."
                    )
                operation.report.status(f"waiting for {ref}: {reason}")
                try:
                    # The mirror stays empty for an account that may only get, and for a kind that is not served.
                    await alarm.wait(at_most=LONGEST_POLL_SECONDS if mirror.objects is None else PROGRESS_SECONDS)
                    found = await outlasting_restart(api, ref, look_for)
                except Cancelled as cancel:
                    raise KubeError(f"{ref} was not there when the wait was cancelled: {reason}") from cancel
        return found

    async def until_ready(self, api: Api, live: Object, policy: WaitPolicy, inputs: Object | None = None) -> Object:
        """The object, once it is ready. Whatever else ends the wait raises `NotReady`.

        `inputs` are the request's, with their markers. Only what they hold in clear is known not to be secret.
        """
        wait = _Wait(api, live, policy, inputs or {}, self._watches, self._failed_pods)
        try:
            verdict = await wait.run()
        except Cancelled as cancel:
            found = await wait.parting_look()
            raise wait.ended(
                "was not ready when the wait was cancelled", found.screen, diagnosis=found.lines
            ) from cancel
        except KubeError as error:
            raise wait.ended("was not known to be ready", await wait.screen(), str(error)) from error
        if isinstance(verdict, Unsure):
            screen = await wait.screen()
            api.operation.report.warn(screen.text(unsure_warning(wait.latest, verdict)))
            return screen.for_state(wait.latest)
        if isinstance(verdict, Ready):
            if verdict.caveat:
                api.operation.report.warn(f"{Ref.of(live)}: {await wait.screened(verdict.caveat)}.")
            return wait.latest
        self._failed_pods.add(verdict.pods)
        found = await diagnose(in_overtime(api), wait.latest, verdict, wait.inputs, wait.lost_pods)
        if wait.failed_before and not policy.only_reads:
            advice = _how_to_run_again(live)
            raise wait.ended("failed earlier, and was not run again", found.screen, advice, diagnosis=found.lines)
        if isinstance(verdict, Failed):
            raise wait.ended("failed", found.screen, diagnosis=found.lines)
        advice = f'To allow longer, set customTimeouts or {TIMEOUT_SECONDS}. Not to wait, set {SKIP_AWAIT} to "true".'
        if rules_of(live).is_custom:
            advice += f" To give up sooner on a status that will not heal, set {FAIL_WHEN}."
        raise wait.ended(
            f"was not ready after {api.operation.timeout:g} s", found.screen, advice, diagnosis=found.lines
        )

    async def until_gone(self, api: Api, live: Object) -> None:
        """Return once the object with that UID is gone, even if another has taken its name."""
        operation = api.operation
        alarm = _Alarm(api.operation)
        with self._watches.follow(api, live, alarm.ring) as followed:
            # Some kinds answer a finished delete with the object, and then no event follows.
            if not (is_terminating(live) and live["metadata"].get("finalizers")):
                followed.lose_track()
            pods: list[str] = []
            next_look = time.monotonic() + PROGRESS_SECONDS
            while True:
                await followed.catch_up()
                if followed.gone:
                    return
                if time.monotonic() >= next_look or not operation.remaining:
                    pods = await lingering_pods(in_overtime(api), followed.latest)
                    next_look = time.monotonic() + PROGRESS_SECONDS
                obstacles = "; ".join(pods or what_holds(followed.latest, api.cluster.client.server_time()))
                if not operation.remaining:
                    caution = " Remove a finalizer by hand only if its controller is gone."
                    raise KubeError(
                        f"{followed.ref} was still there {operation.timeout:g} s after it was deleted: {obstacles}. "
                        f"Run again to go on waiting.{caution if 'finalizer' in obstacles else ''}"
                    )
                operation.report.status(f"deleting: {obstacles}")
                await alarm.wait(at_most=PROGRESS_SECONDS)


def _how_to_run_again(obj: Object) -> str:
    if rules_of(obj).final_events:
        return f'To have each update run it again until it completes, set {REPLACE_UNREADY} to "true".'
    return "To run it again, delete it and run `pulumi up --refresh`."


async def look_once(
    api: Api, live: Object, policy: WaitPolicy, inputs: Object, read_ahead: ReadAhead | None = None
) -> tuple[Object, list[str]]:
    """The object as state may keep it, and the reasons why it is not ready, if any. It never waits."""
    verdict = await RelatedObjects(api, read_ahead).consult(partial(policy.judge, live))
    verdict = _without_patience(verdict)
    if isinstance(verdict, Ready):
        return live, []
    screen = await status_screen(api, live, inputs)
    if isinstance(verdict, Unsure):
        return screen.for_state(live), []
    return screen.for_state(live), [f"{Ref.of(live)} is not ready: {screen.text(verdict.reason)}"]


def _without_patience(verdict: Verdict) -> Verdict:
    return verdict.then if isinstance(verdict, Waiting) and verdict.then else verdict


class _FailedPods:
    """The pods of workloads whose waits have failed.

    A Service cannot tell from its pods that they will never serve, since their repair may be under way. But once the
    wait for their workload has failed, so has the update, and the Service would only hold it open until its timeout.
    """

    def __init__(self) -> None:
        self._when: dict[str, float] = {}
        self._listeners: list[Callable[[], None]] = []

    def add(self, pods: Sequence[Object]) -> None:
        self._when |= {pod["metadata"]["uid"]: time.monotonic() for pod in pods}
        for wake in self._listeners:
            wake()

    def include_any(self, pods: Sequence[Object], *, since: float) -> bool:
        return any(self._when.get(pod["metadata"]["uid"], since) > since for pod in pods)

    @contextlib.contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        self._listeners.append(wake)
        try:
            yield
        finally:
            self._listeners.remove(wake)


class _Alarm:
    """Sleeping until a watch has an event."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self._arrived = asyncio.Event()

    def ring(self) -> None:
        self._arrived.set()

    async def wait(self, at_most: float | None = None) -> None:
        """Return once it has rung since the last call, or at the deadline. Raises `Cancelled`."""
        cancelling = asyncio.create_task(self._operation.cancelled.wait())
        cancelling.add_done_callback(lambda task: None if task.cancelled() else self.ring())
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(self._operation.remaining, at_most or self._operation.timeout)):
                    await self._arrived.wait()
        finally:
            cancelling.cancel()
        self._arrived.clear()
        if self._operation.cancelled.is_set():
            raise Cancelled


class _Wait:
    """One wait for one object to be ready."""

    def __init__(
        self, api: Api, live: Object, policy: WaitPolicy, inputs: Object, watches: Watches, failed_pods: _FailedPods
    ) -> None:
        self._api, self._policy = api, policy
        self.inputs = inputs
        self._progress = ""
        self._related = RelatedObjects(api)
        self._watches, self._failed_pods = watches, failed_pods
        self.latest = live
        self._status_at_write = live.get("status")
        self._is_answered = False
        self._patient_until: float | None = None
        self._verdict: Unready | None = None
        self._probation = Probation()
        self._recorder: PodRecorder | None = None
        self.lost_pods: list[str] = []
        self.failed_before = False

    async def run(self) -> Verdict:
        """The outcome as soon as that is known, or Waiting at the deadline."""
        verdict = await self._judge()
        if not isinstance(verdict, Waiting):
            self.failed_before = _has_run_and_failed(self.latest)
            return verdict
        operation = self._api.operation
        alarm = _Alarm(self._api.operation)
        quiet_until = time.monotonic() + QUIET_SECONDS
        with contextlib.ExitStack() as watching:
            followed = watching.enter_context(self._watches.follow(self._api, self.latest, alarm.ring))
            watching.enter_context(self._failed_pods.waking(alarm.ring))
            recorder = self._recorder = self._start_recording(watching)
            while isinstance(verdict, Waiting) and operation.remaining:
                quiet = max(0.0, quiet_until - time.monotonic())
                if not quiet:
                    await self._show_progress(verdict)
                self._related.keep_current(self._watches, watching, alarm.ring, thorough=not quiet or bool(recorder))
                await alarm.wait(at_most=quiet or self._time_to_next_look(verdict))
                verdict = await self._judge_latest(followed)
                self._record(verdict)
            if recorder and isinstance(verdict, Failed):
                self.lost_pods = await recorder.lines()
        return await self._look_closer() if isinstance(verdict, Waiting) else verdict

    def ended(self, how: str, screen: StatusScreen, advice: str = "", *, diagnosis: Sequence[str] = ()) -> NotReady:
        subject = str(Ref.of(self.latest))
        reason = screen.text(self._verdict.reason) if self._verdict else ""
        headline = f"{subject} {how}: {reason}" if reason else f"{subject} {how}"
        if diagnosis:
            self._api.operation.diagnoses.append(Diagnosis(subject, headline, diagnosis))
        return NotReady(screen.for_state(self.latest), headline, reason, advice)

    async def parting_look(self) -> Findings:
        """The diagnosis after a cancel, if the cluster gives one soon."""
        with contextlib.suppress(KubeError, TimeoutError):
            async with asyncio.timeout(PARTING_SECONDS):
                verdict = await self._look_closer()
                if isinstance(verdict, Unready):
                    self._record(verdict)
                    lost = await self._recorder.lines() if self._recorder else ()
                    return await diagnose(in_overtime(self._api), self.latest, verdict, self.inputs, lost)
                return Findings([], await self.screen())
        return Findings([], blind_screen(self.latest))

    async def screen(self, events: Sequence[Object] = ()) -> StatusScreen:
        return await status_screen(in_overtime(self._api), self.latest, self.inputs, events)

    async def screened(self, text: str, events: Sequence[Object] = ()) -> str:
        """Screening may cost requests, so text that quotes nothing is spared it."""
        if not any(message in text for message in messages_of(self.latest, events)):
            return text
        return (await self.screen(events)).text(text)

    async def _show_progress(self, verdict: Waiting) -> None:
        line = status_line(self.latest, verdict, self._related.look, self._api.cluster.client.server_time())
        if line != self._progress:
            self._progress = line
            events = own_events(self.latest, self._related.look(warnings_near(self.latest)) or ())
            self._api.operation.report.status(await self.screened(line, events))

    def _start_recording(self, until: contextlib.ExitStack) -> PodRecorder | None:
        if not (self._policy.may_be_deleted or rules_of(self.latest).discards_pods(self.latest)):
            return None
        recorder = PodRecorder(self._api, self.latest, self.inputs)
        until.callback(asyncio.create_task(recorder.run()).cancel)
        return recorder

    def _record(self, verdict: Verdict) -> None:
        if self._recorder and isinstance(verdict, Unready):
            self._recorder.notice([self.latest] if rules_of(self.latest).is_pod else verdict.pods)

    async def _judge_latest(self, followed: Followed) -> Verdict:
        await followed.catch_up()
        gone = followed.gone
        self.latest = await _last_state(self._api, followed) if gone else followed.latest
        verdict = await self._judge()
        if gone and isinstance(verdict, Waiting):
            verdict = self._verdict = Failed(f"it was deleted before it was seen to be ready ({verdict.reason})")
        elif isinstance(verdict, Waiting) and self._serves_failed_workload(verdict):
            verdict = self._verdict = Failed(f"{verdict.reason}, and the wait for their workload has failed")
        return verdict

    def _serves_failed_workload(self, verdict: Waiting) -> bool:
        started = self._api.operation.started
        return rules_of(self.latest).fronts_pods and self._failed_pods.include_any(verdict.pods, since=started)

    async def _judge(self) -> Verdict:
        self._is_answered |= self.latest.get("status") != self._status_at_write
        judge = self._policy.judge if self._is_answered else self._policy.judge_unanswered
        verdict = await self._related.consult(partial(judge, self.latest))
        if not (isinstance(verdict, Waiting) and verdict.then):
            self._patient_until = None
        elif self._patient_until is None:
            self._patient_until = time.monotonic() + verdict.patience
        elif time.monotonic() >= self._patient_until:
            verdict = verdict.then
        verdict = await self._once_it_stays_up(self._api, verdict)
        return await self._look_closer() if isinstance(self._noted(verdict), Failed) else verdict

    async def _once_it_stays_up(self, api: Api, verdict: Verdict) -> Verdict:
        if isinstance(verdict, Ready) and self._policy.follows_its_kind(self.latest):
            return await self._probation.verdict(api, self.latest) or verdict
        self._probation.interrupt()
        if isinstance(verdict, Waiting):
            return self._probation.overdue(self.latest, verdict, time.monotonic()) or verdict
        return verdict

    def _time_to_next_look(self, verdict: Waiting) -> float:
        if verdict.on_probation:
            return verdict.patience
        if self._patient_until is None:
            return PROGRESS_SECONDS
        return min(max(self._patient_until - time.monotonic(), 0.01), PROGRESS_SECONDS)

    async def _look_closer(self) -> Verdict:
        """Before giving up: the mirrors of other objects may trail this one, and they lack what a diagnosis needs."""
        api = in_overtime(self._api)
        verdict = await RelatedObjects(api).consult(partial(self._policy.judge, self.latest), thorough=True)
        return self._noted(await self._once_it_stays_up(api, _without_patience(verdict)))

    def _noted(self, verdict: Verdict) -> Verdict:
        if isinstance(verdict, Unready):
            self._verdict = verdict
        return verdict


def _has_run_and_failed(obj: Object) -> bool:
    has_failed = condition_with(obj, "Failed") or dig(obj, "status", "phase") == "Failed"
    return rules_of(obj).runs_to_completion and bool(has_failed)


async def _last_state(api: Api, followed: Followed) -> Object:
    """How an object ended that was deleted during its wait, as a Job with a TTL of zero is the moment it finishes."""
    await followed.recover_last_state()
    obj = followed.latest
    endings = rules_for(followed.ref.kind).final_events
    if not endings or any(condition_with(obj, ending) for ending in endings.values()):
        return obj
    # When only polling is allowed, all that is left of the outcome is its events.
    query = Query(EVENT, followed.ref.namespace, fields=f"involvedObject.uid={obj['metadata']['uid']}")
    for event in await list_selected(api, query) or ():
        if ending := endings.get(event.get("reason", "")):
            outcome = {"type": ending, "status": "True", "reason": event["reason"], "message": event.get("message", "")}
            return obj | {"status": obj.get("status", {}) | {"conditions": [outcome]}}
    return obj
