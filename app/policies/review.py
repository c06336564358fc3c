"""The slow look at a scope's hourly counts."""

from dataclasses import dataclass

from app.policies.tally import Floats, Tally

MEMORY_HOURS = 28 * 24


@dataclass(frozen=True, slots=True)
class Review:
    total: Tally
    trusted: Tally


def review(total: Tally, hourly: Tally, now: float, delays: Floats) -> Review:
    return Review(total, total)
