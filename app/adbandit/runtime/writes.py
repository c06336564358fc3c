"""One packet for each answer. uvicorn sends the head and the body apart, a system call each."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class HeldWrites:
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


class JoiningConnection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._writes = HeldWrites(transport)
        self.transport = cast(asyncio.Transport, self._writes)

    def on_response_complete(self) -> None:
        self._writes.flush()
        super().on_response_complete()
