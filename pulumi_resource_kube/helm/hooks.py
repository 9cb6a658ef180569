"""What Helm's annotations say about a hook."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence

from msgspec import Struct

from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.helm.templating import is_in_crds_folder
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.ownership.handover import RESOURCE_POLICY
from pulumi_resource_kube.readiness.status import is_terminating

HOOK = "helm.sh/hook"
DELETE_EVENTS = frozenset(["pre-delete", "post-delete"])
EVENTS_RUN = DELETE_EVENTS | {"pre-install", "pre-upgrade", "post-install", "post-upgrade"}
# In place of "install" or "upgrade": the chart is installed and has not changed.
NO_EVENT = "none"


class Deletion(Struct, frozen=True):
    before: bool = False
    on_success: bool = False
    on_failure: bool = False


def events_of(manifest: Manifest) -> set[str]:
    """Empty for an ordinary object, and for any in a `crds` folder, whose annotations Helm does not read."""
    return set() if is_in_crds_folder(manifest) else _words(manifest, HOOK)


def objects_among(manifests: Iterable[Manifest]) -> list[Manifest]:
    return [each for each in manifests if not events_of(each)]


def hooks_among(manifests: Iterable[Manifest]) -> list[Manifest]:
    return [each for each in manifests if events_of(each)]


def delete_event_of(stage: str) -> str:
    """The engine deletes in the reverse order, so the stage that follows the objects goes before them."""
    return "post-delete" if stage == "pre" else "pre-delete"


def events_of_stage(stage: str) -> set[str]:
    return {f"{stage}-install", f"{stage}-upgrade", delete_event_of(stage)}


def is_test(hook: Manifest) -> bool:
    return all(event.startswith("test") for event in events_of(hook))


def is_named(hook: Manifest) -> bool:
    """As opposed to one with a `generateName`."""
    return bool(hook.body["metadata"].get("name"))


def is_kept(manifest: Manifest) -> bool:
    return "keep" in _words(manifest, RESOURCE_POLICY)


def deletion_of(hook: Manifest) -> Deletion:
    """As in Helm, but stored data is never deleted, and an earlier run never stands in the way of the next."""
    if hook.rules.holds_data(hook.body):
        return Deletion()
    policies = _words(hook, "helm.sh/hook-delete-policy") or {"before-hook-creation"}
    before = "before-hook-creation" in policies or hook.rules.runs_to_completion
    return Deletion(before, "hook-succeeded" in policies, "hook-failed" in policies)


def in_running_order(hooks: Iterable[Manifest], event: str) -> list[Manifest]:
    """By weight, then name. Of those with one name, an account or a role goes before what uses it."""

    def place(hook: Manifest) -> tuple[int, str, int, bool]:
        return _weight(hook), hook.ref.name, hook.rules.start_order, any(hook.rules.prerequisites(hook.body))

    return sorted((hook for hook in hooks if event in events_of(hook)), key=place)


def _weight(hook: Manifest) -> int:
    with contextlib.suppress(ValueError):
        return int(hook.annotation("helm.sh/hook-weight"))
    return 0


def _words(manifest: Manifest, annotation: str) -> set[str]:
    return {word.strip().lower() for word in manifest.annotation(annotation).split(",")} - {""}


def stored_refs(refs: Iterable[Ref]) -> list[Object]:
    return [{"apiVersion": ref.kind.api_version, "kind": ref.kind.name, "id": ref.id} for ref in refs]


def refs_from(stored: Sequence[Object]) -> list[Ref]:
    return [Ref.from_id(Kind.of(entry), entry["id"]) for entry in stored]


async def existing(api: Api, stored: Sequence[Object]) -> list[Object]:
    found = await asyncio.gather(*map(api.find_at_any_version, refs_from(stored)))
    return [live for live in found if live and not is_terminating(live)]


async def any_exists(api: Api, stored: Sequence[Object]) -> bool:
    """One request, as a rule."""
    return bool(await existing(api, stored[:1]) or await existing(api, stored[1:]))
