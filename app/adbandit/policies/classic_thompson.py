"""Thompson sampling as in the textbooks."""

from typing import Literal

from pydantic import Field

from adbandit.inference.beta import Beta
from adbandit.inference.evidence import Evidence
from adbandit.policies.sampling import PosteriorSampling


class ClassicThompson(PosteriorSampling):
    """Serve each ad with its chance of being best, from a fixed Beta prior and lifetime counts.

    With the flat prior, 60 clicks in 100 impressions give Beta(61, 41).
    """

    name: Literal["classic-thompson"] = "classic-thompson"
    alpha: float = Field(1.0, ge=0.01, le=1e9)
    beta: float = Field(1.0, ge=0.01, le=1e9)

    def rates(self, evidence: Evidence) -> Beta:
        counts = evidence.lifetime
        return Beta(self.alpha + counts.clicks, self.beta + (counts.impressions - counts.clicks))
