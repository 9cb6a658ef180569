"""Making safe what containers write, and what controllers quote of it in a status or an event."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.configuration import data_of
from pulumi_resource_kube.kinds.pods import Setting, literal_settings
from pulumi_resource_kube.model.paths import children
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.pods import first_start, last_words, trouble_of
from pulumi_resource_kube.readiness.status import has_status
from pulumi_resource_kube.secrets.redaction import MASK, Redactor
from pulumi_resource_kube.waiting.masking import redactor_of
from pulumi_resource_kube.waiting.related import descendant_pods
from pulumi_resource_kube.waiting.sources import Source, read_sources, unknown_secret

LEFT_OUT = "[left out]"


class PodScreen(Struct, frozen=True):
    """For one pod's output. A doubt says why it must be left out: it may hold a secret that the redactor lacks."""

    redactor: Redactor
    run_doubt: str | None
    event_doubt: str | None


async def pod_screen(
    api: Api, pod: Object, started: str | None, inputs: Object, settings: Sequence[Setting]
) -> PodScreen:
    """`started` is when the run began whose output is to be shown. An event may be of an earlier one."""
    if "spec" not in pod:
        doubt = "the pod's spec could not be read"
        return PodScreen(Redactor(inputs), doubt, doubt)
    sources = await read_sources(api, pod)
    return PodScreen(
        _redactor(api, inputs, sources, settings),
        run_doubt=unknown_secret(pod, sources, started),
        event_doubt=unknown_secret(pod, sources, first_start(pod)),
    )


class StatusScreen(Struct, frozen=True):
    """For what an object's controller says. `withheld` are whole messages, in which masking would not be enough."""

    redactor: Redactor
    withheld: Sequence[str] = ()

    def text(self, text: str) -> str:
        for message in self.withheld:
            text = text.replace(message, LEFT_OUT)
        return self.redactor.redact(text)

    def for_state(self, obj: Object) -> Object:
        """The object with the messages of its status screened."""
        return obj | {"status": _with_messages(obj["status"], self.text)} if obj.get("status") else obj


async def status_screen(api: Api, obj: Object, inputs: Object, events: Sequence[Object] = ()) -> StatusScreen:
    """An admission error may quote a pod's template, and an operator whatever its pods wrote."""
    messages = list(messages_of(obj, events))
    if not (messages or has_status(obj)):
        return StatusScreen(Redactor())
    pods = await descendant_pods(api, obj) if rules_of(obj).is_custom else []
    sources: list[Source] = []
    withheld: list[str] = []
    for pod in pods:
        own_sources = await read_sources(api, pod)
        sources += own_sources
        # A copy of a container's words would otherwise reach state. The diagnosis shows them.
        withheld += (words for words in last_words(pod) if not words.isalpha())
        trouble = trouble_of(pod)
        if trouble and trouble.has_run and unknown_secret(pod, own_sources, first_start(pod)):
            withheld += messages
    redactor = _redactor(api, inputs, sources, settings_of(obj, pods))
    return StatusScreen(redactor, sorted(set(withheld), key=len, reverse=True))


def blind_screen(obj: Object) -> StatusScreen:
    """For when nothing can be read of what its messages may quote."""
    return StatusScreen(Redactor(), sorted(set(messages_of(obj)), key=len, reverse=True))


def settings_of(obj: Object, pods: Sequence[Object]) -> list[Setting]:
    """Of its template and of all these pods, since one replica may log what another told it."""
    path = rules_of(obj).pod_template
    template = {} if path is None else dig(obj, *path, default={})
    return list({setting for each in (template, *pods) for setting in literal_settings(each)})


def messages_of(obj: Object, events: Sequence[Object] = ()) -> Iterator[str]:
    """The free text in its status and in the events."""
    pending = [obj.get("status"), *({"message": event.get("message")} for event in events)]
    while pending:
        for key, item in children(pending.pop()):
            if _is_message(key, item):
                yield item.strip()
            pending.append(item)


def _is_message(key: str | int, item: Any) -> bool:
    if not isinstance(item, str) or item.strip() in ("", MASK):
        return False
    return " " in item.strip() or any(word in str(key).lower() for word in ("message", "error"))


def _with_messages(value: Any, screen: Callable[[str], str], key: str | int = "") -> Any:
    if isinstance(value, dict):
        return {name: _with_messages(item, screen, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_messages(item, screen, key) for item in value]
    return screen(value) if _is_message(key, value) else value


def _redactor(api: Api, inputs: Object, sources: Sequence[Source], settings: Sequence[Setting]) -> Redactor:
    secrets: list[str] = []
    suspects = list(settings)
    for source in {source.use.ref: source for source in sources}.values():
        data = data_of(source.live) if source.live else {}
        if source.is_secret:
            secrets += data.values()
        else:
            suspects += data.items()
    return redactor_of(inputs, secrets=secrets, suspects=suspects, earlier=api.operation.given)
