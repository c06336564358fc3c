"""Where each paced campaign's impressions do most good.

Goals are first spread as evenly as they can be. That says how much of them fits, and sets each
sponsor's floor. They are then placed again by what an impression gains in each place: revenue
first, then the slot's goal, and a bonus for what it would teach. A price per conversion is treated
like one per click.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from adbandit.inference.tally import Floats, Indices, Mask
from adbandit.planning.allocation import SOLD_OUT, Allocation, Bids, ceilings
from adbandit.planning.forecast import Forecast
from adbandit.planning.goals import Goals
from adbandit.planning.market import Offers, Places, SlotMarket, fillers, offers_in, prospects_of

# Tuned with `python -m benchmarks.sites`, on other seeds than it reports.
TEMPERATURE = 0.008
"""Gains that differ by this part of a typical impression's worth get traffic as e to 1."""
PER_EARLIER_SLOT = 0.02
"""Pages add to that. Their slots take campaigns from one another, which upsets a sharp plan."""
FADING = 0.5
"""The power by which the bonus for trying a place fades over a flight."""
MOST_OWED = 0.2
"""Making up for the past moves a click floor by at most this part."""
# What a click is worth beside revenue, where that varies with clicks and where it does not. It
# must only break ties, and fixed prices leave wide gaps between them.
BESIDE_CLICK_PRICES, BESIDE_FIXED_PRICES = 0.02, 0.2
# The highest price, in units of an impression.
HIGHEST_PRICE = 1000.0


@dataclass
class Memory:
    """A campaign's part of the last solution, from which the next one starts."""

    even_price: float = 0.0
    price: float = 0.0
    premium: float = 0.0
    uplift: float = 1.0
    """Its click rate as placed, over that under rotation."""


class Placement:
    """Arrays by campaign follow `goals.bookings`."""

    def __init__(
        self, slots: Sequence[SlotMarket], running: Set[str], goals: Goals, forecast: Forecast
    ) -> None:
        self.goals = goals
        self._count = len(goals.bookings)
        self._temperature = TEMPERATURE + PER_EARLIER_SLOT * min(fmean(s.depth for s in slots), 1)
        self._priority = np.array([each.campaign.priority for each in goals.bookings])
        numbers = {booking.id: number for number, booking in enumerate(goals.bookings)}
        contexts: dict[str, list[tuple[str, str, int]]] = {}
        for (slot_id, segment, context), column in forecast.groups.items():
            contexts.setdefault(slot_id, []).append((segment, context, column))

        self.paced: list[tuple[str, ...]] = []
        """Each slot's paced campaigns. Its offers are a table of segments by these."""
        places, offers, entries, groups = [], [], [], []
        first_place = first_offer = 0
        for slot, prospects in zip(slots, prospects_of(slots), strict=True):
            ads = slot.ads
            live = ads.usable & ads.of_campaigns(running)
            campaigns = list(ads.by_campaign(live & ads.all_paced))
            self.paced.append(tuple(booking.id for booking, _ in campaigns))
            if not campaigns:
                continue
            owners = np.array([numbers[booking.id] for booking, _ in campaigns])
            places.append(fillers(slot, prospects, ads.line_up(live).rest))
            offers.append(offers_in(slot, prospects, campaigns, owners, first_place))
            columns: dict[int, Indices] = {}
            for segment, context, column in contexts.get(ads.slot_id, ()):
                sponsors, paced, _ = ads.line_up(
                    ads.eligible(ads.request_in(segment, context), live)
                )
                free = 1 - sum(each.campaign.share or 0 for each, _ in ads.by_campaign(sponsors))
                if paced and free > 1e-9:
                    if paced not in columns:
                        columns[paced] = np.flatnonzero(
                            [bits & paced != 0 for _, bits in campaigns]
                        )
                    row = ads.rows.get(segment, 0)
                    entries.append(first_offer + row * len(campaigns) + columns[paced])
                    groups.append((column, free))
            first_place += len(ads.segments)
            first_offer += len(ads.segments) * len(campaigns)

        self.is_possible = bool(groups)
        if groups:
            self.places = Places(*map(np.concatenate, zip(*places, strict=True)))
            self.offers = Offers(*map(np.concatenate, zip(*offers, strict=True)))
            self._entries = np.concatenate(entries)
            self._group = np.repeat(np.arange(len(groups)), [len(each) for each in entries])
            self._columns, self._free = map(np.array, zip(*groups, strict=True))

    def solve(self, rates: Floats, memory: Sequence[Memory]) -> tuple[Floats, Floats]:
        """Every offer's score as placed, and under rotation. NaN where no request has come."""
        offers, places, entries = self.offers, self.places, self._entries
        even, evenly = self._rotation(rates), Bids.even(offers.campaign)
        uplift = np.array([each.uplift for each in memory])
        wanted, by_spend = self._impressions(self.goals.wanted, even, uplift)
        last = np.array([each.even_price for each in memory])
        even_prices = even.share_out(wanted, ceilings(self.goals.bookings), last)
        rotated = even.impressions(even_prices)
        fits = np.minimum(even.by_campaign(rotated) / wanted, 1)
        floors = self._floors(self._mean(even, rotated, offers.even_rate[entries]), wanted)

        by_clicks = by_spend & (self._price("action_price") > 0)
        # Budgets for clicks that cannot all be spent compete by revenue.
        fits[by_clicks & (self._priority == self._priority.max())] = 1
        bids, usual = self._bids(even, rotated, floors, by_spend, memory)
        modelled = places.placed[offers.place]
        # A holdout, or a slot with another policy, keeps to rotation. The rest is placed.
        elsewhere = even.by_campaign(rotated * bids.usage[entries] * (1 - modelled[entries]))
        usage = np.where(by_spend, self.goals.wanted[1] / usual, wanted) * fits
        traffic = even.traffic * modelled[entries][np.flatnonzero(np.diff(self._group, prepend=-1))]
        placed = Allocation(bids.only(entries), self._group, traffic + 1e-15, self._count)
        most_for_clicks = np.minimum(
            SOLD_OUT * usual / usual.min(where=by_clicks, initial=np.inf), HIGHEST_PRICE / 3
        )
        highest = np.where(by_clicks, most_for_clicks, HIGHEST_PRICE)
        start = np.array([(each.price, each.premium) for each in memory]).T
        prices = (
            placed.solve(usage - elsewhere, highest + 1, highest, start) if traffic.any() else start
        )

        won = placed.impressions(prices) + rotated * (1 - modelled[entries])
        uplift = self._mean(even, won, offers.rate[entries]) / self._mean(even, *self._usual(even))
        for number, each in enumerate(memory):
            each.even_price, each.uplift = even_prices[0, number], uplift[number]
            each.price, each.premium = prices[:, number]
        unknown = np.where(even.by_campaign(even.traffic[self._group]) > 1e-9, 0, np.nan)
        even_scores = evenly.scores(even_prices) + unknown[offers.campaign]
        return np.where(
            modelled > 0, bids.scores(prices), even_scores
        ) + 0 * even_scores, even_scores

    def _floors(self, floors: Floats, wanted: Floats) -> Floats:
        """The click rates from now on at which each flight, as a whole, matches rotation."""
        goals = self.goals
        to_come = np.maximum(wanted * goals.time_left, goals.had[0] / 4)
        owed = (floors * goals.had[0] - goals.clicks) / to_come
        from_now: Floats = floors + owed.clip(-MOST_OWED * floors, MOST_OWED * floors)
        return from_now

    def _rotation(self, rates: Floats) -> Allocation:
        traffic = rates[self._columns] * self._free + 1e-15
        bids = Bids.even(self.offers.campaign[self._entries])
        return Allocation(bids, self._group, traffic, self._count)

    def _impressions(
        self, amounts: Floats, even: Allocation, uplift: Floats
    ) -> tuple[Floats, Mask]:
        """The impressions that reach the first of two limits, and whether that is the budget."""
        weights, rates = self._usual(even)
        views = self.places.view_rate[self.offers.place[self._entries]]
        spend = (
            self._price("impression_price")
            + self._price("view_price") * self._mean(even, weights, views)
            + self._price("action_price") * self._mean(even, weights, rates) * uplift
        )
        bought = amounts[1] / np.maximum(spend, 1e-9)
        return np.maximum(np.minimum(amounts[0], bought), 1e-15), bought < amounts[0]

    def _bids(
        self,
        even: Allocation,
        rotated: Floats,
        floors: Floats,
        by_spend: Mask,
        memory: Sequence[Memory],
    ) -> tuple[Bids, Floats]:
        """Also returns the spend that each campaign's unit of usage stands for."""
        offers, places, entries = self.offers, self.places, self._entries
        place, owner = offers.place, offers.campaign
        click_price = self._price("action_price")
        varying = (
            click_price[owner] * offers.rate
            + self._price("view_price")[owner] * places.view_rate[place]
        )
        spend = varying + self._price("impression_price")[owner]
        usual = np.maximum(self._mean(even, rotated, spend[entries]), 1e-9)
        by_clicks = by_spend & (click_price > 0)

        # Revenue that a limit fixes is the same wherever it is earned, so it is left out.
        earned = np.where(by_spend[owner], 0, varying)
        traffic = np.bincount(place[entries], even.traffic[self._group], len(places.aim)) + 1e-18
        typical = np.bincount(place, offers.aim) / np.bincount(place)
        mean_rate = np.average(typical, weights=traffic)
        fixed = np.average(places.fixed_revenue, weights=traffic)
        gaps = np.average((places.fixed_revenue - fixed) ** 2, weights=traffic) ** 0.5
        at_stake = (
            np.average(places.click_revenue, weights=traffic)
            + fixed * by_clicks.any()
            + rotated @ (earned * (click_price > 0)[owner])[entries] / even.traffic.sum()
        )
        for_clicks = BESIDE_CLICK_PRICES * at_stake + BESIDE_FIXED_PRICES * gaps
        for_clicks = for_clicks if for_clicks > 1e-6 * fixed else 1.0
        unit = at_stake + for_clicks

        forgone = places.click_revenue + places.fixed_revenue - fixed * (not by_clicks.any())
        clicks = (offers.aim - places.aim[place]) / mean_rate
        size = (typical / mean_rate)[place]
        keenness = np.where(by_clicks, np.maximum([each.price for each in memory], 1), 1)
        level = max(rotated @ keenness[owner[entries]] / even.traffic.sum(), 1)
        keenness = keenness * self.goals.part_left**FADING
        bonus = size * (keenness[owner] * offers.bonus - places.bonus[place])
        bids = Bids(
            owner,
            (earned - forgone[place] + for_clicks * clicks) / unit + bonus,
            np.where(by_spend[owner], spend / usual[owner], 1),
            offers.has_floor * (offers.click_rate / floors[owner] - 1),
            self._temperature * size * level,
        )
        return bids, usual

    def _usual(self, even: Allocation) -> tuple[Floats, Floats]:
        return even.traffic[self._group], self.offers.rate[self._entries]

    def _price(self, kind: str) -> Floats:
        return np.array([getattr(each, kind) for each in self.goals.bookings], dtype=float)

    @staticmethod
    def _mean(even: Allocation, weights: Floats, values: Floats) -> Floats:
        """By campaign, and 1 for one that has no bid."""
        return (even.by_campaign(weights * values) + 1e-300) / (even.by_campaign(weights) + 1e-300)
