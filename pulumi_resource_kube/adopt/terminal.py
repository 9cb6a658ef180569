"""Progress on standard error, and results on standard output. A stream that has closed stops nothing."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterable
from typing import TextIO

_SECONDS_BETWEEN_LOGGED_STATUSES = 2.0
_CLEAR_LINE = "\r\x1b[K"


class Terminal:
    """The Reporter of a command that no engine started."""

    def __init__(self) -> None:
        self._is_live = sys.stderr is not None and sys.stderr.isatty()
        self._logged_at = time.monotonic()
        self._warnings: set[str] = set()

    def status(self, message: str) -> None:
        if self._is_live:
            _write(sys.stderr, _CLEAR_LINE + _printable(message))
        elif time.monotonic() >= self._logged_at + _SECONDS_BETWEEN_LOGGED_STATUSES:
            self.info(message)

    def debug(self, message: str) -> None:
        pass

    def info(self, message: str) -> None:
        self._logged_at = time.monotonic()
        _write(sys.stderr, f"{_CLEAR_LINE if self._is_live else ''}{_printable(message)}\n")

    def warn(self, message: str) -> None:
        self.info(f"warning: {message}")

    def warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self.warn(message)

    def show(self, lines: Iterable[str]) -> None:
        if self._is_live:
            _write(sys.stderr, _CLEAR_LINE)
        _write(sys.stdout, "".join(f"{_printable(line)}\n" for line in lines))

    def emit(self, text: str) -> bool:
        """Exactly as it is, for a file or another program. False if it did not get there."""
        return _write(sys.stdout, text)

    @property
    def is_piped(self) -> bool:
        mode = os.fstat(sys.stdout.fileno()).st_mode if sys.stdout else 0
        return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _printable(text: str) -> str:
    """A name may hold a terminal's escape codes."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def _write(stream: TextIO | None, text: str) -> bool:
    """Past the stream's buffer, which would fail again when Python exits, and past Windows' code page."""
    content = memoryview(text.encode(errors="replace"))
    with contextlib.suppress(OSError):
        while stream and content:
            content = content[os.write(stream.fileno(), content) :]
    return not content
