"""Files that must not be left half written, or left behind by a process that was killed."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "pulumi-kube-"
_LOCK = ".lock"
# Written once the lock is held, so that a folder which is only just being made is not taken for a leftover.
_IN_USE = ".in-use"
# For a folder with no lock, as earlier releases made them.
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60


def replace_file(path: Path, content: bytes, *, mode: int = 0o600) -> None:
    """A reader finds the old content or the new. A link at the path is replaced, not followed."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(draft).chmod(mode)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder for credentials and the like. If this process is killed, a later one removes it."""
    from filelock import FileLock

    # Windows removes no file that is open, as in a virus scanner. That is no reason to fail the work that is done.
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, _LOCK)):
        Path(name, _IN_USE).touch()
        yield Path(name)


def private_folders() -> list[Path]:
    """Those of every process, and of every user."""
    return list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"))


def remove_abandoned_folders() -> None:
    for folder in private_folders():
        # It may be another user's, or go while we look. filelock's Timeout is an OSError too.
        with contextlib.suppress(OSError):
            if not folder.is_symlink() and _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    if not (folder / _IN_USE).exists():
        return (folder / "kubeconfig").exists() and time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS
    from filelock import FileLock

    # The system frees a lock when its process ends, however it ends.
    with FileLock(folder / _LOCK, blocking=False):
        return True
