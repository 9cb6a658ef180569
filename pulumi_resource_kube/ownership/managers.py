"""Field managers: the names of ours, which others speak for a person, and which resources hold an object.

An adoption lists the adopter in an annotation. The write also changes `resourceVersion`, even on an object that has no
fields to move, so the previous holder's next guarded request fails and it reads the object.
"""

import json
import re
from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from pulumi_resource_kube.model.annotations import HELD_BY, LONGEST_MANAGER_BYTES
from pulumi_resource_kube.model.paths import OwnedTree
from pulumi_resource_kube.model.refs import Urn
from pulumi_resource_kube.model.values import Object, dig
from pulumi_resource_kube.ownership.entries import APPLY, UPDATE, Entry, entries_of, fields_of, owned_tree
from pulumi_resource_kube.ownership.fieldset import FieldSet, field_path, under

# Writes the provider's own annotation, so that no resource's apply has to carry it.
BOOKKEEPER = "pulumi-kube"
BEFORE_FIRST_APPLY = "before-first-apply"

PREDECESSOR_MANAGER = "pulumi-kubernetes"
# A client that names no manager is known by its executable, which on Windows ends in .exe.
PREDECESSOR_CLIENT_SIDE = frozenset(
    name + ending for name in (PREDECESSOR_MANAGER, "pulumi-resource-kubernetes") for ending in ("", ".exe")
)
_CLIENT_SIDE = PREDECESSOR_CLIENT_SIDE | {"kubectl-client-side-apply", BEFORE_FIRST_APPLY}
# These names also stand for someone who added one field to another's object.
_SOMETIMES_THE_AUTHOR = re.compile(r"(kubectl|helm)(\.exe)?|kubectl-create|pulumi-kubernetes-[0-9a-f]{8}")

# Only people use these. A console in a browser, such as OpenShift's, is known by the start of its User-Agent.
# The names of HTTP libraries, such as Lens's `node-fetch`, are left out, since controllers have them too.
_INTERACTIVE_TOOL = re.compile(r"(kubectl(-.*)?|oc|k9s)(\.exe)?|Mozilla|GoogleCloudConsole|dashboard|[Hh]eadlamp( .*)?")

_CONTROL_PLANE = frozenset(
    {BOOKKEEPER, "kube-controller-manager", "kube-scheduler", "clusterrole-aggregation-controller", "k3s"}
)

HELM_MANAGERS = ("helm", "helm.exe")
_RELEASE_PREFIX = "helm/"
_PATCH_MARK = "patch"
_SUFFIX_LENGTH = 8
_RESOURCE_MANAGER = re.compile(rf"{BOOKKEEPER}/(?P<place>.*)-[0-9a-f]{{{_SUFFIX_LENGTH}}}")
_PATCH_MANAGER = re.compile(rf"{BOOKKEEPER}/.*-{_PATCH_MARK}[0-9a-f]{{{_SUFFIX_LENGTH}}}")

_METADATA = field_path("metadata")
_RESTART_STAMP = field_path("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
# Flux and Argo CD have such names too, but they apply what a person wrote.
_UPDATING_CONTROLLER = re.compile(r"manager|kubelet|kube-apiserver|.*(controller|operator|certgen).*")
# These of cert-manager, AKS and OpenShift add to what others declare.
_INJECTOR = re.compile(r".*cainjector|admissionsenforcer|openshift\.io/.*")


def default_manager(urn: Urn, entropy: str, *, patch: bool) -> str:
    """`pulumi-kube/PROJECT/STACK/NAME-SUFFIX`, cut to fit. `entropy` is hexadecimal."""
    mark = _PATCH_MARK if patch else ""
    suffix = f"-{mark}{entropy[:_SUFFIX_LENGTH]}"
    name = f"{BOOKKEEPER}/{urn.project}/{urn.stack}/{urn.name}"
    if not name.isprintable():
        name = "".join(character if character.isprintable() else quote(character) for character in name)
    return name.encode()[: LONGEST_MANAGER_BYTES - len(suffix)].decode(errors="ignore") + suffix


def is_resource_manager(name: str) -> bool:
    """Whether it is the default manager of a resource, other than a Patch, in any stack."""
    return _RESOURCE_MANAGER.fullmatch(name) is not None


def may_write_secrets(name: str) -> bool:
    """Whether it writes for a resource of some Pulumi stack. Helm does, for a Release."""
    return name.startswith((f"{BOOKKEEPER}/", PREDECESSOR_MANAGER, *PREDECESSOR_CLIENT_SIDE)) or name in HELM_MANAGERS


def is_patch_manager(name: str) -> bool:
    """Whether it is the default manager of a Patch, in any stack."""
    return _PATCH_MANAGER.fullmatch(name) is not None


def release_holder(id: str) -> str:
    """How a Helm release is listed among an object's holders."""
    return _RELEASE_PREFIX + id


def release_of(holder: str) -> str | None:
    return holder.removeprefix(_RELEASE_PREFIX) if holder.startswith(_RELEASE_PREFIX) else None


def same_resource(left: str, right: str) -> bool:
    return left[:-_SUFFIX_LENGTH] == right[:-_SUFFIX_LENGTH]


def same_stack(left: str, right: str) -> bool:
    return left.split("/")[:3] == right.split("/")[:3]


def describe_manager(name: str) -> str:
    if release := release_of(name):
        return f"the Helm release {release}"
    match = _RESOURCE_MANAGER.fullmatch(name)
    if match and len(parts := match["place"].split("/", 2)) == 3:
        project, stack, resource = parts
        return f'resource "{resource}" of stack {project}/{stack} (field manager {name})'
    return f'field manager "{name}"'


def is_by_hand(name: str) -> bool:
    """Whether a person made the change, or it was made before anyone kept track."""
    return name == BEFORE_FIRST_APPLY or _INTERACTIVE_TOOL.fullmatch(name) is not None


def is_person_or_tool(entry: Entry) -> bool:
    """As opposed to the cluster's own machinery."""
    if entry.subresource:
        return entry.subresource == "scale" and is_by_hand(entry.manager)
    return entry.manager not in _CONTROL_PLANE


def earlier_writers(entries: Sequence[Entry]) -> list[Entry]:
    """The entries of the tools that declared the object before we did."""
    main = [entry for entry in entries if not entry.subresource]
    writers = [entry for entry in main if entry.operation == UPDATE and entry.manager in _CLIENT_SIDE]
    writers += [entry for entry in main if is_resource_manager(entry.manager)]
    if main and all(entry.manager == BEFORE_FIRST_APPLY for entry in writers):
        author = max(main, key=lambda entry: (len(entry.fields), entry.operation == APPLY))
        if _SOMETIMES_THE_AUTHOR.fullmatch(author.manager):
            writers.append(author)
    return writers


def authored_fields(live: Object) -> OwnedTree | None:
    """None where the record cannot tell: there is none, a controller made the object, or it is of another version."""
    entries = entries_of(live)
    writes = [entry for entry in entries if not entry.subresource]
    if not writes or any(entry.manager == BEFORE_FIRST_APPLY for entry in writes):
        return None
    people = [entry for entry in entries if speaks_for_a_person(entry)]
    creator = max(writes, key=lambda entry: (len(_content(entry)), entry in people))
    if _content(creator) and (creator not in people or creator.api_version != live["apiVersion"]):
        return None
    restarts = fields_of(entry for entry in people if entry.manager == "kubectl-rollout") & {_RESTART_STAMP}
    return owned_tree(fields_of(people) - restarts, live) or {}


def applied_fields(live: Object) -> OwnedTree | None:
    """An apply is credited with just what it sent, where any other write is credited with the defaults too."""
    return owned_tree(fields_of(entry for entry in entries_of(live) if entry.operation == APPLY), live)


def speaks_for_a_person(entry: Entry) -> bool:
    if not is_person_or_tool(entry) or _INJECTOR.fullmatch(entry.manager):
        return False
    return entry.operation == APPLY or not _UPDATING_CONTROLLER.fullmatch(entry.manager)


def may_be_a_person(entry: Entry) -> bool:
    """Whether a refresh names what it has added. A script can have any name."""
    if may_write_secrets(entry.manager) or entry.manager == BEFORE_FIRST_APPLY:
        return False
    return is_by_hand(entry.manager) or speaks_for_a_person(entry)


def is_a_person(entry: Entry) -> bool:
    """Whether `strictDrift` removes what it has added. A controller can have any name, so only known tools count."""
    return may_be_a_person(entry) and is_by_hand(entry.manager) and not entry.subresource


def _content(entry: Entry) -> FieldSet:
    return entry.fields - under(_METADATA, entry.fields)


class Ownership(Struct, frozen=True, kw_only=True):
    # The resource's default manager. It names the resource for life, whatever manager it writes as.
    holder: str
    manager: str
    # None for an object that was imported, or written by pulumi-kubernetes, and that we have not written yet.
    last_write: Literal["apply", "update"] | None = None
    # Whether the fields of earlier writers have moved to us.
    migrated: bool = False
    # For a Patch: the values it overwrote.
    displaced: Sequence[Object] = ()
    # For a Patch that is in an object's ledger: what opens the values that other Patches seal for it.
    key: str = ""
    # Digests of the declared paths that a refresh has found removed since our last write. The inputs now lack them.
    removed: Sequence[str] = ()
    # Digests of the undeclared fields that are known to be people's alone, as of the object in state.
    by_hand: Sequence[str] = ()

    @property
    def is_taking_over(self) -> bool:
        """Whether the object is imported or being adopted, and has had no write of ours."""
        return self.last_write is None and self.manager == self.holder

    @property
    def managers(self) -> set[str]:
        """All that the resource may have written as."""
        is_inherited = not self.migrated and self.manager != self.holder
        return {self.holder, self.manager, *(PREDECESSOR_CLIENT_SIDE if is_inherited else ())}


def listed_holders(obj: Object) -> list[str]:
    """Oldest first. Empty for an object that was never adopted."""
    try:
        holders = json.loads(dig(obj, "metadata", "annotations", HELD_BY, default="[]"))
    except ValueError:
        return []
    return [holder for holder in holders if isinstance(holder, str)] if isinstance(holders, list) else []


def adopter(obj: Object, holder: str) -> str | None:
    """The resource that has taken the object from this one, if any."""
    holders = listed_holders(obj)
    return holders[-1] if holders and holders[-1] != holder else None


def rivals(live: Object, holder: str) -> list[str]:
    """The other resources that hold the object."""
    managers = [entry.manager for entry in entries_of(live) if is_resource_manager(entry.manager)]
    return [name for name in dict.fromkeys(listed_holders(live) + managers) if name != holder]


def was_last_held_by(live: Object, holder: str) -> bool:
    """Whether its latest holder is the same resource as this one, in an earlier life."""
    return any(same_resource(rival, holder) for rival in rivals(live, holder)[-1:])


def holders_after_adoption(live: Object, holder: str) -> list[str]:
    """Another stack may go on declaring the object, so it stays listed, and whoever leaves last deletes.

    Within one stack the run itself shows what is still declared.
    """
    return [*(rival for rival in rivals(live, holder) if not same_stack(rival, holder)), holder]


def holders_annotation(holders: Sequence[str]) -> Object:
    """For a merge patch."""
    return {HELD_BY: json.dumps(holders) if holders else None}
