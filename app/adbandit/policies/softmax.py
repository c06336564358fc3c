"""Boltzmann exploration."""

from typing import Literal

from pydantic import Field

from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_by_softmax
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy


class Softmax(Policy):
    """Share traffic in proportion to exp(click rate / `temperature`).

    An ad that leads by one temperature gets e times the traffic of its rival.
    """

    name: Literal["softmax"] = "softmax"
    temperature: float = Field(0.003, gt=0)

    def probabilities(self, evidence: Evidence) -> Shares:
        return share_by_softmax(evidence.observed_value, evidence.live, self.temperature)
