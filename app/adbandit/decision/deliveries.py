"""A worker's view of which campaigns may serve, and how much room each has left.

The view may lag behind other workers. That costs a redraw and never an impression too many, as
Redis has the last word in every commit.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from math import inf
from typing import NamedTuple
from zoneinfo import ZoneInfo

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import end_of, local_day, start_of
from adbandit.catalog.eligibility import Progress, room
from adbandit.catalog.pacing import Allowance, allowance, is_behind, next_step

UNPACED = Allowance()


class Standing(NamedTuple):
    """Campaign ids."""

    running: frozenset[str]
    behind: frozenset[str]
    plan_is_late: bool


class Deliveries:
    def __init__(self, zone: ZoneInfo, early: Callable[[], Mapping[str, float]]) -> None:
        self._early = early
        self._zone = zone
        self._deliveries: dict[str, Delivery] = defaultdict(Delivery)
        self._paces: dict[str, tuple[Booking, float, float, Allowance]] = {}
        self.rooms: dict[Booking, float] = {}
        """The room of each running campaign, as of the last `standing`."""
        self.paces: dict[Booking, Allowance] = {}
        """The allowance of those that have any limit."""
        self._standing = Standing(frozenset(), frozenset(), True)
        self._checked: tuple[Catalog, float] | None = None
        self._holds_from = self._holds_until = 0.0
        self._day = -inf, inf

    def standing(self, catalog: Catalog, late_at: float, now: float) -> Standing:
        """The same object for as long as it is true, so that slots notice a change at a glance."""
        checked = self._checked
        if (
            checked
            and checked[0] is catalog
            and checked[1] == late_at
            and self._holds_from <= now < self._holds_until
        ):
            return self._standing
        self._turn_day(now)
        self.rooms, self.paces = {}, {}
        behind, changes = set(), [self._day[1], late_at]
        for id, booking in catalog.bookings.items():
            changes += booking.starts, booking.ends
            if booking.schedule:
                changes.append(booking.schedule.next_hour(now))
            if booking.paced and booking.starts <= now < booking.ends:
                changes.append(next_step(booking, now))
                # Spend on conversions lags by days, which only the plan can allow for.
                if not booking.conversion_price and is_behind(booking, self._deliveries[id], now):
                    behind.add(id)
            if not (progress := self.progress(booking, now)).obstacle:
                self.rooms[booking] = room(booking, progress.delivery, progress.pace)
                if booking.limited:
                    self.paces[booking] = progress.pace
        self._checked = catalog, late_at
        self._holds_from, self._holds_until = now, min(at for at in changes if at > now)
        running = frozenset([booking.id for booking in self.rooms])
        fresh = Standing(running, frozenset(behind), now >= late_at)
        self._standing = self._standing if fresh == self._standing else fresh
        return self._standing

    def update(self, deliveries: Mapping[str, Delivery], now: float) -> None:
        """Take what Redis holds for some campaigns."""
        self._turn_day(now)
        self._deliveries.update(deliveries)
        self.recheck()

    def recheck(self) -> None:
        self._checked = None

    def progress(self, booking: Booking, now: float) -> Progress:
        return Progress(booking, self._deliveries[booking.id], self.pace(booking, now), now)

    def pace(self, booking: Booking, now: float) -> Allowance:
        """The allowance, which is fixed for a whole step by the delivery first seen in it."""
        if not booking.paced:
            return UNPACED
        step, early = next_step(booking, now), self._early().get(booking.id, 0)
        held = self._paces.get(booking.id)
        if held is None or held[:3] != (booking, step, early):
            fresh = allowance(booking, self._deliveries[booking.id], now, early)
            held = self._paces[booking.id] = booking, step, early, fresh
        return held[3]

    def room(self, booking: Booking, now: float) -> float:
        return room(booking, self._deliveries[booking.id], self.pace(booking, now))

    def use(self, booking: Booking, impressions: int) -> None:
        delivery = self._deliveries[booking.id]
        delivery.impressions += impressions
        delivery.impressions_today += impressions
        delivery.spend += impressions * booking.impression_price
        if booking in self.rooms:
            self.rooms[booking] -= impressions

    def _turn_day(self, now: float) -> None:
        if self._day[0] <= now < self._day[1] < inf:
            return
        today = local_day(now, self._zone)
        self._day = start_of(today, self._zone), end_of(today, self._zone)
        for delivery in self._deliveries.values():
            delivery.impressions_today = 0
