"""What a worker knows of one scope, a whole slot or a segment of it, and how fresh that is."""

import asyncio
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from adbandit.decision.hours import Hours
from adbandit.decision.odds import Odds
from adbandit.policies import DELAY_BUCKETS, Floats, Policy, Record, Review, Tally, gather, review
from adbandit.store.counts import Scope, Totals, read_totals
from adbandit.store.database import Database

if TYPE_CHECKING:
    from adbandit.decision.bandit import Pool

OLDEST_COUNTS = 1.0
OLDEST_EVIDENCE = 10.0
OLDEST_REVIEW = 60.0
# Odds stand until some ad's impressions or clicks have grown by this part.
MOVEMENT = 0.01
REVIEW_GROWTH = 1.25
FEW_CLICKS = 100
MAX_ODDS = 64


class Learner:
    def __init__(self, scope: Scope, imported: Tally, slot: "Learner | None" = None) -> None:
        self.scope = scope
        self.slot = slot
        self.record = Record(Tally.zeros(len(scope.ads)), imported, np.zeros(DELAY_BUCKETS))
        self.preferences: Floats | None = None
        self.read_at = -inf
        self.patience = 0.0
        """How many more draws are expected to leave the evidence where it is."""
        self._hours = Hours(scope)
        self._review: Review | None = None
        self._reviewing = asyncio.Lock()
        self._reviewed_at = -inf
        self._reviewed_impressions = 0.0
        self.regather(0.0)

    def is_stale(self, now: float) -> bool:
        return abs(now - self.read_at) >= OLDEST_COUNTS

    def take(self, totals: Totals, now: float) -> None:
        delays = self.slot.record.delays if self.slot else totals.delays
        self.record = Record(totals.tally, self.record.imported, delays)
        self.read_at = now

    def has_moved(self, now: float) -> bool:
        """Whether the counts last taken call for new evidence."""
        if abs(now - self._gathered_at) >= OLDEST_EVIDENCE:
            return True
        if self.slot and self.slot.evidence is not self._slot_evidence:
            return True
        growth = self.record.total - self._gathered_total
        return bool(
            (abs(growth.impressions) > self._tolerance.impressions).any()
            or (abs(growth.clicks) > self._tolerance.clicks).any()
        )

    def regather(self, now: float) -> None:
        slot = (self.slot.record, self.slot._review) if self.slot else None
        self.evidence = gather(self.record, self._review, now, slot)
        if self.preferences is not None:
            self.evidence = self.evidence.with_preferences(self.preferences)
        self._gathered_at, self._gathered_total = now, self.record.total
        self._slot_evidence = self.slot.evidence if self.slot else None
        self._tolerance = self.evidence.trusted * MOVEMENT
        self._few_clicks = self.evidence.trusted.clicks.sum() < FEW_CLICKS
        self.drawn_from: dict[int, Odds] = {}
        self._full_patience = max(float(self._tolerance.impressions.sum()), 1.0)

    def shares(self, pool: "Pool", policy: Policy) -> Floats:
        shares = policy.probabilities(pool.narrow(self.evidence))
        # A young ad's evidence moves long before the slot's does.
        pace = float((shares / (1 + 5 * self._tolerance.impressions)).max())
        self._full_patience = min(self._full_patience, 1 / pace)
        self.patience = min(self.patience, self._full_patience)
        return shares

    def renew_patience(self) -> None:
        self.patience = self._full_patience

    def notice_click(self) -> None:
        if self._few_clicks:
            self.patience = 0

    def review_is_due(self, now: float) -> bool:
        age = abs(now - self._reviewed_at)
        if age >= OLDEST_REVIEW:
            return True
        grown = self.record.total.impressions.sum() > REVIEW_GROWTH * self._reviewed_impressions
        return age >= OLDEST_COUNTS and bool(grown)

    async def review(self, database: Database, now: float, click_window: int) -> None:
        """Study the hourly counts, if that is due. The arithmetic runs in a thread."""
        async with self._reviewing:
            if not self.review_is_due(now):
                return
            [totals] = await read_totals(database, [self.scope])
            self.take(totals, now)
            record = self.record
            await self._hours.update(database, record.total, now, click_window)
            self._review = await asyncio.to_thread(
                lambda: review(record.total, self._hours.tally(), now, record.delays)
            )
            self._reviewed_at = now
            self._reviewed_impressions = float(record.total.impressions.sum())
            self.regather(max(now, self.read_at))
