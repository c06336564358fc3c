"""Second looks: a trickle of traffic that finds out when a losing ad has become the best."""

import numpy as np

from app.policies.evidence import Evidence
from app.policies.tally import Floats

LEAD = 1.3
"""A comeback is pictured as an ad that now earns this many times what the leader does."""
STAKE = 2.0
"""The clicks that are risked on each losing ad in two days, however heavy the traffic."""
TRICKLE = 0.007
"""The most traffic that all the losing ads get while none shows a sign of a comeback."""
MOST = 0.5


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
    looks = could_lead * np.minimum(trickle * np.exp(log_odds.clip(-50, 50)), MOST)
    shares: Floats = looks / np.maximum(looks.sum(-1, keepdims=True) / MOST, 1)
    return shares
