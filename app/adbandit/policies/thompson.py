"""The default policy."""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import log_ndtr

from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_by_softmax
from adbandit.inference.tally import Floats, Indices, Mask, Shares
from adbandit.policies.policy import Policy

# Tuned with `benchmarks.regret` and `benchmarks.sites`, on other seeds than they report.
SHARPENING, SHARPENING_PER_DOUBLING = 6.0, 0.18
"""How many times more an ad's evidence counts: with one ad, and for each doubling of them."""
OPTIMISM, FEW_RIVALS, WIDE = 1.0, 10, 1.0
"""The standard deviations that each ad is credited with. More rivals than this get less, unless
their log click rates have this much variance, so that a great one may be hidden among them."""
FEW_CLICKS = 4
FAR_BEHIND = 700
POWER = 1 / 3
"""The cube root of a click rate is very nearly normal (Wilson and Hilferty 1931)."""

LEAD = 1.3
"""A comeback is pictured as an ad that now earns this many times what the leader does."""
STAKE = 4.0
"""In two days, a losing ad's trickle is worth at most this many of the leader's clicks."""
TRICKLE = 0.015
"""The most traffic that all the losing ads get while none shows a sign of a comeback."""
MOST = 0.5
EAGERNESS = 2
"""Recent evidence counts double, which ends a look sooner whichever way it goes."""


class Thompson(Policy):
    """Thompson sampling on the site's click model, which shares evidence and notices change.

    It samples from a sharpened, optimistic posterior, as the true one explores more than a finite
    campaign can repay, and spends that on ads that are merely unlucky. So that early bad luck
    cannot bury an ad, it is sharpened less while it has few clicks, as the leader gets hundreds of
    times its evidence, and at high click rates, where the model's prior fits worst.
    """

    uses_model: ClassVar[bool] = True

    name: Literal["thompson"] = "thompson"

    def probabilities(self, evidence: Evidence) -> Shares:
        live, rates = evidence.live, evidence.belief.posterior
        if not live.size:
            return np.zeros(live.shape)
        rivals = np.maximum(live.sum(-1, keepdims=True), 1)
        known = rates.alpha + rates.beta
        behind = known.max(-1, keepdims=True, where=live, initial=0.0) / known
        deserved = rates.alpha / (rates.alpha + FEW_CLICKS) / (1 + behind / FAR_BEHIND)
        deserved *= (1 - rates.mean) ** 2
        sharpness = 1 + deserved * (SHARPENING + SHARPENING_PER_DOUBLING * np.log2(rivals))

        worth = evidence.prices.value(rates.mean) ** POWER
        error = POWER * worth * np.sqrt(rates.variance) / rates.mean
        error *= evidence.prices.per_click > 0
        hopeful = np.maximum(FEW_RIVALS / rivals, evidence.belief.prior_variance / WIDE)
        optimism = OPTIMISM * np.minimum(hopeful, 1)
        shares = _chance_of_highest(worth + optimism * error, error / np.sqrt(sharpness), live)
        looks = second_looks(evidence)
        together: Shares = shares * (1 - looks.sum(-1, keepdims=True)) + looks
        return together


def _chance_of_highest(mean: Floats, error: Floats, live: Mask) -> Shares:
    """For normal variables, in closed form: exact for two, and close for more.

    An ad's weight is its odds of beating the favourite. An uncertain favourite would flatter the
    poor ads, so they must also get past the ad that is surest to be good.
    """

    def log_odds_against(rival: Indices) -> Floats:
        gap = mean - np.take_along_axis(mean, rival, -1)
        z = gap / np.sqrt(error**2 + np.take_along_axis(error, rival, -1) ** 2 + 1e-24)
        log_odds: Floats = log_ndtr(z.clip(-30, 30)) - log_ndtr(-z.clip(-30, 30))
        return log_odds

    favourite, surest = (
        np.where(live, rank, -np.inf).argmax(-1, keepdims=True) for rank in (mean, mean - 2 * error)
    )
    direct = log_odds_against(favourite)
    indirect = log_odds_against(surest) + np.take_along_axis(direct, surest, -1)
    return share_by_softmax(np.minimum(direct, indirect), live)


def second_looks(evidence: Evidence) -> Floats:
    """A share of traffic for each ad, in proportion to the odds that it has made a comeback.

    Every recent click multiplies those odds and every miss shrinks them, so a real comeback
    takes the traffic within a few clicks, and a false one ends as quickly.
    """
    live, recent, prices = evidence.live, evidence.recent, evidence.prices
    believed = evidence.belief.posterior.mean
    best = prices.value(believed).max(-1, keepdims=True, where=live, initial=0.0)
    could_lead = live & (prices.per_click > best)
    level = np.where(could_lead, best / np.maximum(prices.per_click, 1e-300), believed)
    pictured = LEAD * level / (1 + (LEAD - 1) * level)
    log_odds = recent.clicks * np.log(pictured / believed)
    log_odds += (recent.impressions - recent.clicks) * (np.log1p(-pictured) - np.log1p(-believed))

    clicks = (recent.clicks * live).sum(-1, keepdims=True)
    trickle = 1 / np.maximum(clicks / STAKE, (1 + live.sum(-1, keepdims=True)) / TRICKLE)
    # The further behind an ad is, the less likely its comeback, and the dearer a look at it.
    odds = trickle * believed / level * np.exp(EAGERNESS * log_odds.clip(-20, 20))
    looks = could_lead * np.minimum(odds, MOST)
    shares: Floats = looks / np.maximum(looks.sum(-1, keepdims=True) / MOST, 1)
    return shares
