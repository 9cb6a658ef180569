"""What a Chart tells a stage of its hooks. The engine stores it, so each key is a part of state."""

from collections.abc import Sequence
from typing import Any, Self

from msgspec import Struct, field
from msgspec.structs import fields

from pulumi_resource_kube.helm.hooks import in_running_order
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.values import Object, reveal


class StageInputs(Struct, frozen=True, kw_only=True, rename="camel"):
    """Lists of objects are `stored_refs`. A field of type Any may be secret, or unknown in a preview."""

    # "pre" or "post".
    stage: str
    manager: str
    release: str = ""
    hooks: Sequence[Object] = ()
    # The chart is installed while any of these exists.
    lasting_objects: Sequence[Object] = field(default=(), name="witnesses")
    # The hooks that have the name of one of the chart's ordinary objects.
    also_objects: Sequence[Object] = ()

    # Digests, in which a change is a new revision. State from an earlier release has only some of them.
    chart_output: Any = None
    upgrade_output: Any = None
    sources: Any = None
    rendering: Any = None

    # For Create in a chart that is installed: what to run, and what the stage that it replaces has left.
    event: str | None = None
    earlier_objects: Sequence[Object] = ()
    # For Update: run the install hooks.
    installs_again: bool = False

    # For the first stage: the names that must be free before a hook runs, and the revision to keep in state.
    new_objects: Sequence[Object] = ()
    draft: Any = None
    # It is deleted last, so it clears up the second's hooks, by name or by `generateName`.
    later_hooks: Sequence[Object] = ()
    later_prefixes: Sequence[Object] = ()
    # Their names, which can be read in state even where the hooks are secret.
    pre_delete_hooks: Sequence[str] = ()
    # For the second stage: what the first was created for.
    first_event: Any = None

    @classmethod
    def load(cls, marked: Object) -> Self:
        plain = reveal(marked)
        return cls(**{each.name: plain[each.encode_name] for each in fields(cls) if each.encode_name in plain})

    def properties(self) -> Object:
        given = {each.encode_name: getattr(self, each.name) for each in fields(self)}
        return {key: value for key, value in given.items() if value not in (None, ())}

    def is_other_revision_than(self, old: "StageInputs") -> bool:
        pairs = zip(self._revision, old._revision, strict=True)
        return any(new != was for new, was in pairs if new and was)

    def hooks_of(self, event: str) -> list[Manifest]:
        return in_running_order(self.manifests, event)

    @property
    def manifests(self) -> list[Manifest]:
        return [Manifest(body) for body in self.hooks]

    @property
    def _revision(self) -> tuple[Any, ...]:
        return self.release, self.chart_output, self.upgrade_output, self.sources, self.rendering
