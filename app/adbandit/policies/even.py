"""Even rotation, the baseline for every other policy."""

from typing import Literal

from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_evenly
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy


class Random(Policy):
    """Serve every ad equally often, whatever it earns."""

    name: Literal["random"] = "random"

    def probabilities(self, evidence: Evidence) -> Shares:
        return share_evenly(evidence.live)
