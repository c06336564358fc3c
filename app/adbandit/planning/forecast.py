"""How many requests to expect, from those that have come, filled or not."""

from collections.abc import Mapping
from datetime import datetime
from math import inf
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from adbandit.catalog.days import HOUR
from adbandit.catalog.week import Week
from adbandit.inference.review import MEMORY_HOURS
from adbandit.inference.rhythm import DAY
from adbandit.inference.tally import Floats, sum_by

WEEK = 7 * DAY
# A look back is lengthened until it holds this many requests: in all, and for each group.
FOR_THE_LEVEL, FOR_EACH_GROUP = 30, 50
# Workers save their counts of requests about once a second.
SHORTEST_LOOK = 2.0
QUIETEST = 0.05
# Two weeks, less the part days at either end.
DAYS_FOR_WEEKS = 12


class Group(NamedTuple):
    """Requests for which the same ads are eligible."""

    slot_id: str
    segment: str
    context: str


class Reading(NamedTuple):
    """The requests of an hour, up to some moment in it."""

    at: float
    counts: Floats


class Forecast:
    """Each group's level, times a rhythm that the whole site shares.

    Spans of time are measured in *average seconds*: an hour with twice the usual traffic has 7,200.
    """

    def __init__(self, zone: ZoneInfo) -> None:
        self.groups: dict[Group, int] = {}
        self.total = 0.0
        self.rhythm = Week(zone)
        self.unsteadiness = 0.0
        """By what part a day's requests usually stray from the rhythm; 0 until that is known."""
        self._hours: dict[int, Floats] = {}
        self._readings: list[Reading] = []
        self._sums: dict[int, float] = {}
        self._rhythm_hour = 0
        self._quiet_until = -inf

    def observe(self, hours: Mapping[int, Mapping[Group, float]], now: float) -> None:
        """Take the latest counts of some hours, the present one among them."""
        present = int(now // HOUR)
        for hour, counts in hours.items():
            columns = [self.groups.setdefault(group, len(self.groups)) for group in counts]
            self._hours[hour] = sum_by(
                np.array(columns, int), list(counts.values()), len(self.groups)
            )
        if present != self._rhythm_hour:
            self._hours = {h: n for h, n in self._hours.items() if 0 <= present - h < MEMORY_HOURS}
            self._sums = {hour: float(counts.sum()) for hour, counts in self._hours.items()}
            self._learn_rhythm(present)
        self._sums |= {
            hour: float(self._hours[hour].sum()) for hour in hours if hour in self._hours
        }
        self.total = sum(self._sums.values())
        if not self.total:
            self._quiet_until = now
        # Readings thin out with age, as a long look back needs no precise start.
        kept = [Reading(now, self._hours.get(present, np.zeros(0)))]
        for reading in self._readings:
            if (now - kept[-1].at) / 8 < kept[-1].at - reading.at and now - reading.at < HOUR:
                kept.append(reading)
        self._readings = kept

    def rates(self, seconds: float, now: float) -> Floats:
        """Each group's requests in an average second, judged by about the last `seconds`.

        Time before the site's first request counts as quiet, so a young site is underrated, and
        its goals err towards being early.
        """
        return self._rates(seconds, -inf, now)

    def _rates(self, seconds: float, earliest: float, now: float) -> Floats:
        since, counts = self._look_back(seconds, FOR_THE_LEVEL, now)
        _, mix = self._look_back(seconds, FOR_EACH_GROUP * len(self.groups), now)
        level = counts.sum() / max(self.rhythm.span(max(since, earliest), now), SHORTEST_LOOK)
        rates: Floats = level * mix / max(mix.sum(), 1e-9)
        return rates

    def usual_rates(self, now: float) -> Floats:
        """The same over the last week, or as much of it as the site has been asked for ads."""
        history = self.history(now)
        return self._rates(min(history, WEEK * HOUR), now - history, now)

    def history(self, now: float) -> float:
        """The seconds since the first request that it remembers."""
        first = min((hour for hour, count in self._sums.items() if count), default=inf) * HOUR
        # A quiet moment in any other hour is of no help, or was read off a wrong clock.
        start = self._quiet_until if first <= self._quiet_until < first + HOUR else first
        return max(now - start, 0)

    def _look_back(self, seconds: float, enough: float, now: float) -> tuple[float, Floats]:
        seconds = max(seconds, SHORTEST_LOOK)
        while True:
            since, counts = self._since(now - seconds)
            if counts.sum() >= min(enough, 0.9 * self.total) or seconds > MEMORY_HOURS * HOUR:
                return since, counts
            seconds = 2 * max(now - since, seconds)

    def _since(self, moment: float) -> tuple[float, Floats]:
        """The requests since the last reading, or start of an hour, before `moment`."""
        first = int(moment // HOUR)
        earlier = (each for each in self._readings if first * HOUR <= each.at <= moment)
        start = next(earlier, Reading(first * HOUR, np.zeros(0)))
        counts = np.zeros(len(self.groups))
        for hour, seen in self._hours.items():
            if hour >= first:
                counts[: len(seen)] += seen
        counts[: len(start.counts)] -= start.counts
        return start.at, counts.clip(min=0)

    def _learn_rhythm(self, present: int) -> None:
        """By hour of the local day, and by day of the week, from the whole days so far."""
        local = datetime.fromtimestamp(present * HOUR, self.rhythm.zone)
        midnight, self._rhythm_hour = present - local.hour, present
        first = min((hour for hour, count in self._sums.items() if count), default=present)
        days = max(midnight - first, 0) // DAY
        hours = range(midnight - days * DAY, midnight)
        by_day = np.array([self._sums.get(hour, 0.0) for hour in hours]).reshape(days, DAY)
        daily = by_day.sum(1)
        if DAYS_FOR_WEEKS <= days < 14:
            daily = np.append(daily[days - 7 : 7], daily)
        by_week = daily[len(daily) % 7 :].reshape(-1, 7)
        rhythm = np.outer(np.roll(_repeating(by_week), local.weekday()), _repeating(by_day))
        self.rhythm = Week(self.rhythm.zone, (rhythm / rhythm.mean()).ravel().tolist())
        if days >= 2:
            starts = [hour * HOUR for hour in hours[::DAY]]
            levels = by_day.sum(1) / [self.rhythm.span(at, at + DAY * HOUR) for at in starts]
            self.unsteadiness = float(levels.std(ddof=1) / (levels.mean() + 1e-9))


def _repeating(periods: Floats) -> Floats:
    """The shape that the rows have in common, as far as it stands out from their differences."""
    count, length = periods.shape
    if count < 2:
        return np.ones(length)
    shapes = (periods + 1e-9) / (periods.mean(1, keepdims=True) + 1e-9)
    swing, noise = shapes.mean(0) - 1, shapes.var(0, ddof=1).mean() / count
    believed = max(1 - noise / (swing.var() + 1e-9), 0)
    shape: Floats = np.maximum(1 + believed * swing, QUIETEST)
    return shape
