"""Finding and merging kubeconfigs by kubectl's rules, down to the one cluster and user that a provider means."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from pulumi_resource_kube.cluster.errors import BadKubeconfig, NoCluster
from pulumi_resource_kube.cluster.kubeconfig_file import Entry, Kubeconfig, parse_kubeconfig, read_kubeconfig
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.values import Object

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_LONGEST_QUOTED_PATH = 300  # Anything longer is more likely a kubeconfig in base64, credentials and all.


@dataclass(frozen=True, slots=True, repr=False)
class Target:
    """`cluster` and `user` are kubeconfig entries, with every path in them absolute."""

    server: str
    cluster: Object
    user: Entry = field(default_factory=lambda: Entry("", {}))
    namespace: str | None = None

    def as_kubeconfig(self, namespace: str) -> Object:
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "target", "cluster": self.cluster}],
            "users": [{"name": "target", "user": self.user.fields}],
            "contexts": [
                {"name": "target", "context": {"cluster": "target", "user": "target", "namespace": namespace}}
            ],
            "current-context": "target",
        }


def find_target(settings: Settings) -> Target:
    given = (settings.kubeconfig or "").strip()
    ambient = given in ("", os.environ.get("KUBECONFIG", "").strip())
    if "\n" in given or given.startswith("{"):
        source, parts = "the kubeconfig", [parse_kubeconfig(settings.kubeconfig or "")]
    else:
        listed = given or "~/.kube/config"
        source = f"the kubeconfig {listed}" if len(listed) <= _LONGEST_QUOTED_PATH else "the kubeconfig"
        parts = [part for path in listed.split(os.pathsep) if path and (part := read_kubeconfig(path))]

    merged = Kubeconfig.merge(parts)
    if merged.current_context or settings.context or settings.cluster:
        if parts:
            return _select(merged, settings, source)
    elif ambient and (target := _in_cluster()):
        return target

    problem = f"{source} has no current context" if parts else f"{source} does not exist"
    if merged.contexts:
        way_out = f"Set `context` to one of {_names(merged.contexts)}."
    else:
        way_out = "Set `kubeconfig` or KUBECONFIG to a kubeconfig's path, or `kubeconfig` to its text."
    if ambient and not (settings.context or settings.cluster):
        raise NoCluster(f"no cluster is configured: {problem}. {way_out}")
    raise BadKubeconfig(f"{problem}. {way_out}")


def _select(config: Kubeconfig, settings: Settings, source: str) -> Target:
    def entry(what: str, entries: dict[str, Entry], name: str) -> Entry:
        if name not in entries:
            raise BadKubeconfig(f"{source} has no {what} {name!r}. It has {_names(entries)}.")
        return entries[name]

    context_name = settings.context or config.current_context
    context = entry("context", config.contexts, context_name).fields if context_name else {}
    cluster = entry("cluster", config.clusters, settings.cluster or context.get("cluster", ""))
    user = entry("user", config.users, context["user"]) if context.get("user") else Entry("", {})
    return Target(_server_url(cluster, source), cluster.fields, user, context.get("namespace"))


def _server_url(cluster: Entry, source: str) -> str:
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
    if not (host and port and token.exists()):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Target(
        server,
        {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")},
        Entry("service account", {"tokenFile": str(token)}),
        os.environ.get("POD_NAMESPACE") or (namespace.read_text().strip() if namespace.exists() else None),
    )


def _names(entries: dict[str, Entry]) -> str:
    return ", ".join(map(repr, sorted(entries))) or "none"
