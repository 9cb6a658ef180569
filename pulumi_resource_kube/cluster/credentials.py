"""Who we are to the API server, renewed when it expires or is refused.

The `kubernetes` package runs credential plugins and asks identity providers.
"""

import asyncio
import base64
import binascii
import concurrent.futures
import copy
import json
import math
import ssl
import threading
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from pulumi_resource_kube.cluster.errors import BadKubeconfig, CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import Target, load_document
from pulumi_resource_kube.model.files import private_folder, replace_file
from pulumi_resource_kube.model.values import Object, Opaque, dig

AUTH_PROVIDER_SECONDS = 60  # The package renews these tokens some minutes ahead, whenever it is asked.

TOKEN_FILE_SECONDS = 60
FAILURE_SECONDS = 5  # How long a failed login answers for every resource, so that it is not run once for each.

Headers = list[tuple[str, str]]


class KeyPair(Opaque, frozen=True):
    certificate: bytes
    key: bytes


class Login(Opaque, frozen=True):
    authorization: str | None = None
    key_pair: KeyPair | None = None
    expires: float = math.inf


class Identity(Opaque, frozen=True, eq=False):
    headers: Headers
    tls: ssl.SSLContext | None
    expires: float = math.inf


class Credentials:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._current: Identity | None = None
        self._renewal: asyncio.Task[Identity] | None = None
        self._retry_at = math.inf

    def at_hand(self) -> Identity | None:
        return self._current if self._current and time.time() < self._current.expires else None

    async def identity(self) -> Identity:
        """Concurrent callers share one login, which goes on if some of them give up."""
        if current := self.at_hand():
            return current
        if self._renewal is None or time.monotonic() >= self._retry_at:
            self._retry_at = math.inf
            self._renewal = asyncio.create_task(self._identify())
            self._renewal.add_done_callback(self._finished)
        return await asyncio.shield(self._renewal)

    def refused(self, identity: Identity) -> None:
        if self._current is identity:
            self._current = None

    def _finished(self, renewal: asyncio.Task[Identity]) -> None:
        if renewal.cancelled() or renewal.exception():
            self._retry_at = time.monotonic() + FAILURE_SECONDS
        else:
            self._current, self._renewal = renewal.result(), None

    async def _identify(self) -> Identity:
        user = self._target.user.fields
        headers = _impersonation(user)
        if not self._target.server.startswith("https:"):
            return Identity(headers, None)  # Like kubectl, send no credentials in clear.
        key_pair = key_pair_of(user)
        login = _written_login(user) or (Login() if key_pair and "exec" in user else await log_in(self._target))
        if login.authorization:
            headers.append(("Authorization", login.authorization))
        if not all(value.isprintable() for _, value in headers):
            raise BadKubeconfig("the user's token or impersonated name has a line break or control character in it.")
        return Identity(headers, tls_context(self._target.cluster, login.key_pair or key_pair), login.expires)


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


async def log_in(target: Target) -> Login:
    if "exec" in target.user.fields:
        return await _in_background(_run_plugin, target)
    if "auth-provider" in target.user.fields:
        return await _in_background(_ask_auth_provider, target)
    return Login()


async def _in_background(ask: Callable[[Target], Login], target: Target) -> Login:
    """A login may wait for a browser for ever. An executor's thread would then keep the process from exiting."""
    outcome = concurrent.futures.Future[Login]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(ask(target))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _run_plugin(target: Target) -> Login:
    # The package's loader would log a plugin's failure and go on anonymously, so we call what it calls.
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.exec_provider import ExecProvider
    from kubernetes.config.kube_config import ConfigNode

    plugin = target.user.fields["exec"]
    name = f"the credential plugin {plugin.get('command')}"
    try:
        status = ExecProvider(ConfigNode("exec", plugin), None, ConfigNode("cluster", _cluster_info(target))).run()
        return _login_from(status, name)
    except OSError as error:
        hint = plugin.get("installHint") or "Install it, or correct `command` in the kubeconfig."
        raise CredentialsFailed(f"cannot run {name}: {error.strerror}. {hint.strip()}") from None
    except ConfigException as error:
        raise CredentialsFailed(f"{name} failed: {str(error).removeprefix('exec: ')}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise CredentialsFailed(f"{name} gave no valid ExecCredential. Check its entry in the kubeconfig.") from None


def _cluster_info(target: Target) -> Object:
    """What a plugin with `provideClusterInfo` is told. It gets the CA itself, never a path."""
    info: Object = json.loads(json.dumps(target.cluster, default=str))
    if authority := pem_field(info, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
        info.pop("certificate-authority", None)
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


def _ask_auth_provider(target: Target) -> Login:
    import certifi
    from kubernetes.config.kube_config import KubeConfigLoader

    provider = target.user.fields["auth-provider"]
    name = provider.get("name")
    if name not in ("oidc", "gcp"):
        raise BadKubeconfig(f"the auth provider {name!r} is no longer part of Kubernetes. Use its credential plugin.")
    config = provider["config"] = provider.get("config") or {}
    # Without a CA, the package would not verify the issuer that it sends the refresh token to.
    working = {"idp-certificate-authority": certifi.where(), "client-secret": "", **config}
    before = copy.copy(working)
    user = {"auth-provider": {"name": name, "config": working}}
    try:
        loader = KubeConfigLoader({**target.as_kubeconfig("default"), "users": [{"name": "target", "user": user}]})
        authorization = loader._load_auth_provider_token() and loader.token
    except Exception as error:
        raise CredentialsFailed(f"the {name} auth provider failed: {error}. Log in again.") from None
    if not authorization:
        raise CredentialsFailed(f"the {name} auth provider has no valid token. Log in again.")
    if renewed := {key: value for key, value in working.items() if before.get(key) != value}:
        config.update(renewed)
        _save_tokens(target, renewed)
    return Login(authorization, expires=time.time() + AUTH_PROVIDER_SECONDS)


def _save_tokens(target: Target, renewed: Object) -> None:
    """A refresh token may be good for one use, so its successor goes back into the file, as with kubectl."""
    import yaml

    if target.user.file is None:
        return
    try:
        file = target.user.file.resolve()
        document = load_document(file.read_bytes())
        for entry in document["users"]:
            if dig(entry, "name") == target.user.name:
                dig(entry, "user", "auth-provider", "config", default={}).update(renewed)
        replace_file(file, yaml.safe_dump(document, sort_keys=False).encode(), mode=file.stat().st_mode)
    except OSError as error:
        raise CredentialsFailed(f"cannot save the renewed token in {target.user.file}: {error.strerror}.") from None


def key_pair_of(user: Object) -> KeyPair | None:
    certificate, key = pem_field(user, "client-certificate"), pem_field(user, "client-key")
    if certificate and not key:
        raise BadKubeconfig("the kubeconfig's user has a `client-certificate` but no `client-key`.")
    return KeyPair(certificate, key) if certificate and key else None


def tls_context(cluster: Object, key_pair: KeyPair | None) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict checks refuse cluster CAs that kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.get("insecure-skip-tls-verify"):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority := pem_field(cluster, "certificate-authority"):
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise BadKubeconfig("the kubeconfig's `certificate-authority` is not a PEM certificate.") from None
    else:
        context.load_default_certs()
    if key_pair:
        _present(context, key_pair)
    return context


def pem_field(entry: Object, name: str) -> bytes | None:
    """The content of `NAME-data`, or else of the file that `NAME` points at."""
    try:
        if encoded := entry.get(f"{name}-data"):
            return base64.b64decode("".join(encoded.split()), validate=True)
        return Path(entry[name]).read_bytes() if name in entry else None
    except (binascii.Error, ValueError):
        raise BadKubeconfig(f"the kubeconfig's `{name}-data` is not base64.") from None
    except OSError as error:
        raise BadKubeconfig(f"cannot read the kubeconfig's `{name}` {entry[name]}: {error.strerror}.") from None


def _present(context: ssl.SSLContext, key_pair: KeyPair) -> None:
    # OpenSSL reads keys only from files. This one is private to the user, and lasts for one call.
    with private_folder() as folder:
        file = folder / "client.pem"
        file.write_bytes(key_pair.certificate + b"\n" + key_pair.key)
        try:
            context.load_cert_chain(file, password="")  # Without a password, OpenSSL would ask the terminal for one.
        except ssl.SSLError:
            raise BadKubeconfig("the client certificate and key must be a matching, unencrypted PEM pair.") from None
