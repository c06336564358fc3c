"""A day's counts, taken apart by the hourly counts that are still kept."""

from collections import Counter
from collections.abc import AsyncIterator
from datetime import date, datetime
from math import ceil, floor
from zoneinfo import ZoneInfo

from adbandit.catalog.days import HOUR, end_of, start_of
from adbandit.store.batch import Place
from adbandit.store.database import Database
from adbandit.store.learning import read_counters
from adbandit.store.pending import fold

Counts = dict[Place, dict[str, int]]


async def split_by_hour(
    database: Database, day: date, places: Counts, zone: ZoneInfo
) -> AsyncIterator[tuple[str, Counts]]:
    """Each hour by its local start, and last, with no name, whatever no hour accounts for."""
    await fold(database)
    rest = {place: Counter(counts) for place, counts in places.items()}
    # The counters of a whole slot include those of its segments, so these come first.
    scopes = sorted({(place.slot_id, place.segment) for place in places}, reverse=True)
    for hour in range(ceil(start_of(day, zone) / HOUR), floor(end_of(day, zone) / HOUR)):
        keys = [database.keys.hour(*scope, hour) for scope in scopes]
        hashes = [each async for each in read_counters(database, keys)]
        found: Counts = {}
        segmented = Counter[tuple[str, str]]()
        for (slot_id, segment), counters in zip(scopes, hashes, strict=True):
            for field, text in counters.items():
                campaign_id, ad_id, metric = field.split(":")
                count = int(text) - (0 if segment else segmented[slot_id, field])
                segmented[slot_id, field] += count
                if (place := Place(slot_id, segment, campaign_id, ad_id)) in rest:
                    # Serving goes on, so an hour may by now hold more than the day did.
                    count = max(min(count, rest[place][metric]), 0)
                    rest[place][metric] -= count
                    found.setdefault(place, {})[metric] = count
        yield datetime.fromtimestamp(hour * HOUR, zone).isoformat(), found
    yield "", dict(rest)
