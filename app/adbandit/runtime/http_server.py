"""uvicorn, with what it needs to face the open internet. No other module leans on its internals.

uvicorn's httptools protocol sets no bound on the size of a head, on pipelined requests or on a
client that stalls, and it drops the body of a request that offers an upgrade. Its h11 protocol is
too slow for an ad server, and its zttp protocol rests on a parser that is still experimental.
"""

import asyncio
import socket
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import httptools
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from adbandit.runtime.http_connections import STALL_SECONDS, Connections

MAX_HEAD_BYTES = 64 * 1024
MAX_UNPARSED_BYTES = 64 * 1024
"""The socket is not read while more than this waits. It is uvicorn's own bound on unread bodies."""
SLICE_BYTES = 1024
"""The parser gets this much at a time, as tiny requests take 100 times their size once parsed."""
PROGRESS_BYTES = 500 * STALL_SECONDS
"""This much of a request is progress. The rate is the default of Apache's mod_reqtimeout."""


class HttpServer(uvicorn.Server):
    """Serves `app` on the sockets given to `run`, and calls `on_start` once it does."""

    def __init__(
        self, app: ASGIApp, idle_seconds: int, drain_seconds: int, on_start: Callable[[], None]
    ) -> None:
        self.connections = Connections(idle_seconds)
        self._on_start = on_start
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="on",
                loop="uvloop",
                http=cast(type[asyncio.Protocol], partial(HttpProtocol, self.connections)),
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=drain_seconds,
            )
        )

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.connections.tick_every_second()
        self._on_start()

    def stop(self) -> None:
        """Take no more connections, and let `run` return once those in flight are answered."""
        self.should_exit = True


class HttpProtocol(HttpToolsProtocol):
    """One connection. httptools calls the `on_...` methods, except uvicorn's for a response."""

    def __init__(self, connections: Connections, **options: Any) -> None:
        super().__init__(**options)
        self._connections = connections
        self._unparsed = bytearray()
        self._in_request = False
        self._answers_owed = 0  # It is -1 if a request has been answered before its end.
        self._head_bytes = 0  # A chunked body's trailers count as a head.
        self._bytes_since_progress = 0
        self._unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._socket, self._gate = transport, Gate(transport, self._parse)
        super().connection_made(cast(asyncio.Transport, self._gate))
        # It reaches each request as `scope["state"]`, so that an ad nobody gets is not billed.
        self.app_state = {**self.app_state, "hung_up": transport.is_closing}
        if not self._connections.admit(self):
            self._refuse("503 Service Unavailable", "too many connections", "retry-after: 1\r\n")

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.remove(self)
        self._unparsed.clear()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._bytes_since_progress += len(data)
        self._unparsed += data
        self._parse()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_request, self._bytes_since_progress = True, 0
        self._connections.restart_wait(self)

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._head_bytes = 0

    def on_message_complete(self) -> None:
        self._in_request, self._head_bytes = False, 0
        if not self.parser.should_upgrade():
            super().on_message_complete()
            self._answers_owed += 1

    def on_response_complete(self) -> None:
        self._gate.flush()
        # Otherwise uvicorn would only set its idle timer, at a tenth of its cost for a request.
        if self.pipeline or self._gate.paused:
            super().on_response_complete()
        self._answers_owed -= 1
        self._connections.restart_wait(self)
        if self._unparsed:
            self._parse()

    def timeout_keep_alive_handler(self) -> None:
        """Do nothing, as `Connections` times every wait, and uvicorn only that after an answer."""

    def check_progress(self) -> None:
        unsent = self._socket.get_write_buffer_size()
        if unsent != self._unsent_bytes or self._bytes_since_progress >= PROGRESS_BYTES:
            self._unsent_bytes, self._bytes_since_progress = unsent, 0
            self._connections.restart_wait(self)

    def waits_for_client(self) -> bool:
        return self._wants_data() or self._socket.get_write_buffer_size() > 0

    def is_idle(self) -> bool:
        return not (self._in_request or self._answers_owed or self._unsent_bytes)

    def abort(self) -> None:
        self._socket.abort()

    def _wants_data(self) -> bool:
        return self._answers_owed <= 0 and not self._gate.paused

    def _parse(self) -> None:
        """Parse until an answer is owed. The rest waits, here and then in the client's socket."""
        while self._unparsed and self._wants_data() and not self._socket.is_closing():
            data = self._unparsed[:SLICE_BYTES]
            del self._unparsed[:SLICE_BYTES]
            self._head_bytes += len(data)
            try:
                self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                self._decline_upgrade(data[offer.args[0] :])
            except httptools.HttpParserError:
                self._refuse("400 Bad Request", "this is not a valid HTTP request")
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse("431 Request Header Fields Too Large", "the headers are too large")
        # Reading goes on below the bound, as that is how a caller is seen to hang up.
        if len(self._unparsed) > MAX_UNPARSED_BYTES:
            self._socket.pause_reading()
        else:
            self._socket.resume_reading()

    def _decline_upgrade(self, rest: bytearray) -> None:
        """Parse the request again without its offer, at which the parser skips the body.

        Java's HttpClient offers h2c by default.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self._refuse("400 Bad Request", "this is not a proxy")
            return
        kept = b"".join(b"%s: %s\r\n" % each for each in self.headers if each[0] != b"upgrade")
        self._unparsed[:0] = b"%s %s HTTP/%s\r\n%s\r\n%s" % (method, self.url, version, kept, rest)
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.

    def _refuse(self, status: str, detail: str, headers: str = "") -> None:
        body = f'{{"detail":"{detail}"}}'
        self._gate.write(
            f"HTTP/1.1 {status}\r\n{headers}connection: close\r\ncache-control: no-store\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        )
        self._gate.close()


class Gate:
    """The transport as uvicorn sees it. A pause stops the parser, and leaves the socket alone.

    It sends the head of a successful answer with the body, which saves a system call.
    """

    def __init__(self, transport: asyncio.Transport, on_resume: Callable[[], None]) -> None:
        self.paused = False
        self.is_closing = transport.is_closing
        self.get_extra_info = transport.get_extra_info
        self._transport = transport
        self._on_resume = on_resume
        self._head = b""

    def pause_reading(self) -> None:
        self.paused = True

    def resume_reading(self) -> None:
        self.paused = False
        asyncio.get_running_loop().call_soon(self._on_resume)

    def write(self, data: bytes) -> None:
        head, self._head = self._head, b""
        if not head and data.startswith(b"HTTP/1.1 200"):
            self._head = data
        elif not self.is_closing():
            self._transport.write(head + data)

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()
