"""The `oidc` auth provider, as in client-go. A refresh token may be good for one use, so its successor is saved."""

import asyncio
import base64
import contextlib
import json
import ssl
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import yaml

from pulumi_resource_kube.cluster.errors import BadKubeconfig, CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import NamedEntry, first_document, read_kubeconfig
from pulumi_resource_kube.cluster.tls import tls_context
from pulumi_resource_kube.cluster.transport import FAULTS, USER_AGENT, describe_fault, session_for
from pulumi_resource_kube.model.files import replace_file
from pulumi_resource_kube.model.values import Object, dig

EARLY_SECONDS = 10
ISSUER_SECONDS = 30

_TOKENS = ("id-token", "refresh-token")
_CLIENT_FAULTS = ("invalid_client", "unauthorized_client")
_ISSUER = ("idp-issuer-url", "client-id")


async def id_token(user: NamedEntry) -> str:
    config = _config(user)
    if not _is_usable(config) and user.file:
        # Another provider's process, or kubectl, may have used our refresh token and saved the next.
        config.update(_tokens_in(user.file, user.name, config))
    if not _is_usable(config):
        _save(user, await _renewed(config))
    return str(config["id-token"])


def usable_until(token: str) -> float:
    try:
        _, claims, _ = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)) - EARLY_SECONDS
    except (AttributeError, TypeError, ValueError):
        raise CredentialsFailed("the oidc auth provider's `id-token` is not a JWT. Log in again.") from None


@contextlib.contextmanager
def keeping_renewals(user: NamedEntry, copy: Path, name_in_copy: str) -> Iterator[None]:
    """A tool that outlasts the token saves the next ones in its own copy of the kubeconfig."""
    config = _config(user)
    lent = _tokens_in(copy, name_in_copy, config)
    try:
        yield
    finally:
        returned = _tokens_in(copy, name_in_copy, config)
        if returned != lent:
            _save(user, returned)


def _config(user: NamedEntry) -> Object:
    config: Object = dig(user.fields, "auth-provider", "config", default={})
    return config


def _is_usable(config: Object) -> bool:
    token = config.get("id-token")
    return bool(token and time.time() < usable_until(token))


def _tokens_in(file: Path, name: str, config: Object) -> Object:
    """None of them if the file's user has gone, or now belongs to another issuer or client."""
    kubeconfig = read_kubeconfig(str(file))
    stored = _config(kubeconfig.users[name]) if kubeconfig and name in kubeconfig.users else {}
    if any(stored.get(key) != config[key] for key in _ISSUER):
        return {}
    return {key: stored[key] for key in _TOKENS if stored.get(key)}


async def _renewed(config: Object) -> Object:
    if not config.get("refresh-token"):
        raise CredentialsFailed("the oidc auth provider has no valid `id-token`, and no `refresh-token`. Log in again.")
    tls = _trust(config)
    discovery = config["idp-issuer-url"].removesuffix("/") + "/.well-known/openid-configuration"
    status, description = await _ask("GET", discovery, tls)
    endpoint = dig(description, "token_endpoint")
    if status != 200 or not isinstance(endpoint, str):
        raise CredentialsFailed(f"the oidc issuer named no token endpoint (HTTP {status}). Check `idp-issuer-url`.")

    grant = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client = config["client-id"]
    secret = config.get("client-secret") or ""
    basic = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
    status, answer = await _ask("POST", endpoint, tls, grant, Authorization=f"Basic {basic}")
    if status != 200 or dig(answer, "error"):
        # Some issuers want the client in the form, and do not say so.
        form = grant | {"client_id": client} | ({"client_secret": secret} if secret else {})
        status, answer = await _ask("POST", endpoint, tls, form)
    if status != 200 or not isinstance(dig(answer, "id_token"), str):
        cause = dig(answer, "error") or f"HTTP {status}"  # Its description may quote the refresh token.
        way_out = "Check `client-id` and `client-secret`." if cause in _CLIENT_FAULTS else "Log in again."
        raise CredentialsFailed(f"the oidc issuer gave no new ID token ({cause}). {way_out}")
    return {"id-token": answer["id_token"], "refresh-token": answer.get("refresh_token") or config["refresh-token"]}


def _trust(config: Object) -> ssl.SSLContext:
    names = ("certificate-authority", "certificate-authority-data")
    try:
        return tls_context({name: config[f"idp-{name}"] for name in names if config.get(f"idp-{name}")}, None)
    except BadKubeconfig as error:
        raise BadKubeconfig(str(error).replace("`certificate-authority", "`idp-certificate-authority")) from None


async def _ask(
    method: str, url: str, tls: ssl.SSLContext, form: Object | None = None, **headers: str
) -> tuple[int, Any]:
    """The reply's status, and its JSON if it is that. A form holds credentials, and follows no redirect."""
    headers |= {"User-Agent": USER_AGENT, "Accept": "application/json"}
    try:
        async with (
            asyncio.timeout(ISSUER_SECONDS),
            session_for(url) as session,
            session.request(method, url, data=form, headers=headers, ssl=tls, allow_redirects=not form) as response,
        ):
            body = await response.read()
    except (*FAULTS, ValueError) as fault:
        is_url_wrong = isinstance(fault, ValueError) and not isinstance(fault, OSError)
        cause = "its URL is not valid" if is_url_wrong else describe_fault(fault)
        raise CredentialsFailed(
            f"cannot ask the oidc issuer for a new token: {cause}. "
            "Check `idp-issuer-url` and `idp-certificate-authority` in the kubeconfig."
        ) from None
    try:
        return response.status, json.loads(body)
    except ValueError:
        return response.status, None


def _save(user: NamedEntry, tokens: Object) -> None:
    _config(user).update(tokens)
    if user.file is None:
        return
    try:
        file = user.file.resolve()
        document = first_document(file.read_bytes())
        for entry in document["users"]:
            if dig(entry, "name") == user.name:
                dig(entry, "user", "auth-provider", "config", default={}).update(tokens)
        replace_file(file, yaml.safe_dump(document, sort_keys=False).encode(), mode=file.stat().st_mode)
    except OSError as error:
        raise CredentialsFailed(f"cannot save the renewed token in {user.file}: {error.strerror}.") from None
