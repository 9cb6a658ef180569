"""Reading and merging kubeconfigs by kubectl's rules, down to the one cluster and user that a provider means.

A kubeconfig holds credentials, so no error quotes any of its values.
"""

import errno
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from pulumi_resource_kube.cluster.errors import BadKubeconfig, NoCluster
from pulumi_resource_kube.cluster.validation import cluster_faults, document_faults, user_faults
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.spelling import nearest
from pulumi_resource_kube.model.values import Object, Opaque, maps_in
from pulumi_resource_kube.model.yaml_reader import YamlError, read_documents

MAX_BYTES = 16 * 2**20

_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_EXPECTED = {str: "text (put it in quotes)", bool: "true or false", dict: "a mapping", list: "a list"}

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_SOME_FILE = "KUBECONFIG_OF_THIS_CLUSTER"
_LONGEST_QUOTED_PATH = 300  # Anything longer is more likely a kubeconfig in base64, credentials and all.


def _texts(*names: str) -> Object:
    return dict.fromkeys(names, str)


_CLUSTER = {
    **_texts("server", "certificate-authority", "certificate-authority-data", "tls-server-name", "proxy-url"),
    "insecure-skip-tls-verify": bool,
}

_USER = {
    **_texts("client-certificate", "client-certificate-data", "client-key", "client-key-data"),
    **_texts("token", "tokenFile", "username", "password", "as", "as-uid"),
    "as-groups": [str],
    "as-user-extra": {"*": [str]},
    "auth-provider": {"name": str, "config": {"*": str}},
    "exec": {
        **_texts("apiVersion", "command", "installHint", "interactiveMode"),
        "args": [str],
        "env": [_texts("name", "value")],
        "provideClusterInfo": bool,
    },
}

_LAYOUT = {
    **_texts("apiVersion", "kind", "current-context"),
    "clusters": [{"name": str, "cluster": _CLUSTER}],
    "users": [{"name": str, "user": _USER}],
    "contexts": [{"name": str, "context": _texts("cluster", "user", "namespace")}],
}


class NamedEntry(Opaque, frozen=True):
    """A named cluster, user or context, and the file that it came from."""

    name: str
    fields: Object
    file: Path | None = None


class Kubeconfig(Struct, frozen=True):
    current_context: str | None
    clusters: dict[str, NamedEntry]
    users: dict[str, NamedEntry]
    contexts: dict[str, NamedEntry]
    # It has every section, which a file that was emptied or cut short does not.
    is_whole: bool

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The first file to set anything wins, the current context included."""
        return cls(
            next((part.current_context for part in parts if part.current_context), None),
            {name: entry for part in reversed(parts) for name, entry in part.clusters.items()},
            {name: entry for part in reversed(parts) for name, entry in part.users.items()},
            {name: entry for part in reversed(parts) for name, entry in part.contexts.items()},
            bool(parts) and all(part.is_whole for part in parts),
        )


def read_kubeconfig(path: str) -> Kubeconfig | None:
    """None if there is no such file."""
    file = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG, errno.EINVAL):  # The last is Windows' for a bad name.
            return None
        raise BadKubeconfig(f"cannot read the kubeconfig {file}: {error.strerror}.") from None
    return parse_kubeconfig(content, file)


def parse_kubeconfig(content: str | bytes, file: Path | None = None) -> Kubeconfig:
    source = f"the kubeconfig {file}" if file else "the kubeconfig"
    if len(content) > MAX_BYTES:
        raise BadKubeconfig(f"{source} is larger than {MAX_BYTES // 2**20} MiB. Is it the right file?")
    try:
        document = first_document(content)
    except YamlError as error:
        raise BadKubeconfig(f"{source} is not valid YAML (line {error.line}).") from None
    _check(document, _LAYOUT, source, "")
    _refuse(document_faults(document), f"in {source},")

    def entries(section: str) -> dict[str, NamedEntry]:
        folder = file.parent if file else Path.cwd()
        found = [
            NamedEntry(item.get("name") or "", _settled(item.get(section) or {}, folder), file)
            for item in document.get(f"{section}s") or ()
            if item
        ]
        return {entry.name: entry for entry in found}

    return Kubeconfig(
        document.get("current-context"),
        entries("cluster"),
        entries("user"),
        entries("context"),
        document.keys() >= {"kind", "clusters", "contexts", "users"},
    )


def first_document(content: str | bytes) -> Any:
    """Like kubectl, take no notice of any other."""
    return next((each.value for each in read_documents(content, "the kubeconfig")), {})


def _check(value: Any, layout: Any, source: str, path: str) -> None:
    expected = layout if isinstance(layout, type) else type(layout)
    if value is None:
        return
    if not isinstance(value, expected):
        raise BadKubeconfig(f"in {source}, {path.lstrip('.') or 'the document'} must be {_EXPECTED[expected]}.")
    if isinstance(value, list):
        for index, item in enumerate(value):
            _check(item, layout[0], source, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in value.items():
            if inner := layout.get(key) or layout.get("*"):
                _check(item, inner, source, f"{path}.{key}")


def _refuse(faults: Iterable[str], subject: str) -> None:
    for fault in faults:
        raise BadKubeconfig(f"{subject} {fault}")


def _settled(fields: Object, folder: Path) -> Object:
    """Without empty fields, and with paths relative to the kubeconfig's own folder made absolute."""
    # An empty `exec` is a plugin that lacks its command, and not the absence of one.
    given = {key: value for key, value in fields.items() if value or value == {}}
    fields = {key: str(folder / value) if key in _PATHS else value for key, value in given.items()}
    plugin = fields.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):
        fields["exec"] = {**plugin, "command": str(folder / plugin["command"])}
    return fields


class Target(Opaque, frozen=True):
    """`cluster` and `user` are kubeconfig entries, with every path in them absolute."""

    server: str
    cluster: Object
    user: NamedEntry = field(default_factory=lambda: NamedEntry("", {}))
    namespace: str | None = None
    context: str | None = None

    def as_kubeconfig(self, namespace: str) -> Object:
        user = self.user.fields
        if "exec" in user:
            # A tool finds this file through KUBECONFIG. Its credential plugin must see the user's, as it does under us.
            inherited = {"name": "KUBECONFIG", "value": os.environ.get("KUBECONFIG", "")}
            user = user | {"exec": user["exec"] | {"env": [inherited, *maps_in(user["exec"].get("env"))]}}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "target", "cluster": self.cluster}],
            "users": [{"name": "target", "user": user}],
            "contexts": [
                {"name": "target", "context": {"cluster": "target", "user": "target", "namespace": namespace}}
            ],
            "current-context": "target",
        }


def find_target(settings: Settings) -> Target:
    given = (settings.kubeconfig or "").strip()
    ambient = given in ("", os.environ.get("KUBECONFIG", "").strip())
    if _is_text(given):
        source = "the kubeconfig"
        parts = [parse_kubeconfig(settings.kubeconfig or "")]
        lacks_file = False
    else:
        listed = given or _default_path()
        source = f"the kubeconfig {listed}" if len(listed) <= _LONGEST_QUOTED_PATH else "the kubeconfig"
        found = [read_kubeconfig(path) for path in listed.split(os.pathsep) if path]
        parts = [part for part in found if part]
        lacks_file = None in found

    merged = Kubeconfig.merge(parts)
    # Tools that delete a cluster remove its context too. Only in a sound kubeconfig does a missing one mean that.
    is_sound = merged.is_whole and not lacks_file
    if merged.current_context or settings.context or settings.cluster:
        if parts:
            selected = _select(merged, settings, source, is_sound=is_sound)
            # As in pulumi-kubernetes, a kubeconfig that the program gives has nothing to do with the pod it runs in.
            pod = _in_cluster() if ambient and not selected.namespace else None
            return replace(selected, namespace=pod.namespace) if pod else selected
    elif ambient and (target := _in_cluster()):
        return target

    problem = f"{source} has no current context" if parts else f"{source} does not exist"
    if merged.contexts:
        way_out = f"Set `context` to one of {_names(merged.contexts)}."
    else:
        way_out = "Set `kubeconfig` or KUBECONFIG to a kubeconfig's path, or `kubeconfig` to its text."
    is_unconfigured = ambient and not (settings.context or settings.cluster)
    error = (
        NoCluster(f"no cluster is configured: {problem}. {way_out}")
        if is_unconfigured
        else BadKubeconfig(f"{problem}. {way_out}")
    )
    error.cluster_is_gone = is_sound and not merged.contexts
    raise error


def file_for_user(settings: Settings) -> str | None:
    """The `--kubeconfig` that leads a tool to our cluster. Where no one file does, a word for the user to replace."""
    given = (settings.kubeconfig or "").strip()
    if settings.cluster or _is_text(given):
        return _SOME_FILE
    if given in ("", os.environ.get("KUBECONFIG", "").strip()):
        return None
    return _SOME_FILE if os.pathsep in given else str(Path(given).expanduser().absolute())


def _is_text(kubeconfig: str) -> bool:
    return "\n" in kubeconfig or kubeconfig.startswith("{")


def _default_path() -> str:
    """On Windows, Python's home folder is USERPROFILE, which kubectl tries after two others."""
    if os.name == "nt":
        for home in os.environ.get("HOME"), os.environ.get("HOMEDRIVE", "") + os.environ.get("HOMEPATH", ""):
            file = Path(home or "", ".kube", "config")
            if home and os.path.exists(file):  # noqa: PTH110 (Path.exists may raise)
                return str(file)
    return "~/.kube/config"


def _select(config: Kubeconfig, settings: Settings, source: str, *, is_sound: bool) -> Target:
    def entry(what: str, entries: dict[str, NamedEntry], name: str) -> NamedEntry:
        if name not in entries:
            error = BadKubeconfig(f"{source} has no {what} {name!r}. It has {_names(entries)}.")
            error.cluster_is_gone = is_sound and what == "context" and not nearest(name, entries)
            raise error
        return entries[name]

    context_name = settings.context or config.current_context
    context = entry("context", config.contexts, context_name).fields if context_name else {}
    cluster = entry("cluster", config.clusters, settings.cluster or context.get("cluster", ""))
    user = entry("user", config.users, context["user"]) if context.get("user") else NamedEntry("", {})
    _refuse(cluster_faults(cluster.fields), f"in {source}, cluster {cluster.name!r}")
    _refuse(user_faults(user.fields), f"in {source}, user {user.name!r}")
    return Target(_server_url(cluster, source), cluster.fields, user, context.get("namespace"), context_name)


def _server_url(cluster: NamedEntry, source: str) -> str:
    server: str = cluster.fields.get("server", "").strip().rstrip("/")
    if "://" not in server:
        server = f"https://{server}"
    try:
        url = urlsplit(server)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or any(character in server for character in "?#@ \t\r\n"):
        raise BadKubeconfig(f"in {source}, the `server` of cluster {cluster.name!r} must be like https://HOST:PORT.")
    return server


def _in_cluster() -> Target | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    token, namespace = SERVICE_ACCOUNT / "token", SERVICE_ACCOUNT / "namespace"
    if not (host and port and token.is_file()):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Target(
        server,
        {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")},
        NamedEntry("service account", {"tokenFile": str(token)}),
        os.environ.get("POD_NAMESPACE") or (namespace.read_text().strip() if namespace.exists() else None),
    )


def _names(entries: dict[str, NamedEntry]) -> str:
    return ", ".join(map(repr, sorted(entries))) or "none"
