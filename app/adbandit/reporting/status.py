"""Whether a campaign is serving now, and if not, why."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.eligibility import Progress, State
from adbandit.catalog.lineup import Lineup, line_up
from adbandit.catalog.pacing import allowance
from adbandit.server import AdServer
from adbandit.store.counts import read_deliveries

NAMED_RIVALS = 3
REASONS = {
    State.PAUSED: "it is paused",
    State.ARCHIVED: "it is archived",
    State.NOT_STARTED: "not started: its flight begins on {starts}",
    State.ENDED: "its flight ended on {ends}",
    State.CAPPED: "capped: it has had its max_impressions ({max_impressions})",
    State.BUDGET_SPENT: "its budget ({budget}) is spent",
    State.CAPPED_TODAY: "capped today: it has had its max_daily_impressions "
    "({max_daily_impressions}), and resumes at midnight",
    State.AHEAD_OF_PACE: "ahead of pace: it resumes as its schedule catches up",
}


class Status(NamedTuple):
    state: State
    reason: str | None = None

    @property
    def serving(self) -> bool:
        return self.state is State.SERVING


class Standings:
    """Who competes in some slots at one moment, by the counts in Redis."""

    def __init__(self, catalog: Catalog, deliveries: dict[str, Delivery], now: float) -> None:
        self._catalog = catalog
        self._deliveries = deliveries
        self._now = now
        self._lineups: dict[str, Lineup] = {}

    @classmethod
    async def read(cls, server: AdServer, slot_ids: Iterable[str]) -> Self:
        catalog, now = server.replica.catalog, server.clock()
        limited = {each.id for slot in slot_ids for each in catalog.by_slot[slot] if each.limited}
        deliveries = await read_deliveries(server.database, limited, server.calendar.day(now))
        return cls(catalog, deliveries, now)

    def lineup(self, slot_id: str) -> Lineup:
        if slot_id not in self._lineups:
            bookings = self._catalog.by_slot[slot_id]
            self._lineups[slot_id] = line_up(each for each in bookings if not self._obstacle(each))
        return self._lineups[slot_id]

    def status(self, booking: Booking) -> Status:
        campaign = booking.campaign
        if state := self._obstacle(booking):
            terms = campaign.model_dump(mode="json", exclude={"ads"})
            return Status(state, REASONS[state].format_map(terms))
        if campaign.share == 0:
            return Status(State.OUTRANKED, "its share is 0")
        groups = [ids for slot in campaign.slots for ids, _ in self.lineup(slot).parts]
        if any(booking.id in ids for ids in groups):
            return Status(State.SERVING)
        rivals = sorted(frozenset[str]().union(*groups))
        more = f" and {len(rivals) - NAMED_RIVALS} more" if len(rivals) > NAMED_RIVALS else ""
        return Status(
            State.OUTRANKED,
            f"outranked by {', '.join(rivals[:NAMED_RIVALS])}{more}: shares come first, then "
            "priority, then even pacing, then a price",
        )

    def _obstacle(self, booking: Booking) -> State | None:
        delivery = self._deliveries.get(booking.id) or Delivery()
        pace = allowance(booking, delivery, self._now)
        return Progress(booking, delivery, pace, self._now).obstacle
