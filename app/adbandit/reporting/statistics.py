"""What the counts let us say of each ad: its click rate, and its chance of being the best."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from adbandit.inference.belief import Beta
from adbandit.inference.best import chance_of_best
from adbandit.inference.evidence import Evidence, Prices
from adbandit.inference.shares import share_by_revenue
from adbandit.inference.tally import Floats, Mask, Tally
from adbandit.policies import Policy

MIN_CLICKS = 30
"""With fewer, intervals and chances rest on the prior more than on the counts."""


@dataclass(frozen=True, slots=True)
class Summary:
    """For each ad, its click rate with a 95% interval, and its chance of being the best."""

    counts: Tally
    """Those that the figures rest on."""
    mean: Floats
    low: Floats
    high: Floats
    p_best: Floats
    posterior: Beta

    def chance_to_earn_most(self, live: Mask, per_click: Floats, fixed: Floats) -> Floats:
        """Ads that earn the same, or nothing, are ranked by the goal, as they are in serving."""
        return share_by_revenue(
            lambda among, prices: chance_of_best(self.posterior, among, prices),
            *(live, per_click, fixed),
        )

    def curves(self, points: int = 80) -> tuple[Floats, Floats]:
        """Click rates and the posterior density at them, each of shape (ads, points)."""
        rates = self.posterior[..., None]
        low, high = _quantile(rates, 0.0005), _quantile(rates, 0.9995)
        x = (low + (high - low) * (np.arange(points) + 0.5) / points).clip(1e-15, 1 - 1e-15)
        log_density = (rates.alpha - 1) * np.log(x) + (rates.beta - 1) * np.log1p(-x)
        density = np.exp(log_density - log_density.max(-1, keepdims=True))
        return x, density / (density.mean(-1, keepdims=True) * np.maximum(high - low, 1e-15))


def summarise(
    evidence: Evidence, policy: Policy | None = None, mix: Floats | None = None
) -> Summary:
    """Given the `mix` of a slot's traffic, the evidence has a row for each segment."""
    belief, live = evidence.belief.wary, evidence.live
    if mix is None:
        counts, posterior = belief.counts, belief.posterior
    else:
        counts, posterior = belief.counts.summed(), belief.averaged(mix)
        evidence, live = evidence[0], live[0]
    if policy and not policy.uses_model:
        counts = evidence.lifetime
    if policy and (own := policy.posterior(evidence)):
        posterior = own
    p_best = chance_of_best(posterior, live, Prices.scaled(live, None, None))
    low, high = _quantile(posterior, 0.025), _quantile(posterior, 0.975)
    return Summary(counts, posterior.mean, low, high, p_best, posterior)


def _quantile(rates: Beta, level: float) -> Floats:
    return np.asarray(betaincinv(rates.alpha, rates.beta, level), dtype=np.float64)
