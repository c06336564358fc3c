"""A worker's view of how much room each capped or paced campaign has left.

The view may lag behind other workers. That costs a redraw and never an impression too many, as
Redis has the last word in every commit.
"""

from collections import defaultdict
from collections.abc import Iterable

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.days import Calendar, end_of, local_day
from adbandit.catalog.eligibility import obstacle, room
from adbandit.catalog.lineup import line_up
from adbandit.catalog.pacing import Allowance, allowance, next_step
from adbandit.decision.bandit import Bandit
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

    async def read(self, bandits: Iterable[Bandit], now: float) -> None:
        ids = {booking.id for bandit in bandits for booking in bandit.limited}
        self._deliveries.update(await read_deliveries(self._database, ids, self._calendar.day(now)))

    def line_up(self, bandit: Bandit, now: float) -> None:
        """Work out who competes in the slot, and until when time alone cannot change that."""
        eligible = [
            booking
            for booking in bandit.bookings
            if not obstacle(booking, self._deliveries[booking.id], self.pace(booking, now), now)
        ]
        bandit.set_lineups(line_up(eligible), line_up(b for b in eligible if not b.limited))
        zone = self._calendar.zone
        changes = [now + OLDEST_LINEUP, end_of(local_day(now, zone), zone)]
        for booking in bandit.bookings:
            changes += booking.starts, booking.ends
            if booking.paced and booking.starts <= now < booking.ends:
                changes.append(next_step(booking, now))
        bandit.lineup_from, bandit.lineup_until = now, min(at for at in changes if at > now)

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
