"""Ways to turn a score for each ad into shares of traffic. Only live ads get any."""

import numpy as np

from adbandit.inference.tally import Floats, Mask, Shares


def share_evenly(chosen: Mask) -> Shares:
    shares: Shares = chosen / np.maximum(chosen.sum(-1, keepdims=True), 1)
    return shares


def share_among_highest(scores: Floats, live: Mask) -> Shares:
    """Everything to the highest score; scores that differ only by rounding tie."""
    highest = scores.max(-1, keepdims=True, where=live, initial=0.0)
    return share_evenly(live & (scores >= highest * (1 - 1e-12)))


def share_by_softmax(scores: Floats, live: Mask, temperature: float = 1.0) -> Shares:
    highest = scores.max(-1, keepdims=True, where=live, initial=-np.inf)
    with np.errstate(over="ignore"):
        weights = np.exp(np.where(live, scores - highest, -np.inf) / temperature)
    shares: Shares = weights / np.maximum(weights.sum(-1, keepdims=True), 1.0)
    return shares
