"""The lift that the slots' holdouts have measured."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Set
from math import isfinite

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.catalog import Catalog
from adbandit.decision.holdout import HELD_OUT
from adbandit.inference.funnel import Goal
from adbandit.inference.lift import measure_lift, squares_of_conversions
from adbandit.inference.orders import Orders
from adbandit.inference.tally import Floats, Tally
from adbandit.reporting.extent import Extent
from adbandit.store.database import Database
from adbandit.store.keys import Metric
from adbandit.store.learning import Counters, orders_in, read_counters, read_orders

EVENTS = {"clicks": Metric.CLICKS, "conversions": Metric.CONVERSIONS, "value": Metric.VALUE}

Strata = dict[str, dict[tuple[str, str], Floats]]
"""By slot, and then by day and size of holdout: each arm's impressions and events."""


class Measured(TypedDict):
    """The goal's rate over the holdout's, less 1. The 95% interval holds however often it is read.

    `lift` and `high` are null until the holdout has had one of the goal's events.
    """

    lift: float | None
    low: float
    high: float | None


async def read_lift(
    database: Database, catalog: Catalog, extent: Extent, goal: Goal, slot_ids: Set[str]
) -> Measured | None:
    """The arms are compared within one slot, day and size of holdout, so these may all vary."""
    strata: Strata = defaultdict(dict)
    metrics, days = [Metric.IMPRESSIONS.value, EVENTS[goal].value], iter(extent.counted_days)
    async for counters in read_counters(
        database, [*map(database.keys.holdout, extent.counted_days)]
    ):
        day = next(days)
        for field, count in counters.items():
            slot_id, arm, metric = field.split(":")
            if slot_id in slot_ids and metric in metrics:
                table = strata[slot_id].setdefault((day, arm[1:]), np.zeros((2, 2)))
                table[int(arm[0] == HELD_OUT), metrics.index(metric)] = int(count)
    if not strata and not any(catalog.settings(id).holdout for id in slot_ids):
        return None

    orders = await read_orders(database, strata if goal != "clicks" else ())
    return await asyncio.to_thread(_measure, strata, goal, orders)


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
