"""Running helm, kustomize and the user's own programs."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pulumi_resource_kube import bundled
from pulumi_resource_kube.cluster.download import displayed
from pulumi_resource_kube.model.errors import Cancelled, KubeError
from pulumi_resource_kube.model.operation import Operation, milliseconds_since
from pulumi_resource_kube.model.settings import Settings

# Helm needs a moment to record that a release was interrupted.
SECONDS_TO_STOP = 20

if sys.platform == "win32":
    # There, SIGTERM kills at once. Ctrl-Break asks, and goes to a whole process group.
    _CREATION_FLAGS, _STOP_SIGNAL = subprocess.CREATE_NEW_PROCESS_GROUP, signal.CTRL_BREAK_EVENT
else:
    _CREATION_FLAGS, _STOP_SIGNAL = 0, signal.SIGTERM


class ProgramMissing(KubeError):
    def __init__(self, program: str, way_out: str) -> None:
        super().__init__(f"the program {program} was not found. {way_out}")


class ProgramFailed(KubeError):
    def __init__(self, title: str, status: int, complaint: str, output: str) -> None:
        super().__init__(f"{title} failed: {complaint or f'it exited with status {status}'}")
        self.output = output


def find_program(program: str, way_out: str) -> str:
    if not (found := shutil.which(Path(program).expanduser() if program.startswith("~") else program)):
        raise ProgramMissing(program, way_out)
    return str(Path(found).absolute())


def find_tool(name: str, settings: Settings) -> str | None:
    """`helm` or `kustomize`, from PATH or from the self-contained archive, which has one of each."""
    on_path, own = shutil.which(name), next(bundled("bundled-programs").glob(f"{name}*"), None)
    found = (own or on_path) if settings.prefer_bundled_programs else (on_path or own)
    return str(Path(found).absolute()) if found else None


async def run_program(
    title: str,
    command: Sequence[str],
    operation: Operation,
    *,
    shown: Sequence[str] = (),
    stdin: str = "",
    environment: Mapping[str, str] | None = None,
    limited: bool = True,
) -> bytes:
    """The program's output. It is stopped on a cancel and, if `limited`, at the operation's deadline.

    The debug log has its title and the arguments in `shown`. A user's own program may have credentials in the others.
    """
    # Not quoted for a shell, which would spell a secret in a way that is not recognised.
    operation.report.debug(" ".join(["running", title, *map(displayed, shown)]))
    pipe, started = asyncio.subprocess.PIPE, time.monotonic()
    try:
        variables = {**os.environ, **(environment or {})}
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables, creationflags=_CREATION_FLAGS
        )
    except (OSError, ValueError) as error:
        raise KubeError(f"{title} could not be started: {error}") from None
    finished = asyncio.ensure_future(process.communicate(stdin.encode()))
    cancelled = asyncio.ensure_future(operation.cancelled.wait())
    try:
        timeout = operation.remaining if limited else None
        await asyncio.wait([finished, cancelled], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not finished.done():
            raise Cancelled if cancelled.done() else KubeError(f"{title} did not finish in {operation.timeout:g} s.")
    finally:
        cancelled.cancel()
        if not finished.done():
            await _stop(process)
            finished.cancel()
        operation.report.debug(f"{title} -> exit status {process.returncode} ({milliseconds_since(started)})")
    output, complaint = finished.result()
    if process.returncode:
        raise ProgramFailed(
            title, process.returncode, *(each.decode(errors="replace").strip() for each in (complaint, output))
        )
    return output


async def _stop(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        try:
            process.send_signal(_STOP_SIGNAL)
            await asyncio.wait_for(process.wait(), SECONDS_TO_STOP)
        except (OSError, SystemError):  # Time is up, or Windows has no console to carry the signal.
            process.kill()
