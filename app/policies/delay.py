"""How long clicks take to arrive, learned from those that have."""

import numpy as np

from app.policies.tally import Floats

DELAY_BUCKETS = 22
EDGES = np.array([0.0, *2.0 ** np.arange(DELAY_BUCKETS)])
"""Bucket 0 holds delays under a second, and each later one reaches twice as far."""


def delay_bucket(seconds: float) -> int:
    return min(int(max(seconds, 0)).bit_length(), DELAY_BUCKETS - 1)


def delay_buckets(seconds: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.intp]]:
    return np.searchsorted(EDGES[1:-1], seconds, side="right")
