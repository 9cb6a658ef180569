"""The self-contained archive's lock follows pyproject.toml. If this fails, run `make lock`."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LOCK = (ROOT / "release" / "requirements.txt").read_text()


def test_the_lock_pins_just_what_the_project_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    asked = map(Requirement, project["project"]["dependencies"] + project["dependency-groups"]["bundler"])
    wanted = {canonicalize_name(each.name): each.specifier for each in asked}
    entries = re.findall(r"^(\S+)==(\S+)(.*\n(?: .*\n)*)", LOCK, re.MULTILINE)
    pinned = {name: version for name, version, notes in entries if "(pyproject.toml" in notes}
    assert pinned.keys() == wanted.keys()
    assert [name for name, version in pinned.items() if version not in wanted[name]] == []


def test_the_lock_names_no_index():
    assert "://" not in LOCK
