"""Thompson sampling as in the textbooks."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from adbandit.inference.belief import Beta
from adbandit.inference.best import chance_of_best
from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy

DRAWS = 32


class ClassicThompson(Policy):
    """Serve each ad with its chance of being best, from a fixed Beta prior and lifetime counts.

    With the flat prior, 60 clicks in 100 impressions give Beta(61, 41).
    """

    name: Literal["classic-thompson"] = "classic-thompson"
    alpha: float = Field(1.0, ge=0.01, le=1e9)
    beta: float = Field(1.0, ge=0.01, le=1e9)

    def posterior(self, evidence: Evidence) -> Beta:
        return Beta(np.array(self.alpha), np.array(self.beta)).after(evidence.lifetime)

    def probabilities(self, evidence: Evidence) -> Shares:
        return chance_of_best(self.posterior(evidence), evidence.live, evidence.prices)

    def allot(self, evidence: Evidence, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Sample the rates directly, which is far quicker over many runs than integrating.

        A large batch is split evenly among `DRAWS` samples, which leaves every ad's expected
        impressions as they are. Among more ads than that it would be too lumpy, so they integrate.
        """
        live, draws = evidence.live, min(count, DRAWS)
        if count > DRAWS and live.sum(-1).max() > DRAWS:
            return super().allot(evidence, count, rng)
        rates = self.posterior(evidence)[live]
        values = np.full((draws, *live.shape), -1.0)
        sampled = rng.beta(rates.alpha, rates.beta, (draws, len(rates.alpha)))
        values[:, live] = evidence.prices[live].value(sampled)
        wins = values.argmax(-1)[..., None] == np.arange(live.shape[-1])
        sizes = count // draws + (np.arange(draws) < count % draws)
        return np.tensordot(sizes, wins, 1) * live
