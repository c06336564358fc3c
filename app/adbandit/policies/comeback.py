"""Second looks: a trickle of traffic that finds out when a losing ad has become the best."""

import numpy as np

from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Floats

LEAD = 1.3
"""A comeback is pictured as an ad that now earns this many times what the leader does."""
STAKE = 4.0
"""In two days, a losing ad's trickle is worth at most this many of the leader's clicks."""
TRICKLE = 0.015
"""The most traffic that all the losing ads get while none shows a sign of a comeback."""
MOST = 0.5
EAGERNESS = 2
"""Recent evidence counts double, which ends a look sooner whichever way it goes."""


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
