"""The `pulumi-resource-kube` executable."""

import argparse
import gc
import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from pulumi_resource_kube import __version__

_STAND_IN = "pulumi-resource-kubernetes"
# It appears beside the stand-in once that has told the user about itself.
_RECEIPT = f".{_STAND_IN}.introduced"
_SIGNATURE = "# Written by `pulumi-resource-kube stand-in`.\n"
_HOW_TO_USE = """\
Wrote {executable}. To have a project use it in place of pulumi-kubernetes, add this to its Pulumi.yaml:

plugins: {{providers: [{{name: kubernetes, path: {path}}}]}}

Or put that folder first on PATH. `pulumi preview` should then show no change. To go back, undo this step.
"""


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if sys.stdout is None:
        _parser().exit(2, "error: standard output is closed. To discard it, send it to the null device.\n")
    if argv and argv[0] in _COMMANDS:
        sys.exit(_COMMANDS[argv[0]](argv[1:]))
    arguments = _parser().parse_args(argv)
    gc.disable()  # until the server has loaded, which makes many objects and no garbage
    from pulumi_resource_kube.rpc.server import serve  # after parsing, so that --help does not load gRPC

    receipt = arguments.standing_in and arguments.standing_in.with_name(_RECEIPT)
    serve(arguments.engine, announce=_announce, stand_in_receipt=receipt)


def _stand_in(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube stand-in",
        description=f"Write DIR/{_STAND_IN}, with which this plugin serves programs written for pulumi-kubernetes.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="a folder, which is made if it does not exist")
    folder = parser.parse_args(argv).folder.absolute()
    executable = folder / (f"{_STAND_IN}.exe" if sys.platform == "win32" else _STAND_IN)
    # Neither flag lets the Pulumi program's folder into our imports.
    python = [sys.executable, "-I" if sys.flags.isolated else "-P", "-c", f"from {__name__} import main; main()"]
    try:
        if executable.exists() and _SIGNATURE.encode() not in executable.read_bytes():
            parser.exit(2, f"error: {executable} exists, and may be pulumi-kubernetes. Choose another folder.\n")
        folder.mkdir(parents=True, exist_ok=True)
        _write_launcher(executable, [*python, "--standing-in"])
        (folder / _RECEIPT).unlink(missing_ok=True)
    except OSError as error:
        parser.exit(2, f"error: cannot write {executable}: {error.strerror}. Choose another folder.\n")
    advice = _HOW_TO_USE.format(executable=executable, path=json.dumps(str(folder), ensure_ascii=False))
    sys.stdout.buffer.write(os.fsencode(advice))  # On Windows, `print` to a pipe fails outside the code page.
    return 0


def _write_launcher(executable: Path, command: Sequence[str]) -> None:
    """It runs `command` with its own path, and then its own arguments."""
    if sys.platform == "win32":
        # The launcher that pip uses. A batch file would garble a path outside the code page, and prompt at Ctrl-C.
        from subprocess import list2cmdline

        from distlib.scripts import ScriptMaker

        maker = ScriptMaker(None, str(executable.parent))
        maker.executable = list2cmdline(command)
        maker.script_template = _SIGNATURE
        maker.clobber, maker.variants = True, {""}
        maker.make(f"{executable.stem} = {__name__}:main")
    else:
        executable.write_bytes(os.fsencode(f'#!/bin/sh\n{_SIGNATURE}exec {shlex.join(command)} "$0" "$@"\n'))
        executable.chmod(0o755)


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
    except KeyboardInterrupt:
        return 130


def _adopt(argv: Sequence[str]) -> int:
    try:
        from pulumi_resource_kube.adopt.command import main

        return main(argv)
    except KeyboardInterrupt:
        return 130


_COMMANDS = {"adopt": _adopt, "ready": _ready, "stand-in": _stand_in}


def _announce(port: int) -> None:
    sys.stdout.buffer.write(b"%d\n" % port)
    sys.stdout.flush()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kube",
        description="The Pulumi provider for Kubernetes. Pulumi starts it; it prints its port and serves gRPC.",
        usage=(
            "%(prog)s [--version] [ENGINE_ADDRESS]\n"
            "       %(prog)s adopt --namespace NAME --out DIR\n"
            "       %(prog)s stand-in DIR\n"
            "       %(prog)s ready FILE"
        ),
        epilog="To debug, start it with no address and run pulumi with PULUMI_DEBUG_PROVIDERS=kube:PORT.",
        allow_abbrev=False,
    )
    parser.add_argument("engine", nargs="?", metavar="ENGINE_ADDRESS", help="HOST:PORT of the Pulumi engine")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--standing-in", type=Path, help=argparse.SUPPRESS)
    # The engine passes its own logging and tracing flags to every plugin.
    for flag in ("--logtostderr", "--logflow"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    for flag in ("-v", "--tracing"):
        parser.add_argument(flag, help=argparse.SUPPRESS)
    return parser
