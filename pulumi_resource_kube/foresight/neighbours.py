"""Where the run's other providers write. Each has a process of its own, so they leave each other empty files.

The engine ends them in any order, and a folder goes with its process. So each collects its news as the run goes on.
"""

import contextlib
import hashlib
from pathlib import Path

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.files import private_folder, private_folders
from pulumi_resource_kube.run.command import engine_command

_OWN, _HEARD = ".own", ".heard"


class Neighbours:
    """A place is a namespace, or None for the whole cluster."""

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()
        self._folder: Path | None = None
        self._noted: set[str | None] = set()
        # The same in each process that serves this run and this cluster.
        self._run = ""

    def note_write(self, server: str, place: str | None) -> None:
        """Of two that start together, at least one finds the other's folder, and so news goes both ways."""
        command = engine_command()
        if place in self._noted or not command.is_known:
            return
        self._noted.add(place)
        self._run = _digest(command.process, server)
        with contextlib.suppress(KubeError, OSError):
            self._folder = self._folder or self._cleanup.enter_context(private_folder("the preview's notes"))
            (self._folder / self._note(place, _OWN)).touch()
            for other in private_folders():
                if other != self._folder:
                    self._exchange(self._folder, other)

    def write_in(self, namespace: str | None) -> bool:
        folder = self._folder
        return folder is not None and any((folder / self._note(each, _HEARD)).exists() for each in (namespace, None))

    def close(self) -> None:
        self._cleanup.close()

    def _exchange(self, ours: Path, theirs: Path) -> None:
        with contextlib.suppress(OSError):  # Its process may just have ended.
            notes = list(theirs.glob(f"{self._run}-*{_OWN}"))
            for note in notes:
                (ours / note.name).with_suffix(_HEARD).touch()
            for place in self._noted if notes else ():
                (theirs / self._note(place, _HEARD)).touch()

    def _note(self, place: str | None, suffix: str) -> str:
        return f"{self._run}-{_digest(place)}{suffix}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
