"""The one loop that waits for an object of any kind to be ready."""

import contextlib
import time
from collections.abc import Sequence
from functools import partial

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.followed import Followed
from pulumi_resource_kube.model.annotations import SKIP_AWAIT, TIMEOUT_SECONDS
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.policy import WaitPolicy
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Unready, Verdict, Waiting
from pulumi_resource_kube.waiting.diagnosis import diagnose, in_overtime
from pulumi_resource_kube.waiting.news import News
from pulumi_resource_kube.waiting.progress import status_line
from pulumi_resource_kube.waiting.surroundings import Surroundings
from pulumi_resource_kube.waiting.vanished import last_state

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

    overtime = in_overtime(api)
    if isinstance(verdict, Failed):
        raise wait.ended("failed", await diagnose(overtime, wait.latest, verdict))
    with contextlib.suppress(KubeError):
        if not isinstance(closer := await _closer_look(overtime, wait.latest, policy), Ready):
            wait.verdict = verdict = closer
    advice = f'To allow longer, set customTimeouts or {TIMEOUT_SECONDS}. Not to wait, set {SKIP_AWAIT} to "true".'
    details = await diagnose(overtime, wait.latest, verdict)
    raise wait.ended(f"was not ready after {api.operation.timeout:g} s", [*details, advice])


async def unready_reasons(api: Api, live: Object, policy: WaitPolicy) -> list[str]:
    """One look, which never waits. Empty when the object is ready."""
    verdict = await Surroundings(api).consult(partial(policy.judge, live))
    return [] if isinstance(verdict, Ready) else [f"{Ref.of(live)} is not ready: {verdict.reason}"]


class _Wait:
    def __init__(self, api: Api, live: Object, policy: WaitPolicy) -> None:
        self._api, self._policy = api, policy
        self._surroundings = Surroundings(api)
        self.latest = live
        self.verdict: Unready | None = None

    async def run(self) -> Verdict:
        """Ready or Failed as soon as that is known, or Waiting at the deadline."""
        verdict = await self._judge()
        if not isinstance(verdict, Waiting):
            return verdict
        operation, news = self._api.operation, News(self._api.operation)
        quiet_until = time.monotonic() + QUIET_SECONDS
        with contextlib.ExitStack() as watching:
            followed = watching.enter_context(self._api.cluster.watches.follow(self._api, self.latest, news.announce))
            while isinstance(verdict, Waiting) and operation.remaining:
                quiet = max(0.0, quiet_until - time.monotonic())
                if not quiet:
                    operation.report.status(status_line(self.latest, verdict, self._surroundings.look))
                self._surroundings.keep_current(watching, news.announce, thorough=not quiet)
                await news.wait(at_most=quiet)
                verdict = await self._judge_latest(followed)
        return verdict

    def ended(self, how: str, details: Sequence[str] = ()) -> NotReady:
        headline = f"{Ref.of(self.latest)} {how}" + (f": {self.verdict.reason}" if self.verdict else "")
        return NotReady(self.latest, ["\n  ".join([headline, *details])])

    async def _judge_latest(self, followed: Followed) -> Verdict:
        await followed.catch_up()
        gone = followed.gone
        self.latest = await last_state(self._api, followed) if gone else followed.latest
        verdict = await self._judge()
        if gone and isinstance(verdict, Waiting):
            verdict = self.verdict = Failed(f"it was deleted before it was seen to be ready ({verdict.reason})")
        return verdict

    async def _judge(self) -> Verdict:
        verdict = await self._surroundings.consult(partial(self._policy.judge, self.latest))
        if isinstance(verdict, Failed):
            # The copies of other objects may trail this one, and they lack what a diagnosis needs.
            self.verdict = verdict
            verdict = await _closer_look(self._api, self.latest, self._policy)
        if not isinstance(verdict, Ready):
            self.verdict = verdict
        return verdict


async def _closer_look(api: Api, obj: Object, policy: WaitPolicy) -> Verdict:
    return await Surroundings(api).consult(partial(policy.judge, obj), thorough=True)
