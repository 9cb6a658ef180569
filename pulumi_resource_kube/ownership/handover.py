"""Handing an object from one holder to the next, where either may be a Helm release."""

from collections.abc import Sequence

from pulumi_resource_kube.model.annotations import MANAGED_BY_LABEL
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import UPDATE, Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import field_path
from pulumi_resource_kube.ownership.managers import HELM_MANAGERS, holders_annotation, listed_holders, release_of
from pulumi_resource_kube.ownership.migration import fold, grant, serialized

RESOURCE_POLICY = "helm.sh/resource-policy"
NAME_MARK = "meta.helm.sh/release-name"
_NAMESPACE_MARK = "meta.helm.sh/release-namespace"
_MARKS = (("annotations", NAME_MARK), ("annotations", _NAMESPACE_MARK), ("labels", MANAGED_BY_LABEL))


def release_marks(release: str) -> Object:
    """The annotations by which Helm knows the objects of the release with this id."""
    namespace, _, name = release.partition("/")
    return {NAME_MARK: name, _NAMESPACE_MARK: namespace}


def has_keep_policy(live: Object) -> bool:
    """An upgrade reads the live object's policy, to the letter. An uninstall reads the manifest's, in any case."""
    return bool(dig(live, "metadata", "annotations", RESOURCE_POLICY) == "keep")


def marked_release(obj: Object) -> str | None:
    """The id of the release that Helm's ownership marks name."""
    name = dig(obj, "metadata", "annotations", NAME_MARK)
    namespace = dig(obj, "metadata", "annotations", _NAMESPACE_MARK)
    return f"{namespace}/{name}" if name and namespace else None


def claiming_release(live: Object) -> str | None:
    """As `marked_release`, unless the marks are only left over from a release that has handed the object on."""
    was_handed_on = listed_holders(live) and not entries_of(live, only=HELM_MANAGERS)
    return None if was_handed_on else marked_release(live)


def handover_patch(live: Object, leaver: str, staying: Sequence[str], heir: str) -> Object:
    """The merge patch that leaves only `staying` listed, and gives the leaver's fields to `heir`."""
    entries = entries_of(live)
    managers = HELM_MANAGERS if release_of(leaver) else (leaver,)
    left = [entry for entry in entries if entry.manager in managers and not entry.subresource]
    metadata = {"annotations": holders_annotation(staying)}
    release = release_of(heir)
    if release is None:
        # The heir never declared Helm's marks, and a refresh would show them as its drift.
        helms_alone = fields_of(left) - fields_of(entry for entry in entries if entry not in left)
        for place, key in _MARKS if release_of(leaver) else ():
            if field_path("metadata", place, key) in helms_alone:
                metadata.setdefault(place, {})[key] = None
        entries = fold(entries, left, into=heir, api_version=live["apiVersion"])
    else:
        helm = Entry(HELM_MANAGERS[0], UPDATE, live["apiVersion"], frozenset())
        entries = grant([entry for entry in entries if entry not in left], fields_of(left), to=helm)
        # An adoption removes the marks, and Helm goes by them.
        metadata["annotations"] |= release_marks(release)
        metadata["labels"] = {MANAGED_BY_LABEL: "Helm"}
    return {"metadata": metadata | {"managedFields": serialized(entries)}}
