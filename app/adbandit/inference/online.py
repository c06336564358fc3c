"""The learner for a caller with one slot and no clock, who adds counts as they come."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from adbandit.inference.delay import DELAY_BUCKETS
from adbandit.inference.evidence import Evidence
from adbandit.inference.learner import Learner, Record
from adbandit.inference.model import Cells
from adbandit.inference.review import HOUR, MEMORY_HOURS, Review, review
from adbandit.inference.tally import Floats, Indices, Tally

PER_HOUR = 1000
"""The impressions that stand for an hour, in looking for a change of click rates."""


def campaigns_of(ads: Iterable[str]) -> Indices:
    """A number for the campaign of each ad named `campaign/ad`. The other ads share one."""
    numbers: dict[str, int] = {}
    names = (str(ad).rpartition("/")[0] for ad in ads)
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


class OnlineLearner:
    """Counts are (segments, ads). Only where it `notices_change` does it keep them by hour."""

    def __init__(
        self, segments: int, campaigns: Indices, notices_change: bool, per_hour: float = PER_HOUR
    ) -> None:
        self.total = self.imported = self._hour = Tally.zeros((segments, len(campaigns)))
        self._campaigns, self._notices_change, self._per_hour = campaigns, notices_change, per_hour
        self._hours: deque[Tally] = deque(maxlen=MEMORY_HOURS - 1)
        self._hours_past = 0
        self._preferences, self._learned_from = self.total.clicks, self.total
        self._learner: Learner | None = None
        self._review: Review | None = None

    def add(self, counts: Tally) -> None:
        self.total += counts
        self._hour += counts
        if self._notices_change and self._hour.impressions.sum() >= self._per_hour:
            self._hours.append(self._hour)
            self._hour, self._review = self._hour * 0, None
            self._hours_past += 1

    def rearrange(self, places: Sequence[int], campaigns: Indices) -> None:
        """Keep the ads at these places, where -1 stands for a new one."""

        def moved(table: Floats) -> Floats:
            return np.hstack([table, np.zeros((len(table), 1))])[:, list(places)]

        tallies = self.total, self.imported, self._hour, self._learned_from, *self._hours
        self.total, self.imported, self._hour, self._learned_from, *hours = (
            Tally(moved(each.impressions), moved(each.clicks)) for each in tallies
        )
        self._hours = deque(hours, self._hours.maxlen)
        self._preferences, self._campaigns = moved(self._preferences), campaigns
        self._learner = self._review = None

    def evidence(self, update: Callable[[Evidence, Evidence], Floats]) -> Evidence:
        """What a policy chooses from, after its own `update` of its preferences."""
        segments, ads = self.total.clicks.shape
        if self._learner is None:
            labels = 0, 0, np.arange(segments)[:, None], self._campaigns, np.arange(ads)
            self._learner = Learner(Cells(*np.reshape(np.broadcast_arrays(*labels), (5, -1))))
        # Every click comes with its impression.
        delays = np.zeros((segments, DELAY_BUCKETS))
        delays[:, 0] = self.total.clicks.sum()
        now = HOUR * (self._hours_past + self._hour.impressions.sum() / self._per_hour % 1)
        if self._hours and self._review is None:
            hourly = Tally.joined([*self._hours, self._hour]).reshape(-1, segments, ads)
            hourly = Tally(hourly.impressions.swapaxes(0, 1), hourly.clicks.swapaxes(0, 1))
            self._review = review(self.total, hourly, now, delays)
        record = Record(self.total, self.imported, delays)
        [learned] = self._learner.learn([(record, self._review)], now)
        after = replace(learned, lifetime=self.total, preferences=self._preferences)
        self._preferences = update(replace(after, lifetime=self._learned_from), after)
        self._learned_from = self.total
        return replace(learned, preferences=self._preferences, campaigns=self._campaigns)
