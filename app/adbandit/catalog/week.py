"""Time that is weighted by the hour of the site's week: a campaign's hours, or the traffic's."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate
from zoneinfo import ZoneInfo

import numpy as np

from adbandit.catalog.days import HOUR
from adbandit.inference.tally import Floats

HOURS = 7 * 24
DAY, WEEK = 24 * HOUR, HOURS * HOUR
FIRST_MONDAY = 4 * DAY


class Week:
    """A weight for each hour, from Monday's first. An hour that weighs 2 lasts 7,200 seconds."""

    def __init__(self, zone: ZoneInfo, weights: Iterable[float] = (1,) * HOURS) -> None:
        self.zone = zone
        self.weights = tuple(weights)
        self._elapsed = list(accumulate((weight * HOUR for weight in self.weights), initial=0.0))

    def within(self, schedule: "Week | None") -> "Week":
        if schedule is None:
            return self
        return Week(self.zone, (a * b for a, b in zip(self.weights, schedule.weights, strict=True)))

    def hour(self, moment: float) -> int:
        """Its index among the weights."""
        return int((moment + self._shift(moment)) % WEEK // HOUR)

    def next_hour(self, moment: float) -> float:
        return moment + HOUR - (moment + self._shift(moment)) % HOUR

    def span(self, start: float, end: float) -> float:
        """The weighted seconds between two times.

        A span of over a day goes by the wall clock, so it is an hour out where the clocks change.
        """
        first = self._shift(start)
        last = self._shift(end) if end - start > DAY else first
        return self._reading(end + last) - self._reading(start + first)

    def spans_by_hour(self, edges: Sequence[float]) -> Floats:
        """Give the `span` between each two successive times, split by hour: (spans, `HOURS`)."""
        times, shifts = np.array(edges), np.array([self._shift(each) for each in edges])

        def elapsed(local: Floats) -> Floats:
            weeks, rest = np.divmod(local[:, None], WEEK)
            seconds: Floats = weeks * HOUR + (rest - HOUR * np.arange(HOURS)).clip(0, HOUR)
            return seconds

        last = np.where(np.diff(times) > DAY, shifts[1:], shifts[:-1])
        return (elapsed(times[1:] + last) - elapsed(times[:-1] + shifts[:-1])) * self.weights

    def after(self, start: float, seconds: float) -> float:
        """The first time that is so many weighted seconds on."""
        shift = self._shift(start)
        weeks, rest = divmod(self._reading(start + shift) + seconds, self._elapsed[-1])
        if not rest:
            weeks, rest = weeks - 1, self._elapsed[-1]
        hour = bisect_left(self._elapsed, rest) - 1
        into = (rest - self._elapsed[hour]) / self.weights[hour]
        return max(weeks * WEEK + hour * HOUR + into - shift, start)

    def _shift(self, moment: float) -> float:
        """What makes it local seconds since a Monday's midnight."""
        offset = datetime.fromtimestamp(moment, self.zone).utcoffset()
        return (offset.total_seconds() if offset else 0) - FIRST_MONDAY

    def _reading(self, local: float) -> float:
        weeks, rest = divmod(local, WEEK)
        hour, into = int(rest // HOUR), rest % HOUR
        return weeks * self._elapsed[-1] + self._elapsed[hour] + into * self.weights[hour]
