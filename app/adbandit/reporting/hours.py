"""A day's counts, taken apart by the hourly counts that are still kept."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from datetime import date, datetime
from math import ceil, floor
from zoneinfo import ZoneInfo

import numpy as np

from adbandit.catalog.days import HOUR, end_of, start_of
from adbandit.store.batch import AdPlace
from adbandit.store.database import Database
from adbandit.store.days import COLUMNS, DayRows, work_on
from adbandit.store.keys import ad_name
from adbandit.store.learning import read_counters
from adbandit.store.packed import Integers
from adbandit.store.pending import fold

Scopes = dict[tuple[str, str], dict[str, int]]
"""By slot and segment, where each ad is among a day's rows."""


async def split_by_hour(
    database: Database, rows: DayRows, places: list[AdPlace], zone: ZoneInfo
) -> AsyncIterator[tuple[str, DayRows]]:
    """Each hour by its local start, and last, with no name, whatever no hour accounts for."""
    await fold(database)
    day, rest, size = date.fromisoformat(rows.day), rows.counts.copy(), len(rows.places)
    scopes = await work_on(size, _scopes, rows, places)
    for hour in range(ceil(start_of(day, zone) / HOUR), floor(end_of(day, zone) / HOUR)):
        counts = await _read_hour(database, hour, scopes, size)
        if counts.any():
            taken = await work_on(size, _take, counts, rest)
            yield datetime.fromtimestamp(hour * HOUR, zone).isoformat(), rows._replace(counts=taken)
    yield "", rows._replace(counts=rest)


def _scopes(rows: DayRows, places: list[AdPlace]) -> Scopes:
    """The counters of a whole slot include those of its segments, so these come first."""
    scopes: Scopes = defaultdict(dict)
    for row, at in enumerate(rows.places.tolist()):
        slot_id, segment, campaign_id, ad_id = places[at]
        scopes[slot_id, segment][ad_name(campaign_id, ad_id)] = row
    return {scope: scopes[scope] for scope in sorted(scopes, reverse=True)}


async def _read_hour(database: Database, hour: int, scopes: Scopes, size: int) -> Integers:
    counts = np.zeros((size, len(COLUMNS)), np.int64)
    segmented: dict[str, Counter[str]] = defaultdict(Counter)
    keys, each_scope = [database.keys.hour(*scope, hour) for scope in scopes], iter(scopes.items())
    async for counters in read_counters(database, keys):
        (slot_id, segment), row_of = next(each_scope)
        for field, text in counters.items():
            ad, _, metric = field.rpartition(":")
            count = int(text) - (0 if segment else segmented[slot_id][field])
            segmented[slot_id][field] += count
            if ad in row_of and metric in COLUMNS:
                counts[row_of[ad], COLUMNS[metric]] = count
    return counts


def _take(counts: Integers, rest: Integers) -> Integers:
    """Serving goes on, so an hour may by now hold more than the day did."""
    taken: Integers = np.minimum(counts, rest).clip(min=0)
    rest -= taken
    return taken
