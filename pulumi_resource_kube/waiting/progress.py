"""The status line of a resource that is being waited for."""

from collections.abc import Sequence

from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.readiness.query import Look, Query
from pulumi_resource_kube.readiness.troubles import IMPERSONAL_REASONS, group_by_trouble
from pulumi_resource_kube.readiness.verdict import Unready

EVENT = Kind("", "v1", "Event")
EVENT_NAME_PREFIX = 40  # An event is named after its object, and a pod after a shortened name of its owner.


def status_line(obj: Object, verdict: Unready, look: Look) -> str:
    """Like "2 of 3 pods ready; web-7f9c: container app: ErrImagePull". It quotes nothing that a container wrote."""
    warnings = look(warnings_near(obj)) or ()
    if not (groups := group_by_trouble(verdict.pods)):
        own = [] if obj["kind"] == "Pod" else recent(warnings, about=obj)
        return f"{verdict.reason}; {quoted(own[-1], in_full=True)}" if own else verdict.reason

    trouble, pods = groups[0]
    line = f"{verdict.reason}; {names_of(pods)}: {trouble}"
    if trouble.message and trouble.reason in IMPERSONAL_REASONS:
        return f"{line} ({trouble.message})"
    if not trouble.severity and (events := recent(warnings, about=pods[0])):
        return f"{line} ({quoted(events[-1], in_full=events[-1].get('reason') in IMPERSONAL_REASONS)})"
    return line


def warnings_near(obj: Object) -> Query:
    """The Warning events of the object and its pods, among others. Those of a cluster-wide object go to `default`."""
    metadata = obj["metadata"]
    prefix = metadata["name"][:EVENT_NAME_PREFIX] if obj["kind"] != "Service" else ""
    return Query(EVENT, metadata.get("namespace") or "default", fields="type=Warning", prefix=prefix, optional=True)


def recent(events: Sequence[Object], *, about: Object) -> list[Object]:
    """The events of one object, latest last."""
    uid = about["metadata"].get("uid")
    return sorted((event for event in events if dig(event, "involvedObject", "uid") == uid), key=_last_seen)


def quoted(event: Object, *, in_full: bool) -> str:
    reason, message = event.get("reason", "Warning"), event.get("message", "").strip()
    return f"{reason}: {message}" if in_full and message else str(reason)


def names_of(objects: Sequence[Object]) -> str:
    first = objects[0]["metadata"]["name"]
    return f"{first} and {len(objects) - 1} more" if len(objects) > 1 else str(first)


def _last_seen(event: Object) -> str:
    return str(dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or "")
