"""What a slot's ads say about one another: a prior learned from their counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from app.policies.beta import Beta
from app.policies.tally import Floats, Tally

SPREADS = np.array([0.1, 0.2, 0.35, 0.6, 1.0, 1.6])
"""Candidates for how far ads differ: standard deviations of the log odds of a click."""
SPREAD_WEIGHTS = np.array([0.05, 0.15, 0.3, 0.3, 0.15, 0.05])
SEGMENT_SPREADS = np.array([0.02, 0.1, 0.25, 0.5, 1.0])
"""Candidates for how far an ad in a segment strays from its rate in the rest of the slot."""
SEGMENT_WEIGHTS = np.array([0.6, 0.15, 0.1, 0.1, 0.05])


@dataclass(frozen=True)
class Belief:
    """The counts that `thompson` trusts and, for a segment, those of the rest of the slot."""

    counts: Tally
    rest: "Belief | None" = None

    @cached_property
    def posterior(self) -> Beta:
        if self.rest is None:
            return _posterior(self.counts, SPREADS, SPREAD_WEIGHTS, 1.0, 0.0)
        rest = self.rest.posterior
        return _posterior(
            self.counts, SEGMENT_SPREADS, SEGMENT_WEIGHTS, rest.mean, rest.log_odds_variance
        )


def _posterior(
    counts: Tally, spreads: Floats, weights: Floats, centre: Floats | float, doubt: Floats | float
) -> Beta:
    clicks, impressions = counts.clicks, counts.impressions
    each = (-1,) + (1,) * clicks.ndim
    variance = spreads.reshape(each) ** 2 + doubt
    kept: Floats | float = 1.0
    for _ in range(3):
        seen = (kept * clicks).sum(-1, keepdims=True) + 0.5
        level = seen / (kept * impressions * centre).sum(-1, keepdims=True, initial=1e-9)
        mean = np.minimum(level * centre, 0.9)
        strength = 1 / (variance * mean * (1 - mean))
        kept = strength / (strength + impressions)
    alpha, beta = mean * strength, (1 - mean) * strength
    fit = (
        gammaln(alpha + clicks)
        - gammaln(alpha)
        + gammaln(beta + (impressions - clicks))
        - gammaln(beta)
        - gammaln(strength + impressions)
        + gammaln(strength)
    ).sum(-1, keepdims=True) - 0.5 * np.log(seen)
    weight = weights.reshape(each) * np.exp(fit - fit.max(0))
    weight /= weight.sum(0)
    means = (alpha + clicks) / (strength + impressions)
    variances = means * (1 - means) / (strength + impressions + 1)
    variances += (kept * mean * (1 - mean)) ** 2 / seen
    overall = (weight * means).sum(0)
    return Beta.matching(overall, (weight * (variances + (means - overall) ** 2)).sum(0))
