"""What decisions leave behind besides impressions. It is saved a moment later, with a batch."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from time import monotonic

from adbandit.catalog.days import HOUR
from adbandit.decision.decide import Decision
from adbandit.decision.decider import Round
from adbandit.planning.audience import Sampler
from adbandit.store.batch import Increment
from adbandit.store.keys import Keys, Metric

# Saves are spaced out so that they cost Redis little, however many places a site has.
SHORTEST_PAUSE, INCREMENTS_PER_SECOND = 0.2, 500
MOST_AT_ONCE = 1000


class Tallies:
    """Requests, filled or not, for the forecast; and what even rotation would have made of them."""

    def __init__(self, keys: Keys, random: Callable[[], float], sampler: Sampler) -> None:
        self._keys = keys
        self._random = random
        self._sampled = sampler.unsaved
        self._requests: Counter[tuple[int, str, str, str]] = Counter()
        self._rotated: Counter[tuple[str, str, str, str]] = Counter()
        self._due = 0.0

    def __bool__(self) -> bool:
        return bool(self._requests or self._rotated or self._sampled)

    def note(self, round: Round, day: str) -> None:
        hour = int(round.now // HOUR)
        for slot, request, answer in round.answers:
            ads = slot.ads
            if isinstance(answer, Decision):
                segment, rivals = answer.segment, answer.rivals
            else:
                segment, rivals = slot.segment_of(request), slot.eligible(request)
            self._requests[hour, ads.slot_id, segment, ads.context_of(request)] += 1
            if drawn := slot.rotation.odds(rivals.bits, ads.rows[segment]).draw(self._random):
                self._rotated[day, ads.slot_id, segment, ads.names[drawn[0]]] += 1

    def take(self, now: float, *, everything: bool = False) -> list[Increment]:
        if not self or (monotonic() < self._due and not everything):
            return []
        increments = [
            Increment(self._keys.requests(hour), ":".join(group), count, hourly=True)
            for (hour, *group), count in self._requests.items()
        ]
        increments += (
            Increment(self._keys.audience(day), row, count, hourly=True)
            for (day, row), count in self._sampled.items()
        )
        self._requests.clear()
        self._sampled.clear()
        for key in list(islice(self._rotated, MOST_AT_ONCE)):
            day, *place = key
            field, thousandths = ":".join([*place, Metric.EVEN]), 1000 * self._rotated.pop(key)
            increments.append(Increment(self._keys.day(day), field, thousandths))
        self._due = monotonic() + min(
            max(len(increments) / INCREMENTS_PER_SECOND, SHORTEST_PAUSE), 2
        )
        return increments
