"""Carries a request through to its reply: credentials, throttling, retries, the deadline, Cancel and warnings."""

import asyncio
import contextlib
import copy
import re
import time
from collections.abc import AsyncGenerator, Coroutine
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from pulumi_resource_kube.cluster.credentials import LOG_IN_FIRST, Credentials
from pulumi_resource_kube.cluster.errors import ClusterError, CredentialsFailed, Unauthorized, Unreachable
from pulumi_resource_kube.cluster.kubeconfig import Target
from pulumi_resource_kube.cluster.messages import Reply, Request, error_from_reply
from pulumi_resource_kube.cluster.retry import TOO_MANY_REQUESTS, Attempts, Throttle
from pulumi_resource_kube.cluster.tls import Authentication
from pulumi_resource_kube.cluster.transport import Transport
from pulumi_resource_kube.model.errors import Cancelled
from pulumi_resource_kube.model.operation import Operation, Reporter
from pulumi_resource_kube.model.settings import Settings

T = TypeVar("T")

_NOT_IN_CLEAR = "the server wants credentials, and none are sent over http. Use https in the kubeconfig's `server`."

REQUEST_SECONDS = 65.0  # The server gives up on a request after a minute, and says why.
WATCH_OPENING_SECONDS = 20.0  # A busy server may queue a request for 15.
GRACE_SECONDS = 10.0  # What a request gets when the deadline is nearer than that, or has passed.
# A cluster that was never reached stays unreachable for this many times as long as it took to find that out.
UNREACHABLE_MEMORY = 20

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Client:
    def __init__(self, target: Target, settings: Settings) -> None:
        self._transport = Transport(target)
        self._credentials = Credentials(target)
        self._throttle = Throttle(settings.client.qps, settings.client.burst) if settings.client.qps else None
        self._request_seconds = settings.client.timeout or REQUEST_SECONDS
        self._hide_deprecations = settings.suppress_deprecation_warnings
        self._reached = False
        self._unreachable: Unreachable | None = None
        self._unreachable_until = 0.0
        self._date: str | None = None
        self._dated_at = 0.0

    async def call(self, request: Request, operation: Operation) -> Reply:
        """The successful reply. Raises the last error once trying again is no use."""
        attempts = Attempts(request)
        started = time.monotonic()
        if self._unreachable and not self._reached and started < self._unreachable_until:
            raise copy.copy(self._unreachable)
        while True:
            retry_after = None
            try:
                reply = await self._send_as_current_user(request, operation)
                if reply.code < 300 or reply.code == 304:
                    self._reached = True
                    self._date = reply.date
                    self._dated_at = time.monotonic()
                    return reply
                self._reached |= reply.code == TOO_MANY_REQUESTS or reply.document().get("kind") == "Status"
                retry_after = reply.retry_after
                raise error_from_reply(reply)
            except ClusterError as error:
                elapsed = time.monotonic() - started
                pause = attempts.pause_after(error, reached=self._reached, elapsed=elapsed, retry_after=retry_after)
                if pause is None or pause >= operation.remaining:
                    if isinstance(error, Unreachable):
                        self._unreachable = Unreachable(error.args[0])
                        self._unreachable.cluster_is_gone = error.cluster_is_gone
                        self._unreachable_until = time.monotonic() + elapsed * UNREACHABLE_MEMORY
                    raise
                await _pause_after(error, pause, request, operation)

    async def lines(self, request: Request, report: Reporter) -> AsyncGenerator[bytes]:
        """A streamed reply. It may serve many operations, so it has no deadline, and its reader does the retrying."""
        seconds = min(self._request_seconds, WATCH_OPENING_SECONDS)
        for last_try in (False, True):
            identity = await self._credentials.identity(report)
            try:
                async with contextlib.aclosing(self._transport.lines(request, identity, seconds, report)) as lines:
                    async for line in lines:
                        yield line
                return
            except Unauthorized:
                if last_try:
                    raise
                self._credentials.refused(identity)

    def server_time(self) -> datetime:
        """By the last reply's date, so up to a second behind. Our own clock may be wrong by any amount."""
        try:
            dated = parsedate_to_datetime(self._date or "").replace(tzinfo=UTC)
        except ValueError:
            return datetime.now(UTC)
        return dated + timedelta(seconds=time.monotonic() - self._dated_at)

    async def close(self) -> None:
        self._credentials.close()
        await self._transport.close()

    async def _send_as_current_user(self, request: Request, operation: Operation) -> Reply:
        identity = await self.identity(operation)
        reply = await self._send(request, identity, operation)
        if reply.code == 401:
            if identity.tls is None:
                raise CredentialsFailed(_NOT_IN_CLEAR)
            operation.report.debug(f"retrying {request} with new credentials")
            self._credentials.refused(identity)
            reply = await self._send(request, await self.identity(operation), operation)
        for header in reply.warnings:
            for quoted in _WARNING.findall(header):
                if not (self._hide_deprecations and "deprecated" in quoted.lower()):
                    operation.report.warn_once(re.sub(r"\\(.)", r"\1", quoted))
        return reply

    async def _send(self, request: Request, identity: Authentication, operation: Operation) -> Reply:
        if self._throttle and (turn := self._throttle.reserve(time.monotonic())):
            await operation.pause(turn)
        if operation.cancelled.is_set():
            raise Cancelled
        seconds = min(self._request_seconds, max(operation.remaining, GRACE_SECONDS))
        sending = self._transport.send(request, identity, seconds, operation.report)
        # A write in flight is left to finish, so that what it made gets into state.
        return await (sending if request.writes else _unless_cancelled(sending, operation))

    async def identity(self, operation: Operation) -> Authentication:
        if current := self._credentials.at_hand():
            return current
        try:
            async with asyncio.timeout(max(operation.remaining, GRACE_SECONDS)):
                return await _unless_cancelled(self._credentials.identity(operation.report), operation)
        except TimeoutError:
            raise CredentialsFailed(f"the login did not finish in time. {LOG_IN_FIRST}") from None


async def _pause_after(error: ClusterError, seconds: float, request: Request, operation: Operation) -> None:
    operation.report.status(f"Retrying: {error.args[0]}")
    try:
        await operation.pause_to_retry(seconds, str(request))
    except Cancelled:
        if error.in_doubt:
            raise error from None
        raise


async def _unless_cancelled(work: Coroutine[Any, Any, T], operation: Operation) -> T:
    working, cancelled = asyncio.create_task(work), asyncio.create_task(operation.cancelled.wait())
    try:
        await asyncio.wait((working, cancelled), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise Cancelled
    finally:
        working.cancel()
        cancelled.cancel()
