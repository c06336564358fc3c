"""A loopback proxy that loses replies: the server has done the work, and its caller never hears."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Self

CHUNK = 1 << 16


class DroppingProxy:
    """While `drop_every` is set, it cuts each connection in place of every so-manyth reply."""

    def __init__(self, target_port: int) -> None:
        self.drop_every = 0
        self.dropped = 0
        self._target_port = target_port
        self._relays: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port: int = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(requests, caller))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        try:
            replies, server = await asyncio.open_connection("127.0.0.1", self._target_port)
        except OSError:
            caller.close()
            return
        await asyncio.gather(self._copy(requests, server), self._copy(replies, caller, lossy=True))

    async def _copy(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, lossy: bool = False
    ) -> None:
        try:
            with suppress(OSError):
                for number in count(1):
                    data = await source.read(CHUNK)
                    if not data or sink.is_closing():
                        return
                    if lossy and self.drop_every and number % self.drop_every == 0:
                        self.dropped += 1
                        return
                    sink.write(data)
                    await sink.drain()
        finally:
            sink.close()
