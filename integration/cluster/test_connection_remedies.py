"""Each case provokes a message about logging in or reaching the cluster, does just what it says, and passes."""

import contextlib
import json
import socket
import socketserver
import subprocess

import pytest

from integration.cluster.test_credentials import STABLE, UNTIL_TOLD, plugin  # noqa: F401
from integration.cluster.test_discovery import broken_kind  # noqa: F401
from integration.cluster.test_oidc import issuer, jwt, kubeconfig  # noqa: F401
from integration.cluster.test_platforms import not_found
from integration.harness.egress import serving
from integration.harness.manifests import config_map, crd, widget
from integration.harness.polling import eventually
from integration.harness.proxy import fault_proxy, gateway_404, tunnel_proxy
from integration.harness.tools import tool
from integration.lifecycle.test_remedies import refusal
from pulumi_resource_kube.cluster import client, credentials
from pulumi_resource_kube.cluster.errors import ClusterError
from pulumi_resource_kube.cluster.kubeconfig import MAX_BYTES
from pulumi_resource_kube.kinds.configuration import CONFIG_MAP
from pulumi_resource_kube.model.refs import Ref


@pytest.fixture
def mend(connect):
    """`mend(advice, bad, good)`: a request fails with that advice under one kubeconfig, and passes under the other."""

    async def mend(advice, bad, good, request=lambda api: api.list(CONFIG_MAP)):
        with pytest.raises(ClusterError, match=advice):
            await request(connect(bad))
        await request(connect(good))

    return mend


async def test_a_file_that_kubectl_would_refuse(mend, cluster, tmp_path):
    good = cluster.kubeconfig_for()
    document = json.loads(good.read_text())
    by_advice = {
        "must be Config. Is it the right file": json.dumps(document | {"kind": "Deployment"}),
        "MiB. Is it the right file": " " * (MAX_BYTES + 1),
        "Remove or rename all but one": json.dumps(document | {"users": document["users"] * 2}),
        "must be like https://HOST:PORT": good.read_text().replace("https:", "ftp:"),
    }
    for advice, text in by_advice.items():
        (tmp_path / "bad").write_text(text)
        await mend(advice, tmp_path / "bad", good)


async def test_the_entry_of_a_credential_plugin(mend, cluster, plugin):  # noqa: F811
    plugin.give(token=cluster.token)
    by_advice = {
        "Check its `args` and `env`": plugin.user(args=["a\0"]),
        "no valid ExecCredential.*Check its entry": plugin.user(apiVersion=STABLE),
        "printed more than.*Check its entry": plugin.user(command="yes"),
    }
    for advice, user in by_advice.items():
        await mend(advice, cluster.kubeconfig_for(user), cluster.kubeconfig_for(plugin.user()))


@pytest.mark.parametrize("limit", ["the login's", "the resource's"])
async def test_a_plugin_that_waits_for_a_login(connect, cluster, plugin, monkeypatch, limit):  # noqa: F811
    """Like a real one, it gets a login only at a terminal, and remembers the login."""
    plugin.give(token=cluster.token)
    plugin.write(f'[ "$AT_A_TERMINAL" ] && touch "$0.go"; {UNTIL_TOLD}; cat "$0.out"')
    file = cluster.kubeconfig_for(plugin.user())
    with monkeypatch.context() as hurried, pytest.raises(ClusterError, match=r"did not finish.*run kubectl once first"):
        hurried.setattr(*((credentials, "LOGIN_SECONDS") if "login" in limit else (client, "GRACE_SECONDS")), 0)
        await connect(file, timeout=90 if "login" in limit else 0.1).list(CONFIG_MAP)
    command = ["env", "AT_A_TERMINAL=1", tool("kubectl"), f"--kubeconfig={file}", "get", "--raw=/version"]
    subprocess.run(command, check=True, capture_output=True)
    await connect(file).list(CONFIG_MAP)


async def test_an_oidc_login(mend, kubeconfig, issuer):  # noqa: F811
    """To log in again is to have a tool write new tokens into the kubeconfig."""
    issuer.rotates = False
    logged_in = {"id-token": jwt(300), "refresh-token": "r"}
    by_advice = {
        "not a JWT. Log in again": ({"id-token": "text"}, logged_in),
        "no `refresh-token`. Log in again": ({"refresh-token": ""}, logged_in),
        r"invalid_grant\). Log in again": ({"refresh-token": "revoked"}, logged_in),
        "no token endpoint.*Check `idp-issuer-url`": ({"idp-issuer-url": f"{issuer.url}/wrong"}, {}),
        "not valid. Check `idp-issuer-url`": ({"idp-issuer-url": "nonsense"}, {}),
        "not trusted.*`idp-certificate-authority`": ({"idp-certificate-authority-data": ""}, {}),
        "Check `client-id` and `client-secret`": ({"client-id": "another"}, {}),
    }
    for advice, (bad, good) in by_advice.items():
        await mend(advice, kubeconfig(bad), kubeconfig(good))


async def test_a_gcp_login(mend, cluster, tmp_path):
    session = tmp_path / "session"
    config = {"cmd-path": "cat", "cmd-args": str(session), "expiry": "2001-01-01T00:00:00Z"}
    file = cluster.kubeconfig_for({"auth-provider": {"name": "gcp", "config": config}})
    login = {"credential": {"access_token": cluster.token, "token_expiry": "2999-01-01T00:00:00Z"}}

    async def after_any_login(api):
        try:
            await api.list(CONFIG_MAP)
        finally:
            session.write_text(json.dumps(login))

    await mend("gcp auth provider failed(?s:.*)Log in again", file, file, after_any_login)


@contextlib.contextmanager
def answering(status):
    """The port of a server that gives every request that status, in clear."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.recv(65536)
                self.request.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status)
                while self.request.recv(65536):  # Closing on unread data would send a reset.
                    pass

    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)) as server:
        yield server.server_address[1]


async def test_a_server_with_the_wrong_scheme(mend, cluster):
    with answering(401) as port:
        for advice, scheme in ("TLS with .* Check `server`", "https"), ("over http. Use https", "http"):
            await mend(advice, cluster.kubeconfig_for(server=f"{scheme}://127.0.0.1:{port}"), cluster.kubeconfig_for())


async def test_a_proxy(mend, cluster):
    def through(url):
        return cluster.kubeconfig_for(proxy_url=url)

    with (
        socket.socket() as deaf,
        answering(407) as strict,
        tunnel_proxy({f"127.0.0.1:{cluster.port}": cluster.port}) as url,
    ):
        deaf.bind(("127.0.0.1", 0))
        for advice, bad in [
            ("Check that both are running", f"http://127.0.0.1:{deaf.getsockname()[1]}"),
            ("Check that both are running", f"socks5://127.0.0.1:{deaf.getsockname()[1]}"),
            ("HTTP 407. Check the proxy", f"http://127.0.0.1:{strict}"),
            ("must be like http://HOST:PORT", url.replace("http", "ftp")),
        ]:
            await mend(advice, through(bad), through(url))


def page(body):
    return lambda exchange: exchange.answer(200, body, [])


async def test_a_gateway_that_leads_elsewhere(mend, cluster):
    """It serves the cluster under one path, and something else under any other."""
    settings = Ref.of(cluster.create(config_map()))
    with fault_proxy(cluster) as wrong, fault_proxy(cluster, "/clusters/ours") as right:
        for advice, answer, request in [
            (r"no Kubernetes API answers there \(HTTP 404", gateway_404, lambda api: api.served_resources()),
            (r'no Kubernetes API answers there \(\{"a', page(b'{"a": 1}'), lambda api: api.served_resources()),
            ("not from a Kubernetes API server", page(b"<html>Sign in</html>"), lambda api: api.get(settings)),
            ("cannot read ConfigMap", not_found("theirs", "clusters"), lambda api: api.get(settings)),
        ]:
            wrong.choose = lambda _, answer=answer: answer
            await mend(f"{advice}.*Check `server`", wrong.kubeconfig, right.kubeconfig, request)


async def test_a_gateway_that_refuses_some_requests(connect, proxy, cluster):
    settings = Ref.of(cluster.create(config_map()))
    for advice, answer, applies, request in [
        ("Check the gateway", gateway_404, lambda seen: seen.path == "/api/v1", lambda api: api.served_resources()),
        (
            "check this account's rights there",
            not_found("settings", "configmaps"),
            lambda seen: seen.method == "DELETE",
            lambda api: api.delete(settings),
        ),
    ]:
        proxy.choose = lambda seen, answer=answer, applies=applies: answer if applies(seen) else None
        with pytest.raises(ClusterError, match=advice):
            await request(connect(proxy.kubeconfig))
        proxy.heal()
        await request(connect(proxy.kubeconfig))


async def test_an_aggregated_api_that_is_down(connect, cluster, broken_kind):  # noqa: F811
    with pytest.raises(ClusterError, match="See `kubectl") as caught:
        await connect().find(Ref(broken_kind, None, "a"))
    command = str(caught.value).split("`")[-2].split()[1:]
    eventually(lambda: "ServiceNotFound" in cluster.kubectl(*command), "the command to show the cause")


def test_a_misspelt_kind(provider, cluster):
    right = widget(cluster.install_crd(crd()))
    message = refusal("Did you mean", provider.resource("one", right | {"kind": "Widgte"}).preview)
    field, spelling = message.split("`")[-2].split(": ")
    provider.create("one", right | {"kind": "Widgte"} | {field: spelling})
