"""The default policy."""

from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from app.policies.beta import Beta
from app.policies.comeback import second_looks
from app.policies.evidence import Evidence
from app.policies.sampling import PosteriorSampling
from app.policies.tally import Shares

SHARPNESS = 1.35
SHARPNESS_PER_DOUBLING = 0.2


class Thompson(PosteriorSampling):
    """Thompson sampling that learns its prior from the slot and notices change.

    It samples from a sharpened posterior, as the true one explores more than a finite campaign
    can repay. The highest of many samples overshoots most, so more ads get more sharpening:
    the evidence counts twice among 10 ads, and three times among 300.
    """

    needs_review: ClassVar[bool] = True

    name: Literal["thompson"] = "thompson"

    def rates(self, evidence: Evidence) -> Beta:
        ads = np.maximum(evidence.live.sum(-1, keepdims=True), 1)
        return evidence.belief.posterior.sharpened(
            SHARPNESS + SHARPNESS_PER_DOUBLING * np.log2(ads)
        )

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
