"""A small synchronous Kubernetes client on plain dicts, which shares no code with the provider that it checks."""

import json
import re
from urllib.parse import quote

import requests

from .polling import eventually

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}
# An apply body is parsed as YAML, which refuses or folds these when they are not escaped.
_SPECIAL_TO_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ApiError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


def ref(api_version, kind, name=None, namespace=None):
    """The least of a manifest that names an object, or with no name a collection."""
    metadata = {key: value for key, value in (("name", name), ("namespace", namespace)) if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


class Client:
    """Each verb takes a manifest, a live object, a resource's outputs or a `ref`, and returns the live object.

    A namespaced object that names no namespace is looked for in `self.namespace`. Other keywords, such as
    `dryRun="All"` or `labelSelector="app=web"`, become query parameters.
    """

    def __init__(self, kubeconfig):
        from kubernetes import client, config

        self.kubeconfig = kubeconfig
        self.namespace = "default"
        self._settings = settings = client.Configuration()
        config.load_kube_config(str(kubeconfig), client_configuration=settings, persist_config=False)
        self.server = settings.host
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["User-Agent"] = "outside"
        self._session.verify = settings.verify_ssl and (settings.ssl_ca_cert or True)
        self._session.cert = settings.cert_file and (settings.cert_file, settings.key_file)
        self._session.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=32))
        self._resources = {}

    def get(self, target, *, subresource=None, **query):
        return self.request("GET", self.path(target, subresource), **query)

    def find(self, target):
        """Like `get`, but None when the object or its kind does not exist."""
        try:
            return self.get(target)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def list(self, api_version, kind, namespace=None, *, all_namespaces=False, **query):
        path = self._collection(ref(api_version, kind, namespace=namespace), all_namespaces)
        items = self.request("GET", path, **query)["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def create(self, manifest, *, manager="outside", **query):
        return self.request("POST", self._collection(manifest), manifest, fieldManager=manager, **query)

    def replace(self, manifest, *, subresource=None, manager="outside", **query):
        return self.request("PUT", self.path(manifest, subresource), manifest, fieldManager=manager, **query)

    def apply(self, manifest, *, force=False, **options):
        return self.patch(manifest, manifest, strategy="apply", force=str(force).lower(), **options)

    def patch(self, target, change, *, strategy=None, subresource=None, manager="outside", **query):
        """A dict is a merge patch and a list a JSON patch, unless `strategy` names another of PATCH_TYPES."""
        media_type = PATCH_TYPES[strategy or ("merge" if isinstance(change, dict) else "json")]
        path = self.path(target, subresource)
        return self.request("PATCH", path, change, media_type=media_type, fieldManager=manager, **query)

    def delete(self, target, *, wait=False, **query):
        """Delete the object if it exists."""
        try:
            self.request("DELETE", self.path(target), **query)
        except ApiError as error:
            if error.code != 404:
                raise
        if wait:
            self.wait_until_gone(target)

    def wait_for(self, target, condition=bool, *, timeout=90):
        """Poll until the object exists and `condition(object)` holds, and return it."""

        def holds():
            live = self.find(target)
            return live if live and condition(live) else None

        return eventually(holds, f"{_describe(target)} to reach the expected state", timeout=timeout)

    def wait_until_gone(self, target, *, timeout=90):
        eventually(lambda: self.find(target) is None, f"{_describe(target)} to go", timeout=timeout)

    def request(self, method, path, body=None, *, media_type="application/json", **query):
        response = self.send(method, path, body, media_type=media_type, **query)
        is_json = "json" in response.headers.get("Content-Type", "")
        answer = response.json() if is_json else response.text
        if not response.ok:
            raise ApiError(response.status_code, answer.get("message", "") if is_json else answer)
        return answer

    def send(self, method, path, body=None, *, media_type="application/json", stream=False, **query):
        """The raw response, whatever its status. A watch needs `stream=True`."""
        headers = {auth["key"]: auth["value"] for auth in self._settings.auth_settings().values()}
        if body is not None:
            headers["Content-Type"] = media_type
            text = json.dumps(body, ensure_ascii=False)
            body = _SPECIAL_TO_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()
        timeout = None if stream else 90
        return self._session.request(
            method, self.server + path, params=query, data=body, headers=headers, stream=stream, timeout=timeout
        )

    def path(self, target, subresource=None):
        path = f"{self._collection(target)}/{quote(target['metadata']['name'], safe='')}"
        return f"{path}/{subresource}" if subresource else path

    def resources(self, api_version):
        """What discovery says of each kind in a group version, by kind."""
        listed = self.request("GET", _group_path(api_version))["resources"]
        return {resource["kind"]: resource for resource in listed if "/" not in resource["name"]}

    def resource(self, api_version, kind):
        if kind not in self._resources.get(api_version, {}):
            self._resources[api_version] = self.resources(api_version)
        if kind not in self._resources[api_version]:
            raise ApiError(404, f"the server has no kind {kind} in {api_version}")
        return self._resources[api_version][kind]

    def _collection(self, target, all_namespaces=False):
        resource = self.resource(target["apiVersion"], target["kind"])
        path = _group_path(target["apiVersion"])
        if resource["namespaced"] and not all_namespaces:
            path += f"/namespaces/{target.get('metadata', {}).get('namespace') or self.namespace}"
        return f"{path}/{resource['name']}"


def _group_path(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _describe(target):
    return f"{target['kind']} {target['metadata']['name']}"
