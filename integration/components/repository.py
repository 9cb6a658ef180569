"""A loopback web server that is a folder of files, a chart repository and an OCI registry."""

import base64
import functools
import hashlib
import json
import subprocess
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from integration.components.samples import write_chart
from integration.harness.launching import isolated_environment
from integration.harness.tools import tool

_MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"


class Repository(ThreadingHTTPServer):
    """Once `login` is set to a user and a password, every request needs them."""

    def __init__(self, folder):
        folder.mkdir()
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.folder, self.login = folder, None
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def publish(self, version):
        """The sample chart, as `sample` in the index and as `charts/sample` in the registry."""
        self._helm("package", write_chart(self.folder / "source", version=version), "--destination", self.folder)
        self._helm("repo", "index", self.folder)
        description = json.dumps({"apiVersion": "v2", "name": "sample", "version": version}).encode()
        archive = (self.folder / f"sample-{version}.tgz").read_bytes()
        config = self._store("blobs", description) | {"mediaType": "application/vnd.cncf.helm.config.v1+json"}
        layer = self._store("blobs", archive) | {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip"}
        manifest = {"schemaVersion": 2, "mediaType": _MANIFEST_TYPE, "config": config, "layers": [layer]}
        self._store("manifests", json.dumps(manifest).encode(), version)

    def _store(self, kind, content, *tags):
        (folder := self.folder / "v2/charts/sample" / kind).mkdir(parents=True, exist_ok=True)
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        for name in digest, *tags:
            (folder / name).write_bytes(content)
        return {"digest": digest, "size": len(content)}

    def _helm(self, *arguments):
        subprocess.run([tool("helm"), *arguments], check=True, capture_output=True, env=isolated_environment())


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        login = self.server.login and base64.b64encode(":".join(self.server.login).encode()).decode()
        if not login or self.headers["Authorization"] == f"Basic {login}":
            return super().send_head()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="charts"')
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def guess_type(self, path):
        if "/manifests/" not in path:
            return "application/octet-stream"
        return _MANIFEST_TYPE

    def end_headers(self):
        manifest = self.server.folder / self.path.lstrip("/")
        if "/manifests/" in self.path and manifest.is_file():
            self.send_header("Docker-Content-Digest", f"sha256:{hashlib.sha256(manifest.read_bytes()).hexdigest()}")
        super().end_headers()

    def log_message(self, *_):
        pass
