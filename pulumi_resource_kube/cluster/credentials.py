"""Who we are to the API server, renewed when it expires or is refused."""

import asyncio
import base64
import contextlib
import json
import math
import os
import re
import shutil
import time
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from pulumi_resource_kube.cluster import gcp, oidc
from pulumi_resource_kube.cluster.errors import BadKubeconfig, CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import Target
from pulumi_resource_kube.cluster.tls import Authentication, Headers, KeyPair, key_pair_of, pem_field, tls_context
from pulumi_resource_kube.model.operation import Reporter, milliseconds_since
from pulumi_resource_kube.model.processes import ProcessOutput
from pulumi_resource_kube.model.values import Object, Opaque, dig, maps_in

TOKEN_FILE_SECONDS = 60
FAILURE_SECONDS = 5  # How long a failed login answers for every resource, so that it is not run once for each.
LOGIN_SECONDS = 180  # Time for a person to type a device code.
PROMPT_SECONDS = 0.25  # What a plugin prints within this time is shown as one message.
LARGEST_OUTPUT_BYTES = 2**20
LOG_IN_FIRST = "If it needs you to log in, run kubectl once first."

_DEVICE_CODE = re.compile(r"(?<![\w/-])[A-Z0-9]{4}-?[A-Z0-9]{4,6}(?![\w/-])")
_URL = re.compile(r"https?://\S*[\w/=]")


class Login(Opaque, frozen=True):
    authorization: str | None = None
    key_pair: KeyPair | None = None
    expires: float = math.inf


class Credentials:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._current: Authentication | None = None
        self._renewal: asyncio.Task[Authentication] | None = None
        self._retry_at = math.inf

    def at_hand(self) -> Authentication | None:
        return self._current if self._current and time.time() < self._current.expires else None

    async def identity(self, report: Reporter) -> Authentication:
        """Concurrent callers share one login, which goes on if some of them give up."""
        if current := self.at_hand():
            return current
        if self._renewal is None or time.monotonic() >= self._retry_at:
            self._retry_at = math.inf
            self._renewal = asyncio.create_task(self._identify(report))
            self._renewal.add_done_callback(self._finished)
        return await asyncio.shield(self._renewal)

    def refused(self, identity: Authentication) -> None:
        if self._current is identity:
            self._current = None

    def close(self) -> None:
        if self._renewal:
            self._renewal.cancel()

    def _finished(self, renewal: asyncio.Task[Authentication]) -> None:
        if renewal.cancelled() or renewal.exception():
            self._retry_at = time.monotonic() + FAILURE_SECONDS
        else:
            self._current = renewal.result()
            self._renewal = None

    async def _identify(self, report: Reporter) -> Authentication:
        user = self._target.user.fields
        headers = _impersonation(user)
        if not self._target.server.startswith("https:"):
            return Authentication(headers, None)  # Like kubectl, send no credentials in clear.
        key_pair = key_pair_of(user)
        login = _written_login(user) or (Login() if key_pair and "exec" in user else await log_in(self._target, report))
        if login.authorization:
            headers.append(("Authorization", login.authorization))
        if not all(value.isprintable() for _, value in headers):
            raise BadKubeconfig("the user's token or impersonated name has a line break or control character in it.")
        return Authentication(headers, tls_context(self._target.cluster, login.key_pair or key_pair), login.expires)


def _written_login(user: Object) -> Login | None:
    if "tokenFile" in user:
        try:
            token = Path(user["tokenFile"]).read_text(encoding="utf-8-sig", errors="replace")
            return Login(f"Bearer {token.strip()}", expires=time.time() + TOKEN_FILE_SECONDS)
        except OSError as error:
            if "token" not in user:
                raise CredentialsFailed(f"cannot read the token file {user['tokenFile']}: {error.strerror}.") from None
    if "token" in user:
        return Login(f"Bearer {user['token'].strip()}")
    if "username" in user:
        return Login("Basic " + base64.b64encode(f"{user['username']}:{user.get('password', '')}".encode()).decode())
    return None


def _impersonation(user: Object) -> Headers:
    headers = [
        (name, user[key]) for name, key in (("Impersonate-User", "as"), ("Impersonate-Uid", "as-uid")) if key in user
    ]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ()) if group]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(str(key), safe='')}", value or "") for value in values or ()]
    return headers


async def log_in(target: Target, report: Reporter) -> Login:
    if "exec" in target.user.fields:
        return await _run_plugin(target, report)
    if dig(target.user.fields, "auth-provider", "name") == "gcp":
        authorization = await asyncio.to_thread(gcp.authorization, target)
        return Login(authorization, expires=time.time() + gcp.ASK_AGAIN_SECONDS)
    if "auth-provider" in target.user.fields:
        token = await oidc.id_token(target.user)
        return Login(f"Bearer {token}", expires=oidc.usable_until(token))
    return Login()


class _PluginOutput(ProcessOutput):
    def __init__(self) -> None:
        super().__init__(LARGEST_OUTPUT_BYTES)
        self._shown = 0

    def said(self, start: int = 0) -> str:
        return " ".join(self.stderr[start:].decode(errors="replace").split())

    def show_news(self, report: Reporter) -> None:
        news = self.said(self._shown)
        self._shown = len(self.stderr)
        if news:
            report.info(news)


def login_status(prompt: str) -> str:
    """Pulumi's live display cuts a message off at the terminal's edge, and a prompt has what matters at its end."""
    if not (url := _URL.search(prompt)):
        return ""
    codes = _DEVICE_CODE.findall(prompt)
    return f"Enter {codes[-1]} at {url[0]}" if codes else f"Log in at {url[0]}"


async def _run_plugin(target: Target, report: Reporter) -> Login:
    """The `kubernetes` package would hide the plugin's prompts, never stop it, and use a shell on Windows."""
    plugin = target.user.fields["exec"]
    started = time.monotonic()
    name = f"the credential plugin {plugin['command']}"
    report.debug(f"running {name}")
    process, output = await _start_plugin(target, name)
    with contextlib.closing(process):  # This kills it, if it still runs.
        while (await asyncio.wait([output.ended], timeout=PROMPT_SECONDS))[1]:
            output.show_news(report)
            if gist := login_status(output.said()):
                report.status(gist)
            if time.monotonic() - started > LOGIN_SECONDS:
                raise CredentialsFailed(f"{name} did not finish in {LOGIN_SECONDS} s. {LOG_IN_FIRST} {output.said()}")
    if output.is_too_long:
        raise CredentialsFailed(
            f"{name} printed more than {LARGEST_OUTPUT_BYTES // 2**20} MiB, which is the limit. "
            "Check its entry in the kubeconfig."
        )
    status = process.get_returncode()
    if login_status(output.said()):
        report.status("")
    report.debug(f"{name} -> exit status {status} ({milliseconds_since(started)})")
    if status:
        raise CredentialsFailed(f"{name} failed: it returned {status}. {output.said()}")
    output.show_news(report)
    try:
        answer = json.loads(output.stdout)
    except ValueError:
        raise CredentialsFailed(f"failed to decode the output of {name}, which must be JSON.") from None
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        if answer["apiVersion"] == plugin["apiVersion"]:
            return _login_from(answer["status"], name)
    raise CredentialsFailed(
        f"{name} gave no valid ExecCredential of {plugin['apiVersion']}. Check its entry in the kubeconfig."
    )


async def _start_plugin(target: Target, name: str) -> tuple[asyncio.SubprocessTransport, _PluginOutput]:
    plugin = target.user.fields["exec"]
    spec = {"interactive": False} | ({"cluster": _cluster_info(target)} if plugin.get("provideClusterInfo") else {})
    question = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: each.get("value") or "" for each in maps_in(plugin.get("env"))}
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            _PluginOutput,
            shutil.which(plugin["command"]) or plugin["command"],  # On Windows, `gcloud` is gcloud.cmd.
            *(argument or "" for argument in plugin.get("args") or ()),
            stdin=asyncio.subprocess.DEVNULL,
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(question, default=str)},
        )
    except OSError as error:
        hint = plugin.get("installHint") or "Install it, or correct `command` in the kubeconfig."
        raise CredentialsFailed(f"cannot run {name}: {error.strerror}. {hint.strip()}") from None
    except ValueError as error:
        raise BadKubeconfig(f"cannot run {name}: {error}. Check its `args` and `env` in the kubeconfig.") from None


def _cluster_info(target: Target) -> Object:
    """What a plugin with `provideClusterInfo` is told. It gets the CA itself, never a path."""
    info = dict(target.cluster)
    if authority := pem_field(info, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
        info.pop("certificate-authority", None)
    for extension in maps_in(info.pop("extensions", None)):
        if extension.get("name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


def _login_from(status: Object, name: str) -> Login:
    token, certificate, key = (status.get(field) for field in ("token", "clientCertificateData", "clientKeyData"))
    if not token and not (certificate and key):
        raise CredentialsFailed(f"{name} gave neither a token nor a client certificate with its key.")
    expiry = status.get("expirationTimestamp")
    return Login(
        f"Bearer {token.strip()}" if token else None,
        KeyPair(certificate.encode(), key.encode()) if certificate and key else None,
        datetime.fromisoformat(expiry).timestamp() if expiry else math.inf,
    )
