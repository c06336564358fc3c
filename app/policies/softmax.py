"""Boltzmann exploration."""

from typing import Literal

from pydantic import Field

from app.policies.evidence import Evidence
from app.policies.policy import Policy
from app.policies.shares import share_by_softmax
from app.policies.tally import Shares


class Softmax(Policy):
    """Share traffic in proportion to exp(click rate / `temperature`).

    An ad that leads by one temperature gets e times the traffic of its rival.
    """

    name: Literal["softmax"] = "softmax"
    temperature: float = Field(0.003, gt=0)

    def probabilities(self, evidence: Evidence) -> Shares:
        return share_by_softmax(evidence.observed_value, evidence.live, self.temperature)
