"""uvicorn, bounded and made quicker. No other module leans on its internals.

Stock uvicorn lets connections grow in number, age and size of headers, sends an answer's head and
body in a system call each, and drops the body of a request that offers an upgrade.
"""

import asyncio
import heapq
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import httptools
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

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

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # It reaches each request as `scope["state"]`, so that an ad nobody gets is not billed.
        self.app_state = {**self.app_state, "hung_up": transport.is_closing}
        self._writes = JoinedWrites(transport)
        self.transport = cast(asyncio.Transport, self._writes)
        self._idle_since = self.loop.time()
        limit = _connection_limit()
        if len(self.connections) > limit and not self._drop_idle(limit // 10 + 1):
            self._refuse("503 Service Unavailable", "too many connections", "retry-after: 1\r\n")
        else:
            self._close_at(self._idle_since + self.timeout_keep_alive)

    def data_received(self, data: bytes) -> None:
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

    def on_response_complete(self) -> None:
        self._writes.flush()
        self._idle_since = self.loop.time()
        super().on_response_complete()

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
        # Only a connection that waits for its client has a timer.
        waiting = [other for other in others if other.timeout_keep_alive_task]
        for other in heapq.nsmallest(count, waiting, key=lambda each: each._idle_since):
            others.discard(other)
            other.transport.close()
        return bool(waiting)

    def _close_at(self, deadline: float) -> None:
        """The timer is cancelled whenever more data arrives."""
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
