"""The gradient bandit."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from adbandit.inference.evidence import Evidence, Prices, State
from adbandit.inference.shares import share_by_softmax
from adbandit.inference.tally import Floats, Mask, Shares, Tally
from adbandit.policies.policy import Policy


class Gradient(Policy):
    """Share traffic by a softmax of preferences, which climb the gradient of the reward.

    After serving ad a with reward R, H += step_size (R - mean earlier reward)(onehot(a) - shares).
    The preferences H start at 0. Its state is H, and the impressions and clicks behind them.
    """

    keeps_state: ClassVar[bool] = True

    name: Literal["gradient"] = "gradient"
    step_size: float = Field(0.06, gt=0, le=1e6)

    def probabilities(self, evidence: Evidence) -> Shares:
        return share_by_softmax(_state(evidence)[0], evidence.live)

    def update(self, evidence: Evidence) -> State:
        (preferences, before), after, live = _state(evidence), evidence.lifetime, evidence.live
        prices = evidence.prices.per_click, evidence.prices.per_impression
        seen = after * live + before * ~live
        return (
            self.updated(preferences, before, after, live, *prices),
            seen.impressions,
            seen.clicks,
        )

    def updated(
        self,
        preferences: Floats,
        before: Tally,
        after: Tally,
        live: Mask,
        per_click: Floats | None = None,
        per_impression: Floats | None = None,
    ) -> Floats:
        """The preferences once the totals have grown from `before` to `after`.

        The rule is linear in the reward, so a click may come in a later batch than its impression.
        With prices, as in `Evidence.among`, the reward is revenue.
        """
        prices = Prices.scaled(live, per_click, per_impression)

        def reward(counts: Tally) -> Floats:
            return prices.per_click * counts.clicks + prices.per_impression * counts.impressions

        earlier = before * live
        steps = np.maximum(earlier.impressions.sum(-1, keepdims=True), 1)
        baseline = reward(earlier).sum(-1, keepdims=True) / steps
        growth = after - before
        growth = Tally(np.maximum(growth.impressions, 0), np.maximum(growth.clicks, 0)) * live
        advantage = reward(growth) - baseline * growth.impressions
        shares = share_by_softmax(preferences, live)
        move = self.step_size * (advantage - shares * advantage.sum(-1, keepdims=True))

        # The gradient holds only near the shares at which it was measured, so a large batch is
        # cut short. The limit is never less than a single step can move.
        limit = np.maximum(1.0, self.step_size)
        furthest = np.maximum(np.abs(move).max(-1, keepdims=True, initial=0.0), limit)
        moved: Floats = preferences + move * (limit / furthest)
        return moved


def _state(evidence: Evidence) -> tuple[Floats, Tally]:
    """An ad that is new to it starts from the counts that it has."""
    lifetime = evidence.lifetime
    first = np.array([0 * lifetime.clicks, lifetime.impressions, lifetime.clicks])
    kept = np.array(evidence.state) if len(evidence.state) == len(first) else first
    preferences, *seen = np.where(np.isnan(kept), first, kept)
    return preferences, Tally(*seen)
