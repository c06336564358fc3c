"""One slot as it is served at one moment: its ads, its part of the plan, and who is running."""

from dataclasses import dataclass

from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.request import AdRequest
from adbandit.decision.deliveries import Standing
from adbandit.decision.holdout import Split
from adbandit.decision.odds import Odds, Ranking, Rotation
from adbandit.planning.pages import turn_of
from adbandit.planning.plan import SlotPlan
from adbandit.policies import Policy

NO_PLAN = SlotPlan.empty()


@dataclass(slots=True)
class Rivals:
    """The ads that were eligible for a request."""

    ads: SlotAds
    bits: int


class SlotState:
    __slots__ = (
        "_plan",
        "_widened",
        "ads",
        "holdout",
        "planned",
        "policy",
        "ranking",
        "rotation",
        "running",
        "standing",
        "turn",
    )

    def __init__(self, ads: SlotAds, plan: SlotPlan | None, default_policy: Policy) -> None:
        self.ads = ads
        self.planned = plan
        self._plan = (plan or NO_PLAN).fitted_to(ads)
        self._widened: SlotPlan | None = None
        self.policy: Policy = ads.settings.policy or default_policy
        self.ranking = Ranking(ads, self._plan, self.policy)
        self.rotation = Rotation(ads, self._plan)
        self.turn = turn_of(self._plan.total, self._plan.evidence)
        self.holdout = ads.settings.holdout
        self.running = 0
        self.standing: Standing | None = None

    @property
    def plan(self) -> SlotPlan:
        """For reports, which alone need all of it in double precision."""
        self._widened = self._widened or self._plan.widened()
        return self._widened

    @property
    def traffic(self) -> list[tuple[str, str, float]]:
        return self._plan.traffic

    def set_standing(self, standing: Standing) -> None:
        self.standing = standing
        self.running = self.ads.of_campaigns(standing.running)
        behind = self.ads.of_campaigns(standing.behind)
        for ranking in self.ranking, self.rotation:
            ranking.set_standing(self.running, behind, standing.plan_is_late)

    def segment_of(self, request: AdRequest) -> str:
        """Empty unless the slot declares the one that was asked for."""
        return request.segment if request.segment and request.segment in self.ads.rows else ""

    def eligible(self, request: AdRequest) -> Rivals:
        return Rivals(self.ads, self.ads.eligible(request, self.running))

    def odds(self, rivals: Rivals, segment: str) -> Odds | Split:
        row = self.ads.rows[segment]
        odds = self.ranking.odds(rivals.bits, row)
        if not self.holdout:
            return odds
        return Split(odds, self.rotation.odds(rivals.bits, row), self.holdout)
