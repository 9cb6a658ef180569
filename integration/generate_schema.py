"""Write the table of built-in kinds from real API servers, and schema.json from that table."""

import argparse
import json
import os
from unittest import mock

from integration.harness.tools import KUBERNETES_RELEASES, ROOT, tool
from integration.schema.builtin_table import merge_tables, read_table, server_with_every_api

TABLE = ROOT / "pulumi_resource_kube" / "schema" / "builtin.json"
SCHEMA = ROOT / "schema.json"


def table_text():
    tables = []
    for release in KUBERNETES_RELEASES:
        tool.cache_clear()
        with mock.patch.dict(os.environ, KUBE_TEST_VERSION=release), server_with_every_api() as server:
            tables.append(read_table(server))
    return _member_per_line(merge_tables(*tables))


def schema_text():
    from pulumi_resource_kube.package.kube import kube_package  # reads the table, so only once it is written

    return _member_per_line(kube_package())


def _member_per_line(document):
    """JSON with a line for each resource, type or definition: small, yet a diff names what changed."""

    def compact(value):
        return json.dumps(value, separators=(",", ":"), sort_keys=True)

    def section(value):
        if not isinstance(value, dict):
            return compact(value)
        return "{\n" + ",\n".join(f"    {compact(key)}: {compact(value[key])}" for key in sorted(value)) + "\n  }"

    return "{\n" + ",\n".join(f"  {compact(key)}: {section(value)}" for key, value in document.items()) + "\n}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep-table", action="store_true", help="start no server and write only schema.json")
    if not parser.parse_args().keep_table:
        TABLE.write_text(table_text())
    SCHEMA.write_text(schema_text())


if __name__ == "__main__":
    main()
