"""Judging saved objects, with no cluster: the `ready` command."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pulumi_resource_kube.manifests.objects import Manifest, manifests_in
from pulumi_resource_kube.model.annotations import options_of
from pulumi_resource_kube.model.errors import InputError, KubeError
from pulumi_resource_kube.model.paths import children
from pulumi_resource_kube.model.refs import GroupKind, Kind, labels_of
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.yaml_reader import LARGEST_INPUT_BYTES, read_documents
from pulumi_resource_kube.readiness.rule import Failed, Look, Query, Ready, Unsure, Verdict, Waiting
from pulumi_resource_kube.waiting.policy import wait_policy

_WORDS = {Ready: "ready", Waiting: "waiting", Failed: "failed", Unsure: "unsure"}


def report_readiness(file: str) -> bool:
    """Prints a line for each object in the file, or in standard input for `-`. Whether none is waiting or failed."""
    manifests = _read(file)
    verdicts = judge_saved(manifests)
    lines = (_line(manifest, verdict) for manifest, verdict in zip(manifests, verdicts, strict=True))
    try:
        sys.stdout.buffer.write("".join(lines).encode(errors="replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python flushes again at exit, and must not fail then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return not any(isinstance(verdict, Waiting | Failed) for verdict in verdicts)


def judge_saved(manifests: Sequence[Manifest]) -> list[Verdict]:
    """As `waitFor: ready` would, or by an object's own `waitFor` and `failWhen`. The others are all that it can see."""
    objects = [each.with_metadata(name=each.ref.name, namespace=each.ref.namespace or "").body for each in manifests]
    look = look_among(objects)
    return [_judge(manifest, obj, look) for manifest, obj in zip(manifests, objects, strict=True)]


def look_among(objects: Sequence[Object]) -> Look:
    by_place = defaultdict[tuple[GroupKind, str], _Index](_Index)
    for obj in objects:
        by_place[Kind.of(obj).group_kind, obj["metadata"]["namespace"]].add(obj)

    def look(query: Query) -> Sequence[Object] | None:
        saved = by_place.get((query.kind.group_kind, query.namespace or ""))
        return saved.select(query) if saved else None

    return look


class _Index:
    """The objects of one kind and namespace. A query looks only at those that meet its narrowest term."""

    def __init__(self) -> None:
        self._objects: list[Object] = []
        self._by_name = defaultdict[str, list[int]](list)
        # By key and value, and under None by key alone.
        self._by_label = defaultdict[tuple[str, str | None], list[int]](list)

    def add(self, obj: Object) -> None:
        position = len(self._objects)
        self._objects.append(obj)
        self._by_name[obj["metadata"]["name"]].append(position)
        for key, value in children(labels_of(obj)):
            self._by_label[str(key), None].append(position)
            self._by_label[str(key), str(value)].append(position)

    def select(self, query: Query) -> list[Object]:
        terms: list[list[Sequence[int]]] = [[range(len(self._objects))]]
        if query.names is not None:
            terms.append([self._by_name[name] for name in query.names])
        for label in query.labels:
            if not label.negated:
                values: Sequence[str | None] = [str(value) for value in label.values] or [None]
                terms.append([self._by_label[label.key, value] for value in values])
        narrowest = min(terms, key=lambda term: sum(map(len, term)))
        candidates = (self._objects[position] for position in sorted(set().union(*narrowest)))
        return [obj for obj in candidates if query.selects(obj)]


def _judge(manifest: Manifest, obj: Object, look: Look) -> Verdict:
    options = options_of(obj)
    try:
        policy = wait_policy(replace(options, skip_await=False, wait_for=options.wait_for or "ready"), await_all=False)
    except InputError as error:
        raise manifest.error(str(error)) from None
    try:
        return policy.judge(obj, look)
    except (LookupError, TypeError, AttributeError, ValueError):
        # The rules count on what the API server guarantees, and a file may have been written by hand.
        return Unsure("a field is missing or of the wrong type. Save the object whole, with `kubectl get -o yaml`")


def _read(file: str) -> list[Manifest]:
    source = "standard input" if file == "-" else file
    if file == "-" and sys.stdin is None:
        raise KubeError("standard input is closed. Name a file, or pipe the objects in.")
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(LARGEST_INPUT_BYTES + 1)
    except OSError as error:
        raise KubeError(f"cannot read {source}: {error.strerror}. Name a file, or - for standard input.") from None
    # An empty List is an answer. No text at all is what a failed kubectl leaves in a pipe.
    if not (documents := read_documents(content, source)):
        raise KubeError(f"{source} is empty. Give it the output of `kubectl get -o yaml`.")
    return [found for each in documents for found in manifests_in(each.value, f"{source}, line {each.line}")]


def _line(manifest: Manifest, verdict: Verdict) -> str:
    if isinstance(verdict, Ready):
        reason = verdict.caveat or verdict.evidence or "it has all that its kind needs"
    else:
        reason = verdict.reason
    printable = "".join(each if each.isprintable() else " " for each in f"{manifest.ref}: {reason}")
    return f"{_WORDS[type(verdict)]} {' '.join(printable.split())}\n"
