"""Who we are to the API server, renewed when it expires or is refused."""

import asyncio
import base64
import math
import ssl
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pulumi_resource_kube.cluster.errors import BadKubeconfig, CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import Target
from pulumi_resource_kube.cluster.login import Login, log_in
from pulumi_resource_kube.cluster.tls import key_pair_of, tls_context
from pulumi_resource_kube.model.values import Object

TOKEN_FILE_SECONDS = 60
FAILURE_SECONDS = 5  # How long a failed login answers for every resource, so that it is not run once for each.

Headers = list[tuple[str, str]]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Identity:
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
