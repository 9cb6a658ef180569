"""What the user is told: what was left out, how to bring each in, and what to run next. Pure."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pulumi_resource_kube.adopt.choosing import LeftOut, Reason
from pulumi_resource_kube.adopt.listing import Listing
from pulumi_resource_kube.adopt.project import CONFIG_GROUP, Place, miswritten_in_yaml, resource_name, stack_settings
from pulumi_resource_kube.adopt.releases import Release, was_made_by_a_stack
from pulumi_resource_kube.model.annotations import SKIP_AWAIT
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.refs import RELEASE, Kind, Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.schema.builtin import is_builtin

_HEADINGS = {
    Reason.SECRET: "Left out, because no secret is written in clear. They go on running as they are.",
    Reason.FINISHED: "Left out, because they have finished.",
    Reason.MAYBE_A_CONTROLLERS: "Left out, because a controller seems to have made them.",
    Reason.CUSTOM: "Left out, because Pulumi cannot generate code for a custom kind. --out adopts every kind.",
    Reason.OTHER_STACKS: (
        "Left out, because a Pulumi stack has them. Bring one in before you remove it from that program. If that uses "
        "pulumi-kubernetes, deploy retainOnDelete there too."
    ),
    Reason.IMPOSSIBLE: "Left out:",
}


def object_argument(ref: Ref) -> str:
    """As --manifest takes it."""
    return f"{_kind_argument(ref.kind)}/{ref.name}"


def left_out_lines(left_out: Sequence[LeftOut], place: Place) -> Iterator[str]:
    for reason, heading in _HEADINGS.items():
        if group := [each for each in left_out if each.reason is reason]:
            yield f"\n{heading}"
            for each in group:
                yield f"  {object_argument(each.ref)}" + (f": {each.detail}" if each.detail else "")
                yield from (f"    {line}" for line in _way_in(each, place))
    if made := [each.ref.kind for each in left_out if each.reason is Reason.CONTROLLERS]:
        yield f"\nLeft to the controllers that made them: {counted(made)}."


def _way_in(left_out: LeftOut, place: Place) -> Iterator[str]:
    ref = left_out.ref
    name = resource_name(ref)
    printing = _adopt_command(place, "--manifest", object_argument(ref))
    if left_out.has_secret:
        yield f"To bring it in: {printing} | pulumi config set --secret {name}-yaml"
        yield f'and add to resources: {name}: {{type: "{CONFIG_GROUP}", properties: {{yaml: "${{{name}-yaml}}"}}}}'
    elif left_out.reason in (Reason.FINISHED, Reason.MAYBE_A_CONTROLLERS):
        yield f"To bring it in: {printing} > {name}.yaml"
        yield f'and add to resources: {name}: {{type: "{CONFIG_GROUP}", properties: {{files: [{name}.yaml]}}}}'
    elif left_out.reason is Reason.CUSTOM:
        importing = shlex.join(["pulumi", "import", "--generate-code=false", ref.kind.token(), name, ref.id])
        yield f"To bring it in: {importing}"
        yield f"and declare a CustomResource: {name}, with the fields of {printing}"


def release_lines(left_out: Sequence[LeftOut], records: dict[str, Object]) -> Iterator[str]:
    """`records` are those of the releases that no --chart named."""
    for name, record in records.items():
        if was_made_by_a_stack(record):
            yield f"\nLeft out the Helm release {name}, because a Pulumi stack has it."
        else:
            yield f"\nLeft out the Helm release {name}. To bring it in, run this again with --chart {name}=SOURCE."
    helms = [each for each in left_out if each.reason is Reason.HELMS]
    for release in dict.fromkeys(each.detail for each in helms):
        holder = f"the Helm release {release}" if release else "Helm, as hooks"
        yield f"\nLeft to {holder}: {counted(each.ref.kind for each in helms if each.detail == release)}."


def secret_value_lines(release: Release) -> Iterator[str]:
    if release.secret_paths:
        yield f"\nThese values of the Helm release {release.name} may be secret, so they are in no file:"
        yield from (f"  {format_path(path)}" for path in release.secret_paths)
        yield (
            "The import reads them from the cluster, and the stack's state keeps them encrypted. To set one yourself, "
            "run `pulumi config set --secret NAME`, put ${NAME} in its place, and take it out of ignoreChanges."
        )


def unready_lines(unready: Sequence[Ref]) -> Iterator[str]:
    if unready:
        yield f"\nThese are not ready now, so their manifests have {SKIP_AWAIT}. Remove it once they are."
        yield from (f"  {object_argument(ref)}" for ref in unready)


def miswritten_lines(manifests: Sequence[Object], releases: Sequence[Release], place: Place) -> Iterator[str]:
    inputs = {Ref.of(each): each for each in manifests}
    inputs |= {Ref(RELEASE, place.namespace, each.name): {"values": each.public_values} for each in releases}
    fields = [(ref, path) for ref, each in inputs.items() for path in miswritten_in_yaml(each)]
    if fields:
        yield (
            "\nIn a YAML project, Pulumi generates wrong code for these fields, and an update would change them. "
            "Write each as the cluster has it, with its key and its text in quotes, and with $$ for every $."
        )
        yield from (f"  {resource_name(ref)}: {format_path(path)}" for ref, path in fields)


def unread_lines(listing: Listing) -> Iterator[str]:
    if listing.forbidden:
        kinds = ", ".join(map(_kind_argument, listing.forbidden))
        yield f"\nPassed over, because this account may not list them: {kinds}."
    if listing.secrets is None:
        yield "So Helm's records were not read, and what may repeat a Secret was left out. More rights bring them in."
    if listing.unavailable:
        yield f"\nPassed over, because they are unavailable: {', '.join(listing.unavailable)}."


def after_project(folder: Path) -> Iterator[str]:
    yield "\nNext:"
    yield f"  cd {shlex.quote(str(folder.absolute()))}"
    yield "  pulumi up"


def after_import_file(file: Path, place: Place, releases: Sequence[Release]) -> Iterator[str]:
    for release in releases:
        source = ", ".join(f"{key}: {value}" for key, value in release.source.items())
        yield f"\nIn the generated code, give the Helm release {release.name} its source: {source}."
    yield "\nNext, in your project:"
    for key, value in stack_settings(place, releases).items():
        yield f"  {shlex.join(['pulumi', 'config', 'set', key, value])}"
    yield f"  {shlex.join(['pulumi', 'import', '--file', str(file.absolute())])}"


def counted(kinds: Iterable[Kind]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(Counter(kind.name for kind in kinds).items()))


def _kind_argument(kind: Kind) -> str:
    return kind.name if is_builtin(kind) else f"{kind.name}.{kind.group}"


def _adopt_command(place: Place, *arguments: str) -> str:
    flags = {"kubeconfig": place.kubeconfig, "context": place.context, "namespace": place.namespace}
    given = [f"--{name}={value}" for name, value in flags.items() if value]
    return shlex.join(["pulumi-resource-kube", "adopt", *given, *arguments])
