"""The one loop that waits for an object of any kind to be ready."""

import contextlib
import time
from collections.abc import Sequence
from functools import partial

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.watch import Followed
from pulumi_resource_kube.model.annotations import SKIP_AWAIT, TIMEOUT_SECONDS
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.networking import SERVICE
from pulumi_resource_kube.readiness.policy import WaitPolicy
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Unready, Verdict, Waiting
from pulumi_resource_kube.waiting.diagnosis import diagnose, in_overtime
from pulumi_resource_kube.waiting.news import News
from pulumi_resource_kube.waiting.progress import status_line
from pulumi_resource_kube.waiting.surroundings import Surroundings
from pulumi_resource_kube.waiting.vanished import last_state
from pulumi_resource_kube.waiting.write_offs import write_offs_in

# A wait that ends sooner than this never looks at pods or events, and shows no progress.
QUIET_SECONDS = 0.5


class NotReady(KubeError):
    def __init__(self, last_seen: Object, reasons: Sequence[str]) -> None:
        super().__init__("\n".join(reasons))
        self.last_seen = last_seen
        self.reasons = reasons


async def until_ready(api: Api, live: Object, policy: WaitPolicy) -> Object:
    """The object, once it is ready. Whatever else ends the wait raises `NotReady`."""
    wait = _Wait(api, live, policy)
    try:
        verdict = await wait.run()
    except Cancelled:
        raise wait.ended("was not ready when the wait was cancelled") from None
    except KubeError as error:
        raise wait.ended("was not known to be ready", [str(error)]) from error
    if isinstance(verdict, Ready):
        if verdict.caveat:
            api.operation.report.warn(f"{Ref.of(live)}: {verdict.caveat}.")
        return wait.latest

    write_offs_in(api.cluster).add(verdict.pods)
    details = await diagnose(in_overtime(api), wait.latest, verdict)
    if isinstance(verdict, Failed):
        raise wait.ended("failed", details)
    advice = f'To allow longer, set customTimeouts or {TIMEOUT_SECONDS}. Not to wait, set {SKIP_AWAIT} to "true".'
    raise wait.ended(f"was not ready after {api.operation.timeout:g} s", [*details, advice])


async def unready_reasons(api: Api, live: Object, policy: WaitPolicy) -> list[str]:
    """One look, which never waits. Empty when the object is ready."""
    verdict = await Surroundings(api).consult(partial(policy.judge, live))
    return [] if isinstance(verdict, Ready) else [f"{Ref.of(live)} is not ready: {verdict.reason}"]


class _Wait:
    def __init__(self, api: Api, live: Object, policy: WaitPolicy) -> None:
        self._api, self._policy = api, policy
        self._surroundings = Surroundings(api)
        self._write_offs = write_offs_in(api.cluster)
        self.latest = live
        self._verdict: Unready | None = None

    async def run(self) -> Verdict:
        """Ready or Failed as soon as that is known, or Waiting at the deadline."""
        verdict = await self._judge()
        if not isinstance(verdict, Waiting):
            return verdict
        operation, news = self._api.operation, News(self._api.operation)
        quiet_until = time.monotonic() + QUIET_SECONDS
        with contextlib.ExitStack() as watching:
            followed = watching.enter_context(self._api.cluster.watches.follow(self._api, self.latest, news.announce))
            watching.enter_context(self._write_offs.waking(news.announce))
            while isinstance(verdict, Waiting) and operation.remaining:
                quiet = max(0.0, quiet_until - time.monotonic())
                if not quiet:
                    operation.report.status(status_line(self.latest, verdict, self._surroundings.look))
                self._surroundings.keep_current(watching, news.announce, thorough=not quiet)
                await news.wait(at_most=quiet)
                verdict = await self._judge_latest(followed)
        return await self._look_closer() if isinstance(verdict, Waiting) else verdict

    def ended(self, how: str, details: Sequence[str] = ()) -> NotReady:
        headline = f"{Ref.of(self.latest)} {how}" + (f": {self._verdict.reason}" if self._verdict else "")
        return NotReady(self.latest, ["\n  ".join([headline, *details])])

    async def _judge_latest(self, followed: Followed) -> Verdict:
        await followed.catch_up()
        gone = followed.gone
        self.latest = await last_state(self._api, followed) if gone else followed.latest
        verdict = await self._judge()
        if gone and isinstance(verdict, Waiting):
            verdict = self._verdict = Failed(f"it was deleted before it was seen to be ready ({verdict.reason})")
        elif isinstance(verdict, Waiting) and self._serves_failed_workload(verdict):
            verdict = self._verdict = Failed(f"{verdict.reason}, and the wait for their workload has failed")
        return verdict

    def _serves_failed_workload(self, verdict: Waiting) -> bool:
        started = self._api.operation.started
        return Kind.of(self.latest) == SERVICE and self._write_offs.include_any(verdict.pods, since=started)

    async def _judge(self) -> Verdict:
        verdict = self._noted(await self._surroundings.consult(partial(self._policy.judge, self.latest)))
        return await self._look_closer() if isinstance(verdict, Failed) else verdict

    async def _look_closer(self) -> Verdict:
        """Before giving up: the mirrors of other objects may trail this one, and they lack what a diagnosis needs."""
        afresh = Surroundings(in_overtime(self._api))
        return self._noted(await afresh.consult(partial(self._policy.judge, self.latest), thorough=True))

    def _noted(self, verdict: Verdict) -> Verdict:
        if not isinstance(verdict, Ready):
            self._verdict = verdict
        return verdict
