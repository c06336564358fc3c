"""Plays a whole site through the planner and the decider that serve it, without Redis or HTTP."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from zoneinfo import ZoneInfo

import numpy as np

from adbandit.catalog.booking import Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import HOUR
from adbandit.catalog.edits import plan_changes
from adbandit.catalog.money import from_micros
from adbandit.catalog.pacing import progress
from adbandit.catalog.request import AdRequest
from adbandit.decision.decider import Decider
from adbandit.evaluation.clicks import InFlight, Integers
from adbandit.evaluation.optimum import Page, Profile, Result, Totals, pages_of
from adbandit.importers.sites import DAY, SiteWorld
from adbandit.inference.delay import ENDS
from adbandit.inference.review import Entries
from adbandit.inference.tally import Floats, Tally, sum_by
from adbandit.planning.audience import Sampler
from adbandit.planning.forecast import Group
from adbandit.planning.pages import turn_of
from adbandit.planning.plan import Plan
from adbandit.planning.planner import Planner
from adbandit.policies import Policy

UTC = ZoneInfo("UTC")
START = 1_767_571_200.0
"""A Monday's midnight."""
PLANS_PER_REVIEW = 6
FIRST_STEPS, EARLY_PLANS, GROWTH = 4, 20, 1.25
"""The first steps are replaced by this many, each a quarter later than the one before."""

Visit = tuple[tuple[str, ...], AdRequest, tuple[str, ...]]
"""The slots still to fill, what the page asks for in each, and the campaigns shown so far."""


@dataclass(frozen=True)
class Conditions:
    profile: Profile = np.ones_like
    page_size: int = 1
    click_delay: float = 0
    """The mean, in seconds."""
    plans: int = 336
    """Evenly spaced ones in a run. The service makes many more: one every few seconds."""


@dataclass(frozen=True)
class SiteRun:
    result: Result
    off_pace: float
    """The furthest that a paced campaign strayed from its line, as a part of its goal.

    A budget for clicks is a limit and no promise, so it only counts when it is ahead.
    """


def simulate_site(
    world: SiteWorld, policy: Policy, seed: int, conditions: Conditions | None = None
) -> SiteRun:
    """Between two plans, each kind of request is shared out by its exact odds."""
    conditions = conditions or Conditions()
    site = SimulatedSite(world, policy, np.random.default_rng(seed), conditions)
    edges = plan_times(world.days * DAY, conditions.plans)
    traffic = conditions.profile((edges[1:] + edges[:-1]) / 2 / DAY) * np.diff(edges)
    visits = site.rng.multinomial(world.requests // conditions.page_size, traffic / traffic.sum())
    layouts = pages_of(world, conditions.page_size)
    kinds, parts = zip(*layouts.items(), strict=True)
    if conditions.page_size > 1:
        site.sample(layouts, START)
    off_pace = 0.0
    for step, (start, end) in enumerate(pairwise(edges.tolist())):
        site.replan(START + start, review=step % PLANS_PER_REVIEW == 1)
        counts = site.rng.multinomial(visits[step], np.array(parts) / sum(parts)).tolist()
        pages = Counter[Visit]()
        for (slots, segment), count in zip(kinds, counts, strict=True):
            pages[site.in_turn(slots), AdRequest("", segment), ()] += count
        site.visit(pages, start, end)
        off_pace = max(off_pace, site.off_pace(START + end))
    return SiteRun(site.result(), off_pace)


def plan_times(seconds: float, plans: int) -> Integers:
    """Evenly spaced, but closer at first: the service plans again whenever counts have grown."""
    step = seconds / plans
    early = FIRST_STEPS * step * GROWTH ** -np.arange(1.0, EARLY_PLANS + 1)
    times = np.concatenate([[0], early, np.arange(FIRST_STEPS, plans) * step, [seconds]])
    return np.unique(times.clip(max=seconds).round().astype(np.int64))


class SimulatedSite:
    """Stands in for Redis: it keeps the counts, and holds every limit."""

    def __init__(
        self, world: SiteWorld, policy: Policy, rng: np.random.Generator, conditions: Conditions
    ) -> None:
        self.rng = rng
        catalog = Catalog() | plan_changes(
            Catalog(), world.booked(START), world.slots(), START, UTC
        )
        self._bookings = list(catalog.bookings.values())
        self.decider = Decider(lambda: catalog, policy, UTC)
        self.planner = Planner(policy, UTC)
        self.planner.follow(catalog)
        self._deliveries = {id: Delivery() for id in catalog.bookings}
        self._requests: dict[int, dict[Group, float]] = defaultdict(lambda: defaultdict(float))
        self._in_flight = InFlight(conditions.click_delay, rng)

        numbers = {id: number for number, id in enumerate(catalog.bookings)}
        self._places: dict[tuple[str, str], slice] = {}
        self._slots: dict[str, slice] = {}
        rates: list[float] = []
        owners: list[int] = []
        for slot_id, counts in self.planner.slots.items():
            first = len(rates)
            for segment in counts.ads.segments:
                self._places[slot_id, segment] = slice(len(rates), len(rates) + counts.shape[1])
                for each in counts.ads.candidates:
                    truth = world.rates[f"{each.booking.id}/{each.ad.id}"][slot_id]
                    rates.append(truth.get(segment, 0))
                    owners.append(numbers[each.booking.id])
            self._slots[slot_id] = slice(first, len(rates))
        self._rates, self._owners = np.array(rates), np.array(owners)
        self._expected_clicks = np.zeros(len(numbers))

    def replan(self, now: float, review: bool) -> Plan:
        self.planner.forecast.observe(self._requests, now)
        for hour in [hour for hour in self._requests if hour < now // HOUR]:
            del self._requests[hour]
        for counts in self.planner.slots.values():
            if review and counts.review_is_due(now):
                counts.renew_review(now)
        self.decider.plan = self.planner.plan(self._deliveries, now)
        return self.decider.plan

    def in_turn(self, slots: tuple[str, ...]) -> tuple[str, ...]:
        plans = self.decider.plan.slots
        return tuple(sorted(slots, key=lambda id: turn_of(plans[id].total, plans[id].evidence)))

    def sample(self, pages: Mapping[Page, float], now: float) -> None:
        """Tell the planner which slots share pages, as the workers' samples of requests would."""
        sampler = Sampler()
        for (slots, segment), part in pages.items():
            requests = [AdRequest(slot_id, segment) for slot_id in slots]
            sampler.note(requests, ceil(1e6 * part), self.planner.catalog, now)
        self.planner.observe_audience({row: n for (_, row), n in sampler.unsaved.items()})

    def visit(self, pages: Counter[Visit], start: int, end: int) -> None:
        now, asked = START + (start + end) / 2, Counter[Group]()
        for (slots, request, _), count in pages.items():
            for slot_id in slots:
                context = self.planner.slots[slot_id].ads.context_of(request)
                asked[Group(slot_id, request.segment or "", context)] += count
        for hour in range(start // HOUR, -(-end // HOUR)):
            part = (min(end, (hour + 1) * HOUR) - max(start, hour * HOUR)) / (end - start)
            for group, count in asked.items():
                self._requests[int(START // HOUR) + hour][group] += part * count
        self.decider.deliveries.update(self._deliveries, now)
        impressions = np.zeros(len(self._rates), dtype=np.int64)
        while pages:
            pages = self._fill(pages, impressions, now)
        self._count(impressions, start, end)

    def off_pace(self, now: float) -> float:
        gaps = [0.0]
        for booking in self._bookings:
            if booking.paced:
                had = self._deliveries[booking.id]
                done = max(
                    had.impressions / (booking.max_impressions or 1),
                    had.spend / (booking.budget or 1),
                )
                ahead = done - progress(booking, now)
                gaps.append(ahead if booking.action_price else abs(ahead))
        return max(gaps)

    def result(self) -> Result:
        return {
            id: Totals(had.impressions, clicks, from_micros(had.spend))
            for (id, had), clicks in zip(
                self._deliveries.items(), self._expected_clicks.tolist(), strict=True
            )
        }

    def _fill(self, pages: Counter[Visit], impressions: Integers, now: float) -> Counter[Visit]:
        """Fill each page's next slot. Pages whose campaign has no room left stay as they are."""
        limits, drawn, places = self.decider.deliveries, [], []
        for (slots, request, shown), count in pages.items():
            slot = self.decider.slot(slots[0], now)
            assert slot
            rivals = slot.eligible(request._replace(slot_id=slots[0], shown=shown))
            segment = slot.segment_of(request)
            shares = slot.odds(rivals, segment).shares()
            drawn.append(self.rng.multinomial(count, np.append(shares * (1 - 1e-12), 0))[:-1])
            places.append(self._places[slots[0], segment])
        cells = np.concatenate([np.arange(place.start, place.stop) for place in places])
        wanted, owners = np.concatenate(drawn), self._owners[cells]
        served = wanted.copy()
        for number, booking in enumerate(self._bookings):
            own = owners == number
            if (total := int(wanted[own].sum())) >= (room := limits.room(booking, now)) and total:
                served[own] = self.rng.multivariate_hypergeometric(wanted[own], int(room))
                limits.recheck()
            limits.use(booking, int(served[own].sum()))
        np.add.at(impressions, cells, served)

        after, first = Counter[Visit](), 0
        for ((slots, request, shown), count), asked in zip(pages.items(), drawn, strict=True):
            part = slice(first, first := first + len(asked))
            after[slots, request, shown] += int(asked.sum() - served[part].sum())
            if slots[1:]:
                after[slots[1:], request, shown] += count - int(asked.sum())
                for at in np.flatnonzero(served[part]):
                    campaigns = tuple(sorted((*shown, self._bookings[owners[part][at]].id)))
                    after[slots[1:], request, campaigns] += int(served[part][at])
        return +after

    def _count(self, impressions: Integers, start: int, end: int) -> None:
        self._expected_clicks += self._by_campaign(impressions * self._rates)
        earned = self.rng.binomial(impressions, self._rates)
        clicks = self._in_flight.deliver(earned[None], start, end)
        arrived = sum_by(clicks.ad, clicks.count, len(impressions))
        for booking, count in zip(self._bookings, self._by_campaign(arrived), strict=True):
            had = self._deliveries[booking.id]
            had.clicks += int(count)
            had.spend = int(min(had.spend + count * booking.click_price, booking.budget))

        shown = np.flatnonzero(impressions)
        served_at = np.concatenate([np.full(len(shown), (start + end) / 2), clicks.served_at])
        hours, cells = ((START + served_at) // HOUR).astype(int), np.append(shown, clicks.ad)
        counts = Tally.zeros(len(cells))
        counts.impressions[: len(shown)] = impressions[shown]
        counts.clicks[len(shown) :] = clicks.count
        buckets = np.searchsorted(ENDS[:-1], clicks.delay, side="right")
        for slot_id, part in self._slots.items():
            slot = self.planner.slots[slot_id]
            slot.total += Tally(impressions[part].astype(float), arrived[part]).reshape(*slot.shape)
            own = (part.start <= cells) & (cells < part.stop)
            slot.add_hours(Entries(hours[own], cells[own] - part.start, counts[own]))
            slot.delays = slot.delays + np.bincount(
                buckets, clicks.count * own[len(shown) :], len(ENDS)
            )

    def _by_campaign(self, values: Floats) -> Floats:
        return sum_by(self._owners, values, len(self._bookings))
