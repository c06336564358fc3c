"""The default policy."""

from typing import ClassVar, Literal

from app.policies.beta import Beta
from app.policies.evidence import Evidence
from app.policies.sampling import PosteriorSampling

SHARPNESS = 2.0


class Thompson(PosteriorSampling):
    """Thompson sampling that learns its prior from the slot and notices change."""

    needs_review: ClassVar[bool] = True

    name: Literal["thompson"] = "thompson"

    def rates(self, evidence: Evidence) -> Beta:
        return evidence.belief.posterior.sharpened(SHARPNESS)
