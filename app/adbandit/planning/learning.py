"""Fitting the site's click and conversion models to the counts of all its slots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.slot_ads import SlotAds
from adbandit.inference.evidence import Evidence
from adbandit.inference.funnel import Conversions, FunnelLearner
from adbandit.inference.learner import Learner
from adbandit.inference.model import Cells
from adbandit.inference.orders import Orders
from adbandit.inference.tally import Indices, sum_by
from adbandit.planning.counts import SlotCounts, imported, with_whole_slot_first
from adbandit.planning.demand import Response
from adbandit.planning.plan import ranked_by
from adbandit.policies import Policy


class SlotModel(NamedTuple):
    """This is what has been learned of one slot."""

    counts: SlotCounts
    policy: Policy
    evidence: Evidence
    conversions: Conversions | None
    """Conversions are learned only where a goal or a price needs them."""

    @property
    def ads(self) -> SlotAds:
        return self.counts.ads


class SiteModel:
    """It keeps each slot's counts, and its last fit as the start of the next."""

    def __init__(self, default_policy: Policy) -> None:
        self.slots: dict[str, SlotCounts] = {}
        self._default_policy = default_policy
        self._learner: Learner | None = None
        self._funnel: FunnelLearner | None = None

    def follow(self, catalog: Catalog) -> None:
        """Adopt a catalog. A slot whose ads or segments differ starts with no counts."""
        slots = {}
        for slot_id in catalog.by_slot:
            counts = self.slots.get(slot_id)
            if counts is None or not counts.ads.is_as_in(catalog):
                ads = SlotAds(slot_id, catalog)
                if counts and counts.can_hold(ads):
                    counts.ads, counts.clicks.imported = ads, imported(ads)
                else:
                    counts = SlotCounts(ads)
            slots[slot_id] = counts
        if list(slots.values()) != list(self.slots.values()):
            self._learner = self._funnel = None
        self.slots = slots

    def policy_of(self, counts: SlotCounts) -> Policy:
        return counts.ads.settings.policy or self._default_policy

    def fit(self, now: float) -> list[SlotModel]:
        slots = list(self.slots.values())
        self._learner = self._learner or Learner(_cells_of([each.ads for each in slots]))
        clicks = self._learner.learn([(s.clicks.record, s.clicks.review) for s in slots], now)
        converting, models = self._fit_conversions(slots, clicks, now), []
        for counts, evidence in zip(slots, clicks, strict=True):
            counts.clicks.rates = evidence.belief.posterior.mean
            model = SlotModel(counts, self.policy_of(counts), evidence, converting.get(counts))
            if model.policy.keeps_preferences:
                _update_preferences(model)
            lifetime = with_whole_slot_first(evidence.lifetime)
            evidence = replace(evidence, lifetime=lifetime, preferences=counts.preferences)
            models.append(model._replace(evidence=evidence))
        return models

    def _fit_conversions(
        self, slots: list[SlotCounts], clicks: list[Evidence], now: float
    ) -> dict[SlotCounts, Conversions]:
        wanted = [
            (slot, slot.conversions, evidence)
            for slot, evidence in zip(slots, clicks, strict=True)
            if slot.conversions and slot.ads.names
        ]
        if not wanted:
            return {}
        all_ads = [slot.ads for slot, _, _ in wanted]
        self._funnel = self._funnel or FunnelLearner(_cells_of(all_ads))
        # Where only a price needs conversions, the other campaigns may well report none.
        tracked = [
            np.tile(
                ads.whose("conversion_price") | (ads.settings.goal != "clicks"), len(ads.segments)
            )
            for ads in all_ads
        ]
        learned = self._funnel.learn(
            [(counts.record, counts.review) for _, counts, _ in wanted],
            [evidence for _, _, evidence in wanted],
            Orders.joined([slot.orders for slot, _, _ in wanted]),
            now,
            np.concatenate(tracked),
        )
        by_slot = {}
        for (slot, counts, _), own in zip(wanted, learned, strict=True):
            counts.rates = own.evidence.belief.posterior.mean
            evidence = replace(own.evidence, lifetime=with_whole_slot_first(own.evidence.lifetime))
            by_slot[slot] = replace(own, evidence=evidence)
        return by_slot


def responses(models: Sequence[SlotModel], bookings: Iterable[Booking]) -> dict[str, Response]:
    """Give the model's rates for some campaigns, averaged over where they have been served.

    Every ad counts for one impression more in every place, so that a new campaign has rates too.
    """
    numbers = {booking.id: number for number, booking in enumerate(bookings)}
    sums = np.zeros((3, len(numbers) + 1))
    for model in models:
        ads = model.ads
        if not numbers.keys().isdisjoint(ads.campaigns):
            per_click, fixed = ads.prices(model.counts.view_rate)
            charged = ranked_by(ads, model.evidence, model.conversions).belief.posterior.mean
            rates = np.broadcast_arrays(
                1, model.evidence.belief.posterior.mean, fixed + per_click * charged
            )
            owners = np.array(
                [numbers.get(each.booking.id, len(numbers)) for each in ads.candidates]
            )
            by_ad = (rates * (model.counts.clicks.total.impressions + 1)).sum(1)
            sums += [sum_by(owners, each, len(numbers) + 1) for each in by_ad]
    weights, clicks, spend = sums.tolist()
    return {
        id: Response(clicks[at] / weights[at], spend[at] / weights[at])
        for id, at in numbers.items()
        if weights[at]
    }


def with_awaited_spend(
    deliveries: Mapping[str, Delivery], models: Sequence[SlotModel], now: float
) -> dict[str, Delivery]:
    """A `cpa` campaign is paced as though the conversions on their way had been paid for."""
    paid = dict(deliveries)
    for model in models:
        ads, counts = model.ads, model.counts.conversions
        if counts and counts.review and model.conversions:
            awaited = counts.review.still_awaited(counts.total, now)
            coming = (awaited * counts.rates * model.conversions.worth.keyed).sum(0)
            for booking, bits in ads.by_campaign(ads.paced):
                if booking.conversion_price and (had := paid.get(booking.id)):
                    spend = had.spend + booking.conversion_price * coming[ads.mask(bits)].sum()
                    paid[booking.id] = replace(had, spend=int(min(spend, booking.budget - 1)))
    return paid


def _update_preferences(model: SlotModel) -> None:
    """Let the policy move its preferences in each pool, by the counts that are new since last."""
    counts, ads = model.counts, model.ads
    served = with_whole_slot_first(counts.clicks.total)
    after = ranked_by(ads, replace(model.evidence, lifetime=served), model.conversions)
    earlier, prices = counts.learned_from or after.lifetime, ads.prices(counts.view_rate)
    for pool in ads.pools():
        before = replace(after, lifetime=earlier, preferences=counts.preferences)
        live = ads.mask(pool)
        earn_the_same = all(len(set(each[live])) == 1 for each in prices)
        rivals = after.among(live) if earn_the_same else after.among(live, *prices)
        counts.preferences = model.policy.update(before, rivals)
    counts.learned_from = after.lifetime


def _cells_of(slots: list[SlotAds]) -> Cells:
    """Lay out the cells of one site, slot by slot and then segment by segment."""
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
