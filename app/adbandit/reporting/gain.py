"""Clicks, conversions or value gained over even rotation, estimated from the daily counts."""

import asyncio
from collections.abc import Hashable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from adbandit.catalog.money import MICROS
from adbandit.decision.tallies import BUSY_WEIGHT
from adbandit.inference.funnel import Goal
from adbandit.inference.gain import Gain, estimate_gain, on_average_days
from adbandit.inference.model import Cells
from adbandit.inference.orders import OrderModel, Orders, Worth
from adbandit.inference.tally import Floats, Indices, Tally
from adbandit.reporting.extent import Extent
from adbandit.store.batch import AdPlace
from adbandit.store.database import Database
from adbandit.store.days import COLUMNS, DayRows
from adbandit.store.keys import Metric, ad_name
from adbandit.store.learning import Counters, orders_in, read_orders

DAYS_AT_ONCE = 28
"""Days are fitted in parts of this length. One more part, before the range, teaches the rates."""


class Scope(NamedTuple):
    """A figure is of one goal, in some slots that each count from a first local day."""

    goal: Goal
    first_days: Mapping[str, str]


class Gained(NamedTuple):
    gain: Gain = Gain()
    impressions: int = 0
    clicks: int = 0
    slot_ids: tuple[str, ...] = ()
    """These are the slots of the scope that have impressions."""


class _Sums:
    """It holds each place's sums over the days so far, in the order of a reader's places."""

    def __init__(self, places: list[AdPlace], scope: Scope) -> None:
        self._places, self._scope = places, scope
        events = Metric.CLICKS if scope.goal == "clicks" else Metric.CONVERSIONS
        self._columns = [COLUMNS[each] for each in (Metric.IMPRESSIONS, events, Metric.EVEN)]
        self._slot_ids = list(scope.first_days)
        self._numbers = {id: number for number, id in enumerate(self._slot_ids)}
        self._first_days = np.array(list(scope.first_days.values()))
        self._slot_of: Indices = np.zeros(0, np.intp)
        self._sums = np.zeros((4, 0))
        """The rows are the evidence's impressions and events, then those served and rotated."""
        self._waiting: list[tuple[Indices, Floats]] = []
        self._by_slot = np.zeros((3, len(self._slot_ids)))
        """The rows are each slot's impressions, clicks and events within the scope."""

    def add(self, rows: DayRows) -> None:
        if new := self._places[len(self._slot_of) :]:
            numbers = [self._numbers.get(each.slot_id, -1) for each in new]
            self._slot_of = np.append(self._slot_of, numbers)
            self._sums = np.pad(self._sums, [(0, 0), (0, len(new))])
        own = self._slot_of[rows.places] >= 0
        places, counts = rows.places[own], rows.counts[own]
        impressions, events, even = counts[:, self._columns].T
        slots = self._slot_of[places]
        is_counted = self._first_days[slots] <= rows.day
        clicks = counts[:, COLUMNS[Metric.CLICKS]]
        for sums, each in zip(self._by_slot, (impressions, clicks, events), strict=True):
            sums += np.bincount(slots, each * is_counted, len(sums))
        # Rotation is compared on as many impressions as were served. It is saved a moment after
        # them, so a new day may still lack it.
        served, even = impressions * is_counted * even.any(), even * is_counted
        rotated = even * (served.sum() / max(even.sum(), 1))
        self._waiting.append((places, np.array([impressions, events, served, rotated])))
        if len(self._waiting) == DAYS_AT_ONCE:
            self._fit_waiting_days()

    def gained(self, orders: Mapping[str, Counters]) -> Gained:
        self._fit_waiting_days()
        impressions, clicks, events = self._by_slot
        if not impressions.any():
            return Gained()
        columns = np.flatnonzero(self._sums.any(0))
        places, sums = [self._places[at] for at in columns.tolist()], self._sums[:, columns]
        worth = _worth(places, orders) if self._scope.goal == "value" else None
        evidence, (served, rotated) = Tally(*sums[:2]), sums[2:]
        gain = estimate_gain(evidence, served, rotated, _cells(places), worth, BUSY_WEIGHT)
        slot_ids = sorted(self._slot_ids[at] for at in np.flatnonzero(impressions))
        gain = gain._replace(events=events.sum())
        return Gained(gain, round(impressions.sum()), round(clicks.sum()), tuple(slot_ids))

    def _fit_waiting_days(self) -> None:
        if not self._waiting:
            return
        by_day, tables = zip(*self._waiting, strict=True)
        day = np.arange(len(by_day)).repeat(list(map(len, by_day)))
        place, counts, self._waiting = np.concatenate(by_day), np.hstack(tables), []
        slots = self._slot_of[place]
        for rows in np.split(slots.argsort(kind="stable"), np.bincount(slots).cumsum()[:-1]):
            own, column = np.unique(place[rows], return_inverse=True)
            table = np.zeros((len(counts), len(by_day), len(own)))
            table[:, day[rows], column] = counts[:, rows]
            evidence, effects = on_average_days(Tally(*self._sums[:2, own]), Tally(*table[:2]))
            self._sums[:2, own] = evidence.impressions, evidence.clicks
            self._sums[2:, own] += effects @ table[2:]


async def read_gains(database: Database, extent: Extent, scopes: Sequence[Scope]) -> list[Gained]:
    reader = extent.reader(database)
    sums = [_Sums(reader.places, scope) for scope in scopes]
    async for rows in reader.read(extent.earlier_days[-DAYS_AT_ONCE:] + extent.counted_days):
        for each in sums:
            await asyncio.to_thread(each.add, rows)
    valued = (id for scope in scopes if scope.goal == "value" for id in scope.first_days)
    orders = await read_orders(database, valued)
    return [await asyncio.to_thread(each.gained, orders) for each in sums]


def _cells(places: list[AdPlace]) -> Cells:
    def numbered(names: Sequence[Hashable]) -> Indices:
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    slot, segment, campaign = (numbered([place[at] for place in places]) for at in range(3))
    ad = numbered([ad_name(place.campaign_id, place.ad_id) for place in places])
    return Cells.of(np.zeros_like(ad), slot, segment, campaign, ad)


def _worth(places: list[AdPlace], orders: Mapping[str, Counters]) -> Worth:
    """Values are in the site's currency."""
    ads = sorted({place._replace(segment="") for place in places})
    counted = [
        orders_in(orders[slot_id], [ad_name(each.campaign_id, each.ad_id) for each in own])
        for slot_id, own in groupby(ads, lambda each: each.slot_id)
    ]
    rows = {ad: row for row, ad in enumerate(ads)}
    worth = OrderModel(_cells(ads)).fit(Orders.joined(counted))
    worth = worth._replace(mean=worth.mean / MICROS)
    return worth.at([rows[place._replace(segment="")] for place in places])
