"""Going through a site's keys and hashes without holding up its commits. Any may come twice."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from redis.client import NEVER_DECODE

from adbandit.store.backup.records import Hash
from adbandit.store.connection import FAULTS
from adbandit.store.database import Database, RedisAway, Script

READ_HASHES = Script("read_hashes")
KEYS_PER_SCAN = 1000
KEYS_PER_CALL = 100


async def each_key(database: Database, pattern: str) -> AsyncIterator[str]:
    """The full names of the keys that match a glob after the site's prefix."""
    with _as_redis_away():
        async for key in database.client.scan_iter(database.keys.prefix + pattern, KEYS_PER_SCAN):
            yield key


async def read_bytes(database: Database, key: str) -> bytes:
    with _as_redis_away():
        value = await database.client.execute_command("GET", key, **{NEVER_DECODE: True})  # type: ignore[no-untyped-call]
    return value or b""


async def read_matching(database: Database, pattern: str, fields: str) -> AsyncIterator[Hash]:
    async for keys in key_groups(database, pattern):
        async for page in read_hashes(database, keys, fields):
            yield page


async def read_hashes(database: Database, keys: list[str], fields: str) -> AsyncIterator[Hash]:
    """The fields that match a glob. An impression counter comes with the rest of its row."""
    cursor = "0"
    while keys:
        cursor, text = await database.run(READ_HASHES, keys, cursor, fields)
        pages = json.loads(text)
        for key, (found, expires) in zip(keys, pages, strict=False):
            if found:
                name = key.removeprefix(database.keys.prefix)
                yield Hash(key=name, fields=found, expires=expires)
        keys = keys[len(pages) - (cursor != "0") :]


async def key_groups(database: Database, pattern: str) -> AsyncIterator[list[str]]:
    group = []
    async for key in each_key(database, pattern):
        group.append(key)
        if len(group) == KEYS_PER_CALL:
            yield group
            group = []
    if group:
        yield group


@contextmanager
def _as_redis_away() -> Iterator[None]:
    try:
        yield
    except FAULTS as fault:
        raise RedisAway(str(fault)) from fault
