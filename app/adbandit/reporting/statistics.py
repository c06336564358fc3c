"""What the counts let us say: intervals, the chance of being best, and clicks gained."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import betaincinv

from adbandit.inference.best import chance_of_best
from adbandit.inference.beta import Beta
from adbandit.inference.prices import Prices
from adbandit.inference.prior import Belief
from adbandit.policies import ClassicThompson, Evidence, Floats, Policy, Tally

Z_95 = 1.96
MIN_CLICKS = 30


@dataclass(frozen=True, slots=True)
class Summary:
    """For each ad, its click rate with a 95% interval, and its chance of being the best."""

    mean: Floats
    low: Floats
    high: Floats
    p_best: Floats
    p_best_value: Floats | None
    """The chance of earning the most, where the ads are priced."""


@dataclass(frozen=True, slots=True)
class Gain:
    """An estimate of the clicks gained over even rotation. Gains of separate slots add up."""

    estimate: float = 0.0
    variance: float = 0.0
    clicks: float = 0.0
    """The clicks really earned, on which the estimate rests."""

    @property
    def low(self) -> float:
        return self.estimate - Z_95 * sqrt(self.variance)

    @property
    def high(self) -> float:
        return self.estimate + Z_95 * sqrt(self.variance)

    @property
    def enough_evidence(self) -> bool:
        """Whether the 95% interval can be trusted, and tells a gain from a loss."""
        return self.clicks >= MIN_CLICKS and (self.low > 0 or self.high < 0)

    def __add__(self, other: "Gain") -> "Gain":
        return Gain(
            self.estimate + other.estimate,
            self.variance + other.variance,
            self.clicks + other.clicks,
        )


def summarise(evidence: Evidence, policy: Policy | None = None) -> Summary:
    rates, live = _rates(evidence, policy), evidence.live
    ranked = rates if isinstance(policy, ClassicThompson) else evidence.belief.posterior
    return Summary(
        mean=rates.mean,
        low=_quantile(rates, 0.025),
        high=_quantile(rates, 0.975),
        p_best=chance_of_best(ranked, live, Prices.scaled(live, None, None)),
        p_best_value=chance_of_best(ranked, live, evidence.prices) if evidence.priced else None,
    )


def curves(
    evidence: Evidence, policy: Policy | None = None, points: int = 80
) -> tuple[Floats, Floats]:
    """Click rates and the posterior density at them, each of shape (ads, points)."""
    rates = _rates(evidence, policy)[..., None]
    low, high = _quantile(rates, 0.0005), _quantile(rates, 0.9995)
    x = (low + (high - low) * (np.arange(points) + 0.5) / points).clip(1e-15, 1 - 1e-15)
    log_density = (rates.alpha - 1) * np.log(x) + (rates.beta - 1) * np.log1p(-x)
    density = np.exp(log_density - log_density.max(-1, keepdims=True))
    return x, density / (density.mean(-1, keepdims=True) * np.maximum(high - low, 1e-15))


def estimate_gain(served: Tally, even_impressions: Floats) -> Gain:
    """Compare one slot's clicks with those of even rotation. Both arrays are (days, ads).

    Even rotation's impressions are valued at posterior rates. Raw rates would inflate the gain, as
    an ad is abandoned when its rate looks low, and that rate then never recovers.
    """
    daily = served.impressions.sum(-1, keepdims=True)
    even = even_impressions * daily / np.maximum(even_impressions.sum(-1, keepdims=True), 1e-9)
    total = served.summed().clamped()
    estimate, variance = Belief(total).mixture().clicks(total.impressions - even.sum(0))
    return Gain(estimate, variance, float(total.clicks.sum()))


def _rates(evidence: Evidence, policy: Policy | None) -> Beta:
    if isinstance(policy, ClassicThompson):
        return policy.rates(evidence)
    return evidence.belief.wary_posterior


def _quantile(rates: Beta, level: float) -> Floats:
    return np.asarray(betaincinv(rates.alpha, rates.beta, level), dtype=np.float64)
