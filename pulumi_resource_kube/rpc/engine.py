"""Calls back to the engine: log messages, and a check that it is still there."""

import asyncio
import contextlib
from collections.abc import Callable

import grpc

from pulumi_resource_kube.rpc.protocol import call, dial
from pulumi_resource_kube.rpc.protocol import engine as messages

_LOG = "/pulumirpc.Engine/Log"
_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_CALL_TIMEOUT_SECONDS = 10.0
_HEALTH_INTERVAL_SECONDS = 1.0
_MISSES_BEFORE_GONE = 2
_DEBUG_INTERVAL_SECONDS = 0.5


class Engine:
    def __init__(self, address: str | None) -> None:
        self._launched_us = address is not None
        self._channel = dial(address) if address else None
        self._said: set[str] = set()
        self.debug_log = DebugLog(self)

    async def attach(self, address: str) -> None:
        """A plugin started by hand serves one engine after another."""
        if address and not self._launched_us:
            await self.close()
            self._channel = dial(address)
            self._said.clear()

    def is_news(self, message: str) -> bool:
        news = message not in self._said
        self._said.add(message)
        return news

    async def log(self, request: messages.LogRequest) -> None:
        if self._channel is not None:
            # A lost message is no reason to fail the write it is about.
            with contextlib.suppress(grpc.RpcError):
                await call(self._channel, _LOG, request.SerializeToString(), timeout=_CALL_TIMEOUT_SECONDS)

    async def call_when_gone(self, callback: Callable[[], None]) -> None:
        """The engine never checks on its plugins, and one that is killed leaves them running."""
        if self._channel is None:
            return
        misses = 0
        while misses < _MISSES_BEFORE_GONE:
            await asyncio.sleep(_HEALTH_INTERVAL_SECONDS)
            try:
                await call(self._channel, _HEALTH_CHECK, b"", timeout=_CALL_TIMEOUT_SECONDS)
                misses = 0
            except grpc.aio.AioRpcError as error:
                # A slow or suspended engine is still there. Only a closed port says otherwise.
                misses = misses + 1 if error.code() is grpc.StatusCode.UNAVAILABLE else 0
        callback()

    async def close(self) -> None:
        """A call that is still running may log yet, and a closed channel would raise."""
        channel, self._channel = self._channel, None
        if channel is not None:
            await channel.close()


class DebugLog:
    """The lines that `pulumi --debug` shows.

    The engine does not tell a plugin whether it will show them, and a message costs about as much as an API request.
    So the lines of all calls go together: at intervals, and when no call is left, after which the engine may exit.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lines: list[str] = []
        self._open_calls = 0
        self._timer: asyncio.Task[None] | None = None
        self._in_order = asyncio.Lock()

    def add(self, line: str) -> None:
        self._lines.append(line)
        if self._timer is None or self._timer.done():
            self._timer = asyncio.create_task(self._send_at_intervals())

    def call_began(self) -> None:
        self._open_calls += 1

    async def call_ended(self) -> None:
        self._open_calls -= 1
        if not self._open_calls:
            await self._send()

    async def _send_at_intervals(self) -> None:
        while self._lines:
            await asyncio.sleep(_DEBUG_INTERVAL_SECONDS)
            await self._send()

    async def _send(self) -> None:
        async with self._in_order:
            if self._lines:
                text = "\n".join(self._lines)
                self._lines = []
                await self._engine.log(messages.LogRequest(severity=messages.DEBUG, message=text))


class ResourceLog:
    """The `Reporter` of one call. Messages go out in order, in the background. `reword` removes secrets."""

    def __init__(self, engine: Engine, urn: str, reword: Callable[[str], str]) -> None:
        self._engine = engine
        self._urn = urn
        self._reword = reword
        self._status = ""
        self._sending: asyncio.Task[None] | None = None
        engine.debug_log.call_began()

    def debug(self, message: str) -> None:
        name = self._urn.split("::", 3)[-1]
        self._engine.debug_log.add(f"{name}: {self._reword(message)}" if name else self._reword(message))

    def status(self, message: str) -> None:
        if message != self._status:
            self._status = message
            self._send(messages.INFO, message, ephemeral=True)

    def info(self, message: str) -> None:
        self._send(messages.INFO, message)

    def warn(self, message: str) -> None:
        self._send(messages.WARNING, message)

    def warn_once(self, message: str) -> None:
        if self._engine.is_news(message):
            self.warn(message)

    def error(self, message: str) -> None:
        self._send(messages.ERROR, message)

    async def flush(self) -> None:
        self.status("")  # or the last word on a finished wait would be what it was waiting for
        await self._engine.debug_log.call_ended()
        if self._sending is not None:
            await self._sending

    def _send(self, severity: "messages.LogSeverity.ValueType", message: str, *, ephemeral: bool = False) -> None:
        request = messages.LogRequest(
            severity=severity, message=self._reword(message), urn=self._urn, ephemeral=ephemeral
        )
        self._sending = asyncio.create_task(self._send_after(self._sending, request))

    async def _send_after(self, previous: asyncio.Task[None] | None, request: messages.LogRequest) -> None:
        if previous is not None:
            await previous
        await self._engine.log(request)
