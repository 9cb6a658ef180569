"""Why an object is not ready or not gone, in enough detail that nobody needs kubectl."""

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.cluster.api import MAX_LOG_BYTES, Api
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.cluster import EVENT
from pulumi_resource_kube.model.annotations import WAIT_FOR
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import (
    IMPERSONAL_REASONS,
    Groups,
    Trouble,
    grace_left,
    group_by_trouble,
    replaced_pods,
    runs_to_read,
)
from pulumi_resource_kube.readiness.rule import Look, Query, Unready, Unsure, Waiting
from pulumi_resource_kube.readiness.status import latest_conditions
from pulumi_resource_kube.readiness.uptime import status_age
from pulumi_resource_kube.readiness.vocabulary import is_plain
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.events import (
    KILLING,
    blaming_probe,
    distinct,
    fatal_probe,
    impersonal,
    news,
    quoted,
    recent,
    states_cause,
)
from pulumi_resource_kube.waiting.related import descendant_pods, list_selected
from pulumi_resource_kube.waiting.screening import PodScreen, StatusScreen, pod_screen, settings_of, status_screen

EVENT_NAME_PREFIX = 40  # An event is named after its object, and a pod after a shortened name of its owner.

DIAGNOSIS_SECONDS = 5.0
RECORDING_SECONDS = 10.0
RECENT_SECONDS = 10.0
MOST_GROUPS = 3
MOST_CONTAINERS = 3
MOST_FIELDS = 12
LOG_LINES = 10
LONGEST_LINE = 1000

_LOG_LINE = "| "
# The kubelet sends these with status 200, as though the container had written them.
_NO_LOG = re.compile(r"(unable to retrieve container logs for|failed to try resolving symlinks in path) .*\n?")
# An operator may publish a credential of its own making, which no request knows to be secret.
_CREDENTIAL_FIELD = re.compile(r"pass|pwd|auth|token|secret|key|credential|connection|ur[il]|dsn", re.IGNORECASE)
# CRLF stays, or a secret that contains one would no longer be recognised.
_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_FOREGROUND = "foregroundDeletion"
_FINALIZER_MEANINGS = {
    _FOREGROUND: "the objects that it owns are still going",
    "kubernetes.io/pvc-protection": "a pod still uses it",
    "kubernetes.io/pv-protection": "a claim is still bound to it",
    "customresourcecleanup.apiextensions.k8s.io": "objects of its kind are still going",
    "service.kubernetes.io/load-balancer-cleanup": "its load balancer is still there",
}


def status_line(obj: Object, verdict: Unready, look: Look, server_time: datetime) -> str:
    """Like "2 of 3 pods ready; web-7f9c: container app: ErrImagePull". It quotes nothing that a container wrote."""
    warnings = look(warnings_near(obj)) or ()
    groups = _suspects(obj, verdict, verdict.pods)
    if not groups:
        own = own_events(obj, warnings)
        return f"{verdict.reason}; {quoted(own[-1])}" if own else verdict.reason

    trouble, pods = groups[0]
    events = recent(warnings, about=pods[0])
    blamed = blaming_probe(trouble, events)
    line = f"{verdict.reason}; {names_of(pods)}: {_state(blamed, pods[0], server_time)}"
    if trouble.message and trouble.reason in IMPERSONAL_REASONS:
        return f"{line} ({trouble.message})"
    if events and not (trouble.severity or trouble.is_termination):
        return f"{line} ({impersonal(events[-1]) or events[-1].get('reason')})"
    return line


def _suspects(obj: Object, verdict: Unready, pods: Sequence[Object]) -> Groups:
    """A ready pod is among them if it was meant to finish, or has yet to stay up."""
    on_probation = isinstance(verdict, Waiting) and verdict.on_probation
    return group_by_trouble(pods, unfinished=on_probation or rules_of(obj).runs_to_completion)


def _just_restarted(pods: Sequence[Object], server_time: datetime) -> Groups:
    """Between two crashes a pod is ready for a moment, which its workload's status may not show yet."""
    changed = [pod for pod in pods if status_age(pod, server_time) < RECENT_SECONDS]
    return [(trouble, alike) for trouble, alike in group_by_trouble(changed, unfinished=True) if trouble.restarting]


def _state(trouble: Trouble, pod: Object, server_time: datetime) -> str:
    if not trouble.is_termination:
        return str(trouble)
    return grace_left(pod, server_time) or f"{trouble} past its grace period: {'; '.join(what_holds(pod, server_time))}"


def unsure_warning(obj: Object, verdict: Unsure) -> str:
    lines = [f"{Ref.of(obj)} was not waited for, and may not be ready: {verdict.reason}."]
    status = obj.get("status")
    if isinstance(status, dict) and status:
        fields = [f"{name}: {_summary(name, value)}" for name, value in status.items()]
        more = f", and {len(fields) - MOST_FIELDS} more" if len(fields) > MOST_FIELDS else ""
        lines.append(f"Its status is {{{', '.join(fields[:MOST_FIELDS])}{more}}}.")
    advice = f"Say what to wait for in {WAIT_FOR}, or for its whole kind in the setting waitRules"
    lines.append(f"{advice}. This holds now: {verdict.wait_for}" if verdict.wait_for else f"{advice}.")
    return _TERMINAL_CONTROLS.sub("", "\n  ".join(lines))


def _summary(name: str, value: Any) -> str:
    """A value whole or not at all: secrets are removed later, and half of one would not be recognised."""
    if name == "conditions":
        return f"[{', '.join(_type_and_status(each) for each in latest_conditions(value))}]"
    return str(value) if is_plain(value) and not _CREDENTIAL_FIELD.search(name) else "..."


def _type_and_status(condition: Object) -> str:
    return f"{condition['type']}={condition.get('status')}"


def warnings_near(obj: Object) -> Query:
    """The Warning events of the object and its pods, among others. Those of a cluster-wide object go to `default`."""
    metadata = obj["metadata"]
    rules = rules_of(obj)
    prefix = "" if rules.fronts_pods or rules.is_custom else metadata["name"][:EVENT_NAME_PREFIX]
    return Query(EVENT, metadata.get("namespace") or "default", fields="type=Warning", prefix=prefix, optional=True)


def own_events(obj: Object, events: Sequence[Object]) -> list[Object]:
    """Those of a pod are shown with its trouble."""
    return [] if rules_of(obj).is_pod else recent(events, about=obj)


def names_of(objects: Sequence[Object]) -> str:
    first = objects[0]["metadata"]["name"]
    return f"{first} and {len(objects) - 1} more" if len(objects) > 1 else str(first)


def in_overtime(api: Api) -> Api:
    """For finding out why, which comes after the deadline or a cancel, and must not take long."""
    overtime = replace(
        api.operation, cancelled=asyncio.Event(), chosen_timeout=DIAGNOSIS_SECONDS, started=time.monotonic()
    )
    return Api(api.cluster, overtime)


class Findings(Struct, frozen=True):
    lines: list[str]
    """To go under the verdict's reason."""
    screen: StatusScreen
    """For that reason, and for the status that it comes from."""


async def diagnose(api: Api, obj: Object, verdict: Unready, inputs: Object, last_seen: Sequence[str] = ()) -> Findings:
    """Whatever cannot be read is left out. `inputs` are the request's, with their markers."""
    rules = rules_of(obj)
    warnings = await list_selected(api, warnings_near(obj)) or ()
    own = distinct(own_events(obj, warnings))
    screen = await status_screen(api, obj, inputs, own)
    untold = [event for event in own if event.get("message", "") not in verdict.reason]
    events = [f"event {screen.text(quoted(event))}" for event in untold]
    if last_seen:
        return Findings(["its pods, as last seen:", *last_seen, *events], screen)
    pods = [obj] if rules.is_pod else verdict.pods
    if rules.is_custom:
        pods = await descendant_pods(api, obj)
    groups = _suspects(obj, verdict, pods) or _just_restarted(pods, api.cluster.client.server_time())
    lines = await _describe(api, obj, groups, warnings, inputs) + events
    if replaced := replaced_pods(pods):
        lines.append(f"already replaced, and not counted: {names_of(replaced)} ({replaced[0]['status']['reason']})")
    return Findings(lines, screen)


class PodRecorder:
    """Keeps a diagnosis of an object's pods up to date, for when its failure deletes them and their logs."""

    def __init__(self, api: Api, obj: Object, inputs: Object) -> None:
        self._api, self._obj = api, obj
        self._inputs = inputs
        self._groups: Groups = []
        self._changed = asyncio.Event()
        self._recording = asyncio.Lock()
        self._lines: list[str] = []
        self._recorded: list[Trouble] = []

    def notice(self, pods: Sequence[Object]) -> None:
        groups = group_by_trouble(pods, unfinished=True)
        if [trouble for trouble, _ in groups] != [trouble for trouble, _ in self._groups]:
            self._changed.set()
        self._groups = groups or self._groups

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), RECORDING_SECONDS)
            self._changed.clear()
            await self.lines()

    async def lines(self) -> list[str]:
        """From one more look, or from the last one that found the pods."""
        async with self._recording:
            api = in_overtime(self._api)
            groups = self._groups
            with contextlib.suppress(KubeError):
                if groups:
                    await self._record(api, groups)
            # The pods may have changed and gone between two looks.
            unrecorded = [(trouble, pods) for trouble, pods in groups[:MOST_GROUPS] if trouble not in self._recorded]
            latest = [_headline(str(trouble), pods) for trouble, pods in unrecorded]
            return [*latest, "before that:", *self._lines] if latest and self._lines else latest or self._lines

    async def _record(self, api: Api, groups: Groups) -> None:
        # A watched pod has no spec, which says what secrets its logs may quote.
        whole = [(trouble, [await api.get(Ref.of(pods[0])), *pods[1:]]) for trouble, pods in groups[:MOST_GROUPS]]
        warnings = await list_selected(api, warnings_near(self._obj)) or ()
        lines = await _describe(api, self._obj, [*whole, *groups[MOST_GROUPS:]], warnings, self._inputs)
        if _has_log(lines) or not _has_log(self._lines):
            self._lines = lines
            self._recorded = [trouble for trouble, _ in groups]


def _has_log(lines: Sequence[str]) -> bool:
    return any(line.lstrip().startswith(_LOG_LINE) for line in lines)


def _headline(state: str, pods: Sequence[Object]) -> str:
    return f"{'pods' if len(pods) > 1 else 'pod'} {names_of(pods)}: {state}"


class _Log(Struct, frozen=True):
    container: str
    text: str
    started: str | None
    is_substitute: bool


async def _describe(api: Api, obj: Object, groups: Groups, warnings: Sequence[Object], inputs: Object) -> list[str]:
    settings = settings_of(obj, [pod for _, pods in groups for pod in pods])
    lines = []
    for trouble, pods in groups[:MOST_GROUPS]:
        pod = pods[0]
        if trouble.is_termination:
            lines.append(_headline(_state(trouble, pod, api.cluster.client.server_time()), pods))
            continue
        logs = await _logs(api, pod, trouble)
        events = recent(warnings, about=pod)
        if fatal_probe(trouble, events):
            events += await _killings(api, pod)
        starts = [trouble.started, *(log.started for log in logs)]
        earliest = min(filter(None, starts)) if all(starts) else None
        screen = await pod_screen(api, pod, earliest, inputs, settings)
        lines.append(_headline(str(blaming_probe(trouble, events)), pods))
        lines += (f"  {line}" for line in _evidence(trouble, news(trouble, events), logs, screen))
    if others := [pod for _, pods in groups[MOST_GROUPS:] for pod in pods]:
        lines.append(f"not ready for other reasons: {names_of(others)}")
    return lines


async def _killings(api: Api, pod: Object) -> Sequence[Object]:
    """The kubelet does not count these among its warnings."""
    fields = f"involvedObject.uid={pod['metadata']['uid']},reason={KILLING}"
    query = Query(EVENT, pod["metadata"]["namespace"], fields=fields, optional=True)
    return await list_selected(api, query) or ()


def _evidence(trouble: Trouble, events: Sequence[Object], logs: Sequence[_Log], screen: PodScreen) -> list[str]:
    lines = []
    hides_message = bool(trouble.message and screen.run_doubt) and trouble.reason not in IMPERSONAL_REASONS
    # With FallbackToLogsOnError, the termination message is the end of the log.
    is_in_log = any(log.text.strip() and log.text.strip() in trouble.message for log in logs)
    if states_cause(trouble.message) and not (hides_message or is_in_log):
        lines += _cleaned(trouble.message, screen.redactor)
    hides_event = False
    for event in events:
        text = impersonal(event) if screen.event_doubt else quoted(event)
        hides_event |= text != quoted(event)
        if text:
            lines += _cleaned(f"event {text}", screen.redactor)
    if screen.run_doubt and (trouble.has_run or hides_message):
        return [*lines, f"its messages and logs are left out, as they may quote a secret: {screen.run_doubt}"]
    if hides_event:
        lines.append(f"its events' messages are left out, as they may quote a secret: {screen.event_doubt}")
    for log in logs:
        if tail := _cleaned(log.text, screen.redactor):
            whose = f" of {log.container}" if trouble.beside else ""
            lines.append(f"last log lines{whose}{', from another run' if log.is_substitute else ''}:")
            lines += (_LOG_LINE + line for line in tail)
    return lines


async def _logs(api: Api, pod: Object, trouble: Trouble) -> list[_Log]:
    logs = []
    for container in trouble.containers[:MOST_CONTAINERS] if trouble.has_run else ():
        runs = runs_to_read(pod, container, trouble)
        for run in runs:
            text = await _log_tail(api, pod, container, previous=run.is_previous)
            # A container that has ended may have started again by now, and have said nothing yet.
            if text or (text is not None and trouble.exit_code is None):
                logs.append(_Log(container, text, run.started, is_substitute=run is not runs[0]))
                break
    return logs


async def _log_tail(api: Api, pod: Object, container: str, *, previous: bool) -> str | None:
    try:
        log = await api.logs(Ref.of(pod), container=container, tail=LOG_LINES, previous=previous)
    except KubeError:
        return None
    if _NO_LOG.fullmatch(log):
        return None
    return log if len(log.encode()) < MAX_LOG_BYTES else log.rpartition("\n")[0]


def _cleaned(text: str, redactor: Redactor) -> list[str]:
    """Whole lines or none: the request's own secrets are removed later, and half of one would not be recognised."""
    text = _TERMINAL_CONTROLS.sub("", text)
    lines = redactor.redact(text).strip("\r\n").splitlines()[-LOG_LINES:]
    return [line if len(line) <= LONGEST_LINE else f"(a line of {len(line)} characters)" for line in lines]


async def lingering_pods(api: Api, owner: Object) -> list[str]:
    """The pods that a deleted object waits for."""
    if _FOREGROUND not in owner["metadata"].get("finalizers", ()):
        return []
    groups = group_by_trouble(await descendant_pods(api, owner))
    now = api.cluster.client.server_time()
    return [_headline(_state(trouble, pods[0], now), pods) for trouble, pods in groups if trouble.is_termination]


def what_holds(obj: Object, server_time: datetime) -> list[str]:
    """Why a deleted object is still there."""
    if rules_of(obj).is_pod and (grace := grace_left(obj, server_time)):
        return [grace]
    obstacles = [
        f"finalizer {name} ({meaning})" if (meaning := _FINALIZER_MEANINGS.get(name)) else f"finalizer {name}"
        for name in dig(obj, "metadata", "finalizers", default=())
    ]
    return [*obstacles, *rules_of(obj).deletion_obstacles(obj)] or ["the server has not removed it"]
