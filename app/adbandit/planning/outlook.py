"""How the traffic to come divides among the campaigns that have been promised some of it.

Time is cut wherever a flight or its hours begin or end. Requests of any slot and period for which
the same campaigns are eligible then make one group, and the plan's solver shares out the groups.
So a broad deal moves aside for a narrow one, in place and in time.

A set of campaigns is an integer, with a bit for each of `Outlook.claims`.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from adbandit.catalog.bitsets import positions
from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.days import HOUR
from adbandit.catalog.pacing import daily_rate
from adbandit.catalog.week import DAY, HOURS, Week
from adbandit.inference.tally import Floats, sum_by
from adbandit.planning.allocation import SOLD_OUT, Allocation, Bids, ceilings
from adbandit.planning.audience import Traffic
from adbandit.planning.claims import Claim, claims_on, daily_most

CAUTION = 0.96
"""The part of the forecast that is relied on. benchmarks/availability.py measures its error."""
# Others shun a draft's requests by this much in log odds: they take about 1 in 400 needlessly.
SHUN = 12.0
COLD_ROUNDS = 3


class Supply(NamedTuple):
    """What a paced campaign could have if the unsold traffic were shared out too."""

    left: float
    expected: float
    total: float
    rate: float
    """In an average second now."""
    most: float
    """The same if it alone had the unsold traffic."""
    lasts: float
    """The seconds until some campaign begins or stops."""
    varies: bool
    """Whether its rivals change during the rest of its flight."""


class Availability(NamedTuple):
    matching: float
    available: float
    contending: list[str]
    """Those promised some of the same requests. The one that needs most of them comes first."""


class Outlook:
    """A `draft` is given nothing, but the others keep out of its way as far as they can."""

    def __init__(
        self,
        traffic: Traffic,
        deliveries: Mapping[str, Delivery],
        now: float,
        draft: Booking | None = None,
        start_prices: Mapping[str, float] | None = None,
    ) -> None:
        self._rhythm, self._now = traffic.rhythm, now
        self._start_prices = start_prices or {}
        self.claims = claims_on(traffic, deliveries, now, draft)
        self._bits = {claim.booking.id: 1 << at for at, claim in enumerate(self.claims)}
        self._draft = self._bits[draft.id] if draft else 0
        paced = (self._bits[each.booking.id] for each in self.claims if each.booking.placed)
        self._paced = sum(paced) & ~self._draft
        self._by_slot = self._audiences(traffic)
        self._splits: dict[int, list[tuple[int, float]]] = {}
        for claim in self._among(~(self._paced | self._draft)):
            self._settle(claim)

    @property
    def prices(self) -> dict[str, float]:
        return dict(zip(self._bits, self._prices[0].tolist(), strict=True))

    def supplies(self) -> dict[str, Supply]:
        groups, allocation, won = self._groups, self._allocation, self._won
        if not len(won):
            return {
                each.booking.id: Supply(each.left, 0, 0, 0, 0, 0, False)
                for each in self._paced_claims
            }
        delivered = allocation.by_campaign(won)
        short = (self._prices[0] > SOLD_OUT) | (delivered < 0.9 * self._wanted)
        sold = sum_by(allocation.group, won, len(groups))[allocation.group]
        part, traffic = won / sold, allocation.traffic[allocation.group]
        present = self._gather(Counter({self._running(self._now): 1.0}))
        rates = np.array([present[group] for group in groups])[allocation.group]
        total = allocation.by_campaign(part * traffic)
        rate = allocation.by_campaign(part * rates)
        most = allocation.by_campaign((1 - (sold - won) / traffic) * rates)
        lasts = self._next_change() - self._now
        varies = allocation.by_campaign(1.0 * (rates == 0)) > 0
        return {
            claim.booking.id: Supply(
                claim.left,
                float(delivered[at] if short[at] else self._wanted[at]),
                min(float(total[at]), self._reach(claim)),
                min(float(rate[at]), claim.most),
                float(most[at]),
                lasts,
                bool(varies[at]),
            )
            for at, claim in enumerate(self.claims)
            if self._paced >> at & 1
        }

    def availability(self) -> Availability:
        """Of the draft."""
        [draft] = self._among(self._draft)
        free, taken = 0.0, defaultdict[str, float](float)
        for campaigns, count in self._requests(self._periods(draft.starts, draft.ends)).items():
            if campaigns & self._draft:
                free += count * sum(n for who, n in self._layers(campaigns) if who & self._draft)
                for rival in self._among(campaigns & ~self._draft):
                    if rival.is_promised or rival.priority > draft.priority:
                        taken[rival.booking.id] += count * rival.takes
        if self._groups:
            in_the_way = self._allocation.by_campaign(self._won * (self._allocation.bids.value < 0))
            free -= float(in_the_way.sum())
            for at in np.flatnonzero(in_the_way):
                taken[self.claims[at].booking.id] = in_the_way[at]
        matching, contending = self._reach(draft), sorted(taken, key=lambda id: -taken[id])
        return Availability(matching, min(max(free, 0), matching), contending)

    def inventory(self, start: float, end: float) -> dict[str, tuple[float, float]]:
        """Each slot's requests in some time, and how many of them are promised."""
        periods, promised = self._periods(max(start, self._now), end), cache(self._promised)
        slots = {}
        for slot_id, audiences in self._by_slot.items():
            counts = _cross(audiences, periods)
            sold = sum(count * promised(campaigns) for campaigns, count in counts.items())
            slots[slot_id] = sum(counts.values()), sold
        return slots

    def _promised(self, campaigns: int) -> float:
        """The part of such requests that goes to sponsors and paced goals."""
        layers = self._layers(campaigns)
        return 1 - sum(part * (1 - self._filled.get(who, 0)) for who, part in layers)

    @cached_property
    def _filled(self) -> dict[int, float]:
        allocation = self._allocation
        won = sum_by(allocation.group, self._won, len(self._groups))
        return dict(zip(self._groups, (won / allocation.traffic).tolist(), strict=True))

    @cached_property
    def _won(self) -> Floats:
        return self._allocation.impressions(self._prices) if self._groups else np.zeros(0)

    @cached_property
    def _prices(self) -> Floats:
        prices = np.zeros((2, len(self.claims)))
        prices[0] = [self._start_prices.get(id, 0) for id in self._bits]
        ceiling = ceilings([each.booking for each in self.claims]) + SHUN * bool(self._draft)
        for _ in range(bool(self._groups) * (1 if self._start_prices else COLD_ROUNDS)):
            prices = self._allocation.share_out(self._wanted, ceiling, prices[0])
        return prices

    @cached_property
    def _wanted(self) -> Floats:
        wanted = np.zeros(len(self.claims))
        for at in positions(self._paced):
            claim = self.claims[at]
            wanted[at] = min(claim.left, self._reach(claim), daily_most(claim))
        return wanted

    @cached_property
    def _allocation(self) -> Allocation:
        members = [positions(group & self._paced) for group in self._groups]
        group = np.repeat(np.arange(len(members)), np.array(list(map(len, members)), int))
        bids = Bids.even(np.array([at for each in members for at in each], int))
        shunned = np.array([-SHUN * bool(each & self._draft) for each in self._groups])
        traffic = np.array(list(self._groups.values()))
        return Allocation(bids._replace(value=shunned[group]), group, traffic, len(self.claims))

    @cached_property
    def _groups(self) -> dict[int, float]:
        """The requests that sponsors leave, by the paced campaigns that may have them."""
        end = max((each.ends for each in self._paced_claims), default=self._now)
        gathered = self._gather(self._periods(self._now, end))
        return {who: count for who, count in gathered.items() if who & self._paced and count > 0}

    def _gather(self, periods: Mapping[int, float]) -> Mapping[int, float]:
        groups: dict[int, float] = defaultdict(float)
        for campaigns, count in self._requests(periods).items():
            for who, part in self._layers(campaigns):
                groups[who] += count * part
        return groups

    def _layers(self, campaigns: int) -> list[tuple[int, float]]:
        if campaigns not in self._splits:
            self._splits[campaigns] = self._split(campaigns)
        return self._splits[campaigns]

    def _split(self, campaigns: int) -> list[tuple[int, float]]:
        """What sponsors leave of a request, in parts by who is not outranked for it."""
        contest = campaigns & (self._paced | self._draft)
        others = sorted(self._among(campaigns ^ contest), key=lambda each: -each.priority)
        free = max(1 - sum(each.takes for each in others if each.priority == inf), 0)
        layers = []
        for other in others:
            if other.priority < inf:
                above = (c for c in self._among(contest) if c.priority >= other.priority)
                layers.append((sum(self._bits[c.booking.id] for c in above), free * other.takes))
                free *= 1 - other.takes
        return [*layers, (contest, free)]

    def _requests(self, periods: Mapping[int, float]) -> Mapping[int, float]:
        return _cross(self._all_audiences, periods)

    @cached_property
    def _all_audiences(self) -> Mapping[int, float]:
        audiences: Counter[int] = Counter()
        for each in self._by_slot.values():
            audiences.update(each)
        return audiences

    def _audiences(self, traffic: Traffic) -> dict[str, dict[int, float]]:
        """Each slot's requests in an average second, by whom they suit. It adds up `rate` too."""
        by_slot: dict[str, dict[int, float]] = {}
        claims = {claim.booking.id: claim for claim in self.claims}
        for ads, kinds in traffic.slots:
            audiences = by_slot[ads.slot_id] = defaultdict(float)
            claiming = ads.of_campaigns(claims.keys())
            for (eligible, page), rate in kinds.items():
                suited = [claims[each.id] for each, _ in ads.by_campaign(eligible & claiming)]
                audiences[sum([self._bits[each.booking.id] for each in suited])] += rate
                for claim in suited:
                    campaign = claim.booking.campaign
                    places = len(page.intersection(campaign.slots)) if page else 0
                    crowded = campaign.share is None and places > campaign.max_per_page
                    claim.rate += rate
                    claim.most += rate * campaign.max_per_page / places if crowded else rate
        return by_slot

    def _periods(self, start: float, end: float) -> Mapping[int, float]:
        """Average seconds, by the campaigns that run in them."""
        edges = {at for each in self.claims for at in (each.starts, each.ends) if start < at < end}
        periods: dict[int, float] = defaultdict(float)
        for first, last in pairwise(sorted({start, max(start, end), *edges})):
            in_flight = self._in_flight(first)
            for closed, rhythm in self._hours.items():
                if (seconds := rhythm.span(first, last)) > 0:
                    periods[in_flight & ~closed] += seconds
        return periods

    @cached_property
    def _hours(self) -> dict[int, Week]:
        """The rhythm, in parts by the campaigns that may not run then."""
        closed, rhythm = list(map(self._closed, range(HOURS))), self._rhythm
        return {
            who: rhythm.within(Week(rhythm.zone, (each == who for each in closed)))
            for who in set(closed)
        }

    def _next_change(self) -> float:
        now, rhythm = self._now, self._rhythm
        changes = [at for each in self.claims for at in (each.starts, each.ends) if at > now]
        hour = rhythm.hour(now)
        for ahead in range(HOURS):
            if self._closed((hour + ahead + 1) % HOURS) != self._closed(hour):
                return min([*changes, rhythm.next_hour(now) + ahead * HOUR])
        return min(changes)

    def _running(self, now: float) -> int:
        return self._in_flight(now) & ~self._closed(self._rhythm.hour(now))

    def _in_flight(self, now: float) -> int:
        return sum([1 << at for at, it in enumerate(self.claims) if it.starts <= now < it.ends])

    def _closed(self, hour: int) -> int:
        return sum([bit for bit, schedule in self._schedules if not schedule.weights[hour]])

    @cached_property
    def _schedules(self) -> list[tuple[int, Week]]:
        bookings = (each.booking for each in self.claims)
        return [(self._bits[each.id], each.schedule) for each in bookings if each.schedule]

    def _settle(self, claim: Claim) -> None:
        """A sponsor or an unpaced campaign takes its part until its limits stop it."""
        booking, rhythm = claim.booking, self._rhythm.within(claim.booking.schedule)
        if not claim.rate:
            return
        share = booking.campaign.share
        claim.takes = min(
            claim.most / claim.rate if share is None else share,
            daily_rate(booking, rhythm) / claim.rate,
        )
        if booking.paced:
            claim.takes = min(claim.takes, claim.left / max(self._reach(claim), 1e-9))
        elif claim.takes and (seconds := claim.left / claim.rate / claim.takes) < 3650 * DAY:
            claim.ends = min(claim.ends, rhythm.after(claim.starts, seconds))

    def _reach(self, claim: Claim) -> float:
        """What it could have with the site to itself."""
        rhythm = self._rhythm.within(claim.booking.schedule)
        return claim.most * rhythm.span(claim.starts, max(claim.starts, claim.ends))

    @property
    def _paced_claims(self) -> list[Claim]:
        return self._among(self._paced)

    def _among(self, campaigns: int) -> list[Claim]:
        return [self.claims[at] for at in positions(campaigns & (1 << len(self.claims)) - 1)]


def _cross(audiences: Mapping[int, float], periods: Mapping[int, float]) -> dict[int, float]:
    """Requests, by the campaigns that they suit and that run at the time."""
    counts: dict[int, float] = defaultdict(float)
    for running, seconds in periods.items():
        for suited, rate in audiences.items():
            counts[suited & running] += rate * seconds
    return counts
