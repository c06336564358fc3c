"""Greedy choice with a fixed amount of exploration."""

from typing import Literal

from pydantic import Field

from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_among_highest, share_evenly
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy


class EpsilonGreedy(Policy):
    """Serve the leading ad, and with probability `epsilon` any ad.

    Among four ads with epsilon 0.1, the leader gets 0.925 and each of the others 0.025.
    """

    name: Literal["epsilon-greedy"] = "epsilon-greedy"
    epsilon: float = Field(0.1, ge=0, le=1)

    def probabilities(self, evidence: Evidence) -> Shares:
        leaders = share_among_highest(evidence.observed_value, evidence.live)
        return (1 - self.epsilon) * leaders + self.epsilon * share_evenly(evidence.live)
