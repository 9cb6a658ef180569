"""The `pulumi-resource-kube` executable."""

import argparse
import sys
from collections.abc import Sequence

from pulumi_resource_kube import __version__


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    from pulumi_resource_kube.rpc.server import serve  # after parsing, so that --help does not load gRPC

    serve(arguments.engine, announce=_announce)


def _announce(port: int) -> None:
    sys.stdout.buffer.write(b"%d\n" % port)
    sys.stdout.flush()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube",
        description="The Pulumi provider for Kubernetes. Pulumi starts it; it prints its port and serves gRPC.",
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
