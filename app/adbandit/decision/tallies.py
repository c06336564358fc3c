"""What decisions leave behind besides impressions. It is saved a moment later, with a batch."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from time import monotonic
from typing import TypeVar

from adbandit.catalog.days import HOUR
from adbandit.decision.decide import Decision
from adbandit.decision.decider import Round
from adbandit.planning.audience import Sampler
from adbandit.store.batch import Increment
from adbandit.store.keys import Keys, Metric

# A worker tallies each of a second's first requests, and then one in so many, with that weight.
EXACT_PER_SECOND, BUSY_WEIGHT = 500, 20
# Saves are spaced out so that they cost Redis little, and are small so that they hold up no batch.
# One of each kind still takes more than a worker at full speed tallies in between.
PAUSE, MOST_AT_ONCE = 0.2, 1000

K = TypeVar("K")


class Tallies:
    """Requests, filled or not, for the forecast; and what even rotation would have made of them."""

    def __init__(self, keys: Keys, random: Callable[[], float], sampler: Sampler) -> None:
        self._keys = keys
        self._random = random
        self._sampled = sampler.unsaved
        self._requests: Counter[tuple[int, str, str, str]] = Counter()
        self._rotated: Counter[tuple[str, str, str, str]] = Counter()
        self._due = 0.0
        self._second = self._exact_left = 0

    def __bool__(self) -> bool:
        return bool(self._requests or self._rotated or self._sampled)

    def note(self, round: Round, day: str) -> None:
        if self._second != (second := int(round.now)):
            self._second, self._exact_left = second, EXACT_PER_SECOND
        answers, hour, weight = round.answers, int(round.now // HOUR), 1
        if self._exact_left <= 0:
            weight = BUSY_WEIGHT
            answers = answers[int(self._random() * weight) :: weight]
        self._exact_left -= len(answers)
        for slot, request, answer in answers:
            ads = slot.ads
            if isinstance(answer, Decision):
                segment, rivals = answer.segment, answer.rivals
            else:
                segment, rivals = slot.segment_of(request), slot.eligible(request)
            self._requests[hour, ads.slot_id, segment, ads.context_of(request)] += weight
            if drawn := slot.rotation.odds(rivals.bits, ads.rows[segment]).draw(self._random):
                self._rotated[day, ads.slot_id, segment, ads.names[drawn[0]]] += weight

    def take(self, now: float, *, everything: bool = False) -> list[Increment]:
        if not self or (monotonic() < self._due and not everything):
            return []
        keys = self._keys
        increments = [
            Increment(keys.requests(hour), ":".join(group), count, hourly=True)
            for (hour, *group), count in _oldest(self._requests)
        ]
        increments += (
            Increment(keys.audience(day), row, count, hourly=True)
            for (day, row), count in _oldest(self._sampled)
        )
        increments += (
            Increment(keys.day(day), ":".join([*place, Metric.EVEN]), 1000 * count)
            for (day, *place), count in _oldest(self._rotated)
        )
        self._due = monotonic() + PAUSE
        return increments


def _oldest(counts: Counter[K]) -> list[tuple[K, int]]:
    """Takes them out."""
    return [(key, counts.pop(key)) for key in list(islice(counts, MOST_AT_ONCE))]
