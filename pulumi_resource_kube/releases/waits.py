"""Our waits on a release's objects: to say why Helm's own has failed, and to ask for what Helm does not."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.annotations import Options, options_of
from pulumi_resource_kube.model.errors import Cancelled, InputError, KubeError
from pulumi_resource_kube.model.inputs import Inputs
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, Secret, clear_scalars, dig, has_secret
from pulumi_resource_kube.releases.client import Hook, ReleaseClient, waits_for_objects
from pulumi_resource_kube.resources.resource import Context
from pulumi_resource_kube.secrets.redaction import SHORTEST_EMBEDDED
from pulumi_resource_kube.waiting.arrivals import arrivals
from pulumi_resource_kube.waiting.awaiter import NotReady
from pulumi_resource_kube.waiting.policy import WaitPolicy, wait_policy
from pulumi_resource_kube.waiting.probation import PROBATION_SECONDS, has_probation

MOST_EXPLAINED = 3

_ONE_LOOK_SECONDS = 0.001
_UNTIL_STOPPED_SECONDS = 7 * 24 * 3600
_RUN_FAILED = re.compile(r"\b(job|pod) (\S+|is) failed|status: Failed")
_GAVE_UP = re.compile(r"context deadline|timed out waiting")


class Unready(Struct, frozen=True):
    """It quotes containers, so it never goes into state."""

    subject: str
    reason: str
    diagnosis: Sequence[str] = ()


def explanation(found: Sequence[Unready], failure: KubeError | None) -> list[str]:
    """The causes first, and then Helm's words, unless they only repeat that a hook or a Job has failed."""
    ordered = sorted(found, key=lambda each: -len(each.diagnosis))
    lines = []
    for each in ordered[:MOST_EXPLAINED]:
        lines += [f"{each.subject}: {each.reason}", *(f"  {line}" for line in each.diagnosis)]
    if others := ordered[MOST_EXPLAINED:]:
        lines.append(f"not ready either: {', '.join(each.subject for each in others)}")
    if failure is None or (found and _RUN_FAILED.search(str(failure))):
        return lines
    return lines + str(failure).splitlines()


def ended_a_wait(failure: KubeError) -> bool:
    """After any other failure, pods that are still starting would only distract from Helm's words."""
    text = str(failure)
    is_refusal = "failed calling webhook" in text
    return isinstance(failure, Cancelled) or (
        bool(_RUN_FAILED.search(text) or _GAVE_UP.search(text)) and not is_refusal
    )


def is_accepted_early(manifest: Manifest) -> bool:
    """Helm believes a pod with no probe at once, and lets `maxUnavailable` pods be unready even if that is all."""
    rules = manifest.rules
    if rules.fleet is None or rules.pod_template is None:
        return False
    if rules.rollout_delay and rules.rollout_delay(manifest.body):
        # Helm does not wait for it at all. Charts count on that where a probe passes only after a step by hand.
        containers = dig(manifest.body, *rules.pod_template, "spec", "containers", default=())
        return not any(each.get("readinessProbe") for each in containers)
    fleet = rules.fleet(manifest.body)
    return has_probation(manifest.body) or (fleet.rolls and 0 < fleet.size <= fleet.unavailable)


class ReleaseWaits:
    """For one command of Helm's."""

    def __init__(self, context: Context, release: ReleaseClient, inputs: Inputs) -> None:
        self._context = context
        self._release = release
        self._inputs = inputs
        self._helm_has_ended = asyncio.Event()
        self._hook: asyncio.Task[Unready | None] | None = None
        self._observed: dict[Ref, asyncio.Task[Unready | None]] = {}

    @contextlib.asynccontextmanager
    async def observing(self, hooks: Sequence[Hook], objects: Sequence[Manifest] = ()) -> AsyncIterator[None]:
        """While Helm runs, follow those of its new objects whose pods a failure may delete."""
        awaited_hooks = [each for each in self._placed(hook.manifest for hook in hooks) if each.rules.hook_wait]
        fragile = [each for each in self._helm_awaits(objects) if each.rules.discards_pods(each.body)]
        observers: list[asyncio.Task[Unready | None]] = []

        def observe(manifest: Manifest, ref: Ref) -> None:
            is_hook = manifest in awaited_hooks
            observer = asyncio.create_task(self._observe(ref, is_hook=is_hook))
            observers.append(observer)
            if is_hook:
                self._hook = observer  # Helm starts a hook only once the one before it has succeeded.
            else:
                self._observed[ref] = observer

        try:
            async with arrivals(self._context.api, [*awaited_hooks, *fragile], observe):
                yield
        except KubeError:
            self._helm_has_ended.set()
            await asyncio.gather(*observers)
            raise
        finally:
            for observer in observers:
                observer.cancel()

    async def unready_objects(
        self, objects: Sequence[Manifest], failure: KubeError | None, rewritten: Sequence[Manifest] = ()
    ) -> list[Unready]:
        """Once Helm has ended. After its failure this takes one look, and after its success it waits.

        We have changed those that are `rewritten` since Helm waited for them.
        """
        return await (self._behind(failure, objects) if failure else self._despite_success(objects, rewritten))

    async def _behind(self, failure: KubeError, objects: Sequence[Manifest]) -> list[Unready]:
        if not ended_a_wait(failure):
            return []
        if self._hook and (hook := self._hook.result()):
            return [hook]
        awaited = self._helm_awaits(objects)
        # A Service would only repeat the troubles of its workload's pods.
        found = await self._look_at([each for each in awaited if not each.rules.fronts_pods])
        return found or await self._look_at([each for each in awaited if each.rules.fronts_pods])

    async def _despite_success(self, objects: Sequence[Manifest], rewritten: Sequence[Manifest]) -> list[Unready]:
        """Helm knows nothing of `waitRules`, and accepts some workloads too soon."""
        if not waits_for_objects(self._inputs):
            return []
        rules = self._context.settings.wait_rules
        doubtful = [each for each in self._placed(objects) if each.kind.group_kind in rules or is_accepted_early(each)]
        doubtful += [each for each in self._helm_awaits(rewritten) if each not in doubtful]
        return list(filter(None, await asyncio.gather(*map(self._await, doubtful))))

    async def _await(self, manifest: Manifest) -> Unready | None:
        rule = self._context.settings.wait_rules.get(manifest.kind.group_kind)
        try:
            policy = wait_policy(options_of(manifest.body), await_all=False, rule=rule, declared=manifest.body)
        except InputError as error:
            return Unready(str(manifest.ref), str(error))
        policy = replace(policy, spares_nodes=rule is None)
        seconds = self._release.timeout(self._inputs) + PROBATION_SECONDS
        return await self._wait(self._api(self._context.api.operation.cancelled, seconds), manifest.ref, policy)

    async def _look_at(self, manifests: Sequence[Manifest]) -> list[Unready]:
        async def look(ref: Ref) -> Unready | None:
            observed = self._observed[ref].result() if ref in self._observed else None
            return observed or await self._wait(self._api(asyncio.Event(), _ONE_LOOK_SECONDS), ref, WaitPolicy())

        return list(filter(None, await asyncio.gather(*(look(each.ref) for each in manifests))))

    async def _observe(self, ref: Ref, *, is_hook: bool) -> Unready | None:
        options = Options(wait_for=rules_for(ref.kind).hook_wait if is_hook else None)
        policy = replace(wait_policy(options, await_all=False), may_be_deleted=True)
        found = await self._wait(self._api(self._helm_has_ended, _UNTIL_STOPPED_SECONDS), ref, policy)
        return replace(found, subject=f"the hook {ref}") if found and is_hook else found

    async def _wait(self, api: Api, ref: Ref, policy: WaitPolicy) -> Unready | None:
        """None also for an object that is gone, as a Job may be."""
        try:
            live = await Api(api.cluster, replace(api.operation, cancelled=asyncio.Event())).find(ref)
            if live:
                await self._context.awaiter.until_ready(api, live, policy, self._marked_inputs(live))
        except NotReady as error:
            lines = [line for each in api.operation.diagnoses for line in each.lines]
            return Unready(str(ref), error.reason or "it was not known to be ready", lines)
        except KubeError as error:
            return Unready(str(ref), f"it could not be read: {error}")
        return None

    def _marked_inputs(self, live: Object) -> Object:
        """An operator may quote its object's spec, where the chart may have put what it made of a secret."""
        marked = self._inputs.marked
        if not (rules_for(Ref.of(live).kind).is_custom and has_secret(marked)):
            return marked
        texts = {each for each in clear_scalars(live.get("spec")) if len(str(each)) >= SHORTEST_EMBEDDED}
        return marked | {"rendered": Secret(list(texts.difference(clear_scalars(marked))))}

    def _helm_awaits(self, objects: Sequence[Manifest]) -> list[Manifest]:
        if not waits_for_objects(self._inputs):
            return []
        judged = [each for each in self._placed(objects) if WaitPolicy().applies_to(each.body)]
        return [each for each in judged if self._inputs.flag("waitForJobs") or not each.rules.final_events]

    def _placed(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        return [each.placed(self._release.namespace) for each in manifests]

    def _api(self, cancelled: asyncio.Event, seconds: float) -> Api:
        """Each wait has an operation of its own, and so its own diagnosis."""
        api = self._context.api
        return Api(api.cluster, Operation(api.operation.report, cancelled, seconds))
