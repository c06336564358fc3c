"""A policy of your own. Try it: adbandit simulate --plugin examples/moss.py --policy moss ..."""

import numpy as np

from adbandit import Evidence, Policy, share_among_highest


class Moss(Policy):
    """UCB that stops exploring an ad once it has had an even share (Audibert and Bubeck 2009)."""

    name: str = "moss"
    c: float = 0.3

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        counts, live = evidence.lifetime, evidence.live
        shown = np.maximum(counts.impressions, 1)
        even_share = shown.mean(axis=-1, keepdims=True)
        bonus = self.c * np.sqrt(np.log(np.maximum(even_share / shown, 1)) / shown)
        return share_among_highest(
            evidence.observed_value + evidence.prices.per_click * bonus, live
        )
