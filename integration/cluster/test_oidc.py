"""The `oidc` auth provider, with an issuer whose refresh tokens are good for one use."""

import base64
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
import yaml

from integration.harness.egress import serving
from pulumi_resource_kube.cluster.errors import CredentialsFailed


def jwt(seconds):
    claims = json.dumps({"exp": int(time.time()) + seconds}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Issuer(BaseHTTPRequestHandler):
    def do_GET(self):
        is_discovery = self.path == "/realm/.well-known/openid-configuration"
        self.answer(200 if is_discovery else 404, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        issuer, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        has_client = (
            form.get("client_id") == "c" if issuer.wants_form else self.headers["Authorization"] == "Basic Yzo="
        )
        if not (has_client or form.get("client_id") == "c"):
            return self.answer(401, {"error": "invalid_client"})
        if not has_client or form["refresh_token"] != issuer.refresh_token:
            return self.answer(400, {"error": "invalid_grant", "error_description": form["refresh_token"]})
        issuer.issued.append(jwt(300))
        tokens = {"access_token": "a", "id_token": issuer.issued[-1]}
        if issuer.rotates:
            issuer.refresh_token += "+1"
            tokens["refresh_token"] = issuer.refresh_token
        return self.answer(200, tokens)

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def issuer(cluster):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Issuer)
    server.socket = cluster.authority.server("127.0.0.1").server_context().wrap_socket(server.socket, server_side=True)
    server.url = f"https://127.0.0.1:{server.server_port}/realm"
    server.issued, server.refresh_token, server.rotates, server.wants_form = [], "r", True, False
    with serving(server):
        yield server


@pytest.fixture
def kubeconfig(cluster, proxy, issuer):
    def as_administrator(exchange):
        exchange.headers.replace_header("Authorization", f"Bearer {cluster.token}")
        exchange.relay()

    def kubeconfig(fields=None):
        config = {"idp-issuer-url": issuer.url, "client-id": "c", "refresh-token": "r"}
        config |= {"idp-certificate-authority-data": cluster.authority.bundle} | (fields or {})
        return cluster.kubeconfig_for({"auth-provider": {"name": "oidc", "config": config}}, server=proxy.url)

    proxy.choose = lambda _: as_administrator
    return kubeconfig


def saved(file):
    config = yaml.safe_load(file.read_text())["users"][0]["user"]["auth-provider"]["config"]
    return config["id-token"], config["refresh-token"]


@pytest.mark.parametrize("seconds", [None, -60, 5])
async def test_a_token_is_renewed_once_and_saved(connect, kubeconfig, issuer, proxy, seconds):
    file = kubeconfig({"id-token": jwt(seconds) if seconds else ""})
    for _ in range(2):
        await connect(file).server_version()
    (token,) = issuer.issued
    assert proxy.seen[0].headers["Authorization"] == f"Bearer {token}"
    assert saved(file) == (token, "r+1")


async def test_a_token_with_minutes_left_needs_no_issuer(connect, kubeconfig, issuer):
    await connect(kubeconfig({"id-token": jwt(120), "refresh-token": ""})).server_version()
    assert not issuer.issued


async def test_an_issuer_with_a_slash_that_wants_a_form_and_keeps_its_refresh_token(connect, kubeconfig, issuer):
    issuer.rotates, issuer.wants_form = False, True
    file = kubeconfig({"idp-issuer-url": f"{issuer.url}/"})
    await connect(file).server_version()
    assert saved(file) == (*issuer.issued, "r")


async def test_tokens_that_another_process_renewed_are_used(connect, kubeconfig, issuer):
    file = kubeconfig()
    late = connect(file)
    assert late.cluster.target.server  # It has read the file by now.
    await connect(file).server_version()
    await late.server_version()
    assert len(issuer.issued) == 1


async def test_tokens_that_a_tool_renewed_are_saved(connect, kubeconfig):
    file = kubeconfig()
    api = connect(file)
    async with api.cluster.kubeconfig_for_tools(api.operation) as copy:
        copy.write_text(copy.read_text().replace('"r+1"', '"the-tools"'))
    assert saved(file)[1] == "the-tools"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"idp-certificate-authority-data": ""}, "certificate is not trusted"),
        ({"refresh-token": "revoked"}, r"no new ID token \(invalid_grant\)"),
        ({"refresh-token": ""}, "no `refresh-token`"),
        ({"id-token": "revoked"}, "not a JWT"),
        ({"idp-issuer-url": "nonsense"}, "URL is not valid"),
    ],
)
async def test_a_failure_is_explained_without_the_tokens(connect, kubeconfig, fields, message):
    with pytest.raises(CredentialsFailed, match=message) as caught:
        await connect(kubeconfig(fields)).server_version()
    assert "revoked" not in str(caught.value)
