"""The ads' click rates under several priors at once."""

from typing import NamedTuple

from adbandit.inference.beta import Beta
from adbandit.inference.tally import Floats


class Mixture(NamedTuple):
    """Every array has the priors along its first axis, and the ads along its last."""

    weights: Floats
    means: Floats
    variances: Floats
    """Given the level that the ads share."""
    by_level: Floats
    """How far one standard deviation of that level moves each mean."""

    @property
    def beta(self) -> Beta:
        """Each ad's rate on its own."""
        return Beta.matching(*self._averaged(self.means, self.variances + self.by_level**2))

    def clicks(self, impressions: Floats) -> tuple[float, float]:
        """The mean and variance of the clicks that one slot's `impressions` are worth.

        An error in the level or the spread moves all the ads together, so it does not average out.
        """
        variances = self.variances @ impressions**2 + (self.by_level @ impressions) ** 2
        mean, variance = self._averaged((self.means @ impressions)[:, None], variances[:, None])
        return mean.item(), variance.item()

    def _averaged(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        mean = (self.weights * means).sum(0)
        return mean, (self.weights * (variances + (means - mean) ** 2)).sum(0)
