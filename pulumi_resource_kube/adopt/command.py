"""The command: its arguments, and its whole story in `_adopt`."""

import argparse
import asyncio
import os
import re
import signal
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from pulumi_resource_kube.adopt import summary
from pulumi_resource_kube.adopt.choosing import Choice, LeftOut, Namespace, Reason
from pulumi_resource_kube.adopt.listing import Listing, list_namespace
from pulumi_resource_kube.adopt.project import Place, import_file, project_files
from pulumi_resource_kube.adopt.releases import Release, adopted_release, is_record, latest_records
from pulumi_resource_kube.adopt.terminal import Terminal
from pulumi_resource_kube.adopt.writing import require_absent, require_empty, write_new
from pulumi_resource_kube.cluster.api import Api
from pulumi_resource_kube.cluster.cluster import Cluster
from pulumi_resource_kube.helm.program import helm_program
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.refs import RELEASE, Kind, Ref
from pulumi_resource_kube.model.settings import Settings, parse_settings
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.schema.builtin import is_builtin

# For each request, with its retries.
_PATIENCE_SECONDS = 30.0


class Arguments(Struct, frozen=True):
    namespace: str
    out: Path | None
    import_file: Path | None
    manifest: str | None
    # Pairs of a release and its chart's source.
    chart: Sequence[tuple[str, str]]
    selector: str | None
    kubeconfig: str | None
    context: str | None


def main(argv: Sequence[str]) -> int:
    arguments = Arguments(**vars(_parser().parse_args(argv)))
    terminal = Terminal()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _adopt(arguments, terminal)
    except KubeError as error:
        terminal.info(f"error: {error}")
        return 1
    return 0


def _adopt(arguments: Arguments, terminal: Terminal) -> None:
    if arguments.out:
        require_empty(arguments.out)
    if arguments.import_file:
        require_absent(arguments.import_file)
    given = {"kubeconfig": arguments.kubeconfig, "context": arguments.context, "suppressDeprecationWarnings": True}
    settings = parse_settings(given, os.environ)
    cluster = Cluster(settings)
    place = Place(arguments.namespace, cluster.target.context, arguments.kubeconfig)

    terminal.info(f"Reading the namespace {place.namespace} of {place.context or cluster.target.server}")
    listing = asyncio.run(_read(cluster, arguments, terminal))
    namespace = Namespace(listing)
    if arguments.manifest:
        _print_manifest(arguments.manifest, namespace, terminal)
        return

    terminal.status(f"Choosing among {len(listing.objects):,} objects")
    records = latest_records(listing.objects)
    releases = asyncio.run(_releases(arguments, records, listing, settings, terminal)) if arguments.chart else []
    choice = namespace.choose()
    if arguments.import_file:
        choice, releases = _importable(choice, releases, place)
    others = {name: record for name, record in records.items() if name not in dict(arguments.chart)}
    notes = [
        *summary.left_out_lines(choice.left_out, place),
        *summary.release_lines(choice.left_out, others),
        *summary.unread_lines(listing),
    ]
    if not (choice.manifests or releases):
        terminal.show(notes)
        raise KubeError(f"found nothing to adopt in {place.namespace}. Check --namespace, --selector and --context.")

    refs = [*map(Ref.of, choice.manifests), *(Ref(RELEASE, place.namespace, each.name) for each in releases)]
    terminal.status(f"Writing {len(refs):,} resources")
    if arguments.import_file:
        write_new(arguments.import_file.parent, {arguments.import_file.name: import_file(refs)})
        notes += summary.miswritten_lines(choice.manifests, releases, place)
        notes += summary.after_import_file(arguments.import_file, place, releases)
    elif arguments.out:
        write_new(arguments.out, project_files(place, choice.manifests, releases))
        notes += [line for release in releases for line in summary.secret_value_lines(release)]
        notes += summary.unready_lines(choice.unready)
        notes += summary.after_project(arguments.out)
    written = f"Wrote {arguments.out or arguments.import_file}, for {summary.counted(ref.kind for ref in refs)}."
    terminal.show([written, *notes])


async def _read(cluster: Cluster, arguments: Arguments, terminal: Terminal) -> Listing:
    api = Api(cluster, Operation(terminal, asyncio.Event(), _PATIENCE_SECONDS))
    try:
        return await list_namespace(api, arguments.namespace, arguments.selector)
    finally:
        await cluster.close()


async def _releases(
    arguments: Arguments, records: dict[str, Object], listing: Listing, settings: Settings, terminal: Terminal
) -> list[Release]:
    sources = dict(arguments.chart)
    if missing := [name for name in sources if name not in records]:
        raise KubeError(
            f"--chart: this account sees no Helm release {missing[0]} in {arguments.namespace}. "
            f"It sees {', '.join(records) or 'none'}."
        )
    secrets = listing.secrets and [each for each in listing.secrets if not is_record(each)]
    async with helm_program(settings, Operation(terminal, asyncio.Event())) as helm:
        releases = [
            await adopted_release(name, records[name], source, secrets, helm, arguments.out)
            for name, source in sources.items()
        ]
    if len({release.driver for release in releases}) > 1:
        raise KubeError("--chart: these releases have different Helm drivers. Adopt them into two projects.")
    return releases


def _importable(choice: Choice, releases: Sequence[Release], place: Place) -> tuple[Choice, list[Release]]:
    """One kind that Pulumi has no schema for would end code generation for all, and the code shows every value."""
    custom = [LeftOut(Ref.of(each), Reason.CUSTOM) for each in choice.manifests if not is_builtin(Kind.of(each))]
    cause = "the generated code would need its secret values. Adopt it with --out"
    secret = [
        LeftOut(Ref(RELEASE, place.namespace, each.name), Reason.IMPOSSIBLE, cause)
        for each in releases
        if each.secret_paths
    ]
    manifests = [each for each in choice.manifests if is_builtin(Kind.of(each))]
    return Choice(manifests, [*choice.left_out, *custom, *secret]), [each for each in releases if not each.secret_paths]


def _print_manifest(wanted: str, namespace: Namespace, terminal: Terminal) -> None:
    kind, _, name = wanted.partition("/")
    matches = (obj for obj in namespace.objects if obj["metadata"]["name"] == name)
    live = next((obj for obj in matches if summary.object_argument(Ref.of(obj)).lower() == wanted.lower()), None)
    if live is None:
        raise KubeError(
            f"--manifest: this account sees no {kind} named {name!r}. Write it like ConfigMap/settings, or for a "
            "custom kind like Certificate.cert-manager.io/site."
        )
    manifest = namespace.manifest_of(live)
    secret = namespace.secret_in(live, manifest)
    if secret and not terminal.is_piped:
        raise KubeError(f"{wanted} is not shown, because {secret}. Pipe it to `pulumi config set --secret NAME`.")
    if not terminal.emit(to_yaml([manifest])):
        raise KubeError(f"standard output did not take all of {wanted}. Check the command that reads it.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube adopt",
        description="Write a Pulumi project that takes over a running namespace. The cluster is only read.",
        allow_abbrev=False,
    )
    parser.add_argument("-n", "--namespace", metavar="NAME", required=True, type=_namespace, help="what to adopt")
    result = parser.add_mutually_exclusive_group(required=True)
    result.add_argument("--out", metavar="DIR", type=_path, help="a new folder, for a Pulumi YAML project")
    result.add_argument("--import-file", metavar="FILE", type=_path, help="a new file, for `pulumi import --file`")
    result.add_argument("--manifest", metavar="KIND/NAME", type=_text, help="print the manifest of one object")
    parser.add_argument(
        "--chart",
        metavar="RELEASE=SOURCE",
        type=_chart,
        action="append",
        default=[],
        help="adopt a Helm release, whose chart is this folder, archive, REPOSITORY/CHART or URL; may be repeated",
    )
    parser.add_argument("-l", "--selector", metavar="LABELS", type=_text, help="only such objects, as in app=web")
    parser.add_argument("--kubeconfig", metavar="FILE", type=_kubeconfig, help="by default KUBECONFIG's, or the usual")
    parser.add_argument("--context", metavar="NAME", type=_text, help="by default the current one")
    return parser


def _text(given: str) -> str:
    """An unset variable must not come to mean every object, or the current cluster."""
    if not given.strip() or not given.isprintable():
        raise argparse.ArgumentTypeError("must be printable text, and not empty")
    return given


def _path(given: str) -> Path:
    """A shell leaves the tilde in `--out=~/shop`."""
    return Path(os.path.expanduser(_text(given)))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _kubeconfig(given: str) -> str:
    """The project names it, so it must not be a kubeconfig's text."""
    file = _path(given)
    if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file may raise)
        raise argparse.ArgumentTypeError("must be the path of a file that exists")
    return str(file.absolute())


def _namespace(given: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", given):
        raise argparse.ArgumentTypeError("must be at most 63 lower-case letters, digits and dashes")
    return given


def _chart(given: str) -> tuple[str, str]:
    release, _, source = _text(given).partition("=")
    if not (release and source):
        raise argparse.ArgumentTypeError("must be RELEASE=SOURCE, as in web=./charts/web")
    return release, source
