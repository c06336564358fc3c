"""One slot as it is served at one moment: its ads, its part of the plan, and who is running."""

from functools import cached_property
from math import inf, isnan

from adbandit.catalog.slot_ads import SlotAds
from adbandit.decision.deliveries import Running
from adbandit.decision.holdout import arms
from adbandit.decision.odds import Odds, Scores, split_traffic
from adbandit.decision.pools import Pools, even_weights
from adbandit.inference.tally import Shares
from adbandit.planning.pages import turn_of
from adbandit.planning.plan import SlotPlan
from adbandit.policies import Policy

NO_PLAN = SlotPlan.empty()
EVEN = -1
"""This stands for a segment's row where the scores are those of even rotation."""


class SlotState:
    def __init__(self, ads: SlotAds, plan: SlotPlan | None, default_policy: Policy) -> None:
        self.ads = ads
        self.published = plan
        """This is the slot's part of the plan as it was read, which may be older than `ads`."""
        self._plan = fitted = (plan or NO_PLAN).fitted_to(ads)
        self.policy: Policy = ads.settings.policy or default_policy
        self.turn = turn_of(fitted.total, fitted.evidence)
        self.holdout = ads.settings.holdout
        self.arms = arms(self.holdout)
        self.traffic = fitted.traffic
        self.campaigns: Running | None = None
        self.running = self._behind = 0
        self._plan_is_late = False
        self._weigh = Pools(ads, fitted, self.policy).weights
        self._scores: dict[int, Scores] = {}

    @cached_property
    def plan(self) -> SlotPlan:
        """Only reports need all of the slot's plan in double precision."""
        return self._plan.widened()

    def set_running(self, campaigns: Running) -> None:
        self.campaigns, self._plan_is_late = campaigns, campaigns.plan_is_late
        self.running = self.ads.of_campaigns(campaigns.ids)
        self._behind = self.ads.of_campaigns(campaigns.behind)

    def odds(self, eligible: int, segment: str, held_out: bool = False) -> Odds:
        row = self.ads.rows[segment]
        scores = self._scores.get(EVEN if held_out else row)
        if scores is None:
            scores = self._rank(EVEN if held_out else row)
        split, total = split_traffic(self.ads, eligible, scores, self._behind, self._plan_is_late)
        return Odds(split, total, even_weights if held_out else self._weigh, self.running, row)

    def chances(self, eligible: int, segment: str) -> Shares:
        """Give each ad's chance before it is known whether the page is held out."""
        chances = self.odds(eligible, segment).chances(len(self.ads.names))
        if not self.holdout:
            return chances
        return (1 - self.holdout) * chances + self.holdout * self.even_chances(eligible)

    def chance_in_both_arms(self, position: int, eligible: int, segment: str) -> float:
        """Give one entry of `chances`, without the work for the other pools."""
        by_policy, held_out = (self.odds(eligible, segment, arm) for arm in (False, True))
        chance = (1 - self.holdout) * by_policy.chance_of(position)
        return min(chance + self.holdout * held_out.chance_of(position), 1.0)

    def even_chances(self, eligible: int) -> Shares:
        """Give each ad's chance under even rotation."""
        return self.odds(eligible, "", held_out=True).chances(len(self.ads.names))

    def _rank(self, row: int) -> Scores:
        """A campaign that the plan does not know has a score of infinity."""
        plan = self._plan
        planned = plan.even_scores if row == EVEN else plan.scores[row].tolist()
        known = {id: each for id, each in zip(plan.paced, planned, strict=True) if not isnan(each)}
        scores = [(known.get(id, inf), bits) for id, bits in self.ads.paced_campaigns.items()]
        self._scores[row] = scores = sorted(scores, reverse=True)
        return scores
