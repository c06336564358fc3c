"""Upper confidence bounds."""

from typing import Literal

import numpy as np
from pydantic import Field

from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_among_highest, share_evenly
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy


class Ucb(Policy):
    """Serve each ad once, then the highest m/n + c sqrt(ln t / n). With c = sqrt 2 it is UCB1."""

    name: Literal["ucb"] = "ucb"
    c: float = Field(0.1, ge=0, le=1e6)

    def probabilities(self, evidence: Evidence) -> Shares:
        impressions = evidence.lifetime.impressions
        steps = np.maximum(impressions.sum(-1, keepdims=True), 1)
        bonus = self.c * np.sqrt(np.log(steps) / np.maximum(impressions, 1))
        bounds = evidence.prices.value(evidence.lifetime.rate() + bonus)
        unseen = evidence.live & (impressions == 0)
        return np.where(
            unseen.any(-1, keepdims=True),
            share_evenly(unseen),
            share_among_highest(bounds, evidence.live),
        )
