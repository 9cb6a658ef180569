"""Which fields of an object people chose, as opposed to those that controllers maintain."""

import re

from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.entries import APPLY, Entry, OwnedTree, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import FieldSet, field_path, under
from pulumi_resource_kube.ownership.managers import BEFORE_FIRST_APPLY, is_person_or_tool

_METADATA = field_path("metadata")
_RESTART_STAMP = field_path("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
# Flux and Argo CD have such names too, but they apply what a person wrote.
_UPDATING_CONTROLLER = re.compile(r"manager|kubelet|kube-apiserver|.*(controller|operator|certgen).*")
_CERTIFICATE_INJECTOR = re.compile(r".*cainjector")


def authored_fields(live: Object) -> OwnedTree | None:
    """None where the record cannot tell: there is none, a controller made the object, or it is of another version."""
    entries = entries_of(live)
    writes = [entry for entry in entries if not entry.subresource]
    if not writes or any(entry.manager == BEFORE_FIRST_APPLY for entry in writes):
        return None
    people = [entry for entry in entries if _speaks_for_a_person(entry)]
    creator = max(writes, key=lambda entry: (len(_content(entry)), entry in people))
    if _content(creator) and (creator not in people or creator.api_version != live["apiVersion"]):
        return None
    restarts = fields_of(entry for entry in people if entry.manager == "kubectl-rollout") & {_RESTART_STAMP}
    return owned_tree(fields_of(people) - restarts, live) or {}


def applied_fields(live: Object) -> OwnedTree | None:
    """An apply is credited with just what it sent, where any other write is credited with the defaults too."""
    return owned_tree(fields_of(entry for entry in entries_of(live) if entry.operation == APPLY), live)


def _speaks_for_a_person(entry: Entry) -> bool:
    if not is_person_or_tool(entry) or _CERTIFICATE_INJECTOR.fullmatch(entry.manager):
        return False
    return entry.operation == APPLY or not _UPDATING_CONTROLLER.fullmatch(entry.manager)


def _content(entry: Entry) -> FieldSet:
    return entry.fields - under(_METADATA, entry.fields)
