"""The least that any provider must do: one request for each object, and a parse of its reply."""

import json
import ssl

import aiohttp

from integration.harness.client import PATCH_TYPES
from integration.harness.manifests import merged


class BareClient:
    """Requests are built before the clock starts, and are those that the plugin sends."""

    def __init__(self, plane, server):
        self._plane = plane
        self._tls = ssl.create_default_context(cafile=plane.authority.certificate)
        headers = {"Authorization": f"Bearer {plane.token}"}
        self._session = aiohttp.ClientSession(server, headers=headers, raise_for_status=True)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self._session.close()

    def creation(self, manifest):
        """Create-only, strictly validated, and under a manager of the object's own."""
        manager = f"pulumi-kube/project/test/{manifest['metadata']['name']}-00000000"
        path = f"{self._plane.path(manifest)}?fieldValidation=Strict&fieldManager={manager}"
        body = merged(manifest, {"metadata": {"namespace": self._plane.namespace, "resourceVersion": "1"}})
        return "PATCH", path, PATCH_TYPES["apply"], body

    def reading(self, manifest):
        return "GET", self._plane.path(manifest), "application/json", None

    def deletion(self, manifest):
        propagation = "Foreground" if manifest["kind"] == "Deployment" else "Background"
        return "DELETE", self._plane.path(manifest), "application/json", {"propagationPolicy": propagation}

    async def send(self, request):
        method, path, content_type, body = request
        data, headers = body and json.dumps(body).encode(), {"Content-Type": content_type}
        async with self._session.request(method, path, data=data, headers=headers, ssl=self._tls) as response:
            await response.json()
