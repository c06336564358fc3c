"""What a slot has learned about each of its ads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.money import from_micros
from adbandit.errors import FieldError
from adbandit.inference.learner import Record, gather
from adbandit.inference.tally import Floats, Tally
from adbandit.planning.plan import Plan
from adbandit.policies import ClassicThompson
from adbandit.reporting.serving import SiteNow, SlotNow, observe
from adbandit.reporting.statistics import Summary, summarise
from adbandit.server import AdServer
from adbandit.store.counts import read_ad_totals
from adbandit.store.keys import Metric

# A report waits for the next plan if the present one lacks this part of the slot's counts.
MOST_MISSING = 0.05

Totals = dict[tuple[str, str], dict[str, int]]


class Counts(TypedDict):
    impressions: float
    clicks: float


class AdRow(TypedDict):
    """The counts are those served here. The estimates rest on `evidence`, and on other slots."""

    campaign_id: str
    ad_id: str
    title: str | None
    impressions: int
    views: int
    clicks: int
    ctr: float | None
    ctr_mean: float
    ctr_low: float
    ctr_high: float
    p_best: float
    p_best_value: float | None
    revenue_per_1000: float | None
    probability: float
    evidence: Counts
    removed: bool


@dataclass(frozen=True)
class SlotView:
    """One slot, or one segment of it, as it is being served. Arrays follow `ads.candidates`."""

    slot: SlotNow
    segment: str
    summary: Summary
    shares: Floats
    rows: list[AdRow]
    """The slot's ads, then those that it served and no longer has."""

    @property
    def ads(self) -> SlotAds:
        return self.slot.state.ads

    @property
    def prices(self) -> tuple[Floats, Floats]:
        return self.ads.prices(self.slot.state.plan.view_rate)

    @classmethod
    async def read(cls, server: AdServer, slot_id: str, segment: str | None) -> Self:
        segment = segment or ""
        if segment and segment not in server.replica.catalog.settings(slot_id).segments:
            raise FieldError("segment", f"slot {slot_id} declares no segment {segment}")
        totals = await read_ad_totals(server.database, slot_id, segment)
        if totals:
            await server.feed.wait_for(lambda plan: _covers(plan, slot_id, segment, totals))
        return await observe(
            server, [slot_id], lambda site: cls._of(site, slot_id, segment, totals)
        )

    @classmethod
    def _of(cls, site: SiteNow, slot_id: str, segment: str, totals: Totals) -> Self:
        slot = site.slot(slot_id)
        ads, evidence, policy = slot.state.ads, slot.state.plan.evidence, slot.state.policy
        # When nothing is running, the last standings stay on show.
        running = ads.mask(sum(slot.lineup) or (1 << len(ads.names)) - 1)
        if segment:
            row = ads.rows.get(segment, 0)
            summary, shares = summarise(evidence[row].among(running), policy), slot.shares[row]
        else:
            summary, shares = (
                summarise(evidence.among(running), policy, slot.mix),
                slot.mix @ slot.shares,
            )
        per_click, fixed = ads.prices(slot.state.plan.view_rate)
        revenue = fixed + per_click * summary.mean
        by_value = summary.chance_to_earn_most(running & (revenue > 0), per_click, fixed)
        rows = []
        for index, candidate in enumerate(ads.candidates):
            ad = candidate.booking.id, candidate.ad.id
            rows.append(_row(ad, candidate.ad.title, totals.pop(ad, {}), summary, index))
            rows[-1].update({"probability": min(shares[index], 1), "removed": False})
            if revenue[index]:
                rows[-1]["revenue_per_1000"] = from_micros(round(1000 * revenue[index]))
                rows[-1]["p_best_value"] = by_value[index] if running[index] else None
        return cls(slot, segment, summary, shares, rows + _removed_rows(site, totals))


def _covers(plan: Plan, slot_id: str, segment: str, totals: Totals) -> bool:
    slot = plan.slots.get(slot_id)
    if slot is None or segment not in slot.segments:
        return False
    planned = slot.total[slot.segments.index(segment)] if segment else slot.total
    rows = [totals.get((campaign, ad), {}) for campaign, ad in (n.split(":") for n in slot.names)]
    return all(
        counts.sum() >= (1 - MOST_MISSING) * sum(row.get(metric, 0) for row in rows)
        for counts, metric in (
            (planned.impressions, Metric.IMPRESSIONS),
            (planned.clicks, Metric.CLICKS),
        )
    )


def _removed_rows(site: SiteNow, totals: Totals) -> list[AdRow]:
    if not totals:
        return []
    ads = sorted(totals)
    counts = [[totals[ad].get(m, 0) for ad in ads] for m in (Metric.IMPRESSIONS, Metric.CLICKS)]
    served = Tally(*np.array(counts, dtype=float))
    evidence = gather(Record(served, Tally.zeros(len(ads)), np.zeros(0)), None, 0)
    summary = summarise(evidence.among(np.zeros(len(ads), dtype=bool)), ClassicThompson())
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
        "ctr": clicks / impressions if impressions else None,
        "ctr_mean": summary.mean[index],
        "ctr_low": summary.low[index],
        "ctr_high": summary.high[index],
        "p_best": summary.p_best[index],
        "p_best_value": None,
        "revenue_per_1000": None,
        "probability": 0.0,
        "evidence": {"impressions": used.impressions[index], "clicks": used.clicks[index]},
        "removed": True,
    }
