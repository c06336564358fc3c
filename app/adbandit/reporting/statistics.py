"""What the counts let us say of each ad: its rate, and its chance of being the best.

The model's estimates assume that ads differ. A claim does not: before their own counts say
otherwise, there is an even chance that some rivals are all alike, and then they tie.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, logsumexp, ndtri

from adbandit.inference.belief import Belief, Beta
from adbandit.inference.best import chance_of_best
from adbandit.inference.evidence import Evidence, Prices
from adbandit.inference.shares import share_among_highest, share_by_revenue
from adbandit.inference.spreads import SPREADS, chances, log_evidence, log_prior
from adbandit.inference.tally import Floats, Mask, Tally
from adbandit.policies import Policy

RIVALS_PRIOR = np.append(log_prior(0.25, none=0.5), np.log(0.05))
"""Rivals may be one campaign's ads or many campaigns', so their usual spread lies between the two.
The last entry is for rivals that are alike but for one."""
MOST_SEGMENTS = 8
"""Rivals are compared within so many of their busiest segments."""
NEGLIGIBLE = 0.1
"""A best ad that is within this part of its rivals' mean makes no difference worth having."""


@dataclass(frozen=True, slots=True)
class Summary:
    """It has each ad's rate where it was served, with a 95% interval."""

    counts: Tally
    """The figures rest on these."""
    mean: Floats
    low: Floats
    high: Floats
    posterior: Beta
    """These are the rates that the ads would have on the same traffic, by which they compare."""
    belief: Belief | None
    """This has the (segments, ads). A policy's own posterior goes without."""
    row: int | None = None
    """The figures are of this segment only."""

    def on(self, traffic: Floats) -> "Summary":
        """Compare the ads on some traffic by segment, if there is any."""
        if self.belief is None or not traffic.any():
            return self
        return replace(self, posterior=self.belief.averaged(traffic[:, None] / traffic.sum()))

    def chance_to_be_best(self, live: Mask, prices: Prices | None = None) -> Floats:
        """p = P(alike) x its part of a tie + P(not alike) x P(it is worth most | not alike)."""
        prices = prices or Prices.scaled(live, None, None)
        apart, uncertain = (
            chance_of_best(self.posterior, live, prices),
            live & (prices.per_click > 0),
        )
        if self.belief is None or uncertain.sum() < 2:
            return apart
        # Among ads that are alike, the highest price wins. The best known of them speaks for all.
        dearest = share_among_highest(prices.per_click, uncertain)
        speaker = np.arange(len(live)) == np.where(uncertain, self.posterior.alpha, 0).argmax()
        at_top_price = Prices(speaker * prices.per_click[uncertain].max(), prices.per_impression)
        tied = chance_of_best(self.posterior, speaker | live & ~uncertain, at_top_price)
        alike = self._spread_among(uncertain)[0]
        mixed: Floats = (1 - alike) * apart + alike * (tied * ~uncertain + tied @ speaker * dearest)
        return mixed

    def chance_to_earn_most(self, live: Mask, per_click: Floats, fixed: Floats) -> Floats:
        """Ads that earn the same, or nothing, are ranked by the goal, as they are in serving."""
        return share_by_revenue(self.chance_to_be_best, live, per_click, fixed)

    def chance_of_no_difference(self, live: Mask) -> float:
        """Give the chance of a spread at which the best of these ads leads by a negligible part."""
        lead = ndtri((live.sum() - 0.375) / (live.sum() + 0.25))  # Blom's expected maximum.
        return float(self._spread_among(live)[:-1] @ (SPREADS * lead <= NEGLIGIBLE))

    def curves(self, points: int = 80) -> tuple[Floats, Floats]:
        """Click rates and the posterior density at them, each of shape (ads, points)."""
        rates = self.posterior[..., None]
        low, high = _quantile(rates, 0.0005), _quantile(rates, 0.9995)
        x = (low + (high - low) * (np.arange(points) + 0.5) / points).clip(1e-15, 1 - 1e-15)
        log_density = (rates.alpha - 1) * np.log(x) + (rates.beta - 1) * np.log1p(-x)
        density = np.exp(log_density - log_density.max(-1, keepdims=True))
        return x, density / (density.mean(-1, keepdims=True) * np.maximum(high - low, 1e-15))

    def _spread_among(self, live: Mask) -> Floats:
        """Give the posterior of `RIVALS_PRIOR`. Ads may differ on the whole, or within segments."""
        assert self.belief is not None
        counts = self.belief.counts[:, live]
        pooled = (counts.clicks.sum(1) + 0.5) / (counts.impressions.sum(1) + 1)
        counts = Tally(counts.impressions * pooled[:, None], counts.clicks)
        ratios, expected = [_against_alike(counts.summed())], counts.impressions.sum(1)
        if np.count_nonzero(expected) > 1:
            rows = expected.argsort()[-MOST_SEGMENTS:] if self.row is None else [self.row]
            ratios.append(np.sum([_against_alike(counts[row]) for row in rows], axis=0))
        return chances(RIVALS_PRIOR + logsumexp(ratios, axis=0))


def summarise(evidence: Evidence, mix: Floats, row: int | None = None) -> Summary:
    """Take (segments, ads) evidence, and each segment's part of the traffic or one's `row`."""
    belief = evidence.belief
    if row is None:
        served = belief.counts.impressions + 1e-9 * mix[:, None]
        counts, posterior = belief.counts.summed(), belief.averaged(mix[:, None])
        own = belief.averaged(served / served.sum(0))
    else:
        counts, posterior = belief.counts[row], belief.posterior[row]
        own = posterior
    return Summary(counts, *_interval(own), posterior, belief, row)


def as_seen_by(policy: Policy, evidence: Evidence) -> Summary | None:
    """Give a policy's own view of one segment's ads, if it has one."""
    rates = policy.posterior(evidence)
    return Summary(evidence.lifetime, *_interval(rates), rates, None) if rates else None


def _against_alike(counts: Tally) -> Floats:
    """Give the log likelihood ratio of each entry of `RIVALS_PRIOR`, against its first.

    The counts hold the clicks expected of ads that are alike, in place of impressions.
    """
    ads, weak, fixed = np.arange(len(counts.clicks)), np.full(1, 0.5), 1e6 + 0 * counts.clicks
    together = log_evidence(counts.clicks, counts.impressions, 0 * ads, weak, weak)[:, 0]
    alone = log_evidence(counts.clicks, counts.impressions, ads, fixed, fixed)
    return np.append(together - together[0], logsumexp(alone[-1] - alone[0], b=1 / len(ads)))


def _interval(rates: Beta) -> tuple[Floats, Floats, Floats]:
    return rates.mean, _quantile(rates, 0.025), _quantile(rates, 0.975)


def _quantile(rates: Beta, level: float) -> Floats:
    return np.asarray(betaincinv(rates.alpha, rates.beta, level), dtype=np.float64)
