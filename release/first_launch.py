"""Install the wheel beside this file into ./venv. Several launches may race to do so, and any may be interrupted."""

import fcntl
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
VENV = HERE / "venv"


def install() -> None:
    with (HERE / "venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (VENV / "complete").exists() and (VENV / "bin" / "python").exists():
            return
        (wheel,) = HERE.glob("*.whl")
        print(f"Installing {wheel.name} and its dependencies into {VENV}. This happens once.", flush=True)
        subprocess.run([sys.executable, "-I", "-m", "venv", "--clear", VENV], check=True)
        pip = [str(VENV / "bin" / "python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", wheel], check=True)
        (VENV / "complete").touch()


if __name__ == "__main__":
    try:
        install()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"pulumi-resource-kube could not install itself: {error}\n"
            f"Its first launch needs Python's venv module, a package index that pip can reach, and write access to "
            f"{HERE}. The next launch tries again."
        )
