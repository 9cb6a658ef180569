"""Build the sdist, the wheel and this platform's self-contained archive, into dist/ or a given folder.

The interpreter comes from conda-forge and not from this machine, so the archive asks no more of a system than
conda-forge does, whatever it was built on.
"""

import asyncio
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import rattler

from pulumi_resource_kube import __version__

RELEASE = Path(__file__).resolve().parent
PYTHON, HELM, KUSTOMIZE = "3.11.*", "3.19.0", "5.8.1"

WINDOWS = sys.platform == "win32"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# OpenSSL reads its configuration from the prefix that is written into it. Only an administrator can make this one.
PREFIX_ON_RECORD = "/opt/pulumi-resource-kube"


def build(output: Path) -> Path:
    machine = platform.machine().lower()
    target = f"{platform.system().lower()}-{ARCHITECTURES.get(machine, machine)}"
    archive = output / f"pulumi-resource-kube-v{__version__}-{target}.tar.gz"
    subprocess.run([sys.executable, "-I", "-m", "build", "--quiet", "--outdir", output, RELEASE.parent], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        prefix, contents = work / "prefix", work / "contents"
        asyncio.run(install_programs(prefix))
        if WINDOWS:
            compile_kustomize(prefix / "Library" / "bin", work / "licenses" / f"kustomize-{KUSTOMIZE}")
        freeze(prefix, output / f"pulumi_resource_kube-{__version__}-py3-none-any.whl", work)
        (work / "licenses").rename(contents / "licenses")
        shutil.copy(RELEASE.parent / "LICENSE", contents)
        pack(contents, archive)
    return archive


async def install_programs(prefix: Path) -> None:
    specs = [f"python {PYTHON}", f"kubernetes-helm =={HELM}", *([] if WINDOWS else [f"kustomize =={KUSTOMIZE}"])]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    on_record = None if WINDOWS else PREFIX_ON_RECORD
    await rattler.install(records, prefix, alternative_target_prefix=on_record, show_progress=False)


def compile_kustomize(folder: Path, licenses: Path) -> None:
    """conda-forge has no Kustomize for Windows."""

    def go(*arguments: str | Path) -> str:
        settings = {"GOBIN": str(folder), "CGO_ENABLED": "0"}
        return subprocess.check_output(["go", *arguments], env=os.environ | settings, cwd=folder, text=True)

    go("install", "-trimpath", "-ldflags=-s -w", f"sigs.k8s.io/kustomize/kustomize/v5@v{KUSTOMIZE}")
    (program,) = folder.glob("kustomize*")
    sources = {"go": go("env", "GOROOT").strip()}
    for line in go("version", "-m", program).splitlines():
        match line.split():
            case ["mod" | "dep", module, version, *_]:
                sources[module] = json.loads(go("mod", "download", "-json", f"{module}@{version}"))["Dir"]
    for module, source in sources.items():
        (licenses / module).mkdir(parents=True, exist_ok=True)
        for file in Path(source).iterdir():
            if file.is_file() and file.name.upper().startswith(("LICENSE", "COPYING", "NOTICE")):
                shutil.copyfile(file, licenses / module / file.name)


def freeze(prefix: Path, wheel: Path, work: Path) -> None:
    """Have PyInstaller fill `contents` and `licenses` in `work`."""
    python = prefix / ("python.exe" if WINDOWS else "bin/python")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python]
    subprocess.run(
        [*install, "--require-hashes", "--only-binary=:all:", "-r", RELEASE / "requirements.txt"], check=True
    )
    if subprocess.run([*install, "--no-index", wheel]).returncode:
        sys.exit("error: release/requirements.txt does not have what pyproject.toml asks for. Run `make lock`.")
    # On Windows, PyInstaller finds the interpreter's libraries through PATH.
    path = os.pathsep.join([str(prefix / ("Library/bin" if WINDOWS else "bin")), os.environ["PATH"]])
    options = ["--log-level=WARN", f"--distpath={work}", f"--workpath={work / 'build'}"]
    command = [python, "-I", "-m", "PyInstaller", *options, RELEASE / "self_contained.spec"]
    subprocess.run(command, env=os.environ | {"PATH": path}, cwd=work, check=True)


def pack(contents: Path, archive: Path) -> None:
    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    # Plain files only, which every version of Pulumi unpacks on every system.
    with tarfile.open(archive, "w:gz", compresslevel=6, dereference=True) as tar:
        for member in sorted(contents.iterdir()):
            tar.add(member, member.name, filter=anonymous)


if __name__ == "__main__":
    built = build(Path(sys.argv[1]).resolve() if sys.argv[1:] else RELEASE.parent / "dist")
    print(f"Install it with: pulumi plugin install resource kube {__version__} --file {built}")
