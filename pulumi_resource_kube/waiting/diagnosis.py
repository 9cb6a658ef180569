"""Why an object is not ready, in enough detail that nobody needs kubectl."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from pulumi_resource_kube.cluster.api import MAX_LOG_BYTES, Api
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.troubles import IMPERSONAL_REASONS, Trouble, group_by_trouble
from pulumi_resource_kube.readiness.verdict import Unready
from pulumi_resource_kube.secrets.redaction import Redactor
from pulumi_resource_kube.waiting.pod_secrets import redactor_for
from pulumi_resource_kube.waiting.progress import names_of, quoted, recent, warnings_near
from pulumi_resource_kube.waiting.surroundings import Surroundings

DIAGNOSIS_SECONDS = 5.0
MOST_GROUPS = 3
MOST_EVENTS = 3
LOG_LINES = 10
LONGEST_LINE = 1000

_TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def in_overtime(api: Api) -> Api:
    """For finding out why, which comes after the deadline and must not take long."""
    return api.cluster.api(replace(api.operation, chosen_timeout=DIAGNOSIS_SECONDS, started=time.monotonic()))


async def diagnose(api: Api, obj: Object, verdict: Unready) -> list[str]:
    """Lines to go under the verdict's reason. Whatever cannot be read is left out."""
    warnings = await Surroundings(api).consult(lambda look: look(warnings_near(obj)), thorough=True) or ()
    own = [] if obj["kind"] == "Pod" else _distinct(recent(warnings, about=obj))
    lines = [f"event {quoted(event, in_full=True)}" for event in own]
    groups = group_by_trouble(verdict.pods)
    for trouble, pods in groups[:MOST_GROUPS]:
        lines.append(f"{'pods' if len(pods) > 1 else 'pod'} {names_of(pods)}: {trouble}")
        lines += (f"  {line}" for line in await _evidence(api, pods[0], trouble, recent(warnings, about=pods[0])))
    if others := [pod for _, pods in groups[MOST_GROUPS:] for pod in pods]:
        lines.append(f"not ready for other reasons: {names_of(others)}")
    return lines


async def _evidence(api: Api, pod: Object, trouble: Trouble, events: Sequence[Object]) -> list[str]:
    redactor = await redactor_for(api, pod) if "spec" in pod else None
    lines = []
    if trouble.message and (redactor or trouble.reason in IMPERSONAL_REASONS):
        lines += _cleaned(trouble.message, redactor)
    for event in _distinct(events):
        if event.get("message") != trouble.message:
            in_full = bool(redactor) or event.get("reason") in IMPERSONAL_REASONS
            lines += _cleaned(f"event {quoted(event, in_full=in_full)}", redactor)
    if trouble.container and trouble.has_run and not redactor:
        lines.append("logs are left out: the secrets that they might quote could not be read")
    elif trouble.container and trouble.has_run:
        log = _cleaned(await _log_tail(api, pod, trouble.container, previous=trouble.restarting), redactor)
        lines += ["last log lines:", *(f"| {line}" for line in log)] if log else []
    return lines


async def _log_tail(api: Api, pod: Object, container: str, *, previous: bool) -> str:
    try:
        log = await api.logs(Ref.of(pod), container=container, tail=LOG_LINES, previous=previous)
    except KubeError:
        return ""
    return log if len(log.encode()) < MAX_LOG_BYTES else log.rpartition("\n")[0]


def _distinct(events: Sequence[Object]) -> list[Object]:
    return list({(event.get("reason"), event.get("message")): event for event in events}.values())[-MOST_EVENTS:]


def _cleaned(text: str, redactor: Redactor | None) -> list[str]:
    """Whole lines or none: the request's own secrets are removed later, and half of one would not be recognised."""
    text = _TERMINAL_CONTROLS.sub("", text)
    lines = (redactor.redact(text) if redactor else text).strip("\n").splitlines()[-LOG_LINES:]
    return [line if len(line) <= LONGEST_LINE else f"(a line of {len(line)} characters)" for line in lines]
