"""The default policy."""

from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from adbandit.inference.beta import Beta
from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Shares
from adbandit.policies.comeback import second_looks
from adbandit.policies.sampling import PosteriorSampling

BOOST = 0.7
BOOST_PER_DOUBLING = 0.18
FEW_CLICKS = 4
FAR_BEHIND = 700


class Thompson(PosteriorSampling):
    """Thompson sampling that learns its prior from the slot and notices change.

    It samples from a sharpened posterior, as the true one explores more than a finite campaign
    can repay. The highest of many samples overshoots most, so more ads get more sharpening: among
    10 ads the evidence counts up to 2.3 times. So that early bad luck cannot bury an ad, it is
    sharpened less while it has few clicks, and as the leader gets hundreds of times its evidence.
    """

    needs_review: ClassVar[bool] = True

    name: Literal["thompson"] = "thompson"

    def rates(self, evidence: Evidence) -> Beta:
        posterior = evidence.belief.posterior
        ads = np.maximum(evidence.live.sum(-1, keepdims=True), 1)
        boost = BOOST + BOOST_PER_DOUBLING * np.log2(ads)
        known = posterior.alpha + posterior.beta
        behind = known.max(-1, keepdims=True, where=evidence.live, initial=0.0) / known
        deserved = posterior.alpha / (posterior.alpha + FEW_CLICKS) / (1 + behind / FAR_BEHIND)
        return posterior.sharpened(1 + boost * deserved)

    def probabilities(self, evidence: Evidence) -> Shares:
        looks = second_looks(evidence)
        shares: Shares = (
            super().probabilities(evidence) * (1 - looks.sum(-1, keepdims=True)) + looks
        )
        return shares

    def allot(self, evidence: Evidence, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        impressions, looks = super().allot(evidence, count, rng), second_looks(evidence)
        part = looks.sum(-1, keepdims=True)
        moved = rng.binomial(impressions, part)
        return impressions - moved + rng.multinomial(moved.sum(-1), looks / (part + 1e-300))
