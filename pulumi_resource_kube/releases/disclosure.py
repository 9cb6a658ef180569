"""Which values of a release's objects a preview may show.

Helm's manifests have no secret markers, and the chart that made the last ones may be gone. So wherever a secret may
have had a part, a value is public only if a rendering that knew no secret gives it too.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from pulumi_resource_kube.apply.write import REPLICAS
from pulumi_resource_kube.diffing.compare import Edit, edits
from pulumi_resource_kube.helm.actions import actions_in
from pulumi_resource_kube.helm.rendering import FIRST_REVISION, Renderer
from pulumi_resource_kube.helm.secrets import may_find_secrets, public_renderings
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.paths import Path, leaf_paths
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.tasks import meanwhile, side_by_side
from pulumi_resource_kube.model.values import MISSING, Object, clear_scalars, dig, has_secret, reveal
from pulumi_resource_kube.releases.client import HelmRevision, ReleaseClient, Rollout
from pulumi_resource_kube.releases.rendering import live_renderer
from pulumi_resource_kube.schema.shape import Shape
from pulumi_resource_kube.secrets.marking import conceal, with_secret_at
from pulumi_resource_kube.secrets.templates import Secrecy, wholly_secret

_FINDS_OR_DRAWS = re.compile(rb"\b(lookup|rand[A-Z]\w+|gen[A-Z]\w+|uuidv4)\b")
_INCLUDED = re.compile(rb'\b(?:include|template)\s+\\?"([^"\\]+)')
_DEFINED = re.compile(rb'\b(?:define|block)\s+"([^"]+)')
_FROM_SUBCHART = re.compile(r"^# Source: [^/]+/charts/", re.MULTILINE)

# Renderings that knew no secret. None where no secret can have had a part.
_Evidence = Sequence[dict[Ref, Object]] | None


class Disclosure(Struct, frozen=True):
    secrecy: Secrecy
    of_old: _Evidence
    of_new: _Evidence
    # The two renderings of each manifest that has a random value.
    drawn: Sequence[tuple[Object, Object]] = ()

    @classmethod
    async def find(cls, release: ReleaseClient, rollout: Rollout, base: HelmRevision | None, stored: Object) -> Self:
        """`stored` are the resource's outputs in state."""
        renderer = await live_renderer(release, rollout, post_renders=True)
        # A value that the program has only now made secret was one before, too.
        old_values = Secrecy(renderer.values).mark(stored.get("values") or {})
        number = base.number + 1 if base else FIRST_REVISION
        is_new_doubtful = has_secret(renderer.values) or may_find_secrets(renderer)
        secrecy = Secrecy(renderer.values, old_values)
        if base is None:
            return cls(secrecy, None, await _evidence(renderer, number, release.namespace) if is_new_doubtful else None)
        async with meanwhile(renderer.sample(number)) as sampling:
            of_old = of_new = None
            # Helm may reuse old values, so a doubt about those is one about the new objects too.
            if is_new_doubtful or await _may_have_secrets(release, base, stored):
                old = _evidence(replace(renderer, values=old_values), base.number, release.namespace)
                of_old, of_new = await side_by_side([old, _evidence(renderer, number, release.namespace)])
            try:
                sample = await sampling
            except Cancelled:
                raise
            except KubeError:
                # Nothing then shows which values are random.
                return cls(secrecy, [{}], [{}])
        return cls(secrecy, of_old, of_new, [(one.body, other.body) for one, other in sample.drawn])

    def new(self, manifest: Manifest) -> Object:
        """Its body, with secret markers."""
        return self._marked(manifest, self.of_new, ())

    def old(self, manifest: Manifest, successors: Iterable[Manifest]) -> Object:
        return self._marked(manifest, self.of_old, [*clear_scalars([*map(self.new, successors)])])

    def _marked(self, manifest: Manifest, evidence: _Evidence, public_now: Sequence[Any]) -> Object:
        marked = self.secrecy.mark_object(manifest.body)
        for bodies in evidence or ():
            if manifest.ref not in bodies:
                return wholly_secret(manifest.body)
            for edit in edits(bodies[manifest.ref], manifest.body, manifest.shape):
                # The old values give the new image, so it is the chart's own, and so was the old one.
                if not (edit.path[-1] == "image" and edit.old in public_now):
                    marked = reduce(with_secret_at, _telling_paths(edit, manifest.shape), marked)
        return marked


def as_far_as_declared(obj: Object, declared: Object) -> Object:
    """An object from the cluster, with only that public which its manifest has in clear. Others wrote the rest."""
    shape = Manifest(obj).shape
    undeclared = (edit for edit in edits(reveal(declared), obj, shape) if edit.new is not MISSING)
    hidden = [path for edit in undeclared for path in leaf_paths(edit.new, edit.path) if path != REPLICAS]
    return reduce(with_secret_at, hidden, conceal(obj, declared, shape))


def _telling_paths(edit: Edit, shape: Shape) -> Iterator[Path]:
    """A map's key may be made of a secret too, and only the whole map can carry its marker."""
    for step in edit.path[:-1]:
        shape = shape.child(step)
    if edit.old is MISSING and isinstance(edit.path[-1], str) and shape.type != "object":
        yield edit.path[:-1]
    elif edit.new is not MISSING:
        yield edit.path


async def _evidence(renderer: Renderer, revision: int, namespace: str) -> _Evidence:
    return [
        {each.placed(namespace).ref: each.placed(namespace).body for each in manifests}
        for manifests in await public_renderings(renderer, revision)
    ]


async def _may_have_secrets(release: ReleaseClient, base: HelmRevision, stored: Object) -> bool:
    """Whether the revision had secret values, values that state does not know, or a chart that finds or draws some."""
    if has_secret(stored.get("values")) or base.values != (stored.get("values") or {}):
        return True
    try:
        record = await release.records.read(base.number)
    except Cancelled:
        raise
    except KubeError:
        return True
    return _may_find_or_draw(record)


def _may_find_or_draw(record: Object) -> bool:
    """Of the chart in Helm's record, which leaves out the subcharts. So any sign of one counts."""
    files = [*dig(record, "chart", "templates", default=()), *dig(record, "chart", "files", default=())]
    # With `tpl`, a file or a value is a template too.
    values = json.dumps([dig(record, "chart", "values"), record.get("config")]).encode()
    text = b"\n".join([values, *(base64.b64decode(each.get("data") or "") for each in files)])
    actions = actions_in([text])
    sources = [record.get("manifest", ""), *(f"# Source: {hook['path']}" for hook in record.get("hooks") or ())]
    includes_others = not set(_INCLUDED.findall(actions)) <= set(_DEFINED.findall(actions))
    return includes_others or any(map(_FROM_SUBCHART.search, sources)) or bool(_FINDS_OR_DRAWS.search(actions))
