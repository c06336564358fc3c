"""Clicks, conversions or value gained over even rotation, estimated from the daily counts."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from math import sqrt
from typing import get_args

import numpy as np

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.money import MICROS
from adbandit.decision.tallies import BUSY_WEIGHT
from adbandit.inference.funnel import Goal
from adbandit.inference.model import Cells, ClickModel
from adbandit.inference.orders import OrderModel, Orders, Worth
from adbandit.inference.tally import Floats, Indices, Tally
from adbandit.reporting.extent import Extent
from adbandit.reporting.statistics import MIN_CLICKS
from adbandit.store.batch import AdPlace
from adbandit.store.database import Database
from adbandit.store.days import COLUMNS, DayRows, work_on
from adbandit.store.keys import Metric, ad_name
from adbandit.store.learning import Counters, orders_in, read_orders

Z_95 = 1.96
METRICS = Metric.IMPRESSIONS, Metric.CLICKS, Metric.EVEN, Metric.CONVERSIONS


@dataclass(frozen=True, slots=True)
class Gain:
    estimate: float = 0.0
    variance: float = 0.0
    clicks: float = 0.0
    """The clicks really earned."""
    events: float = 0.0
    """The clicks or conversions on which the estimate rests."""

    @property
    def low(self) -> float:
        return self.estimate - Z_95 * sqrt(self.variance)

    @property
    def high(self) -> float:
        return self.estimate + Z_95 * sqrt(self.variance)

    @property
    def enough_evidence(self) -> bool:
        """Whether the 95% interval can be trusted, and tells a gain from a loss."""
        return self.events >= MIN_CLICKS and (self.low > 0 or self.high < 0)


def estimate_gain(
    served: Tally,
    even_impressions: Floats,
    cells: Cells | None = None,
    worth: Worth | None = None,
    draw_weight: int = 0,
) -> Gain:
    """Compare the clicks served with those of even rotation. Both arrays are (days, cells).

    The difference is valued at the click model's rates. Raw rates would inflate the gain, as an ad
    is abandoned when its rate looks low, and that rate then never recovers. Conversions may
    stand in place of the clicks, and are valued at their `worth` if that is given.

    If rotation's impressions were drawn at random, one draw stands for `draw_weight` at most. The
    luck of those draws, and of the policy's own, then widens the interval.
    """
    total = served.summed().clamped()
    even = _to_scale(even_impressions, served.impressions).sum(0)
    model, unit = (
        ClickModel(cells or Cells.of_runs(even.shape)),
        worth.mean / MICROS if worth else 1,
    )
    moved, rates = (total.impressions - even) * unit, model.fit(total).posterior.mean
    gained = moved * rates
    variance, events = model.variance_of(moved, total), float(total.clicks.sum())
    if draw_weight:
        variance += _luck(total.impressions, rates * unit) + draw_weight * _luck(even, rates * unit)
    if worth and cells:
        variance += (np.bincount(cells.ad, gained * np.sqrt(worth.log_variance)) ** 2).sum()
    return Gain(float(gained.sum()), float(variance), events, events)


class _Sums:
    """The `METRICS` for each of a reader's places, over all days."""

    def __init__(self, places: list[AdPlace]) -> None:
        self._places = places
        self._sums = np.zeros((len(METRICS), 0))

    def add(self, rows: DayRows) -> None:
        if more := len(self._places) - self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, more)])
        table = rows.counts.T[[COLUMNS[metric] for metric in METRICS]].astype(float)
        # Even rotation is saved a moment after the impressions, so a new day may still lack it.
        if table[2].any():
            table[2] = _to_scale(table[2], table[0])
            self._sums[:, rows.places] += table

    def impressions(self) -> Counter[str]:
        """By slot."""
        counts: Counter[str] = Counter()
        for place, count in zip(self._places, self._sums[0].tolist(), strict=True):
            counts[place.slot_id] += round(count)
        return counts

    def gain(self, goal: Goal, slot_ids: Set[str], orders: Mapping[str, Counters]) -> Gain:
        counted = np.flatnonzero(self._sums.any(0)).tolist()
        columns = [at for at in counted if self._places[at].slot_id in slot_ids]
        if not columns:
            return Gain()
        places = [self._places[at] for at in columns]
        impressions, clicks, even, conversions = self._sums[:, None, columns]
        served = Tally(impressions, clicks if goal == "clicks" else conversions)
        worth = _worth(places, orders) if goal == "value" else None
        gain = estimate_gain(served, even, _cells(places), worth, BUSY_WEIGHT)
        return replace(gain, clicks=float(clicks.sum()))


async def read_gain(
    database: Database, catalog: Catalog, extent: Extent, goal: Goal | None
) -> tuple[Goal, set[str], Gain]:
    """Also returns the goal, and the slots that it was taken over."""
    reader = extent.reader(database)
    sums = _Sums(reader.places)
    async for rows in reader.read(extent.counted_days):
        await work_on(len(rows.places), sums.add, rows)
    impressions = await asyncio.to_thread(sums.impressions)
    slot_ids = {extent.slot_id} if extent.slot_id else {*impressions, *catalog.by_slot}
    if goal is None:
        goals = {id: catalog.settings(id).goal for id in slot_ids}
        traffic = dict.fromkeys(get_args(Goal), 0.0)
        for id, own in goals.items():
            traffic[own] += impressions[id] + 1e-6
        goal = max(traffic, key=traffic.__getitem__)
        slot_ids = {id for id in slot_ids if goals[id] == goal}
    orders = await read_orders(database, slot_ids if goal == "value" else ())
    return goal, slot_ids, await asyncio.to_thread(sums.gain, goal, slot_ids, orders)


def _cells(places: list[AdPlace]) -> Cells:
    def numbered(names: Sequence[Hashable]) -> Indices:
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    slot, segment, campaign = (numbered([place[at] for place in places]) for at in range(3))
    ad = numbered([ad_name(place.campaign_id, place.ad_id) for place in places])
    return Cells(np.zeros_like(ad), slot, segment, campaign, ad)


def _worth(places: list[AdPlace], orders: Mapping[str, Counters]) -> Worth:
    ads = sorted({place._replace(segment="") for place in places})
    counted = [
        orders_in(orders[slot_id], [ad_name(each.campaign_id, each.ad_id) for each in own])
        for slot_id, own in groupby(ads, lambda each: each.slot_id)
    ]
    rows = {ad: row for row, ad in enumerate(ads)}
    worth = OrderModel(_cells(ads)).fit(Orders.joined(counted))
    return worth.at([rows[place._replace(segment="")] for place in places])


def _luck(draws: Floats, rates: Floats) -> float:
    """The variance of the sum of the rates drawn, if any draw could have given any of them.

    A request has fewer ads to choose from, so this is an upper bound.
    """
    mean = draws @ rates / max(draws.sum(), 1e-9)
    return float(draws @ (rates - mean) ** 2)


def _to_scale(even: Floats, impressions: Floats) -> Floats:
    """Rotation is compared on as many impressions as were served that day."""
    scaled: Floats = (
        even * impressions.sum(-1, keepdims=True) / np.maximum(even.sum(-1, keepdims=True), 1e-9)
    )
    return scaled
