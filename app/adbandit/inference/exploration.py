"""The one rule for exploring. The default policy and the plan both follow it."""

import numpy as np

from adbandit.inference.belief import Beta
from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Floats

# Tuned with `benchmarks.regret` and `benchmarks.sites`, on other seeds than they report.
OPTIMISM, GROWTH = 0.2, 0.3


def upside(rates: Beta, served: Floats, ahead: Floats) -> Floats:
    """Say by what part to overrate each ad, for what trying it would teach.

        upside = the rate's relative error x OPTIMISM x (ahead / known) ^ GROWTH

    `ahead` is the impressions that could still gain by the knowledge. `known` is those that the
    estimate is worth, and at least those that the ad was `served`: more of the same teach little.
    So the upside vanishes as a flight ends, and grows for an ad that has long been passed over.
    """
    known = np.maximum(rates.alpha + rates.beta, served)
    part: Floats = rates.relative_error * OPTIMISM * (ahead / known) ** GROWTH
    return part


def upside_so_far(evidence: Evidence) -> Floats:
    """Without a known end, as many impressions are taken to be ahead as the ads have had."""
    served = evidence.lifetime.impressions
    return upside(evidence.belief.posterior, served, served.sum(-1, keepdims=True))
