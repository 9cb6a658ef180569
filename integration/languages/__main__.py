"""Generate whole SDKs and check them, for the `kube` package and for a CRD that is hard on generators."""

import argparse
import json
import os
import shutil
import sys

from integration.harness.plugin import Plugin
from integration.harness.tools import GO_MODULES, ROOT, tool
from integration.languages.builds import NODE_PACKAGES, pin_go_module, python_sdk
from integration.languages.sdks import generate_sdk, run
from pulumi_resource_kube.rpc.parameterize import package_schema

OUTPUT = ROOT / "sdks"
IMPORT_EVERYTHING = """
import importlib, pkgutil, sys
for module in pkgutil.walk_packages(importlib.import_module(sys.argv[1]).__path__, sys.argv[1] + "."):
    vars(importlib.import_module(module.name))
"""
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>sdk</artifactId><version>0</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency><groupId>com.pulumi</groupId><artifactId>pulumi</artifactId><version>1.36.1</version></dependency>
    <dependency>
      <groupId>com.google.code.findbugs</groupId><artifactId>jsr305</artifactId><version>3.0.2</version>
    </dependency>
    <dependency><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId><version>2.8.9</version></dependency>
  </dependencies>
</project>
"""


def python(schema, folder):
    environment = os.environ | {"PYTHONPATH": str(python_sdk(schema, folder))}
    run(sys.executable, "-c", IMPORT_EVERYTHING, f"pulumi_{schema['name']}", env=environment)
    return "installed, and every module imported"


def nodejs(schema, folder):
    sdk = generate_sdk("nodejs", schema, folder)
    run("npm", "install", "--no-save", "--no-package-lock", "--ignore-scripts", *NODE_PACKAGES, cwd=sdk)
    run(sdk / "node_modules" / ".bin" / "tsc", cwd=sdk)
    return "compiled"


def go(schema, folder):
    sdk = generate_sdk("go", schema, folder)
    pin_go_module(sdk, schema["language"]["go"]["importBasePath"].rpartition("/")[0])
    run(tool("go"), "run", "-buildvcs=false", "./typecheck", sdk, cwd=GO_MODULES / "cli")
    return "every package type-checked"


def java(schema, folder):
    sdk = generate_sdk("java", schema, folder)
    (sdk / "pom.xml").write_text(POM)
    run("mvn", "--batch-mode", "--quiet", "compile", cwd=sdk)
    return "compiled"


def dotnet(schema, folder):
    return f"{len(list(generate_sdk('dotnet', schema, folder).rglob('*.cs')))} files generated, not compiled"


def schemas():
    yield json.loads(package_schema())
    with Plugin() as plugin:
        plugin.parameterize("--standalone", "-n", "odd", ROOT / "integration" / "schema" / "awkward_crd.yaml")
        yield plugin.schema(subpackage_name="odd")


def main():
    checks = {check.__name__: check for check in (python, nodejs, go, java, dotnet)}
    parser = argparse.ArgumentParser(prog="make sdks", description=__doc__)
    parser.add_argument("--language", action="append", choices=checks, help="may be repeated; all by default")
    languages = parser.parse_args().language or checks
    for schema in list(schemas()):
        for language in languages:
            folder = OUTPUT / schema["name"]
            shutil.rmtree(folder / language, ignore_errors=True)
            folder.mkdir(parents=True, exist_ok=True)
            print(f"{schema['name']}, {language}: {checks[language](schema, folder)}", flush=True)


if __name__ == "__main__":
    main()
