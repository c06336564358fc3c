"""A worker's view of how much room each capped or paced campaign has left.

The view may lag behind other workers. That costs a redraw and never an impression too many, as
Redis has the last word in every commit.
"""

from collections import defaultdict
from collections.abc import Iterable

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.days import Calendar, end_of, local_day
from adbandit.catalog.eligibility import Progress, room
from adbandit.catalog.pacing import Allowance, allowance, next_step
from adbandit.store.counts import read_deliveries
from adbandit.store.database import Database

OLDEST_LINEUP = 5.0
UNPACED = Allowance()


class Allowances:
    def __init__(self, database: Database, calendar: Calendar) -> None:
        self._database = database
        self._calendar = calendar
        self._deliveries: dict[str, Delivery] = defaultdict(Delivery)
        self._paces: dict[str, tuple[Booking, float, Allowance]] = {}

    async def read(self, bookings: Iterable[Booking], now: float) -> None:
        ids = {booking.id for booking in bookings}
        self._deliveries.update(await read_deliveries(self._database, ids, self._calendar.day(now)))

    def running(self, bookings: list[Booking], now: float) -> tuple[set[str], float]:
        """The campaigns that no limit stops, and until when time alone cannot change that."""
        zone = self._calendar.zone
        changes = [now + OLDEST_LINEUP, end_of(local_day(now, zone), zone)]
        running = set()
        for booking in bookings:
            changes += booking.starts, booking.ends
            if booking.paced and booking.starts <= now < booking.ends:
                changes.append(next_step(booking, now))
            delivery = self._deliveries[booking.id]
            if not Progress(booking, delivery, self.pace(booking, now), now).obstacle:
                running.add(booking.id)
        return running, min(at for at in changes if at > now)

    def pace(self, booking: Booking, now: float) -> Allowance:
        """The allowance, which is fixed for a whole step by the delivery first seen in it."""
        if not booking.paced:
            return UNPACED
        step = next_step(booking, now)
        held = self._paces.get(booking.id)
        if held is None or held[:2] != (booking, step):
            fresh = allowance(booking, self._deliveries[booking.id], now)
            held = self._paces[booking.id] = booking, step, fresh
        return held[2]

    def room(self, booking: Booking, now: float) -> float:
        return room(booking, self._deliveries[booking.id], self.pace(booking, now))

    def use(self, booking: Booking, impressions: int) -> None:
        delivery = self._deliveries[booking.id]
        delivery.impressions += impressions
        delivery.impressions_today += impressions
        delivery.spend += impressions * booking.impression_price
