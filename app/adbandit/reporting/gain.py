"""Clicks gained over even rotation, estimated from the daily counts."""

import asyncio
from dataclasses import dataclass
from math import sqrt

import numpy as np

from adbandit.inference.model import Cells, ClickModel
from adbandit.inference.tally import Floats, Tally
from adbandit.reporting.extent import Extent
from adbandit.reporting.statistics import MIN_CLICKS
from adbandit.store.batch import Place
from adbandit.store.database import Database
from adbandit.store.keys import Metric

Z_95 = 1.96
METRICS = Metric.IMPRESSIONS, Metric.CLICKS, Metric.EVEN


@dataclass(frozen=True, slots=True)
class Gain:
    estimate: float = 0.0
    variance: float = 0.0
    clicks: float = 0.0
    """The clicks really earned, on which the estimate rests."""

    @property
    def low(self) -> float:
        return self.estimate - Z_95 * sqrt(self.variance)

    @property
    def high(self) -> float:
        return self.estimate + Z_95 * sqrt(self.variance)

    @property
    def enough_evidence(self) -> bool:
        """Whether the 95% interval can be trusted, and tells a gain from a loss."""
        return self.clicks >= MIN_CLICKS and (self.low > 0 or self.high < 0)


def estimate_gain(served: Tally, even_impressions: Floats, cells: Cells | None = None) -> Gain:
    """Compare the clicks served with those of even rotation. Both arrays are (days, cells).

    The difference is valued at the click model's rates. Raw rates would inflate the gain, as an ad
    is abandoned when its rate looks low, and that rate then never recovers.
    """
    total = served.summed().clamped()
    moved = total.impressions - _to_scale(even_impressions, served.impressions).sum(0)
    model = ClickModel(cells or Cells.of_runs(moved.shape))
    estimate, variance = moved @ model.fit(total).posterior.mean, model.variance_of(moved, total)
    return Gain(float(estimate), float(variance), float(total.clicks.sum()))


class _Sums:
    """Impressions, clicks and even rotation's impressions by place, in memory for one day only."""

    def __init__(self) -> None:
        self._columns: dict[Place, int] = {}
        self._sums = np.zeros((len(METRICS), 0))

    def add(self, day: dict[Place, dict[str, int]]) -> None:
        table = np.array(
            [[row.get(metric, 0) for row in day.values()] for metric in METRICS], float
        )
        # Even rotation is saved a moment after the impressions, so a new day may still lack it.
        if table[2].any():
            table[2] = _to_scale(table[2], table[0])
            columns = [self._columns.setdefault(place, len(self._columns)) for place in day]
            self._sums = np.pad(self._sums, [(0, 0), (0, len(self._columns) - self._sums.shape[1])])
            self._sums[:, columns] += table

    def gain(self) -> Gain:
        if not self._columns:
            return Gain()
        names = (
            ("", slot, segment, campaign, f"{campaign}:{ad}")
            for slot, segment, campaign, ad in self._columns
        )
        labels = (np.unique(each, return_inverse=True)[1] for each in zip(*names, strict=True))
        impressions, clicks, even = self._sums[:, None]
        return estimate_gain(Tally(impressions, clicks), even, Cells(*labels))


async def read_gain(database: Database, extent: Extent) -> Gain:
    sums = _Sums()
    async for _, places in extent.days(database):
        await asyncio.to_thread(sums.add, places)
    return await asyncio.to_thread(sums.gain)


def _to_scale(even: Floats, impressions: Floats) -> Floats:
    """Rotation is compared on as many impressions as were served that day."""
    scaled: Floats = (
        even * impressions.sum(-1, keepdims=True) / np.maximum(even.sum(-1, keepdims=True), 1e-9)
    )
    return scaled
