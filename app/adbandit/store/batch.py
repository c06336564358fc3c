"""What one commit counts, and which counters each kind of count goes to."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from adbandit.catalog.days import HOUR
from adbandit.catalog.pacing import Allowance
from adbandit.policies import MEMORY_HOURS
from adbandit.store.events import EVENT_KINDS, IMPRESSION, EventKind
from adbandit.store.keys import Keys, Metric, ad_name

HOUR_TTL = max(MEMORY_HOURS + 24, 35 * 24) * HOUR
# A conversion is remembered this much longer than it can be sent, as clocks may differ.
CLOCK_MARGIN = 24 * HOUR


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
    arm: str = ""
    """Empty unless the slot has a holdout."""

    def reversed(self, unpaid: int) -> "Impressions":
        """`unpaid` is what the budget had no room for, and so is not refunded."""
        cost = max(self.cost - unpaid, 0) if self.number > 0 else self.cost
        return self._replace(number=-self.number, cost=-cost)


class Conversion(NamedTuple):
    """What a conversion has that other events lack."""

    order: str
    """The hash of its id. Without one, it counts once for its impression."""
    value: int
    keyed: bool
    window: int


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
    arm: str = ""
    conversion: Conversion | None = None

    @property
    def id(self) -> tuple[str, str, int, str]:
        return (
            self.kind,
            self.stream_id,
            self.serial,
            self.conversion.order if self.conversion else "",
        )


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
    notes: tuple[str, ...] = ()
    """For the decision log, as are `lineups`."""
    lineups: tuple[str, ...] = ()

    def size(self) -> int:
        return len(self.impressions) + len(self.events) + len(self.increments)

    def impression_count(self) -> int:
        """Leaving out those that it takes back."""
        return sum([each.number for each in self.impressions if each.number > 0])

    def extend(self, later: "Batch") -> "Batch":
        self.impressions.extend(later.impressions)
        self.events.extend(later.events)
        self.increments.extend(later.increments)
        return self._replace(notes=self.notes + later.notes, lineups=self.lineups + later.lineups)

    def reversed(self, unpaid: dict[tuple[Place, str], int]) -> "Batch":
        """What undoes it, given what budgets had no room for. Its events stay counted."""
        return Batch(
            [each.reversed(unpaid.get((each.place, each.arm), 0)) for each in self.impressions],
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
            keys.decisions: 7,
            keys.lineups: 8,
        }

    def encode(self, batch: Batch, demands: Sequence[Demand]) -> dict[str, Any]:
        return {
            "demands": [self._demand(*demand) for demand in demands],
            "impressions": [self._impressions(*each) for each in batch.impressions],
            "events": self._events(batch.events),
            "increments": [self._increment(*each) for each in batch.increments],
            "notes": batch.notes,
            "lineups": batch.lineups,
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
        self, place: Place, day: str, hour: int, number: int, cost: int, arm: str
    ) -> dict[str, Any]:
        line = self._line(IMPRESSION, place, day, hour, cost, arm)
        line["cells"] += line["cells"][0], day
        line["number"], line["day"] = number, day
        return line

    def _events(self, events: list[Event]) -> list[dict[str, Any]]:
        keys, index = self._keys, self._index
        lines: dict[tuple[object, ...], dict[str, Any]] = {}
        for position, event in enumerate(events, 1):
            name, stream_id, serial, place, day, served_at, price, bucket, arm, conversion = event
            hour = int(served_at // HOUR)
            line = lines.get(
                alike := (name, place, day, hour, price, bucket, arm, conversion and position)
            )
            if line is None:
                kind = EVENT_KINDS[name]
                line = lines[alike] = self._line(kind, place, day, hour, price, arm)
                line["bit"], line["marks"] = kind.bit, []
                if conversion:
                    self._add_conversion(line, event, conversion)
                if kind.delay_field:
                    line["cells"] += index(keys.totals(place.slot_id)), kind.delay_field(bucket)
            line["marks"].append((position, index(keys.stream(stream_id)), serial))
        return list(lines.values())

    def _add_conversion(self, line: dict[str, Any], event: Event, conversion: Conversion) -> None:
        """Its value goes wherever it is counted itself, and to `orders` by its size in bits."""
        cells, place, value = line["cells"], event.place, conversion.value
        orders = self._index(self._keys.orders(place.slot_id))
        ad, impression = (
            ad_name(place.campaign_id, place.ad_id),
            f"{event.stream_id}:{event.serial}",
        )
        cells += orders, f"{ad}:{value.bit_length()}:{Metric.CONVERSIONS}"
        value_cells = [x[:-1] + Metric.VALUE if isinstance(x, str) else x for x in cells]
        line["conversion"] = {
            "marks": self._index(self._keys.conversions),
            "once": conversion.order or f"{impression}:once",
            "impression": impression,
            "row": (cells[2], cells[3][:-1] + Metric.IMPRESSIONS),
            "first": (orders, "first"),
            "value": str(value),
            "value_cells": value_cells if value else [],
            "kept_for": conversion.window + CLOCK_MARGIN,
        }
        if conversion.keyed:
            cells += orders, f"{ad}:keyed"

    def _increment(self, key: str, field: str, amount: int, hourly: bool) -> tuple[int, str, str]:
        index = self._index(key)
        if hourly:
            self._hours.add(index)
        return index, field, str(amount)

    def _line(
        self, kind: EventKind, place: Place, day: str, hour: int, price: int, arm: str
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
        if arm:
            cells += index(keys.holdout(day)), f"{slot_id}:{arm}:{letter}"
        if not price:
            return {"cells": cells}
        return {"cells": cells, "price": price, "spend": (delivery, spent)}

    def _index(self, key: str) -> int:
        return self.indexes.setdefault(key, len(self.indexes) + 1)
