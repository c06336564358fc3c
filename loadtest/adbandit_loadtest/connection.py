"""Keep-alive HTTP/1.1 on httptools, which never sends a request twice.

A general client repeats a GET on a dropped connection, unknown to the ledger. It also took more
CPU for a request than the service did to answer it.
"""

import asyncio
import ssl
from time import monotonic
from typing import cast
from urllib.parse import urlsplit

from httptools import HttpParserError, HttpResponseParser

# Shorter than any server's own limit, so that a request never meets a connection being closed.
IDLE_SECONDS = 2.0


class Origin:
    """One address, and as many connections to it as there are requests at a time."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._address = parts.hostname or "", parts.port or (443 if self._tls else 80)
        self._prefix = parts.path.rstrip("/")
        self._host = parts.netloc.rpartition("@")[2]
        self._idle: list[_Connection] = []

    async def request(
        self, method: str, path: str, headers: str, body: bytes, seconds: float
    ) -> tuple[int, bytes]:
        """The status and body of the answer. Raises `TimeoutError`, or another `OSError`."""
        connection = self._reuse() or await asyncio.wait_for(self._connect(), seconds)
        head = (
            f"{method} {self._prefix}{path} HTTP/1.1\r\nHost: {self._host}\r\n"
            f"{headers}Content-Length: {len(body)}\r\n\r\n"
        )
        answer = connection.send(head.encode() + body)
        timer = asyncio.get_running_loop().call_later(seconds, connection.fail, TimeoutError)
        try:
            result = await answer
        except BaseException:
            connection.transport.abort()
            raise
        finally:
            timer.cancel()
        self._idle.append(connection)
        return result

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.abort()

    def _reuse(self) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            fresh = monotonic() - connection.answered_at < IDLE_SECONDS
            if fresh and not connection.transport.is_closing():
                return connection
            connection.transport.close()
        return None

    async def _connect(self) -> "_Connection":
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(_Connection, *self._address, ssl=self._tls))[1]


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.answered_at = 0.0
        self._parser = HttpResponseParser(self)
        self._answer: asyncio.Future[tuple[int, bytes]] | None = None
        self._body: list[bytes] = []

    def send(self, request: bytes) -> "asyncio.Future[tuple[int, bytes]]":
        self._answer, self._body = asyncio.get_running_loop().create_future(), []
        if self.transport.is_closing():
            self.fail(ConnectionError)
        else:
            self.transport.write(request)
        return self._answer

    def fail(self, error: type[OSError]) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(error())
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.fail(ConnectionError)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except HttpParserError:
            self.fail(ConnectionError)

    def on_body(self, body: bytes) -> None:
        self._body.append(body)

    def on_message_complete(self) -> None:
        self.answered_at = monotonic()
        if self._answer and not self._answer.done():
            self._answer.set_result((self._parser.get_status_code(), b"".join(self._body)))
        if not self._parser.should_keep_alive():
            self.transport.close()
