"""Writing all of some files or none, over nothing that exists."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from pulumi_resource_kube.model.errors import KubeError


def require_empty(folder: Path) -> None:
    """Hidden files may stay, as in a new git repository."""
    try:
        is_used = os.path.lexists(folder) and any(not each.name.startswith(".") for each in folder.iterdir())
    except OSError as error:
        raise KubeError(f"cannot use {folder} as a folder: {error.strerror}. Give --out a new one.") from None
    if is_used:
        raise KubeError(f"{folder} is not empty, and nothing is overwritten. Give --out a new folder.")


def require_absent(file: Path) -> None:
    if os.path.lexists(file):
        raise KubeError(f"{file} exists, and nothing is overwritten. Give --import-file another name.")


def write_new(folder: Path, files: Mapping[str, str]) -> None:
    """`files` has the text for each relative path. After a failure or Ctrl-C, all that was made is removed."""
    folders: set[Path] = set()
    path = folder
    try:
        with contextlib.ExitStack() as undo:
            for name, text in files.items():
                path = folder / name
                if path.parent not in folders:
                    _make_folder(path.parent, undo)
                    folders.add(path.parent)
                with path.open("xb") as file:
                    undo.callback(_remove, path)
                    file.write(text.encode())
            undo.pop_all()
    except OSError as error:
        raise KubeError(f"cannot write {path}: {error.strerror}. Nothing was kept. Choose another place.") from None


def _make_folder(folder: Path, undo: contextlib.ExitStack) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir()
            undo.callback(_remove, each)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
