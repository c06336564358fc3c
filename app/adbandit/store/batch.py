"""What one commit counts, and which counters each kind of count goes to."""

from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import Any, NamedTuple

from adbandit.catalog.booking import Booking
from adbandit.catalog.days import HOUR
from adbandit.catalog.pacing import Allowance
from adbandit.policies import MEMORY_HOURS
from adbandit.store.keys import Keys, Metric, ad_name, delay_field

# A verdict has a letter for each event, and the stream's header has room for 255.
MAX_EVENTS = 250
HOUR_TTL = max(MEMORY_HOURS + 24, 35 * 24) * HOUR


class Place(NamedTuple):
    """An ad in a slot. `segment` is empty for a request without one."""

    slot_id: str
    segment: str
    campaign_id: str
    ad_id: str


class Event(NamedTuple):
    """A view or a click. It is credited to the day, hour and price of its impression."""

    metric: Metric
    stream_id: str
    serial: int
    place: Place
    day: str
    served_at: float
    price: int
    delay_bucket: int


class Increment(NamedTuple):
    """A plain addition to a field of a hash."""

    key: str
    field: str
    amount: int
    hourly: bool = False
    """Whether the key expires as the hourly counts do."""


class Batch:
    """The argument of commit.lua.

    A *line* is a list of counters (`cells`) that all grow by one number, and perhaps a price.
    Impressions bring their number; for events it is the count of marks that were not yet set.
    A *demand* asks whether a campaign has room, and an *extra* is a plain increment.
    """

    def __init__(self, keys: Keys, now: float, day: str) -> None:
        self._keys = keys
        self._hour = int(now // HOUR)
        self.day = day
        # Lua counts from 1, and the stream itself comes first.
        self._indexes = {"stream": 1, keys.site: 2, keys.days: 3}
        self._hours: set[int] = set()
        self._demands: list[tuple[int, int, int, float | bool, float | bool]] = []
        self._impressions: list[dict[str, Any]] = []
        self._events: dict[tuple[object, ...], dict[str, Any]] = {}
        self._extras: Counter[tuple[int, str]] = Counter()
        self._event_count = 0
        self.impression_count = 0

    def demand(self, booking: Booking, count: int, pace: Allowance) -> None:
        key = self._index(self._keys.delivery(booking.id))
        impressions, spend = pace
        # JSON has no infinity, and Lua reads `false` as no limit.
        limits = (impressions < inf and impressions, spend < inf and spend)
        self._demands.append((key, count, booking.impression_price, *limits))

    def add_impressions(self, place: Place, count: int, price: int) -> None:
        line = self._line(Metric.IMPRESSIONS, place, self.day, self._hour, price)
        line["cells"] += (line["delivery"], self.day)
        line["count"] = count
        self._impressions.append(line)
        self.impression_count += count

    def add_event(self, event: Event) -> None:
        metric, stream_id, serial, place, day, served_at, price, bucket = event
        hour = int(served_at // HOUR)
        alike = (metric, place, day, hour, price, bucket)
        line = self._events.get(alike)
        if line is None:
            line = self._events[alike] = self._line(metric, place, day, hour, price)
            line["bit"], line["marks"] = int(metric is Metric.CLICKS), []
            if metric is Metric.CLICKS:
                line["cells"] += self._index(self._keys.totals(place.slot_id)), delay_field(bucket)
        self._event_count += 1
        line["marks"].append((self._event_count, self._index(self._keys.stream(stream_id)), serial))

    def add_uncounted(self, fields: Iterable[tuple[str, int]]) -> None:
        for field, count in fields:
            self._extras[self._index(self._keys.uncounted), field] += count

    def add_increments(self, increments: Iterable[Increment]) -> None:
        for key, field, amount, expires in increments:
            self._extras[self._index(key), field] += amount
            if expires:
                self._hours.add(self._index(key))

    def keys(self, stream_id: str) -> list[str]:
        keys = list(self._indexes)
        keys[0] = self._keys.stream(stream_id)
        return keys

    def contents(self) -> dict[str, Any]:
        return {
            "day": self.day,
            "demands": self._demands,
            "impressions": self._impressions,
            "events": list(self._events.values()),
            "extras": [(key, field, str(count)) for (key, field), count in self._extras.items()],
            "hours": self._hours,
            "hour_ttl": str(HOUR_TTL),
        }

    def _line(
        self, metric: Metric, place: Place, day: str, hour: int, price: int
    ) -> dict[str, Any]:
        keys, index = self._keys, self._index
        slot_id, segment, campaign_id, ad_id = place
        letter, ad = metric.value, ad_name(campaign_id, ad_id)
        field, row = f"{ad}:{letter}", f"{slot_id}:{segment}:{ad}"
        delivery, report = index(keys.delivery(campaign_id)), index(keys.day(day))
        cells: list[int | str] = [delivery, letter, report, f"{row}:{letter}"]
        for scope in ("", segment) if segment else ("",):
            cells += (index(keys.totals(slot_id, scope)), field)
            if metric is not Metric.VIEWS:
                hourly = index(keys.hour(slot_id, scope, hour))
                self._hours.add(hourly)
                cells += (hourly, field)
        line: dict[str, Any] = {"cells": cells, "delivery": delivery}
        if price:
            line.update(price=price, report=report, spend=f"{row}:{Metric.SPEND}")
        return line

    def _index(self, key: str) -> int:
        return self._indexes.setdefault(key, len(self._indexes) + 1)
