"""The lift that the slots' holdouts have measured."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date
from functools import cache, partial
from math import isfinite

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.catalog import Catalog
from adbandit.decision.holdout import HELD_OUT, UNEQUAL, UNLINKED
from adbandit.inference.funnel import Goal
from adbandit.inference.lift import measure_lift, squares_of_conversions
from adbandit.inference.orders import Orders
from adbandit.inference.tally import Floats, Tally
from adbandit.reporting.extent import Extent
from adbandit.reporting.gain import Scope
from adbandit.store.database import Database
from adbandit.store.keys import Metric
from adbandit.store.learning import Counters, orders_in, read_counters, read_orders

EVENTS = {"clicks": Metric.CLICKS, "conversions": Metric.CONVERSIONS, "value": Metric.VALUE}
DOUBTS = {
    UNEQUAL: "slot {} shares pages and campaigns with a slot of another holdout, and may gain at "
    "its cost; give them the same holdout",
    UNLINKED: "calls for slot {} send `shown` without `page`, so a page's slots are not held out "
    "together; send `page` with each call",
}
MOST_SPOILED = 0.01
"""A slot's day is left out if more than this part of its requests spoiled the holdout."""

Strata = dict[str, dict[tuple[str, str], Floats]]
"""By slot, and then by day and size of holdout: each arm's impressions and events."""


class Measured(TypedDict):
    """The goal's rate over the holdout's, less 1. The 95% interval holds however often it is read.

    `lift` and `high` are null until the holdout has had one of the goal's events.
    """

    lift: float | None
    low: float
    high: float | None


Coverage = TypedDict("Coverage", {"from": date, "to": date, "slots": list[str]})


async def read_lift(
    database: Database, catalog: Catalog, extent: Extent, scope: Scope
) -> tuple[Measured | None, Coverage | None, str | None]:
    """Give the lift, the days and slots that it is of, and why any of them were left out.

    The arms are compared within one slot, day and size of holdout, so these may all vary.
    """
    strata: Strata = defaultdict(dict)
    metrics, days = [Metric.IMPRESSIONS.value, EVENTS[scope.goal].value], iter(extent.counted_days)
    neighbours, doubt = cache(partial(_with_neighbours, catalog)), None
    async for counters in read_counters(
        database, [*map(database.keys.holdout, extent.counted_days)]
    ):
        day, left_out = next(days), dict[str, str]()
        for cause, slot_ids in _spoiled(counters).items():
            left_out |= dict.fromkeys(neighbours(slot_ids), DOUBTS[cause].format(min(slot_ids)))
        for field, count in counters.items():
            slot_id, arm, metric = field.split(":")
            if scope.first_days.get(slot_id, "never") > day or metric not in metrics:
                continue
            if slot_id in left_out:
                doubt = left_out[slot_id]
            elif arm not in DOUBTS:
                table = strata[slot_id].setdefault((day, arm[1:]), np.zeros((2, 2)))
                table[int(arm[0] == HELD_OUT), metrics.index(metric)] = int(count)
    if not strata and (doubt or not any(catalog.settings(id).holdout for id in scope.first_days)):
        return None, None, doubt

    orders = await read_orders(database, strata if scope.goal != "clicks" else ())
    measured = await asyncio.to_thread(_measure, strata, scope.goal, orders)
    if not (counted := [date.fromisoformat(day) for own in strata.values() for day, _ in own]):
        return measured, None, doubt
    return measured, {"from": min(counted), "to": max(counted), "slots": sorted(strata)}, doubt


def _spoiled(counters: Counters) -> dict[str, frozenset[str]]:
    """Give the slots whose holdouts were spoiled on one day, by the cause."""
    served, found = Counter[str](), dict[tuple[str, str], int]()
    for field, count in counters.items():
        slot_id, arm, metric = field.split(":")
        if arm in DOUBTS:
            found[slot_id, arm] = int(count)
        elif metric == Metric.IMPRESSIONS:
            served[slot_id] += int(count)
    by_cause: dict[str, frozenset[str]] = defaultdict(frozenset)
    for (slot_id, cause), requests in found.items():
        if requests > MOST_SPOILED * served[slot_id]:
            by_cause[cause] |= {slot_id}
    return by_cause


def _with_neighbours(catalog: Catalog, slot_ids: frozenset[str]) -> frozenset[str]:
    """Add the slots that have a campaign in common with these, and could gain at their cost."""
    bookings = {each for id in slot_ids for each in catalog.by_slot.get(id, ())}
    return slot_ids.union(*(each.campaign.slots for each in bookings))


def _measure(strata: Strata, goal: Goal, orders: Mapping[str, Counters]) -> Measured:
    tables, squares = [np.zeros((0, 2, 2))], [np.zeros(0)]
    for slot_id, own in strata.items():
        tables.append(np.array(list(own.values())))
        squares.append(_squares(tables[-1][..., 1], goal, orders.get(slot_id, {})))
    by_policy, held_out = (Tally(*arm) for arm in np.concatenate(tables).transpose(1, 2, 0))
    lift, low, high = map(float, measure_lift(by_policy, held_out, np.concatenate(squares)))
    known = isfinite(lift) and isfinite(high)
    return {"lift": lift if known else None, "low": low, "high": high if known else None}


def _squares(outcomes: Floats, goal: Goal, counters: Counters) -> Floats:
    """`outcomes` is (strata, arms), and `counters` are the slot's orders."""
    if goal == "clicks":
        clicks: Floats = outcomes.sum(-1)
        return clicks
    names = list({":".join(field.split(":")[:2]) for field in counters if ":" in field})
    orders: Orders = orders_in(counters, names)
    buyers = int(counters.get("first", 0))
    return squares_of_conversions(outcomes, orders, buyers, by_value=goal == "value")
