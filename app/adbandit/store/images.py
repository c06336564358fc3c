"""Uploaded images. They live in Redis, so every host serves them and a backup holds them."""

import asyncio
from base64 import b64decode, b64encode
from collections import OrderedDict
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.images import ImageInfo
from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.replica import Replica, new_version

SAVE = Script("save_image")
REMOVE = Script("remove_images")
MAX_IMAGES = 5000
CACHE_BYTES = 32 * 1024 * 1024
# Reads of images leave the other connections to the counts.
READS_AT_ONCE = 4


class StoredImage(NamedTuple):
    length: int
    width: int
    height: int
    uploaded_at: int


async def read_index(database: Database) -> dict[str, StoredImage]:
    return {
        name: StoredImage(*map(int, entry.split()))
        async for chunk in database.scan(database.keys.images)
        for name, entry in chunk.items()
    }


async def save_image(
    database: Database, info: ImageInfo, content: bytes, max_bytes: int, now: float
) -> bool:
    """Returns False if there is no room for it."""
    entry = " ".join(map(str, StoredImage(len(content), info.width, info.height, int(now))))
    keys = [database.keys.images, database.keys.image(info.name)]
    arguments = info.name, entry, b64encode(content), max_bytes, MAX_IMAGES
    return bool(await database.run(SAVE, keys, *arguments))


async def remove_images(
    database: Database, replica: Replica, unused: Callable[[Catalog], Collection[str]]
) -> int:
    """Remove the images that `unused` names for the latest catalog, and return how many."""
    keys = [database.keys.site, database.keys.changes, database.keys.images]
    async for version in replica.attempts():
        names = await asyncio.to_thread(unused, replica.catalog)
        images = [database.keys.image(name) for name in names]
        if not names or await database.run(REMOVE, keys + images, version, new_version(), *names):
            break
    await replica.sync()
    return len(names)


class ImageCache:
    """The images that this worker served last. They go on being served while Redis is away."""

    def __init__(self, database: Database, replica: Replica) -> None:
        self._database = database
        self._replica = replica
        self._reads = asyncio.Semaphore(READS_AT_ONCE)
        # Each with the catalog's version when it was last seen in Redis; a removal changes that.
        self._held: OrderedDict[str, tuple[bytes, str]] = OrderedDict()
        self._bytes = 0

    async def read(self, name: str) -> bytes | None:
        if name not in self._held:
            async with self._reads:
                if name not in self._held:
                    await self._fetch(name)
        elif self._held[name][1] != self._replica.version:
            await self._confirm(name)
        if name not in self._held:
            return None
        self._held.move_to_end(name)
        return self._held[name][0]

    async def _fetch(self, name: str) -> None:
        version = self._replica.version
        if text := await self._database.call("GET", self._database.keys.image(name)):
            self._drop(name)
            self._held[name] = b64decode(text), version
            self._bytes += len(self._held[name][0])
            while self._bytes > CACHE_BYTES:
                self._drop(next(iter(self._held)))

    async def _confirm(self, name: str) -> None:
        self._held[name] = self._held[name][0], self._replica.version
        with suppress(RedisAway):
            async with self._reads:
                if not await self._database.call("HEXISTS", self._database.keys.images, name):
                    self._drop(name)

    def _drop(self, name: str) -> None:
        self._bytes -= len(self._held.pop(name, (b"", ""))[0])
