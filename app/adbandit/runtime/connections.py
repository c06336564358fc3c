"""Bounds on HTTP connections, which uvicorn lets grow in number, age and size of headers."""

import asyncio

from adbandit.runtime.writes import JoiningConnection

MAX_CONNECTIONS = 10_000
MAX_HEAD_BYTES = 64 * 1024
REQUEST_SECONDS = 30.0
IDLE_SECONDS = 65
"""Longer than the 60 s of most proxies, so that they never reuse a connection as it closes."""
CROWDED_IDLE_SECONDS = 2


class BoundedConnection(JoiningConnection):
    _unfinished: object = None
    """The scope of a request that is arriving in pieces."""
    _unfinished_deadline = 0.0
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            self._refuse("503 Service Unavailable", "too many connections", "retry-after: 1\r\n")
            return
        if len(self.connections) > MAX_CONNECTIONS // 2:
            self.timeout_keep_alive = CROWDED_IDLE_SECONDS
        self._close_at(self.loop.time() + self.timeout_keep_alive)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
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

    def _close_at(self, deadline: float) -> None:
        """uvicorn cancels this timer whenever more data arrives."""
        self.timeout_keep_alive_task = self.loop.call_at(deadline, self.timeout_keep_alive_handler)

    def _refuse(self, status: str, detail: str, headers: str = "") -> None:
        body = f'{{"detail":"{detail}"}}'
        self.transport.write(
            f"HTTP/1.1 {status}\r\n{headers}connection: close\r\ncache-control: no-store\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        )
        self.transport.close()
