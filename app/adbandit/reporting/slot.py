"""What a slot has learned about each of its ads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.money import MICROS, from_micros
from adbandit.catalog.slot_ads import SlotAds
from adbandit.errors import FieldError
from adbandit.inference.evidence import Evidence
from adbandit.inference.funnel import Conversions
from adbandit.inference.learner import gather
from adbandit.inference.review import SlotRecord
from adbandit.inference.tally import Floats, Tally
from adbandit.planning.plan import Plan
from adbandit.policies import ClassicThompson
from adbandit.reporting.names import labels_of
from adbandit.reporting.serving import SiteNow, SlotNow, observe
from adbandit.reporting.statistics import Summary, as_seen_by, summarise
from adbandit.server import AdServer
from adbandit.store.counts import read_ad_totals
from adbandit.store.keys import Metric

# A report waits for the next plan if the present one lacks this part of the slot's counts.
MOST_MISSING = 0.05

Totals = dict[tuple[str, str], dict[str, int]]


class EvidenceCounts(TypedDict):
    impressions: float
    clicks: float


class AdRow(TypedDict):
    """The counts are those served here. The estimates rest on `evidence`, and on other slots.

    `p_best` and the `goal_` figures are of the slot's goal, per impression.
    """

    campaign_id: str
    ad_id: str
    title: str | None
    impressions: int
    views: int
    clicks: int
    conversions: int
    value: float
    ctr: float | None
    ctr_mean: float
    ctr_low: float
    ctr_high: float
    goal_mean: float | None
    goal_low: float | None
    goal_high: float | None
    p_best: float
    p_best_value: float | None
    revenue_per_1000: float | None
    probability: float
    evidence: EvidenceCounts
    removed: bool


@dataclass(frozen=True)
class SlotView:
    """One slot, or one segment of it, as it is being served. Arrays follow `ads.candidates`."""

    slot: SlotNow
    segment: str
    summary: Summary
    """This is the model's view of the slot's goal, whatever the policy."""
    unit: float
    """What one event of `summary` comes to: 1, or a value."""
    ranking: Summary
    """Of the action that each ad pays for, or else of the goal."""
    shares: Floats
    rows: list[AdRow]
    """The slot's ads, then those that it served and no longer has."""

    @property
    def ads(self) -> SlotAds:
        return self.slot.state.ads

    @property
    def prices(self) -> tuple[Floats, Floats]:
        return self.ads.prices(self.slot.state.plan.view_rate)

    @cached_property
    def labels(self) -> list[str]:
        return labels_of(self.ads.candidates)

    @classmethod
    async def read(cls, server: AdServer, slot_id: str, segment: str | None) -> Self:
        segment = segment or ""
        if segment and segment not in server.replica.catalog.settings(slot_id).segments:
            raise FieldError("segment", f"slot {slot_id} declares no segment {segment}")
        totals = await read_ad_totals(server.database, slot_id, segment)
        if totals:
            converts = server.replica.catalog.settings(slot_id).goal != "clicks"
            await server.feed.wait_for(
                lambda plan: _covers(plan, slot_id, segment, totals, converts)
            )
        return await observe(
            server, [slot_id], lambda site: cls._of(site, slot_id, segment, totals)
        )

    @classmethod
    def _of(cls, site: SiteNow, slot_id: str, segment: str, totals: Totals) -> Self:
        slot = site.slot(slot_id)
        ads, evidence, policy = slot.state.ads, slot.state.plan.evidence, slot.state.policy
        # When nothing is running, the last standings stay on show.
        running = ads.mask(slot.competing or (1 << len(ads.names)) - 1)
        row, goal = ads.rows.get(segment, 0), ads.settings.goal
        shares = slot.shares[row] if segment else slot.mix @ slot.shares

        def summary_of(evidence: Evidence) -> Summary:
            return summarise(evidence, slot.mix, row if segment else None)

        def reported(evidence: Evidence, summary: Summary) -> Summary:
            return as_seen_by(policy, evidence[row].among(running)) or summary

        summary = ranking = summary_of(evidence)
        clicks = of_goal = of_price = reported(evidence, summary)
        unit = 1.0
        if ads.learns_conversions:
            ranked = slot.state.plan.ranked_by(ads)
            of_price = reported(ranked, ranking := summary_of(ranked))
        if goal != "clicks":
            conversions = slot.state.plan.conversions or Conversions.unseen(evidence)
            aimed = conversions.toward(goal, for_ranking=False)
            of_goal = reported(aimed, summary := summary_of(aimed))
            unit = conversions.unit / MICROS if goal == "value" else 1.0
        p_best = of_goal.chance_to_be_best(running)
        per_click, fixed = ads.prices(slot.state.plan.view_rate)
        revenue = fixed + per_click * of_price.mean
        by_value = of_price.chance_to_earn_most(running & (revenue > 0), per_click, fixed)
        rows = []
        for index, candidate in enumerate(ads.candidates):
            ad = candidate.booking.id, candidate.ad.id
            rows.append(_row(ad, candidate.ad.title, totals.pop(ad, {}), clicks, index))
            rows[-1].update(
                {
                    "goal_mean": unit * of_goal.mean[index],
                    "goal_low": unit * of_goal.low[index],
                    "goal_high": unit * of_goal.high[index],
                    "p_best": p_best[index],
                    "probability": min(shares[index], 1),
                    "removed": False,
                }
            )
            if revenue[index]:
                rows[-1]["revenue_per_1000"] = from_micros(round(1000 * revenue[index]))
                rows[-1]["p_best_value"] = by_value[index] if running[index] else None
        return cls(
            slot, segment, summary, unit, ranking, shares, rows + _removed_rows(site, totals)
        )


def _covers(plan: Plan, slot_id: str, segment: str, totals: Totals, converts: bool) -> bool:
    slot = plan.slots.get(slot_id)
    if slot is None or segment not in slot.segments or (converts and not slot.conversions):
        return False
    planned = slot.total[slot.segments.index(segment)] if segment else slot.total
    rows = [totals.get((campaign, ad), {}) for campaign, ad in (n.split(":") for n in slot.names)]
    known = {Metric.IMPRESSIONS: planned.impressions, Metric.CLICKS: planned.clicks}
    if slot.conversions:
        lifetime = slot.conversions.evidence.lifetime
        known[Metric.CONVERSIONS] = lifetime.clicks[slot.segments.index(segment)]
    return all(
        counts.sum() >= (1 - MOST_MISSING) * sum(row.get(metric, 0) for row in rows)
        for metric, counts in known.items()
    )


def _removed_rows(site: SiteNow, totals: Totals) -> list[AdRow]:
    if not totals:
        return []
    ads = sorted(totals)
    counts = [[totals[ad].get(m, 0) for ad in ads] for m in (Metric.IMPRESSIONS, Metric.CLICKS)]
    served = Tally(*np.array(counts, dtype=float))
    evidence = gather(SlotRecord(served, Tally.zeros(len(ads)), np.zeros(0)), None, 0)
    summary = as_seen_by(ClassicThompson(), evidence)
    assert summary
    titles = {id: site.catalog.ad_titles(id) for id in {campaign_id for campaign_id, _ in ads}}
    return [
        _row(ad, titles[ad[0]].get(ad[1]), totals[ad], summary, at) for at, ad in enumerate(ads)
    ]


def _row(
    ad: tuple[str, str], title: str | None, counts: dict[str, int], summary: Summary, index: int
) -> AdRow:
    impressions, clicks = counts.get(Metric.IMPRESSIONS, 0), counts.get(Metric.CLICKS, 0)
    used = summary.counts
    return {
        "campaign_id": ad[0],
        "ad_id": ad[1],
        "title": title,
        "impressions": impressions,
        "views": counts.get(Metric.VIEWS, 0),
        "clicks": clicks,
        "conversions": counts.get(Metric.CONVERSIONS, 0),
        "value": from_micros(counts.get(Metric.VALUE, 0)),
        "ctr": clicks / impressions if impressions else None,
        "ctr_mean": summary.mean[index],
        "ctr_low": summary.low[index],
        "ctr_high": summary.high[index],
        "goal_mean": None,
        "goal_low": None,
        "goal_high": None,
        "p_best": 0.0,
        "p_best_value": None,
        "revenue_per_1000": None,
        "probability": 0.0,
        "evidence": {"impressions": used.impressions[index], "clicks": used.clicks[index]},
        "removed": True,
    }
