"""What the slots are serving now, worked out as a worker does it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from adbandit.catalog.eligibility import Progress, State
from adbandit.catalog.lineup import Lineup
from adbandit.decision.decider import Decider
from adbandit.decision.slot import Rivals, SlotState
from adbandit.inference.tally import Floats, sum_by
from adbandit.server import AdServer
from adbandit.store.counts import read_deliveries

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class SlotNow:
    """Arrays are (segments, ads), or by segment."""

    state: SlotState
    running: int
    """With the campaigns that are only waiting for their pace."""
    _lineups: dict[str, Lineup] = field(default_factory=dict)
    _shares: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def competing(self) -> int:
        """The ads that nothing outranks in the requests that they target."""
        running = self.state.ads.by_campaign(self.running)
        return sum(bits & sum(self.lineup_for(each.targeting.audience)) for each, bits in running)

    def lineup_for(self, audience: str) -> Lineup:
        """Without the rivals that target other requests."""
        if audience not in self._lineups:
            ads = self.state.ads
            self._lineups[audience] = ads.line_up(self.running & ads.sure_to_match(audience))
        return self._lineups[audience]

    def shares_for(self, audience: str) -> Floats:
        """As `shares`, for requests that match this targeting alone."""
        if audience not in self._shares:
            state, ads = self.state, self.state.ads
            rivals = Rivals(ads, state.running & ads.usable & ads.sure_to_match(audience))
            odds = (state.odds(rivals, segment) for segment in ads.segments)
            self._shares[audience] = np.array([each.shares() for each in odds])
        return self._shares[audience]

    @cached_property
    def requests(self) -> Floats:
        """In an average second."""
        rows, traffic = self.state.ads.rows, self.state.traffic
        at = np.array([rows.get(segment, 0) for segment, _, _ in traffic], dtype=int)
        return sum_by(at, [rate for _, _, rate in traffic], len(rows))

    @property
    def mix(self) -> Floats:
        """Each segment's part of the requests, or of the impressions before there is a forecast."""
        seen = self.requests if self.requests.any() else self.state.plan.total.impressions.sum(1)
        parts: Floats = seen / seen.sum() if seen.any() else np.eye(1, len(seen))[0]
        return parts

    @cached_property
    def shares(self) -> Floats:
        """Each ad's chance for the next request of each segment."""
        state, ads = self.state, self.state.ads
        unseen = [(segment, "", 0.0) for segment, row in ads.rows.items() if not self.requests[row]]
        shares = np.zeros((len(ads.segments), len(ads.names)))
        for segment, context, rate in (*state.traffic, *unseen):
            request = ads.request_in(segment, context)
            row = ads.rows.get(segment, 0)
            odds = state.odds(state.eligible(request), ads.segments[row])
            shares[row] += odds.shares() * (rate / self.requests[row] if rate else 1)
        return shares


class SiteNow:
    def __init__(self, decider: Decider, now: float) -> None:
        self.now = now
        self.catalog = decider.catalog()
        self.plan = decider.plan
        self._decider = decider
        self._slots: dict[str, SlotNow] = {}
        self._orders: dict[tuple[str, ...], list[str]] = {}

    @cached_property
    def requests(self) -> dict[str, float]:
        """Of each slot, in an average second."""
        planned = {id: sum(kind[2] for kind in of.traffic) for id, of in self.plan.slots.items()}
        return dict.fromkeys(self.catalog.by_slot, 0.0) | planned

    def busiest_first(self, slot_ids: Sequence[str]) -> list[str]:
        """Ties go by id, so that campaigns which look at only some slots pick the same ones."""
        if (ids := tuple(slot_ids)) not in self._orders:
            self._orders[ids] = sorted(sorted(ids), key=self.requests.__getitem__, reverse=True)
        return self._orders[ids]

    def progress(self, campaign_id: str) -> Progress:
        return self._decider.deliveries.progress(self.catalog.bookings[campaign_id], self.now)

    def slot(self, slot_id: str) -> SlotNow:
        if slot_id not in self._slots:
            state = self._decider.slot(slot_id, self.now)
            assert state
            ads, waiting = state.ads, 0
            for booking, bits in ads.by_campaign(ads.all_paced & ~state.running):
                waiting |= bits * (self.progress(booking.id).obstacle is State.AHEAD_OF_PACE)
            self._slots[slot_id] = SlotNow(state, (state.running | waiting) & ads.usable)
        return self._slots[slot_id]


async def observe(
    server: AdServer, slot_ids: Iterable[str] | None, look: Callable[[SiteNow], T]
) -> T:
    """Look at some slots, or any, in a thread, with Redis's deliveries. It changes nothing."""
    catalog, plan, now = server.replica.catalog, server.decider.plan, server.clock()
    lists = [catalog.by_slot.get(slot_id, ()) for slot_id in slot_ids or ()]
    if slot_ids is None or sum(map(len, lists)) > len(catalog.bookings):
        lists = [[each for each in catalog.bookings.values() if each.campaign.status != "archived"]]
    ids = {each.id for bookings in lists for each in bookings}
    deliveries = await read_deliveries(server.database, ids, server.calendar.day(now))

    def run() -> T:
        with server.observer.at(catalog, plan, deliveries, now) as decider:
            return look(SiteNow(decider, now))

    return await asyncio.to_thread(run)
