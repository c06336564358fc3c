"""From a site's counts to its plan. The service and the simulator both plan through this."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf
from zoneinfo import ZoneInfo

import numpy as np

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.eligibility import Progress
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.pacing import Allowance, flight
from adbandit.inference.evidence import Evidence
from adbandit.inference.funnel import Conversions, FunnelLearner
from adbandit.inference.learner import Learner
from adbandit.inference.model import Cells
from adbandit.inference.orders import Orders
from adbandit.inference.tally import Floats, Indices
from adbandit.planning.audience import Mix, Traffic, divide, mix_of
from adbandit.planning.counts import SlotCounts, with_whole_slot_first
from adbandit.planning.forecast import Forecast
from adbandit.planning.goals import HORIZON, Goals
from adbandit.planning.market import SlotMarket
from adbandit.planning.outlook import Outlook, Supply
from adbandit.planning.pages import depths, turn_of
from adbandit.planning.placement import Memory, Placement
from adbandit.planning.plan import Plan, SlotPlan, digest, ranked_by
from adbandit.policies import Policy

# With fewer requests than this there is no forecast, and paced campaigns go first.
FEWEST_REQUESTS = 50
# A plan is never late sooner than this, which leaves time for another worker to take over.
SHORTEST_LIFE = 10.0

Scores = tuple[tuple[str, ...], Floats, list[float]]


class Planner:
    """Keeps the counts, and its last solution as the start of the next."""

    def __init__(self, default_policy: Policy, zone: ZoneInfo) -> None:
        self.catalog = Catalog()
        self.slots: dict[str, SlotCounts] = {}
        self.forecast = Forecast(zone)
        self._default_policy = default_policy
        self._learner: Learner | None = None
        self._funnel: FunnelLearner | None = None
        self._memory: dict[str, Memory] = {}
        self._audience: Mapping[str, int] = {}
        self._mix: Mix | None = None
        self._long_prices: dict[str, float] = {}

    def follow(self, catalog: Catalog) -> None:
        """Adopt a catalog. A slot whose ads or segments differ starts with no counts."""
        slots = {}
        for slot_id in catalog.by_slot:
            counts = self.slots.get(slot_id)
            if counts is None or not counts.ads.is_as_in(catalog):
                ads = SlotAds(slot_id, catalog)
                if counts and _layout(counts.ads) == _layout(ads):
                    counts.ads = ads
                else:
                    counts, self._learner = SlotCounts(ads), None
            slots[slot_id] = counts
        if list(slots) != list(self.slots):
            self._learner = None
        if self._learner is None:
            self._funnel = None
        self.catalog, self.slots, self._mix = catalog, slots, None

    def observe_audience(self, totals: Mapping[str, int]) -> None:
        self._audience, self._mix = totals, None

    def policy_of(self, counts: SlotCounts) -> Policy:
        return counts.ads.settings.policy or self._default_policy

    def running(self, deliveries: Mapping[str, Delivery], now: float) -> dict[str, Booking]:
        """The campaigns that nothing but their pace may stop."""
        return {
            id: booking
            for id, booking in self.catalog.bookings.items()
            if not Progress(booking, deliveries.get(id) or Delivery(), Allowance(), now).obstacle
        }

    def plan(self, deliveries: Mapping[str, Delivery], now: float) -> Plan:
        """Fit the click model, and place the paced campaigns by it."""
        slots = list(self.slots.values())
        self._learner = self._learner or Learner(cells_of([each.ads for each in slots]))
        learned = self._learner.learn([(each.record, each.review) for each in slots], now)
        converting = self._learn_conversions(slots, learned, now)
        turns = {s.ads.slot_id: turn_of(s.total, e) for s, e in zip(slots, learned, strict=True)}
        running = self.running(deliveries, now)
        paced = [each for each in running.values() if each.placed]
        depth = depths(self._mix_now(), turns) if paced else {}
        markets = [
            SlotMarket(
                counts.ads,
                self._for_policy(counts, evidence, converting.get(counts.ads.slot_id)),
                counts.view_rate,
                self.policy_of(counts).uses_model,
                converting.get(counts.ads.slot_id),
                depth.get(counts.ads.slot_id, 0),
            )
            for counts, evidence in zip(slots, learned, strict=True)
        ]
        usual = self.forecast.usual_rates(now)
        traffic: dict[str, list[tuple[str, str, float]]] = {}
        for (slot_id, segment, context), rate in zip(
            self.forecast.groups, usual.tolist(), strict=True
        ):
            if rate:
                traffic.setdefault(slot_id, []).append((segment, context, rate))
        deliveries = self._with_awaited_spend(deliveries, converting, now)
        supplies = self._look_ahead(traffic, deliveries, now)
        scores, early = self._place(markets, running, paced, deliveries, supplies, now)

        plans = {}
        for counts, market in zip(slots, markets, strict=True):
            ads, evidence, view_rate, conversions = *market[:3], market.conversions
            plans[ads.slot_id] = SlotPlan(
                *(ads.segments, ads.names, digest(ads), counts.total, evidence, view_rate),
                traffic.get(ads.slot_id, []),
                *scores.get(ads.slot_id, ((), np.zeros((len(ads.segments), 0)), [])),
                conversions,
            )
        life = max(HORIZON / 2 * shortest_flight(paced), SHORTEST_LIFE)
        expected, shortfalls = {}, {}
        for id, supply in supplies.items():
            had = deliveries[id].impressions if id in deliveries else 0
            expected[id] = had + supply.expected
            if supply.expected < supply.left:
                shortfalls[id] = 1 - expected[id] / (had + supply.left)
        rhythm, history = self.forecast.rhythm, (self.forecast.history(now), self.forecast.total)
        return Plan(plans, now, now + life, expected, shortfalls, early, [*rhythm.weights], history)

    def _mix_now(self) -> Mix:
        if self._mix is None:
            self._mix = mix_of(self._audience, {id: s.ads for id, s in self.slots.items()})
        return self._mix

    def _look_ahead(
        self,
        usual: Mapping[str, list[tuple[str, str, float]]],
        deliveries: Mapping[str, Delivery],
        now: float,
    ) -> dict[str, Supply]:
        bookings = self.catalog.bookings.values()
        if self.forecast.total < FEWEST_REQUESTS or not any(
            each.placed and now < each.ends for each in bookings
        ):
            return {}
        mix = self._mix_now()
        kinds = [(s.ads, divide(s.ads, usual.get(id, ()), mix)) for id, s in self.slots.items()]
        traffic = Traffic(self.forecast.rhythm, kinds)
        outlook = Outlook(traffic, deliveries, now, start_prices=self._long_prices)
        self._long_prices = outlook.prices
        return outlook.supplies()

    def _learn_conversions(
        self, slots: list[SlotCounts], clicks: list[Evidence], now: float
    ) -> dict[str, Conversions]:
        """By slot. Where only a price needs them, other campaigns may well report none."""
        wanted = [
            (s.ads, s.conversions, e)
            for s, e in zip(slots, clicks, strict=True)
            if s.conversions and s.ads.names
        ]
        if not wanted:
            return {}
        self._funnel = self._funnel or FunnelLearner(cells_of([ads for ads, _, _ in wanted]))
        tracked = [
            np.tile(
                ads.whose("conversion_price") | (ads.settings.goal != "clicks"), len(ads.segments)
            )
            for ads, _, _ in wanted
        ]
        learned = self._funnel.learn(
            [(counts.record, counts.review) for _, counts, _ in wanted],
            [evidence for _, _, evidence in wanted],
            Orders.joined([counts.orders for _, counts, _ in wanted]),
            now,
            np.concatenate(tracked),
        )
        by_slot = {}
        for (ads, counts, _), own in zip(wanted, learned, strict=True):
            counts.rates = own.evidence.belief.posterior.mean
            evidence = replace(own.evidence, lifetime=with_whole_slot_first(own.evidence.lifetime))
            by_slot[ads.slot_id] = replace(own, evidence=evidence)
        return by_slot

    def _with_awaited_spend(
        self, deliveries: Mapping[str, Delivery], converting: Mapping[str, Conversions], now: float
    ) -> Mapping[str, Delivery]:
        """A `cpa` campaign is paced as though the conversions on their way had been paid for."""
        paid = dict(deliveries)
        for slot_id, conversions in converting.items():
            ads, counts = self.slots[slot_id].ads, self.slots[slot_id].conversions
            assert counts
            coming = (counts.awaited(now) * counts.rates * conversions.worth.keyed).sum(0)
            for booking, bits in ads.by_campaign(ads.all_paced):
                if booking.conversion_price and (had := paid.get(booking.id)):
                    spend = had.spend + booking.conversion_price * coming[ads.mask(bits)].sum()
                    paid[booking.id] = replace(had, spend=int(min(spend, booking.budget - 1)))
        return paid

    def _for_policy(
        self, counts: SlotCounts, evidence: Evidence, conversions: Conversions | None
    ) -> Evidence:
        """The evidence as the slot's policy gets it, with any preferences brought up to date."""
        counts.rates, policy, ads = (
            evidence.belief.posterior.mean,
            self.policy_of(counts),
            counts.ads,
        )
        if policy.keeps_preferences:
            served = with_whole_slot_first(counts.total)
            after = ranked_by(ads, replace(evidence, lifetime=served), conversions)
            served = after.lifetime
            for pool in ads.pools():
                before = replace(
                    after, lifetime=counts.learned_from or served, preferences=counts.preferences
                )
                live, prices = ads.mask(pool), ads.prices(counts.view_rate)
                earn_the_same = all(len(set(each[live])) == 1 for each in prices)
                rivals = after.among(live) if earn_the_same else after.among(live, *prices)
                counts.preferences = policy.update(before, rivals)
            counts.learned_from = served
        lifetime = with_whole_slot_first(evidence.lifetime)
        return replace(evidence, lifetime=lifetime, preferences=counts.preferences)

    def _place(
        self,
        markets: list[SlotMarket],
        running: Mapping[str, Booking],
        paced: list[Booking],
        deliveries: Mapping[str, Delivery],
        supplies: Mapping[str, Supply],
        now: float,
    ) -> tuple[dict[str, Scores], dict[str, float]]:
        if not paced or self.forecast.total < FEWEST_REQUESTS:
            return {}, {}
        goals = Goals(paced, deliveries, self.forecast, supplies, now)
        placement = Placement(markets, running.keys(), goals, self.forecast)
        if not placement.is_possible:
            return {}, {}
        self._memory = {each.id: self._memory.get(each.id) or Memory() for each in paced}
        memory = list(self._memory.values())
        placed, even = placement.solve(self.forecast.rates(goals.horizon.min() / 2, now), memory)
        scores, start = {}, 0
        for market, ids in zip(markets, placement.paced, strict=True):
            shape = len(market.ads.segments), len(ids)
            table = placed[start : start + shape[0] * shape[1]].reshape(shape)
            scores[market.ads.slot_id] = ids, table, even[start : start + len(ids)].tolist()
            start += table.size
        return scores, goals.early


def _layout(ads: SlotAds) -> object:
    return ads.names, ads.segments, ads.learns_conversions


def shortest_flight(bookings: Iterable[Booking]) -> float:
    return min((flight(each)[1] for each in bookings if each.paced), default=inf)


def cells_of(slots: list[SlotAds]) -> Cells:
    """The cells of one site, slot by slot and then segment by segment."""
    numbers: dict[tuple[str, str], int] = {}

    def numbered(kind: str, names: Iterable[str]) -> Indices:
        return np.array([numbers.setdefault((kind, name), len(numbers)) for name in names], np.intp)

    labels = []
    for slot, ads in enumerate(slots):
        segments = numbered("segment", ads.segments)[:, None]
        campaigns = numbered("campaign", (name.partition(":")[0] for name in ads.names))
        grid = np.broadcast_arrays(0, slot, segments, campaigns, numbered("ad", ads.names))
        labels.append(np.reshape(grid, (5, -1)))
    return Cells(*np.hstack(labels))
