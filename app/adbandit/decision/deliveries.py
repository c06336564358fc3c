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
from adbandit.catalog.limits import Progress, room
from adbandit.catalog.pacing import Allowance, allowance, is_behind, next_step
from adbandit.planning.plan import Plan

UNPACED = Allowance()


class Running(NamedTuple):
    ids: frozenset[str]
    """These campaigns may serve."""
    behind: frozenset[str]
    """These paced campaigns are behind their lines."""
    plan_is_late: bool


class Deliveries:
    def __init__(self, zone: ZoneInfo, plan: Callable[[], Plan]) -> None:
        self._plan = plan
        self._zone = zone
        self._deliveries: dict[str, Delivery] = defaultdict(Delivery)
        self._steps: dict[str, tuple[tuple[object, ...], Allowance]] = {}
        self.rooms: dict[Booking, float] = {}
        """Each running campaign had room for this many impressions at the last `running`."""
        self.allowances: dict[Booking, Allowance] = {}
        """Those of them that have any limit had this allowance."""
        self._running = Running(frozenset(), frozenset(), True)
        self._checked: tuple[Catalog, float] | None = None
        self._holds_from = self._holds_until = 0.0
        self._day = -inf, inf

    def running(self, catalog: Catalog, now: float) -> Running:
        """These are the campaigns without a `Progress.obstacle`, found without naming any.

        The same object is returned while it is true, so a change is seen at a glance.
        """
        checked, late_at = self._checked, self._plan().late_at
        if (
            checked
            and checked[0] is catalog
            and checked[1] == late_at
            and self._holds_from <= now < self._holds_until
        ):
            return self._running
        self._turn_day(now)
        self.rooms, self.allowances = {}, {}
        behind, changes = set(), [self._day[1], late_at]
        for id, booking in catalog.bookings.items():
            if not booking.is_current(now):
                continue
            changes += booking.starts, booking.ends
            if booking.schedule:
                changes.append(booking.schedule.next_hour(now))
            if booking.paced and booking.starts <= now:
                changes.append(next_step(booking, now))
                # Spend on conversions lags by days, which only the plan can allow for.
                lags = booking.conversion_price and booking.budget < inf
                if not lags and is_behind(booking, self._deliveries[id], now):
                    behind.add(id)
            if now < booking.starts or not booking.is_open(now):
                continue
            if not booking.limited:
                self.rooms[booking] = inf
                continue
            allowed = self.allowance(booking, now)
            if (left := room(booking, self._deliveries[id], allowed)) > 0:
                self.rooms[booking], self.allowances[booking] = left, allowed
        self._checked = catalog, late_at
        self._holds_from, self._holds_until = now, min(at for at in changes if at > now)
        ids = frozenset([booking.id for booking in self.rooms])
        fresh = Running(ids, frozenset(behind), now >= late_at)
        self._running = self._running if fresh == self._running else fresh
        return self._running

    def update(self, deliveries: Mapping[str, Delivery], now: float) -> None:
        """Take what Redis holds for some campaigns."""
        self._turn_day(now)
        self._deliveries.update(deliveries)
        self.recheck()

    def recheck(self) -> None:
        self._checked = None

    def progress(self, booking: Booking, now: float) -> Progress:
        return Progress(booking, self._deliveries[booking.id], self.allowance(booking, now), now)

    def allowance(self, booking: Booking, now: float) -> Allowance:
        """An allowance is fixed for a whole step by the delivery that is first seen in it."""
        if not booking.paced:
            return UNPACED
        plan = self._plan()
        early, response = plan.early.get(booking.id, 0), plan.responses.get(booking.id)
        step = booking, next_step(booking, now), early, response is None
        held = self._steps.get(booking.id)
        if held is None or held[0] != step:
            had, spend_rate = self._deliveries[booking.id], response and response.spend
            held = self._steps[booking.id] = step, allowance(booking, had, now, early, spend_rate)
        return held[1]

    def room(self, booking: Booking, now: float) -> float:
        return room(booking, self._deliveries[booking.id], self.allowance(booking, now))

    def use(self, booking: Booking, impressions: int) -> None:
        delivery = self._deliveries[booking.id]
        delivery.impressions += impressions
        delivery.impressions_today += impressions
        delivery.spend += impressions * booking.impression_price
        if booking in self.rooms:
            self.rooms[booking] -= impressions

    def give_back(self, campaign_id: str, price: int) -> None:
        """Make room for an impression in place of one that was taken back."""
        delivery = self._deliveries[campaign_id]
        delivery.impressions = max(delivery.impressions - 1, 0)
        delivery.impressions_today = max(delivery.impressions_today - 1, 0)
        delivery.spend = max(delivery.spend - price, 0)
        if campaign_id not in self._running.ids:
            self.recheck()

    def _turn_day(self, now: float) -> None:
        if self._day[0] <= now < self._day[1] < inf:
            return
        today = local_day(now, self._zone)
        self._day = start_of(today, self._zone), end_of(today, self._zone)
        for delivery in self._deliveries.values():
            delivery.impressions_today = 0
