"""One slot as a worker serves it: its arms, who competes now, and the draw."""

from collections.abc import Callable, Set
from dataclasses import dataclass

import numpy as np

from adbandit.catalog.booking import Delivery
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.eligibility import obstacle
from adbandit.catalog.lineup import Lineup, line_up
from adbandit.catalog.pacing import Allowance
from adbandit.decision.learner import Learner
from adbandit.decision.odds import Arm, Pool
from adbandit.policies import Policy, Tally
from adbandit.store.counts import Scope
from adbandit.store.keys import ad_name

# Blocked campaigns are left out by rescaling. Past this much chance, the policy is asked again.
MOST_RESCALED = 0.5
HEAVY = 0.1
MAX_POOLS = 128
OLDEST_GUESS = 0.1
NOBODY: frozenset[str] = frozenset()


@dataclass(slots=True)
class Draw:
    arm: Arm
    segment: str
    policy: str
    probability: float
    pool: Pool
    token: str = ""
    counted: bool = False


class Bandit:
    def __init__(self, slot_id: str, catalog: Catalog, default_policy: Policy) -> None:
        self.slot_id = slot_id
        self.bookings = catalog.by_slot[slot_id]
        self.settings = catalog.settings(slot_id)
        self.history = catalog.histories.get(slot_id)
        self.policy: Policy = self.settings.policy or default_policy
        self.limited = [booking for booking in self.bookings if booking.limited]
        self.arms = [Arm(slot_id, each, ad) for each in self.bookings for ad in each.campaign.ads]
        self.ads = [arm.name for arm in self.arms]
        self.lineup = self.uncounted_lineup = Lineup()
        self.lineup_from = self.lineup_until = self._guessed_at = 0.0
        self.learners = {"": Learner(Scope(slot_id, "", self.ads), self._imported())}
        self._pools: dict[tuple[frozenset[str], frozenset[str]], Pool] = {}

    def matches(self, catalog: Catalog) -> bool:
        return (self.bookings, self.settings, self.history) == (
            catalog.by_slot[self.slot_id],
            catalog.settings(self.slot_id),
            catalog.histories.get(self.slot_id),
        )

    def succeed(self, earlier: "Bandit", now: float) -> None:
        """Keep what was read for the slot before an edit, if it is about the same ads."""
        if (self.ads, self.history) == (earlier.ads, earlier.history):
            self.learners = earlier.learners
            for learner in self.learners.values():
                learner.read_at = 0.0
                learner.regather(now)

    def learner(self, segment: str | None) -> Learner:
        """The segment's learner; for none, or one that the slot does not declare, the slot's."""
        if not segment or segment not in self.settings.segments:
            return self.learners[""]
        if segment not in self.learners:
            scope = Scope(self.slot_id, segment, self.ads)
            self.learners[segment] = Learner(scope, Tally.zeros(len(self.ads)), self.learners[""])
        return self.learners[segment]

    def set_lineups(self, lineup: Lineup, uncounted_lineup: Lineup) -> None:
        # Pools are looked up by the lineup's own sets, which is quick only while they are the same.
        if (lineup, uncounted_lineup) != (self.lineup, self.uncounted_lineup):
            self.lineup = lineup
            self.uncounted_lineup = lineup if uncounted_lineup == lineup else uncounted_lineup
            self._pools.clear()

    def guess_lineup(self, now: float) -> None:
        """Line up for uncounted answers without Redis: no count can stop those campaigns."""
        if abs(now - self._guessed_at) >= OLDEST_GUESS:
            unlimited = (booking for booking in self.bookings if not booking.limited)
            eligible = (b for b in unlimited if not obstacle(b, Delivery(), Allowance(), now))
            self.set_lineups(self.lineup, line_up(eligible))
            self._guessed_at = now

    def pool(self, campaign_ids: frozenset[str], without: frozenset[str] = NOBODY) -> Pool:
        pool = self._pools.get((campaign_ids, without))
        if pool is None:
            if len(self._pools) >= MAX_POOLS:
                self._pools.popitem()
            pool = self._pools[campaign_ids, without] = Pool(self.arms, campaign_ids - without)
        return pool

    def draw(
        self, learner: Learner, counted: bool, blocked: Set[str], random: Callable[[], float]
    ) -> Draw | None:
        """Draw an ad of a campaign that is not blocked, with the true chance of that draw."""
        sponsors, tiers = self.lineup if counted else self.uncounted_lineup
        unreserved = 1.0
        if sponsors:
            spin = random()
            for campaign_id, share in sponsors:
                if campaign_id not in blocked:
                    if spin < share:
                        sponsor = frozenset([campaign_id])
                        return self._draw_among(sponsor, share, learner, blocked, random)
                    spin -= share
                    unreserved -= share
        for tier in tiers:
            if not tier <= blocked:
                return self._draw_among(tier, unreserved, learner, blocked, random)
        return None

    def _draw_among(
        self,
        campaign_ids: frozenset[str],
        share: float,
        learner: Learner,
        blocked: Set[str],
        random: Callable[[], float],
    ) -> Draw:
        without = NOBODY
        while True:
            pool = self.pool(campaign_ids, without)
            odds = learner.odds(pool, self.policy)
            lost = odds.chance_of(blocked) if blocked else 0.0
            if lost <= MOST_RESCALED:
                break
            # Leaving out only the heavy campaigns lets many requests share the new odds.
            heavy = [name for name in blocked if odds.by_campaign.get(name, 0) >= HEAVY]
            without = without.union(heavy or blocked & campaign_ids)
        arm, chance = odds.draw(random, blocked)
        probability = min(share * chance / (1 - lost), 1.0)
        return Draw(arm, learner.scope.segment, self.policy.name, probability, pool)

    def _imported(self) -> Tally:
        rows = {ad_name(row.campaign_id, row.ad_id): row for row in self.history or ()}
        counts = [
            (rows[ad].impressions, rows[ad].clicks) if ad in rows else (0, 0) for ad in self.ads
        ]
        return Tally(*np.array(counts, dtype=float).reshape(-1, 2).T)
