"""The committed table and schema, against the real servers and the real CLI."""

import sys

from integration.generate_schema import SCHEMA, TABLE
from integration.harness.tools import ROOT
from integration.languages.sdks import run


def test_the_table_is_what_the_servers_give_today(tmp_path):
    # In a process of its own, since it switches between Kubernetes releases.
    code = "import sys, integration.generate_schema as g; open(sys.argv[1], 'w').write(g.table_text())"
    run(sys.executable, "-c", code, tmp_path / "table.json", cwd=ROOT)
    assert (tmp_path / "table.json").read_text().splitlines() == TABLE.read_text().splitlines(), "run `make schema`"


def test_pulumi_accepts_the_schema_without_a_warning(stack):
    assert stack.pulumi("schema", "check", SCHEMA).output == ""
