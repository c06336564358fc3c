"""The default policy."""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import log_ndtr

from adbandit.inference.evidence import Evidence
from adbandit.inference.exploration import upside_so_far
from adbandit.inference.shares import share_by_softmax, share_evenly
from adbandit.inference.tally import Floats, Mask, Shares
from adbandit.policies.policy import Policy

# Tuned with `benchmarks.regret` and `benchmarks.sites`, on other seeds than they report.
NOISE = 0.68
"""Draws have this part of the posterior's standard deviation, divided by sqrt(log(1 + rivals)),
since the luckiest of many draws grows by that much."""
TRICKLE = 0.002
"""This part of the traffic is spread evenly, so that a loser's comeback can be seen."""
POWER = 1 / 3
"""The cube root of a click rate is very nearly normal (Wilson and Hilferty 1931)."""


class Thompson(Policy):
    """Thompson sampling on the site's click model, which shares evidence and notices change.

    Each ad's draw is centred on its upside, and is narrower than its posterior. Plain draws explore
    more than a campaign can repay, and spend that on ads that are merely lucky in the draw.
    """

    uses_model: ClassVar[bool] = True

    name: Literal["thompson"] = "thompson"

    def probabilities(self, evidence: Evidence) -> Shares:
        live, rates, prices = evidence.live, evidence.belief.posterior, evidence.prices
        if not live.size:
            return np.zeros(live.shape)
        values = prices.value(rates.mean)
        worth = values**POWER
        scale = POWER * worth * (prices.per_click > 0)
        centre = worth + scale * upside_so_far(evidence)
        noise = NOISE / np.sqrt(np.log1p(np.maximum(live.sum(-1, keepdims=True), 1)))
        shares = _chance_of_highest(centre, noise * scale * rates.relative_error, live)

        best = values.max(-1, keepdims=True, where=live, initial=0.0)
        looks = TRICKLE * share_evenly(live) * (prices.per_click > best)
        together: Shares = shares * (1 - looks.sum(-1, keepdims=True)) + looks
        return together


def _chance_of_highest(mean: Floats, error: Floats, live: Mask) -> Shares:
    """For normal variables, in closed form: exact for two, and close for more.

    An ad's weight is its odds of beating the favourite. An uncertain favourite would flatter the
    poor ads, so they must also get past the ad that is surest to be good.
    """

    shape, variance = mean.shape, error**2 + 1e-24
    firsts = np.arange(0, mean.size, shape[-1]).reshape(*shape[:-1], 1)
    # Both rivals are taken at once, by their positions in the flattened tables.
    rivals = firsts + np.where(live, [mean, mean - 2 * error], -np.inf).argmax(-1, keepdims=True)
    z = ((mean - mean.take(rivals)) / np.sqrt(variance + variance.take(rivals))).clip(-30, 30)
    against_favourite, against_surest = log_ndtr(z) - log_ndtr(-z)
    indirect = against_surest + against_favourite.take(rivals[1])
    return share_by_softmax(np.minimum(against_favourite, indirect), live)
