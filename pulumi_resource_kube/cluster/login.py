"""Credentials that a program or an identity provider hands out. The `kubernetes` package does the asking."""

import asyncio
import base64
import concurrent.futures
import copy
import json
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pulumi_resource_kube.cluster.errors import BadKubeconfig, CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import Target
from pulumi_resource_kube.cluster.tls import KeyPair, pem_field
from pulumi_resource_kube.model.values import Object, dig

AUTH_PROVIDER_SECONDS = 60  # The package renews these tokens some minutes ahead, whenever it is asked.


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    authorization: str | None = None
    key_pair: KeyPair | None = None
    expires: float = math.inf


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
        document = yaml.safe_load(target.user.file.read_bytes())
        for entry in document["users"]:
            if dig(entry, "name") == target.user.name:
                dig(entry, "user", "auth-provider", "config", default={}).update(renewed)
        target.user.file.write_text(yaml.safe_dump(document, sort_keys=False))
    except OSError as error:
        raise CredentialsFailed(f"cannot save the renewed token in {target.user.file}: {error.strerror}.") from None
