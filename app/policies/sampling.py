"""What the two kinds of Thompson sampling have in common."""

from abc import abstractmethod

from app.policies.best import chance_of_best
from app.policies.beta import Beta
from app.policies.evidence import Evidence
from app.policies.policy import Policy
from app.policies.tally import Shares


class PosteriorSampling(Policy):
    """Serve each ad with the probability that it is the best."""

    @abstractmethod
    def rates(self, evidence: Evidence) -> Beta:
        """The distributions from which the ads' click rates are sampled."""

    def probabilities(self, evidence: Evidence) -> Shares:
        return chance_of_best(self.rates(evidence), evidence.live, evidence.prices)
