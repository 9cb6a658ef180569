"""The `pulumi-resource-kube` executable."""

import argparse
import sys
from collections.abc import Sequence

from pulumi_resource_kube import __version__


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in _COMMANDS:
        sys.exit(_COMMANDS[argv[0]](argv[1:]))
    arguments = _parser().parse_args(argv)
    from pulumi_resource_kube.rpc.server import serve  # after parsing, so that --help does not load gRPC

    serve(arguments.engine, announce=_announce)


def _ready(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube ready",
        description="Say of each saved object whether it is ready, waiting, failed or unsure. No cluster is asked.",
        epilog="The exit status is 0 if none is waiting or failed, 1 if one is, and 2 for bad input.",
    )
    parser.add_argument("file", metavar="FILE", help="YAML or JSON from `kubectl get`, or - for standard input")
    file = parser.parse_args(argv).file
    from pulumi_resource_kube.model.errors import KubeError
    from pulumi_resource_kube.waiting.saved import report_readiness

    try:
        return 0 if report_readiness(file) else 1
    except (KubeError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


_COMMANDS = {"ready": _ready}


def _announce(port: int) -> None:
    sys.stdout.buffer.write(b"%d\n" % port)
    sys.stdout.flush()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube",
        description="The Pulumi provider for Kubernetes. Pulumi starts it; it prints its port and serves gRPC.",
        usage="%(prog)s [--version] [ENGINE_ADDRESS]\n       %(prog)s ready FILE",
        epilog="To debug, start it with no address and run pulumi with PULUMI_DEBUG_PROVIDERS=kube:PORT.",
        allow_abbrev=False,
    )
    parser.add_argument("engine", nargs="?", metavar="ENGINE_ADDRESS", help="HOST:PORT of the Pulumi engine")
    parser.add_argument("--version", action="version", version=__version__)
    # The engine passes its own logging and tracing flags to every plugin.
    for flag in ("--logtostderr", "--logflow"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    for flag in ("-v", "--tracing"):
        parser.add_argument(flag, help=argparse.SUPPRESS)
    return parser
