"""Clicks gained over even rotation, estimated from the daily counts."""

import asyncio
from collections import defaultdict

import numpy as np

from adbandit.policies import Tally
from adbandit.reporting.extent import Extent
from adbandit.reporting.statistics import Gain, estimate_gain
from adbandit.store.database import Database
from adbandit.store.keys import Metric

METRICS = Metric.IMPRESSIONS, Metric.CLICKS, Metric.EVEN


class _ScopeCounts:
    def __init__(self) -> None:
        self._ads: dict[tuple[str, str], int] = {}
        self._days: dict[str, list[list[int]]] = defaultdict(list)

    def add(self, day: str, ad: tuple[str, str], counts: dict[str, int]) -> None:
        column = self._ads.setdefault(ad, len(self._ads))
        self._days[day].append([column, *(counts.get(metric, 0) for metric in METRICS)])

    def gain(self) -> Gain:
        table = np.zeros((len(self._days), len(self._ads), len(METRICS)))
        for day, rows in zip(table, map(np.array, self._days.values()), strict=True):
            np.add.at(day, rows[:, 0], rows[:, 1:])
        # Even rotation is saved a moment after the impressions, so a new day may still lack it.
        impressions, clicks, even = np.moveaxis(table[table[..., 2].any(axis=1)], -1, 0)
        return estimate_gain(Tally(impressions, clicks), even / 1000) if even.size else Gain()


async def read_gain(database: Database, extent: Extent) -> Gain:
    """Each segment is compared for itself, as an ad has another click rate in each."""
    scopes: dict[tuple[str, str], _ScopeCounts] = defaultdict(_ScopeCounts)
    async for day, places in extent.days(database):
        for place, counts in places.items():
            ad = place.campaign_id, place.ad_id
            scopes[place.slot_id, place.segment].add(day, ad, counts)
    return await asyncio.to_thread(sum, (scope.gain() for scope in scopes.values()), Gain())
