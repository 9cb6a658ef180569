"""Finding what a chart's templates made of secrets, in its objects and in Helm's errors.

A template can do anything to a secret. So the rule is the reverse: something is public only if a rendering that knew no
secret gives it too. That rendering has decoys for the secret values, and no `lookup`, which could find the real ones.
A decoy is easily turned back into its secret, so nothing of that rendering is ever shown.
"""

import contextlib
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER
from pulumi_resource_kube.helm.chart_files import REFUSAL
from pulumi_resource_kube.helm.rendering import FIRST_REVISION, Renderer
from pulumi_resource_kube.helm.templating import ignore_warning, is_in_crds_folder
from pulumi_resource_kube.kinds.catalog import ALL_RULES
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.errors import Cancelled, InputError, KubeError
from pulumi_resource_kube.model.tasks import side_by_side
from pulumi_resource_kube.model.values import (
    Object,
    Opaque,
    Secret,
    clear_scalars,
    has_secret,
    identical,
    reveal,
    secret_scalars,
)
from pulumi_resource_kube.secrets.redaction import MASK, SHORTEST_EMBEDDED
from pulumi_resource_kube.secrets.templates import Secrecy, mark_differences, wholly_secret, with_decoys, with_opposites

_SECRET_KINDS = [rules.name for rules in ALL_RULES.values() if rules.secret_fields]
# As a template spells them, and as one inside a value does.
_QUOTED_SECRET_KINDS = [f"{quote}{name}{quote}" for name in _SECRET_KINDS for quote in ('"', "`", '\\"')]

_WORD = re.compile(rf"[\w%+.~-]{{{SHORTEST_EMBEDDED},}}")
_FRAGMENT = re.compile(rf"[^\W_]{{{SHORTEST_EMBEDDED},}}")
_QUOTED_VALUE = re.compile(r"((?:Invalid|Unsupported|Duplicate) value: |with patch: ).*(?=: )")
_TEMPLATING_FAILURE = re.compile(
    r"(parse|execution) error (at|on) |Error: (\w+ FAILED: )?template: |executing \"|values don't meet the spec"
    r"|unable to parse YAML|error converting YAML|error parsing | yaml: "
)
# Helm's words and the server's. They hold names at most, which stay readable.
_HARMLESS = (
    r"\A(helm \w+|the post-renderer) failed:",
    r"\bError:( (INSTALLATION|UPGRADE) FAILED:)?",
    r"\b(template:|(YAML )?(parse|execution) error (at|on))",
    r"\(?[\w./-]+/templates/[\w./-]+[:\d)]*",
    r"\berror converting YAML to JSON: yaml:( line \d+:)?",
    r"\b(error calling lookup|[Kk]ubernetes cluster unreachable): .*",
    r"\bis forbidden: User .*",
    r"\bUse --debug flag to render out invalid YAML",
)
_PARTLY_HIDDEN = (
    "Part of this message is hidden, because it may come from a secret. Check that each secret has the form that the "
    "chart expects, and that the template quotes it. `helm template` with the same values shows the whole message."
)


class Renderings(Opaque, frozen=True):
    """What came of rendering a chart in one or more ways."""

    outputs: list[list[Manifest]]
    failures: list[str]


class Comparison(Opaque, frozen=True):
    real: Renderings
    decoy: Renderings


async def marker(renderer: Renderer, revision: int) -> Callable[[Manifest], Object]:
    """A function that gives a rendered manifest's body with its secret markers."""
    values = renderer.values
    swaps = _swaps(values)
    if not swaps and may_find_secrets(renderer):
        swaps = [reveal(values)]
    attempts = await side_by_side(_without_secrets(renderer, revision, swapped) for swapped in swaps)
    if not all(each.outputs for each in attempts):
        renderer.template.warn(
            f"The chart {renderer.template.name} renders only with its real secrets or with `lookup`, so nothing shows "
            "which fields depend on a secret. All but the names of its objects is kept secret."
        )
    decoys = [{each.ref: each.body for output in attempt.outputs for each in output} for attempt in attempts]
    secrecy = Secrecy(values)

    def mark(manifest: Manifest) -> Object:
        marked = secrecy.mark_object(manifest.body)
        if is_in_crds_folder(manifest):
            return marked  # No template made it.
        for bodies in decoys:
            if manifest.ref not in bodies:
                return wholly_secret(manifest.body)
            # Charts that look up a Secret put its checksum on their pods, by which a diff explains a restart.
            marked = mark_differences(marked, bodies[manifest.ref], but_checksums=not has_secret(values))
        return marked

    return mark


async def public_renderings(renderer: Renderer, revision: int) -> list[list[Manifest]]:
    """What all of these give alike comes from no secret. One that fails is empty."""
    swaps = _swaps(renderer.values) or [reveal(renderer.values)]
    attempts = await side_by_side(_without_secrets(renderer, revision, swapped) for swapped in swaps)
    return [each.outputs[0] if each.outputs else [] for each in attempts]


def _swaps(values: Object) -> list[Object]:
    return [each for each in (with_decoys(values), with_opposites(values)) if not identical(each, reveal(values))]


@contextlib.asynccontextmanager
async def redacting(renderer: Renderer) -> AsyncIterator[None]:
    try:
        yield
    except (Cancelled, InputError, *NO_WAY_TO_CLUSTER):
        raise
    except KubeError as error:
        raise KubeError(await redacted(str(error), renderer)) from None


async def redacted(message: str, renderer: Renderer, *earlier_values: Any) -> str:
    """An error about this chart, fit to be shown. Helm may also quote what `earlier_values` have deployed."""
    earlier = [each for each in earlier_values if has_secret(each) and each != renderer.values]
    if not (has_secret(renderer.values) or earlier or may_find_secrets(renderer)):
        return message
    renderer = replace(renderer, helm=renderer.helm.unhurried())
    current = await _compare(renderer)
    others = [await _compare(replace(renderer, values=values)) for values in earlier]
    causes = [failure.rpartition(": ")[2] for failure in current.real.failures]
    if _TEMPLATING_FAILURE.search(message) or any(cause in message for cause in causes):
        public = list(current.decoy.failures)
        refusal = REFUSAL.search(message)
        if refusal and renderer.files.mention({}, f'"{refusal[1]}"'):
            public.append(refusal[1])  # The chart's own words.
        message = only_public_words(message, public)
    return masked(message, [current, *others], renderer.values, *earlier)


def redacted_without_chart(message: str, *marked_values: Any) -> str:
    if not has_secret(list(marked_values)):
        return message
    if _TEMPLATING_FAILURE.search(message):
        message = only_public_words(message, [])
    nothing = Renderings([], [])
    return masked(message, [Comparison(nothing, nothing)], *marked_values)


def only_public_words(message: str, public: Sequence[str]) -> str:
    """For a failure of the templates, which may quote any part of a secret in any form."""
    known = {word for text in public for word in text.split()}
    harmless = [found.span() for pattern in _HARMLESS for found in re.finditer(pattern, message)]

    def screen(word: re.Match[str]) -> str:
        is_public = word[0] in known or any(start <= word.start() and word.end() <= end for start, end in harmless)
        return word[0] if is_public else MASK

    screened = re.sub(r"\S+", screen, message)
    if screened == message:
        return message
    screened = re.sub(rf"{re.escape(MASK)}(\s+{re.escape(MASK)})+", MASK, screened)
    return f"{screened}\n{_PARTLY_HIDDEN}"


def masked(message: str, comparisons: Sequence[Comparison], *marked_values: Any) -> str:
    """For any other failure: Helm quotes the API server, which quotes the object."""
    derived = [text for each in comparisons for text in _derived_secrets(each)]
    if not all(each.real.outputs and each.decoy.outputs for each in comparisons):
        message = _QUOTED_VALUE.sub(rf"\1{MASK}", message)
        derived += [part for text in secret_scalars(list(marked_values)) for part in _FRAGMENT.findall(str(text))]
    return Secrecy(*marked_values, Secret(derived)).redact(message)


def _derived_secrets(comparison: Comparison) -> Iterator[str]:
    """Whole values, and also their words, since a value may have a random part that no two renderings share."""
    real = [each for output in comparison.real.outputs for each in output if not is_in_crds_folder(each)]
    decoys = [each for output in comparison.decoy.outputs for each in output]
    bodies = {each.ref: each.body for each in decoys}
    for manifest in real:
        if manifest.ref in bodies:
            differing = secret_scalars(mark_differences(manifest.body, bodies[manifest.ref]))
            yield from (value for value in differing if isinstance(value, str))
    names = {name for each in real for name in (each.kind.name, each.ref.name, each.ref.namespace)}
    yield from _words(real) - _words(decoys) - names


def _words(manifests: Sequence[Manifest]) -> set[str]:
    return {word for each in manifests for value in clear_scalars(each.body) for word in _WORD.findall(str(value))}


def may_find_secrets(renderer: Renderer) -> bool:
    """Also for a preview that renders offline, since it may show a revision that was rendered with the cluster."""
    if not (renderer.template.capabilities and renderer.mentions("lookup")):
        return False
    # The kind may also be a value.
    return renderer.mentions(*_QUOTED_SECRET_KINDS) or any(
        each in _SECRET_KINDS for each in clear_scalars(renderer.values)
    )


async def _compare(renderer: Renderer) -> Comparison:
    """As an install and as an upgrade, since an error does not say which it came from."""
    renderer = replace(renderer, template=replace(renderer.template, warn=ignore_warning))
    real, decoy = Renderings([], []), Renderings([], [])
    for revision in renderer.distinct_revisions:
        await _attempt(real, renderer, revision, reveal(renderer.values))
        attempts = await _without_secrets(renderer, revision, with_decoys(renderer.values))
        decoy.outputs.extend(attempts.outputs)
        decoy.failures.extend(attempts.failures)
    return Comparison(real, decoy)


async def _without_secrets(renderer: Renderer, revision: int, values: Object) -> Renderings:
    """At most one output. Any will do, since what comes out differently for another reason is only hidden too."""
    template = replace(renderer.template, warn=ignore_warning)
    offline = replace(renderer, template=template, is_live=False)
    attempts = Renderings([], [])
    await _attempt(attempts, offline, revision, values, as_second=True)
    if not attempts.outputs:
        # A decoy may not fit the values' schema, and many charts refuse an upgrade that finds no earlier password.
        lenient = replace(offline, template=replace(template, skips_schema=True))
        await _attempt(attempts, lenient, FIRST_REVISION, values, as_second=True)
    return attempts


async def _attempt(
    into: Renderings, renderer: Renderer, revision: int, values: Object, *, as_second: bool = False
) -> None:
    try:
        into.outputs.append(await renderer.render(revision, values, as_second=as_second))
    except Cancelled:
        raise
    except KubeError as error:
        into.failures.append(str(error))
