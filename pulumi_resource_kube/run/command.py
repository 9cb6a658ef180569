"""The `pulumi` command that this run belongs to.

The protocol never says whether a run is a destroy, nor what else is in the stack. The command's own process can.
"""

import contextlib
import functools
import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import PurePath

from msgspec import Struct

_DESTROYS = frozenset({"destroy", "down", "dn"})
_UPDATES = frozenset({"up", "update", "watch"})
_PREVIEWS = frozenset({"preview", "pre"})
_OPERATIONS = _DESTROYS | _UPDATES | _PREVIEWS | {"refresh", "import"}
_STEPS_PER_CORE = 4


class Command(Struct, frozen=True):
    executable: str
    arguments: Sequence[str]
    process: int = 0

    @property
    def is_known(self) -> bool:
        return bool(self.arguments)

    @property
    def is_destroy(self) -> bool:
        """A stack or a message may be called `destroy` too, so any word of an update outweighs it."""
        return not _DESTROYS.isdisjoint(self.arguments) and _UPDATES.isdisjoint(self.arguments)

    @property
    def generates_code(self) -> bool:
        operation = next((each for each in self.arguments if each in _OPERATIONS), None)
        is_off = any(value.lower() in ("false", "f", "0") for value in self._values("generate-code")[-1:])
        return operation == "import" and not is_off

    @property
    def targets(self) -> list[str]:
        return self._values("target", "t") + self._values("target-replace")

    @property
    def excludes(self) -> list[str]:
        return self._values("exclude", "x")

    @property
    def excludes_protected(self) -> bool:
        return self._has("exclude-protected")

    @property
    def is_selective(self) -> bool:
        return bool(self.targets or self.excludes or self.excludes_protected)

    @property
    def may_skip(self) -> bool:
        """Whether the engine may pass over a resource that the program registers."""
        return self.is_selective or (_UPDATES | _PREVIEWS).isdisjoint(self.arguments)

    @property
    def continues_on_error(self) -> bool:
        return self._has("continue-on-error")

    @property
    def makes_plan(self) -> bool:
        """Whether the update will be held to the inputs that the preview saw."""
        return self._has("save-plan") or self._has("strict")

    @property
    def parallel(self) -> int:
        """How many steps the engine runs at once. Its default is by the cores that it sees, which may be fewer."""
        asked = [os.environ.get("PULUMI_PARALLEL", ""), *self._values("parallel", "p")]
        numbers = [max(1, int(each)) for each in asked if each.isdecimal()]
        return numbers[-1] if numbers else _STEPS_PER_CORE * (os.cpu_count() or 1)

    @property
    def stack_flags(self) -> list[str]:
        """What another command in the same folder needs to reach the same stack."""
        # A stack's name has no space, unlike a message that looks like the flag. The last flag wins.
        names = [name for name in self._values("stack", "s") if " " not in name]
        return [f"--stack={name}" for name in names[-1:]]

    def _has(self, flag: str) -> bool:
        return any(each.partition("=")[0] == f"--{flag}" and each != f"--{flag}=false" for each in self.arguments)

    def _values(self, flag: str, letter: str = "") -> list[str]:
        # One-letter switches, such as -y, may share a dash with the letter.
        short = f"|-[dfjyrQ]*{letter}=?" if letter else ""
        values = []
        for argument, following in zip_longest(self.arguments, self.arguments[1:], fillvalue=""):
            if match := re.fullmatch(f"(?:--{flag}(?:=|$){short})(.*)", argument):
                values.append(match[1] or following)
        return values


@functools.cache
def engine_command() -> Command:
    """The nearest ancestor named `pulumi`. Under a debugger there is none, and the command is empty."""
    import psutil

    with contextlib.suppress(psutil.Error):
        for parent in psutil.Process().parents():
            if PurePath(parent.name()).stem == "pulumi":
                return Command(parent.exe(), parent.cmdline()[1:], parent.pid)
    return Command("", ())
