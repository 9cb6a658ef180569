"""One attempt at one HTTP request, through any proxy. Importing this module imports aiohttp."""

import asyncio
import asyncio.sslproto
import contextlib
import errno
import os
import socket
import ssl
import time
from collections.abc import AsyncGenerator
from typing import Any

from yarl import URL

from pulumi_resource_kube import __version__
from pulumi_resource_kube.cluster.errors import BadKubeconfig, ClusterError, ConnectionLost, Unreachable
from pulumi_resource_kube.cluster.kubeconfig import Target
from pulumi_resource_kube.cluster.messages import Reply, Request, error_from_reply
from pulumi_resource_kube.cluster.proxies import proxy_from_environment
from pulumi_resource_kube.cluster.tls import Authentication, public_roots, without_system_roots
from pulumi_resource_kube.model.operation import Reporter, milliseconds_since

# It would load the system's certificates twice, which is half of its import. Each of our requests brings its own trust.
with without_system_roots():
    import aiohttp

USER_AGENT = f"pulumi-resource-kube/{__version__}"
CONNECT_SECONDS = 10
WATCH_SILENCE_SECONDS = 90  # The server sends a bookmark every minute.
MAX_IN_FLIGHT = 64
# asyncio keeps a buffer of this size for each connection, and allocates another for each read. Its default is 256 kB,
# and a TLS record holds at most 16.
asyncio.sslproto.SSLProtocol.max_size = 2**14

# Any other number, such as that of a missing network or a resolver that does not answer, is a fault on this machine.
_NOBODY_THERE = {
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.EHOSTUNREACH: "no route to host",
    errno.ETIMEDOUT: "connection timed out",
}
# Asynchronous sockets on Windows report these under numbers that Python does not translate.
_FROM_WINDOWS = {1225: errno.ECONNREFUSED, 64: errno.ECONNRESET, 1232: errno.EHOSTUNREACH, 121: errno.ETIMEDOUT}

_PROXY_LOGIN = "Check the proxy, and any login for it, in `proxy-url` or HTTPS_PROXY."
_SOCKS_PORT = 1080
FAULTS = (aiohttp.ClientError, OSError, asyncio.IncompleteReadError)  # TimeoutError is an OSError.


class SocksFault(aiohttp.ClientError):
    pass


class Transport:
    def __init__(self, target: Target) -> None:
        self._server = target.server
        self._base = str(URL(target.server)).rstrip("/")
        self._server_name = target.cluster.get("tls-server-name")
        self._proxy = _checked_proxy(target.cluster.get("proxy-url") or proxy_from_environment(target.server))
        # The pool has no limit of its own, so that watches, which take no slot, can never use it up.
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._session = _session_through(self._proxy)
        # aiohttp would repeat a PUT or DELETE by itself, and we must know of every attempt.
        self._session._retry_connection = False

    async def send(self, request: Request, identity: Authentication, seconds: float, report: Reporter) -> Reply:
        timeout = aiohttp.ClientTimeout(total=seconds, connect=min(CONNECT_SECONDS, seconds / 2))
        async with self._slots:
            started = time.monotonic()
            outcome = "abandoned"
            try:
                async with self._open(request, identity, timeout) as response:
                    reply = await _whole(response, request.most_bytes)
                outcome = str(reply.code)
                return reply
            except FAULTS as fault:
                outcome = describe_fault(fault)
                raise self._explained(fault) from None
            finally:
                _log(report, request, outcome, started)

    async def lines(
        self, request: Request, identity: Authentication, seconds: float, report: Reporter
    ) -> AsyncGenerator[bytes]:
        """The whole lines of a reply that begins within `seconds`, until it ends, breaks or falls silent."""
        started = time.monotonic()
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=WATCH_SILENCE_SECONDS)
        try:
            async with asyncio.timeout(seconds) as beginning, self._open(request, identity, timeout) as response:
                _log(report, request, response.status, started)
                if response.status != 200:
                    raise error_from_reply(await _whole(response))
                beginning.reschedule(None)
                # aiohttp's own line reader refuses long lines, and an event is as long as its object.
                pending = bytearray()
                with contextlib.suppress(*FAULTS):
                    async for chunk in response.content.iter_any():
                        *ends, rest = chunk.split(b"\n")
                        for end in ends:
                            yield bytes(pending + end)
                            pending.clear()
                        pending += rest
        except FAULTS as fault:
            _log(report, request, describe_fault(fault), started)
            raise self._explained(fault) from None

    async def close(self) -> None:
        await self._session.close()

    def _open(
        self, request: Request, identity: Authentication, timeout: aiohttp.ClientTimeout
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse, Any]:
        headers = [("User-Agent", USER_AGENT), ("Accept", request.accept), *identity.headers]
        if request.body is not None:
            headers.append(("Content-Type", request.content_type))
        if request.etag:
            headers.append(("If-None-Match", request.etag))
        return self._session.request(
            request.method,
            URL(self._base + request.path, encoded=True),
            data=request.body,
            headers=headers,
            ssl=identity.tls or public_roots(),  # A plain HTTP server may be behind an HTTPS proxy.
            server_hostname=self._server_name if identity.tls else None,
            timeout=timeout,
            allow_redirects=False,
            max_field_size=2**16,  # A warning may quote a long value.
            max_headers=1024,  # Each warning is a header.
        )

    def _explained(self, fault: Exception) -> ClusterError:
        error = self._described(fault)
        if self._proxy or _errno_of(fault) not in (*_NOBODY_THERE, socket.EAI_NONAME, None):
            error.cluster_is_gone = False
        return error

    def _described(self, fault: Exception) -> ClusterError:
        place = f"the cluster at {self._server}"
        way_out = "Check that it is running, and that the kubeconfig names the right one."
        if self._proxy:
            place += f" through the proxy {self._proxy.with_user(None)}"
            way_out = "Check that both are running, and the proxy in `proxy-url` or HTTPS_PROXY."
        match fault:
            case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
                return ClusterError(
                    f"cannot trust {place}: {str(getattr(cause, 'verify_message', cause)).rstrip('.')}. "
                    "Check `certificate-authority` and `tls-server-name` in the kubeconfig."
                )
            case aiohttp.ClientSSLError(os_error=ssl.SSLError() as cause) if not isinstance(cause, ssl.SSLEOFError):
                return ClusterError(f"TLS with {place} failed: {cause.reason}. Check `server` in the kubeconfig.")
            case aiohttp.ClientHttpProxyError(status=status) if status < 500:
                return ClusterError(f"cannot reach {place}: the proxy refused with HTTP {status}. {_PROXY_LOGIN}")
            case aiohttp.ClientHttpProxyError() | aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return Unreachable(f"cannot reach {place}: {describe_fault(fault)}. {way_out}")
            case aiohttp.ClientOSError(__cause__=ssl.SSLError(reason=str(reason))) if "CERTIFICATE" in reason:
                # Under TLS 1.3 this refusal comes after the handshake, and must not pass for a lost connection.
                return ClusterError(f"{place} refused the client certificate, or the lack of one: {reason}.")
            case SocksFault():
                return Unreachable(f"cannot reach {place}: {describe_fault(fault)}. {way_out}")
        return ConnectionLost(f"lost the connection to {place}: {describe_fault(fault)}.")


def session_for(url: str) -> aiohttp.ClientSession:
    return _session_through(_checked_proxy(proxy_from_environment(url)))


def _session_through(proxy: URL | None) -> aiohttp.ClientSession:
    if proxy and proxy.scheme == "socks5":
        pool = _socks_pool(proxy)
        proxy = None
    else:
        pool = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=pool, proxy=proxy, cookie_jar=aiohttp.DummyCookieJar())


def _socks_pool(proxy: URL) -> aiohttp.TCPConnector:
    import aiohttp_socks as socks  # Few runs need it, and it would add a fifth to this module's import.

    class Pool(socks.ProxyConnector):
        async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
            try:
                return await super().connect(*arguments, **options)
            except (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError) as fault:
                raise SocksFault(str(fault)) from None

    return Pool.from_url(str(proxy), rdns=True, limit=0)


def _log(report: Reporter, request: Request, outcome: int | str, started: float) -> None:
    report.debug(f"{request} -> {outcome} ({milliseconds_since(started)})")


def describe_fault(fault: Exception) -> str:
    """aiohttp's own text may quote a URL, with a password or token in it."""
    match fault:
        case SocksFault():
            return str(fault)
        case TimeoutError():
            return "no answer in time"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {fault.status}"
        case aiohttp.ClientConnectorDNSError():
            return f"the name {fault.host} does not resolve"
        case aiohttp.ClientConnectorCertificateError():
            return f"its certificate is not trusted ({getattr(fault.certificate_error, 'verify_message', '')})"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case OSError() if (number := _errno_of(fault)) and not isinstance(fault.__cause__ or fault, ssl.SSLError):
            return _NOBODY_THERE.get(number) or os.strerror(number).lower()
        case aiohttp.ClientResponseError():
            return "the reply is not valid HTTP"
    return "it closed before the reply was complete"


def _errno_of(fault: Exception) -> int | None:
    return _FROM_WINDOWS.get(getattr(fault.__cause__ or fault, "winerror", 0)) or getattr(fault, "errno", None)


def _checked_proxy(proxy: str | None) -> URL | None:
    if not proxy:
        return None
    with contextlib.suppress(ValueError):
        url = URL(proxy)
        if url.scheme in ("socks5", "socks5h") and url.host:  # To Go they are one: the proxy resolves the name.
            return url.with_scheme("socks5").with_port(url.port or _SOCKS_PORT)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise BadKubeconfig(
        "the proxy in `proxy-url` or HTTPS_PROXY must be like http://HOST:PORT, with http, https, socks5 or socks5h."
    )


async def _whole(response: aiohttp.ClientResponse, most_bytes: int | None = None) -> Reply:
    headers = response.headers
    return Reply(
        response.status,
        await (_at_most(most_bytes, response) if most_bytes else response.read()),
        headers.getall("Warning", ()),
        headers.get("Retry-After"),
        headers.get("ETag"),
        headers.get("X-Kubernetes-PF-FlowSchema-UID"),
        headers.get("Date"),
        headers.get("Content-Type"),
    )


async def _at_most(most_bytes: int, response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > most_bytes:
            raise ClusterError(f"the reply is longer than {most_bytes:,} bytes.")
    return bytes(body)
