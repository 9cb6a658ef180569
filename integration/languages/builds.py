"""The example of each language, checked against a fresh SDK and joined to a driver that deploys it.

No host for these languages is needed: the drivers run the example as an inline program of the Automation API.
"""

import contextlib
import fcntl
import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

from integration.harness.tools import CACHE, GO_MODULES, PULUMI_VERSION, ROOT, tool
from integration.languages.sdks import generate_sdk, run
from pulumi_resource_kube.rpc.parameterize import package_schema

EXAMPLES = ROOT / "examples"
DRIVERS = Path(__file__).with_name("drivers")
MAIN_FILES = {"python": "__main__.py", "typescript": "index.ts", "go": "main.go"}
NODE_PACKAGES = ["@pulumi/pulumi@3.279.0", "@types/node@20.19.0", "typescript@5.9.3"]


@contextlib.contextmanager
def built_example(language, program=None):
    """The command that deploys the example, or else `program`. It takes the project's folder and the stack's name."""
    # Always the same folder, because Go's build cache goes by path.
    (folder := CACHE / "examples" / language).mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.copytree(EXAMPLES / language, folder, dirs_exist_ok=True)
        if program:
            shutil.copy(program, folder / MAIN_FILES[language])
        yield {"python": _python, "typescript": _typescript, "go": _go}[language](folder)


def python_sdk(schema, folder):
    """Install an SDK without its dependencies, which the tests have, and return the folder to import it from."""
    (packages := folder / "packages").mkdir(exist_ok=True)
    sdk = generate_sdk("python", schema, folder)
    run(sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--reinstall", f"--target={packages}", sdk)
    shutil.rmtree(sdk)
    return packages


def pin_go_module(folder, path):
    """Make a folder a module with the CLI's pins, so that what building the CLI compiled is reused."""
    (folder / "go.mod").write_text(re.sub(r"^module .*", f"module {path}", (GO_MODULES / "cli" / "go.mod").read_text()))
    shutil.copy(GO_MODULES / "cli" / "go.sum", folder)


def _python(folder):
    _once(folder / "packages", [package_schema()], lambda: python_sdk(json.loads(package_schema()), folder))
    (folder / "mypy.ini").write_text("[mypy]\nstrict = true\nmypy_path = packages\nfollow_imports = silent\n")
    run(sys.executable, "-m", "mypy", "__main__.py", cwd=folder)
    return [sys.executable, DRIVERS / "deploy.py", folder / "packages", folder / "__main__.py"]


def _typescript(folder):
    modules = folder / "node_modules"
    tsc, installed = modules / ".bin" / "tsc", modules / "@pulumi" / "kube"

    def build_sdk():
        sdk = generate_sdk("nodejs", json.loads(package_schema()), folder)
        run(tsc, "--outDir", installed, cwd=sdk)
        shutil.copy(sdk / "package.json", installed)
        shutil.rmtree(sdk)

    install = ["npm", "install", "--no-save", "--no-package-lock", "--ignore-scripts", *NODE_PACKAGES]
    _once(modules, NODE_PACKAGES, lambda: run(*install, cwd=folder))
    _once(installed, [package_schema()], build_sdk)
    run(tsc, cwd=folder)
    return ["node", shutil.copy(DRIVERS / "deploy.js", folder)]


def _go(folder):
    def generate():
        sdk = generate_sdk("go", json.loads(package_schema()), folder)
        (sdk / "kube").rename(folder / "kube")
        shutil.rmtree(sdk)

    _once(folder / "kube", [package_schema()], generate)
    pin_go_module(folder, "example.com/pulumi-kube/sdk/go")  # one module for the example and the SDK
    shutil.copy(DRIVERS / "deploy.go", folder)
    run(tool("go"), "build", "-buildvcs=false", "-ldflags=-s", "-o", "deploy", ".", cwd=folder)
    return [folder / "deploy"]


def _once(product, ingredients, make):
    """Make a folder, unless it was made from the same ingredients by the same generators."""
    stamp, digest = product / ".made-from", hashlib.sha256(repr((PULUMI_VERSION, ingredients)).encode()).hexdigest()
    if not (stamp.exists() and stamp.read_text() == digest):
        shutil.rmtree(product, ignore_errors=True)
        make()
        stamp.write_text(digest)
