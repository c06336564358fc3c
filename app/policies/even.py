"""Even rotation, the baseline for every other policy."""

from typing import Literal

from app.policies.evidence import Evidence
from app.policies.policy import Policy
from app.policies.shares import share_evenly
from app.policies.tally import Shares


class Random(Policy):
    """Serve every ad equally often, whatever it earns."""

    name: Literal["random"] = "random"

    def probabilities(self, evidence: Evidence) -> Shares:
        return share_evenly(evidence.live)
