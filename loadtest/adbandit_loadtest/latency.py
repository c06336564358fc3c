"""Percentiles of any number of latencies, in bounded memory."""

import math
from collections import Counter

BUCKET_RATIO = 1.01


class Latencies:
    """A histogram whose buckets are 1% wide."""

    def __init__(self) -> None:
        self._buckets: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self._buckets[round(math.log(max(seconds, 1e-6), BUCKET_RATIO))] += 1

    def milliseconds(self, percentile: float) -> float | None:
        left = self._buckets.total() * percentile / 100
        for bucket in sorted(self._buckets):
            left -= self._buckets[bucket]
            if left <= 0:
                return 1000 * BUCKET_RATIO**bucket
        return None
