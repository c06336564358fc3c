"""uvicorn, bounded and made quicker. No other module leans on its internals.

Stock uvicorn lets connections grow in number, age and size of headers, sends an answer's head and
body in a system call each, and drops the body of a request that offers an upgrade.

It also spends more on a request than choosing an ad takes. So a public call that arrives in one
piece is answered *directly*: by the same route, but without uvicorn's ASGI cycle.
"""

import asyncio
import heapq
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, cast

import httptools
import uvicorn
from starlette.types import ASGIApp, Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from adbandit.api.application import Application
from adbandit.api.bodies import MAX_PUBLIC_BYTES
from adbandit.api.public.router import BODILESS, Reply, Route, answer
from adbandit.api.public.routes import router
from adbandit.runtime.whole_requests import RequestReader, head_of, lines

MAX_CONNECTIONS = 10_000
MAX_HEAD_BYTES = 64 * 1024
REQUEST_SECONDS = 30.0
# The rest of the process's files are for Redis, and for connections that are not yet admitted.
SHARE_OF_FILES = 0.75


class HttpServer(uvicorn.Server):
    """Serves `app` on the sockets given to `run`, and calls `on_start` once it does."""

    def __init__(
        self, app: ASGIApp, idle_seconds: int, drain_seconds: int, on_start: Callable[[], None]
    ) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="on",
                loop="uvloop",
                http=HttpProtocol,
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=idle_seconds,
                timeout_graceful_shutdown=drain_seconds,
            )
        )
        self._on_start = on_start
        _allow_open_files(round(MAX_CONNECTIONS / SHARE_OF_FILES) + 1)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()

    def stop(self) -> None:
        """Take no more connections, and let `run` return once those in flight are answered."""
        self.should_exit = True


class HttpProtocol(HttpToolsProtocol):
    """One connection."""

    _unfinished: object = None
    """The scope of a request that is arriving in pieces."""
    _unfinished_deadline = 0.0
    _head_bytes = 0
    _idle_since = 0.0
    """Finer than the loop's own time, by which connections within a millisecond would tie."""
    _reader: RequestReader | None = None
    _task: asyncio.Task[None] | None = None
    """It makes all the connection's direct answers, as a task for each would cost more."""
    _next: asyncio.Future[tuple[Route, Scope] | None]
    _answering = False
    """Whether a direct answer is being made. Data that comes meanwhile is `_postponed`."""
    _postponed = b""
    _default_headers: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # It reaches each request as `scope["state"]`, so that an ad nobody gets is not billed.
        self.app_state = {**self.app_state, "hung_up": transport.is_closing}
        self._writes = JoinedWrites(transport)
        self.transport = cast(asyncio.Transport, self._writes)
        self._socket = transport
        if isinstance(app := self.config.app, Application):
            addresses = {"client": self.client, "server": self.server, "scheme": self.scheme}
            self._reader = RequestReader({"app": app, "state": self.app_state, **addresses})
        self._idle_since = monotonic()
        limit = _connection_limit()
        if len(self.connections) > limit and not self._drop_idle(limit // 10 + 1):
            self._refuse("503 Service Unavailable", "too many connections", "retry-after: 1\r\n")
        else:
            self._close_at(self._idle_since + self.timeout_keep_alive)

    def data_received(self, data: bytes) -> None:
        if self._answering:
            self._postponed += data
            self.flow.pause_reading()
            return
        reader = self._reader
        if reader and len(data) <= MAX_PUBLIC_BYTES and self._is_between_requests():
            scope = reader.read(data)
            if scope and (route := router.find(scope["path"])):
                if self._task is None:
                    self._next = self.loop.create_future()
                    self._task = self.loop.create_task(self._answer_directly(reader))
                self._answering = True
                self._next.set_result((route, scope))
                return
        self._receive_for_asgi(data)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()
        if self._task and not self._next.done():
            self._next.set_result(None)

    def on_response_complete(self) -> None:
        self._writes.flush()
        self._idle_since = monotonic()
        super().on_response_complete()

    def timeout_keep_alive_handler(self) -> None:
        """Direct answers leave the timer running, so it may have to be set again."""
        now = self.loop.time()
        due = (now if self._answering else self._idle_since) + self.timeout_keep_alive
        if due > now and (self._answering or self._is_between_requests()):
            self._close_at(due)
        else:
            super().timeout_keep_alive_handler()

    def shutdown(self) -> None:
        if self._answering and self._reader:
            self._reader.keep_alive = False
        else:
            super().shutdown()

    def _is_between_requests(self) -> bool:
        """Whether uvicorn has no part of a request, and nothing of an answer is left to send."""
        cycle = self.cycle
        if cycle is None:
            return self.scope is None and not self.flow.write_paused
        is_done = cycle.scope is self.scope and cycle.response_complete and not cycle.more_body
        return is_done and not self.flow.write_paused

    async def _answer_directly(self, reader: RequestReader) -> None:
        while request := await self._next:
            route, scope = request
            try:
                reply = await answer(route, scope, reader.body)
                head = self._head(reply, reader.keep_alive)
            except Exception:
                self.logger.exception("Exception in a public route")
                self._refuse("500 Internal Server Error", "it failed; the log has the cause")
                return
            if self._socket.is_closing():
                return
            self._socket.write(head if scope["method"] == "HEAD" else head + reply.body)
            if not reader.keep_alive:
                self._socket.close()
                return
            self._answering, self._idle_since = False, monotonic()
            self._next = self.loop.create_future()
            if self._postponed:
                data, self._postponed = self._postponed, b""
                self.flow.resume_reading()
                self.data_received(data)

    def _head(self, reply: Reply, keep_alive: bool) -> bytes:
        if self._default_headers is not self.server_state.default_headers:
            self._default_headers = self.server_state.default_headers
            self._date = lines(self.server_state.default_headers)
        return b"%b%b%b%b\r\n" % (
            head_of(reply.status, tuple(reply.headers)),
            self._date,
            b"" if reply.status in BODILESS else b"content-length: %d\r\n" % len(reply.body),
            b"" if keep_alive else b"connection: close\r\n",
        )

    def _receive_for_asgi(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse("400 Bad Request", "this is not a valid HTTP request")
            return
        cycle = self.cycle
        head_is_whole = cycle is not None and cycle.scope is self.scope
        if head_is_whole and not cycle.more_body and not cycle.response_complete:
            return
        if self._unfinished is not self.scope or not self._unfinished_deadline:
            self._unfinished = self.scope
            self._unfinished_deadline = self.loop.time() + REQUEST_SECONDS
            self._head_bytes = 0
        elif not head_is_whole:
            self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse("431 Request Header Fields Too Large", "the headers are too large")
        else:
            self._close_at(self._unfinished_deadline)

    def _parse(self, data: bytes) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                # Java's HttpClient offers h2c by default, and the parser stops before the body.
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)

    def _should_upgrade(self) -> bool:
        """Makes uvicorn leave a request that offers an upgrade to `_parse`."""
        return True

    def _head_without_upgrade(self) -> bytes:
        kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if len(kept) == len(self.headers):
            raise httptools.HttpParserError("CONNECT")
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(kept))

    def _drop_idle(self, count: int) -> bool:
        """Close those that have waited longest for a request. Many share one search."""
        others = cast(set[HttpProtocol], self.connections)
        # uvicorn's cycle has a timer only while it waits for the client.
        waiting = [each for each in others if each.timeout_keep_alive_task and not each._answering]
        for other in heapq.nsmallest(count, waiting, key=lambda each: each._idle_since):
            others.discard(other)
            other.transport.close()
        return bool(waiting)

    def _close_at(self, deadline: float) -> None:
        """The timer is cancelled whenever uvicorn gets more data."""
        self.timeout_keep_alive_task = self.loop.call_at(deadline, self.timeout_keep_alive_handler)

    def _refuse(self, status: str, detail: str, headers: str = "") -> None:
        body = f'{{"detail":"{detail}"}}'
        self.transport.write(
            f"HTTP/1.1 {status}\r\n{headers}connection: close\r\ncache-control: no-store\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        )
        self.transport.close()


class JoinedWrites:
    """A transport that holds the head of a successful answer until the next write or `flush`."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.is_closing = transport.is_closing
        self._transport = transport
        self._held = b""

    def write(self, data: bytes) -> None:
        held, self._held = self._held, b""
        if not held and data.startswith(b"HTTP/1.1 200"):
            self._held = data
        elif not self.is_closing():
            self._transport.write(held + data)

    def flush(self) -> None:
        if self._held:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


def _connection_limit() -> int:
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return MAX_CONNECTIONS if files < 0 else min(MAX_CONNECTIONS, int(files * SHARE_OF_FILES))


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard), hard))
