"""A worker's numbered run of impressions, and the commits that extend it."""

import secrets
from enum import StrEnum
from time import monotonic
from typing import NamedTuple, Self

from pydantic_core import to_json

from adbandit.store.batch import Batch
from adbandit.store.database import Database, RedisAway, Script

OPEN = Script("open_stream")
COMMIT = Script("commit")

# Short streams free their bits soon after the click window, and keep each key small.
LIFETIME = 600
MAX_IMPRESSIONS = 1 << 21
# Covers the clocks of two hosts differing a little.
TTL_MARGIN = 2


class Refusal(StrEnum):
    """Why a batch counted nothing."""

    STALE = "stale"  # The catalog has changed.
    FULL = "full"  # A cap, budget or pace has no room for it.
    LATE = "late"  # It arrived after its deadline.
    LOST = "lost"  # Redis has lost the stream, or its latest batches.


class Outcome(StrEnum):
    """What became of one view or click."""

    COUNTED = "c"
    DUPLICATE = "d"
    UNKNOWN = "u"  # Redis holds no such impression.


class Receipt(NamedTuple):
    first_serial: int
    outcomes: str


class Stream:
    """One batch is in flight at a time. After an error or a cancellation, open a new stream."""

    def __init__(self, database: Database, click_window: int, now: float) -> None:
        self.id = secrets.token_hex(8)
        self._database = database
        self._ttl = str(click_window + TTL_MARGIN)
        self._opened_at = now
        self._lifetime = min(LIFETIME, click_window)
        self._impressions = 0
        self._batches = 0
        self._clock_offset = 0.0

    @classmethod
    async def open(cls, database: Database, click_window: int, now: float) -> Self:
        stream = cls(database, click_window, now)
        stream._set_clock(await database.run(OPEN, [database.keys.stream(stream.id)], stream._ttl))
        return stream

    def worn_out(self, now: float) -> bool:
        return abs(now - self._opened_at) >= self._lifetime or self._impressions >= MAX_IMPRESSIONS

    async def commit(self, batch: Batch, version: str | None, deadline: float) -> Receipt | Refusal:
        """Count the batch if the catalog is at `version` and it arrives by `deadline` (monotonic).

        If the reply is lost, the batch is sent once more, and Redis repeats its verdict.
        """
        self._batches += 1
        contents = batch.contents()
        contents["number"] = self._batches
        contents["version"] = False if version is None else version
        contents["not_after"] = int((deadline + self._clock_offset) * 1000)
        contents["stream_ttl"] = self._ttl
        keys, argument = batch.keys(self.id), to_json(contents)
        try:
            redis_time, verdict = await self._database.run(COMMIT, keys, argument, resend=False)
        except RedisAway:
            redis_time, verdict = await self._database.run(COMMIT, keys, argument)
            if verdict == Refusal.LOST:
                raise  # The first try may have counted, so the batch must not be drawn again.
        self._set_clock(redis_time)
        if not verdict.startswith("="):
            return Refusal(verdict)
        receipt = Receipt(self._impressions, verdict[1:])
        self._impressions += batch.impression_count
        return receipt

    def _set_clock(self, redis_milliseconds: int) -> None:
        """Deadlines go by Redis's own clock, so hosts need not agree with it on the time."""
        self._clock_offset = redis_milliseconds / 1000 - monotonic()
