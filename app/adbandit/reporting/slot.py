"""What a slot has learned about each of its ads."""

import asyncio
from dataclasses import dataclass
from typing import Self

import numpy as np
from typing_extensions import TypedDict

from adbandit.decision.bandit import Bandit, Pool
from adbandit.errors import UserError
from adbandit.policies import (
    DELAY_BUCKETS,
    ClassicThompson,
    Evidence,
    Floats,
    Record,
    Tally,
    gather,
)
from adbandit.reporting.statistics import Summary, summarise
from adbandit.reporting.status import Standings
from adbandit.server import AdServer
from adbandit.store.counts import read_ad_totals
from adbandit.store.database import Database
from adbandit.store.keys import Metric


class Counts(TypedDict):
    impressions: float
    clicks: float


class AdRow(TypedDict):
    """The counts are those served here. The estimates rest on `evidence`."""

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
    probability: float
    evidence: Counts
    removed: bool


@dataclass(frozen=True)
class SlotView:
    """One slot, or one segment of it, brought up to date. Arrays follow `bandit.arms`."""

    bandit: Bandit
    segment: str
    evidence: Evidence
    contenders: Pool
    """The ads that can be called best: those still running or, when none is, all of them."""
    shares: Floats

    @classmethod
    async def read(cls, server: AdServer, bandit: Bandit, segment: str | None) -> Self:
        slot_id, now = bandit.slot_id, server.clock()
        if segment and segment not in bandit.settings.segments:
            raise UserError(f"segment: slot {slot_id} declares no segment {segment}")
        learner = bandit.learner(segment)
        lineup = (await Standings.read(server, [slot_id])).lineup(slot_id)
        await server.bandits.study(learner, bandit, lineup, now)
        shares = np.zeros(len(bandit.arms))
        for campaign_ids, part in lineup.parts:
            shares += part * bandit.policy.probabilities(
                Pool.of(bandit.arms, campaign_ids).narrow(learner.evidence)
            )
        running = [b for b in bandit.bookings if b.campaign.status == "active" and now < b.ends]
        contenders = Pool.of(bandit.arms, {booking.id for booking in running or bandit.bookings})
        return cls(bandit, segment or "", learner.evidence, contenders, shares)

    async def rows(self, database: Database) -> list[AdRow]:
        """The slot's ads, then those that it served and no longer has."""
        totals = await read_ad_totals(database, self.bandit.slot_id, self.segment)
        return await asyncio.to_thread(self._rows, totals)

    def _rows(self, totals: dict[tuple[str, str], dict[str, int]]) -> list[AdRow]:
        arms, policy, evidence = self.bandit.arms, self.bandit.policy, self.evidence
        summary = summarise(evidence.among(self.contenders.live), policy)
        used = evidence.trusted if policy.needs_review else evidence.lifetime
        priced = Pool.of(arms, {a.booking.id for a in self.contenders.members if a.booking.priced})
        by_value = (
            summarise(priced.narrow(evidence), policy).p_best_value if priced.members else None
        )
        rows = []
        for index, arm in enumerate(arms):
            ad = arm.booking.id, arm.ad.id
            row = _row(ad, totals.pop(ad, {}), summary, used, index)
            row.update({"title": arm.ad.title, "probability": self.shares[index], "removed": False})
            if by_value is not None and priced.live[index]:
                row["p_best_value"] = by_value[index]
            rows.append(row)
        return rows + _removed_rows(totals)


def _removed_rows(totals: dict[tuple[str, str], dict[str, int]]) -> list[AdRow]:
    if not totals:
        return []
    ads = sorted(totals)
    counts = [[totals[ad].get(m, 0) for ad in ads] for m in (Metric.IMPRESSIONS, Metric.CLICKS)]
    served = Tally(*np.array(counts, dtype=float))
    evidence = gather(Record(served, Tally.zeros(len(ads)), np.zeros(DELAY_BUCKETS)), None, 0)
    summary = summarise(evidence.among(np.zeros(len(ads), dtype=bool)), ClassicThompson())
    return [_row(ad, totals[ad], summary, served, index) for index, ad in enumerate(ads)]


def _row(
    ad: tuple[str, str], counts: dict[str, int], summary: Summary, used: Tally, index: int
) -> AdRow:
    impressions, clicks = counts.get(Metric.IMPRESSIONS, 0), counts.get(Metric.CLICKS, 0)
    return {
        "campaign_id": ad[0],
        "ad_id": ad[1],
        "title": None,
        "impressions": impressions,
        "views": counts.get(Metric.VIEWS, 0),
        "clicks": clicks,
        "ctr": clicks / impressions if impressions else None,
        "ctr_mean": summary.mean[index],
        "ctr_low": summary.low[index],
        "ctr_high": summary.high[index],
        "p_best": summary.p_best[index],
        "p_best_value": None,
        "probability": 0.0,
        "evidence": {"impressions": used.impressions[index], "clicks": used.clicks[index]},
        "removed": True,
    }
