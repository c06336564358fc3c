"""Every answer or event that counts nothing has a named reason, and is tallied by it."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from itertools import product
from typing import Literal, NamedTuple, get_args

from adbandit.store.counts import read_uncounted
from adbandit.store.database import Database

Call = Literal["select", "view", "click"]


class Reason(StrEnum):
    CRAWLER = "crawler"
    HEAD = "head"
    PREFETCH = "prefetch"
    RATE_LIMITED = "rate_limited"
    REDIS_AWAY = "redis_away"
    OVERLOADED = "overloaded"
    LATE = "late"
    NO_AD = "no_ad"
    UNKNOWN_SLOT = "unknown_slot"
    DUPLICATE = "duplicate"
    EXPIRED = "expired"
    FORGED = "forged"
    UNCOUNTED_IMPRESSION = "uncounted_impression"
    UNKNOWN_IMPRESSION = "unknown_impression"


Misses = dict[Call, dict[Reason, int]]


class Miss(NamedTuple):
    """The slot and campaign are given only if they exist, so requests cannot invent counters."""

    call: Call
    reason: Reason
    slot_id: str | None = None
    campaign_id: str | None = None


def miss_fields(misses: Mapping[Miss, int], day: str) -> Iterator[tuple[str, int]]:
    """Each miss adds to its site, its slot and its campaign; a refused address to its day too."""
    for (call, reason, slot_id, campaign_id), count in misses.items():
        yield f"site:{call}:{reason}", count
        if slot_id:
            yield f"slot:{slot_id}:{call}:{reason}", count
        if campaign_id:
            yield f"campaign:{campaign_id}:{call}:{reason}", count
        if reason is Reason.RATE_LIMITED:
            yield f"day:{day}:{call}:{reason}", count


async def read_misses(database: Database, owner: str) -> Misses:
    """The tallies of `site`, `slot:ID`, `campaign:ID` or `day:DATE`, leaving out the zeros."""
    kinds = list(product(get_args(Call), Reason))
    counts = await read_uncounted(database, [f"{owner}:{call}:{reason}" for call, reason in kinds])
    misses: Misses = {}
    for (call, reason), count in zip(kinds, counts, strict=True):
        if count:
            misses.setdefault(call, {})[reason] = count
    return misses
