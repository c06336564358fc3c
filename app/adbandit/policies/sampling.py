"""What the two kinds of Thompson sampling have in common."""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from adbandit.inference.best import chance_of_best
from adbandit.inference.beta import Beta
from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Shares
from adbandit.policies.policy import Policy

DRAWS = 32


class PosteriorSampling(Policy):
    """Serve each ad with the probability that it is the best."""

    @abstractmethod
    def rates(self, evidence: Evidence) -> Beta:
        """The distributions from which the ads' click rates are sampled."""

    def probabilities(self, evidence: Evidence) -> Shares:
        return chance_of_best(self.rates(evidence), evidence.live, evidence.prices)

    def allot(self, evidence: Evidence, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Sample the rates directly, which is far quicker over many runs than integrating.

        A large batch is split evenly among `DRAWS` samples, which leaves every ad's expected
        impressions as they are. Among more ads than that it would be too lumpy, so they integrate.
        """
        live, draws = evidence.live, min(count, DRAWS)
        if count > DRAWS and live.sum(-1).max() > DRAWS:
            shares = chance_of_best(self.rates(evidence), live, evidence.prices)
            return rng.multinomial(count, shares) * live
        rates = self.rates(evidence)[live]
        values = np.full((draws, *live.shape), -1.0)
        sampled = rng.beta(rates.alpha, rates.beta, (draws, len(rates.alpha)))
        values[:, live] = evidence.prices[live].value(sampled)
        wins = values.argmax(-1)[..., None] == np.arange(live.shape[-1])
        sizes = count // draws + (np.arange(draws) < count % draws)
        return np.tensordot(sizes, wins, 1) * live
