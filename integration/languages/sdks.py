"""Generating SDKs with Pulumi's own generators."""

import http.server
import json
import os
import subprocess
import threading

from integration.harness.tools import GO_MODULES, search_path, tool


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stdout[-8000:]}"
    return done.stdout


def generate_sdk(language, schema, folder):
    """Write the SDK for a schema, given as a dict, to `folder / language`, and return that path."""
    file = folder / f"{schema['name']}.json"
    if language in ("dotnet", "java"):
        _generate_by_host(language, schema, file)
    else:
        file.write_text(json.dumps(schema))
        run(tool("go"), "run", "-buildvcs=false", "./gensdk", language, file, folder / language, cwd=GO_MODULES / "cli")
    return folder / language


def _generate_by_host(language, schema, file):
    environment = os.environ | {
        "PATH": search_path(f"pulumi-language-{language}"),
        "PULUMI_HOME": str(file.parent / "home"),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
    }
    # The .NET generator downloads a logo, Pulumi's own unless the schema names one.
    with http.server.HTTPServer(("127.0.0.1", 0), _Logo) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            file.write_text(json.dumps(schema | {"logoUrl": f"http://127.0.0.1:{server.server_port}/logo.png"}))
            command = ["package", "gen-sdk", file, f"--language={language}", f"--out={file.parent}"]
            run(tool("pulumi"), *command, cwd=file.parent, env=environment)
        finally:
            server.shutdown()


class _Logo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass
