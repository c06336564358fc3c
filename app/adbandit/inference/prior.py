"""What a slot's ads say about one another: a prior learned from their counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln

from adbandit.inference.beta import Beta
from adbandit.inference.mixture import Mixture
from adbandit.inference.tally import Floats, Tally


@dataclass(frozen=True)
class Priors:
    """Candidates for how ads lie around a common level, and what is known of that level."""

    spreads: Floats
    """Standard deviations of the log odds of a click."""
    weights: Floats
    level_clicks: float
    level_exposure: float


SLOT = Priors(
    np.array([0.1, 0.2, 0.35, 0.6, 1.0, 1.6]), np.array([1, 3, 6, 6, 3, 1]) / 20, 0.5, 1.0
)
"""The level is the slot's click rate, of which nothing is known."""
SEGMENT = Priors(np.array([0.02, 0.1, 0.25, 0.5, 1.0]), np.array([12, 3, 2, 2, 1]) / 20, 10.0, 10.0)
"""The level multiplies the ads' rates in the rest of the slot, and is probably near 1."""
HIGHEST_MEAN = 0.9
WARY_TRUST = 0.5


@dataclass(frozen=True)
class Belief:
    """The counts that `thompson` trusts and, for a segment, those of the rest of the slot."""

    counts: Tally
    rest: "Belief | None" = None

    @cached_property
    def posterior(self) -> Beta:
        return self.mixture().beta

    @property
    def wary_posterior(self) -> Beta:
        """For intervals. Real slots have more outliers than a Beta prior allows for."""
        return self.mixture(WARY_TRUST).beta

    def mixture(self, trust: float = 1.0) -> Mixture:
        """The posterior under every spread, with the prior given `trust` times its strength."""
        if self.rest is None:
            return _mixture(self.counts, SLOT, 1.0, 0.0, trust)
        rest = self.rest.posterior
        return _mixture(self.counts, SEGMENT, rest.mean, rest.log_odds_variance, trust)


def _mixture(
    counts: Tally, priors: Priors, centre: Floats | float, doubt: Floats | float, trust: float
) -> Mixture:
    """Weigh each spread by how well it explains the counts.

    An ad's prior mean is the level times its `centre`, which has the log variance `doubt`.
    """
    clicks, impressions = counts.clicks, counts.impressions
    by_spread = (-1,) + (1,) * clicks.ndim
    variance = priors.spreads.reshape(by_spread) ** 2 + doubt

    # An ad speaks for the level only as far as it is drawn to it. Otherwise the leader, with most
    # of the traffic, would set the level alone.
    pull: Floats | float = 1.0
    for _ in range(3):
        seen = (pull * clicks).sum(-1, keepdims=True) + priors.level_clicks
        exposure = (pull * impressions * centre).sum(-1, keepdims=True) + priors.level_exposure
        mean = np.minimum(seen / exposure * centre, HIGHEST_MEAN)
        strength = 1 / (variance * mean * (1 - mean))
        pull = strength / (strength + impressions)

    alpha, beta = mean * strength, (1 - mean) * strength
    fit = betaln(alpha + clicks, beta + (impressions - clicks)) - betaln(alpha, beta)
    # The level was fitted to the same counts, which flatters a spread that pins it down.
    fit = fit.sum(-1, keepdims=True) - 0.5 * np.log(seen)
    weight = priors.weights.reshape(by_spread) * np.exp(fit - fit.max(0))
    weight /= weight.sum(0)

    known = trust * strength + impressions
    means = (trust * alpha + clicks) / known
    by_level = trust * strength / known * mean * (1 - mean) / np.sqrt(seen)
    return Mixture(weight, means, means * (1 - means) / (known + 1), by_level)
