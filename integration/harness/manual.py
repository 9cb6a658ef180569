"""The example that a page of the manual opens with."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Example:
    """The code blocks above the page's first section. `local` maps words of theirs to what the test has instead."""

    def __init__(self, page, local=()):
        opening = (ROOT / "docs" / f"{page}.md").read_text().partition("\n## ")[0]
        for word, replacement in dict(local).items():
            assert word in opening
            opening = opening.replace(word, replacement)
        self._blocks = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", opening, re.DOTALL | re.MULTILINE)))

    @property
    def program(self):
        """Of an edit, the program before it."""
        return self._blocks.get("yaml") or self._without("+")

    @property
    def edited(self):
        return self._without("-")

    @property
    def commands(self):
        return [shlex.split(line, comments=True) for line in self._blocks["sh"].splitlines()]

    def assert_shown(self, output):
        """The quoted output is in the real one, however it is wrapped. `...` stands for any text."""
        parts = " ".join(self._blocks["text"].split()).split("...")
        assert re.search(".*?".join(map(re.escape, parts)), " ".join(output.split())), output

    def _without(self, sign):
        return "".join(line[1:] for line in self._blocks["diff"].splitlines(keepends=True) if line[0] != sign)
