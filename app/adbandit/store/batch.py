"""What one commit counts, and which counters each kind of count goes to."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from adbandit.catalog.days import HOUR
from adbandit.catalog.pacing import Allowance
from adbandit.policies import MEMORY_HOURS
from adbandit.store.events import EVENT_KINDS, IMPRESSION, EventKind
from adbandit.store.keys import Keys, Metric, ad_name, delay_field

HOUR_TTL = max(MEMORY_HOURS + 24, 35 * 24) * HOUR


class Place(NamedTuple):
    """An ad in a slot. `segment` is empty for a request without one."""

    slot_id: str
    segment: str
    campaign_id: str
    ad_id: str


class Impressions(NamedTuple):
    """Some impressions, and what they cost together. Both are negative to take them back."""

    place: Place
    day: str
    hour: int
    number: int
    cost: int

    def reversed(self, unpaid: int) -> "Impressions":
        """`unpaid` is what the budget had no room for, and so is not refunded."""
        cost = max(self.cost - unpaid, 0) if self.number > 0 else self.cost
        return self._replace(number=-self.number, cost=-cost)


class Event(NamedTuple):
    """What followed an impression. It is credited to that impression's day, hour and price."""

    kind: str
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


class Batch(NamedTuple):
    """Plain data, so that it can be kept, and counted again if Redis loses it."""

    impressions: list[Impressions]
    events: list[Event]
    increments: list[Increment]

    def size(self) -> int:
        return len(self.impressions) + len(self.events) + len(self.increments)

    def impression_count(self) -> int:
        """Leaving out those that it takes back."""
        return sum([each.number for each in self.impressions if each.number > 0])

    def extend(self, later: "Batch") -> "Batch":
        self.impressions.extend(later.impressions)
        self.events.extend(later.events)
        self.increments.extend(later.increments)
        return self

    def reversed(self, unpaid: dict[Place, int]) -> "Batch":
        """What undoes it, given what budgets had no room for. Its events stay counted."""
        return Batch(
            [each.reversed(unpaid.get(each.place, 0)) for each in self.impressions],
            [],
            [each._replace(amount=-each.amount) for each in self.increments],
        )


class Demand(NamedTuple):
    """Asks whether a campaign's caps, budget and pace have room for some impressions."""

    campaign_id: str
    day: str
    number: int
    price: int
    pace: Allowance


class Encoder:
    """Makes the argument of commit.lua, in which a key is an index into the script's keys.

    A *line* is a list of counters (`cells`) that all grow by one number, and perhaps a price.
    Impressions bring their number; for events it is the count of marks that were not yet set.
    """

    def __init__(self, keys: Keys, stream_id: str) -> None:
        self._keys = keys
        self._hours: set[int] = set()
        self.indexes = {  # Lua counts from 1.
            keys.site: 1,
            keys.catalog: 2,
            keys.changes: 3,
            keys.writers: 4,
            keys.days: 5,
            keys.stream(stream_id): 6,
        }

    def encode(self, batch: Batch, demands: Sequence[Demand]) -> dict[str, Any]:
        return {
            "demands": [self._demand(*demand) for demand in demands],
            "impressions": [self._impressions(*each) for each in batch.impressions],
            "events": self._events(batch.events),
            "increments": [self._increment(*each) for each in batch.increments],
            "days": {each.day for each in batch.impressions},
            "hours": self._hours,
            "hour_ttl": str(HOUR_TTL),
        }

    def _demand(
        self, campaign_id: str, day: str, number: int, price: int, pace: Allowance
    ) -> tuple[object, ...]:
        # JSON has no infinity, and Lua reads `false` as no limit.
        limits = pace.impressions < inf and pace.impressions, pace.spend < inf and pace.spend
        return self._index(self._keys.delivery(campaign_id)), day, number, price, *limits

    def _impressions(
        self, place: Place, day: str, hour: int, number: int, cost: int
    ) -> dict[str, Any]:
        line = self._line(IMPRESSION, place, day, hour, cost)
        line["cells"] += line["cells"][0], day
        line["number"] = number
        return line

    def _events(self, events: list[Event]) -> list[dict[str, Any]]:
        keys, index = self._keys, self._index
        lines: dict[tuple[object, ...], dict[str, Any]] = {}
        for position, event in enumerate(events, 1):
            name, stream_id, serial, place, day, served_at, price, bucket = event
            hour = int(served_at // HOUR)
            line = lines.get(alike := (name, place, day, hour, price, bucket))
            if line is None:
                kind = EVENT_KINDS[name]
                line = lines[alike] = self._line(kind, place, day, hour, price)
                line["bit"], line["marks"] = kind.bit, []
                if kind.timed:
                    line["cells"] += index(keys.totals(place.slot_id)), delay_field(bucket)
            line["marks"].append((position, index(keys.stream(stream_id)), serial))
        return list(lines.values())

    def _increment(self, key: str, field: str, amount: int, hourly: bool) -> tuple[int, str, str]:
        index = self._index(key)
        if hourly:
            self._hours.add(index)
        return index, field, str(amount)

    def _line(
        self, kind: EventKind, place: Place, day: str, hour: int, price: int
    ) -> dict[str, Any]:
        keys, index = self._keys, self._index
        slot_id, segment, campaign_id, ad_id = place
        letter, ad = kind.metric.value, ad_name(campaign_id, ad_id)
        field, row = f"{ad}:{letter}", f"{slot_id}:{segment}:{ad}"
        delivery, report = index(keys.delivery(campaign_id)), index(keys.day(day))
        cells: list[int | str] = [delivery, letter, report, f"{row}:{letter}"]
        spent: list[int | str] = [report, f"{row}:{Metric.SPEND}"]
        for scope in ("", segment) if segment else ("",):
            cells += (index(keys.totals(slot_id, scope)), field)
            if kind.hourly:
                hourly = index(keys.hour(slot_id, scope, hour))
                self._hours.add(hourly)
                cells += (hourly, field)
                if price:
                    spent += (hourly, f"{ad}:{Metric.SPEND}")
        if not price:
            return {"cells": cells}
        return {"cells": cells, "price": price, "spend": (delivery, spent)}

    def _index(self, key: str) -> int:
        return self.indexes.setdefault(key, len(self.indexes) + 1)
