"""One site's part of Redis: commands and scripts, with a single kind of failure."""

import logging
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha1
from importlib.resources import files
from typing import Any, Self

from redis.exceptions import ConnectionError as BrokenConnection
from redis.exceptions import NoScriptError, OutOfMemoryError

from adbandit.store.connection import AS_BYTES, FAULTS, connect
from adbandit.store.keys import Keys
from adbandit.store.news import News

logger = logging.getLogger(__name__)

# Redis runs one call at a time, so large reads and writes are split to let the commits in between.
VALUES_PER_CALL = 4000
"""Redis reads this many counters or names in about 2 ms. Larger calls were measured to save no CPU,
and calls of 500 cost a fifth more. Lua cannot pass a command more than 8,000 arguments."""
FIELDS_PER_CALL = VALUES_PER_CALL // 2
"""A field of a hash is a name and a value."""
ADDITIONS_PER_CALL = VALUES_PER_CALL // 8
"""Adding a count reads and writes about four counters."""
BYTES_PER_CALL = 1 << 20
"""Redis saves this much of a catalog's documents in about 8 ms."""
DOCUMENTS_PER_CALL = 500
"""A call reads this many documents or keys. At 2 KB each, they come to `BYTES_PER_CALL`."""

Argument = str | bytes | float


class RedisAway(Exception):
    """Redis refused, or did not answer. A write may have been applied all the same."""


class Script:
    """A file in lua/. A line `--include NAME` in it stands for another such file."""

    def __init__(self, name: str) -> None:
        text = files("adbandit.store").joinpath("lua", f"{name}.lua").read_text()
        self.source: str = re.sub(r"(?m)^--include (\w+)$", lambda m: Script(m[1]).source, text)
        self.sha = sha1(self.source.encode(), usedforsecurity=False).hexdigest()


SHORTEN_LOG = Script("shorten_log")


class Database:
    def __init__(self, url: str, namespace: str) -> None:
        self.client = connect(url)
        self.keys = Keys(namespace)
        self.news = News()
        self._has_shortened_log = False

    async def call(self, *command: Argument, resend: bool = True) -> Any:
        """Send a command, and again if the connection breaks; every one of ours is idempotent.

        A full Redis refuses a command whole. It is then sent again while the decision log has
        room to give.
        """
        while True:
            try:
                return await self.client.execute_command(*command)  # type: ignore[no-untyped-call]
            except FAULTS as fault:
                if resend and isinstance(fault, BrokenConnection):
                    resend = False
                elif not (isinstance(fault, OutOfMemoryError) and await self._shorten_log()):
                    raise RedisAway(str(fault) or type(fault).__name__) from fault

    async def _shorten_log(self) -> bool:
        """Return False if the log has nothing left to drop."""
        keys = self.keys.site, self.keys.decisions
        with _as_redis_away():
            dropped = await self.client.eval(SHORTEN_LOG.source, len(keys), *keys, BYTES_PER_CALL)
        if dropped and not self._has_shortened_log:
            self._has_shortened_log = True
            logger.info("Redis is full, so the decision log is giving up its oldest entries")
        return bool(dropped)

    async def run(
        self, script: Script, keys: Sequence[str], *args: Argument, resend: bool = True
    ) -> Any:
        try:
            return await self.call("EVALSHA", script.sha, len(keys), *keys, *args, resend=resend)
        except RedisAway as away:
            if not isinstance(away.__cause__, NoScriptError):
                raise
        return await self.call("EVAL", script.source, len(keys), *keys, *args, resend=resend)

    async def scan(
        self, key: str, match: str = "*", count: int = DOCUMENTS_PER_CALL
    ) -> AsyncIterator[dict[str, str]]:
        """Yield a hash in chunks, so that a large one stalls nobody. A field may come twice."""
        cursor = None
        while cursor != 0:
            cursor, chunk = await self.call(
                "HSCAN", key, cursor or 0, "MATCH", match, "COUNT", count
            )
            yield chunk

    async def scan_scores(self, key: str, count: int) -> AsyncIterator[dict[str, float]]:
        """Yield a sorted set in chunks, as `scan` does a hash."""
        cursor = None
        while cursor != 0:
            cursor, pairs = await self.call("ZSCAN", key, cursor or 0, "COUNT", count)
            yield dict(pairs)

    async def each_key(self, pattern: str) -> AsyncIterator[str]:
        """Yield the keys that match a glob after the prefix. A key may come twice."""
        with _as_redis_away():
            async for key in self.client.scan_iter(self.keys.prefix + pattern, VALUES_PER_CALL):
                yield key

    async def call_for_bytes(self, *command: Argument) -> Any:
        """Send a command once, and return its reply undecoded."""
        with _as_redis_away():
            return await self.client.execute_command(*command, **AS_BYTES)  # type: ignore[no-untyped-call]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.client.aclose()


@contextmanager
def _as_redis_away() -> Iterator[None]:
    try:
        yield
    except FAULTS as fault:
        raise RedisAway(str(fault) or type(fault).__name__) from fault
