"""A loopback proxy that stands for the network between two servers, and for its faults."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Self

from benchmarks.servers import free_port

CHUNK = 1 << 16


class Proxy:
    """New connections go to `target_port`, which can change as the address behind a name does.

    While `drop_every` is set, each connection is cut in place of every so-manyth reply: the
    server has done the work, and its caller never hears. While `passing` is cleared, nothing
    moves either way and no connection is closed, as in a partition. Each way takes half of
    `round_trip` seconds.
    """

    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.target_port = target_port
        self.drop_every = 0
        self.dropped = 0
        self.round_trip = 0.0
        self.passing = asyncio.Event()
        self.passing.set()
        self._relays: set[asyncio.Task[None]] = set()

    @property
    def redis_url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        await self.cut()

    async def cut(self) -> None:
        """Close every connection, and lose what was on its way."""
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(requests, caller))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                replies, server = await asyncio.open_connection("127.0.0.1", self.target_port)
                await asyncio.gather(
                    self._copy(requests, server), self._copy(replies, caller, lossy=True)
                )
        finally:
            caller.close()

    async def _copy(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, lossy: bool = False
    ) -> None:
        try:
            with suppress(OSError):
                for number in count(1):
                    data = await source.read(CHUNK)
                    await self.passing.wait()
                    if not data or sink.is_closing():
                        return
                    if lossy and self.drop_every and number % self.drop_every == 0:
                        self.dropped += 1
                        return
                    if self.round_trip:
                        await asyncio.sleep(self.round_trip / 2)
                    sink.write(data)
                    await sink.drain()
        finally:
            sink.close()
