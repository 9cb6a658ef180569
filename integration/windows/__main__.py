"""`make windows`: the conformance suite and `checks.py`, against the plugin on Python for Windows under Wine.

With arguments, only the suite runs, and gets them.
"""

import asyncio
import contextlib
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

from integration.conformance.__main__ import main as conformance
from integration.harness.processes import scratch_folder
from integration.harness.tools import ROOT, announce, installed

LOCK = ROOT / "release" / "requirements.txt"
PYTHON = "3.11"  # Later ones crash under Wine 8 when they import aiohttp.
# Under Wine, Python cannot start with a file for a standard stream.
_STDERR_THROUGH_A_PIPE = ["bash", "-c", 'exec "$@" 2> >(trap "" INT; cat >&2)', "bash"]


class WindowsPython:
    """With the plugin's locked dependencies."""

    key = f"windows-python-{PYTHON}-{hashlib.sha256(LOCK.read_bytes()).hexdigest()[:10]}"

    def install(self, prefix):
        async def solve_and_install():
            records = await rattler.solve(["conda-forge"], [f"python {PYTHON}.*"], platforms=["win-64", "noarch"])
            await rattler.install(records, prefix, platform=rattler.Platform("win-64"), show_progress=False)

        announce(f"Installing Python {PYTHON} for Windows from conda-forge into {prefix}")
        asyncio.run(solve_and_install())
        uv = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", f"--python={sys.executable}"]
        place = ["--python-platform=windows", f"--python-version={PYTHON}", f"--target={prefix / 'Lib/site-packages'}"]
        subprocess.run([*uv, *place, "--requirements", ROOT / "pyproject.toml", "--constraints", LOCK], check=True)


@contextlib.contextmanager
def wine():
    """Yield the command for Python, in a Wine prefix of its own whose processes all end afterwards."""
    python = installed(WindowsPython()) / "python.exe"
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with scratch_folder() as prefix:
        # Without the overrides, Wine would offer to download its .NET and its browser.
        os.environ.update(
            WINEPREFIX=str(prefix), WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=", LC_ALL="C.UTF-8"
        )
        try:
            subprocess.run(["wineserver", "--persistent"], check=True, **quiet)
            subprocess.run(["wineboot", "--init"], check=True, **quiet)
            yield [*_STDERR_THROUGH_A_PIPE, "wine", str(python)]
        finally:
            subprocess.run(["wineserver", "--kill"], **quiet)


def main(arguments):
    if not all(map(shutil.which, ["wine", "wineboot", "wineserver"])):
        return "Wine is needed. On Debian: apt-get install wine wine64"
    with wine() as python:
        os.environ["KUBE_TEST_WINDOWS_PYTHON"] = shlex.join(python)
        status = conformance([f"--command={shlex.join([*python, str(ROOT)])}", *arguments])
        if arguments:
            return status
        return subprocess.call([sys.executable, "-m", "pytest", Path(__file__).with_name("checks.py")]) or status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
