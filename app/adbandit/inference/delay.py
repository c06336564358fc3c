"""How long clicks take to arrive, learned from those that have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adbandit.inference.tally import Floats

DELAY_BUCKETS = 22
ENDS = 2.0 ** np.arange(DELAY_BUCKETS)
"""Bucket 0 holds delays under a second, which count as none. Each later one ends twice as late."""
STARTS = np.array([0.0, *ENDS[:-1]])
WIDTHS = np.array([1e-9, *ENDS[:-1]])
LEAST_EXPOSED = 0.1
"""A delay that few impressions are old enough to show is scaled up at most tenfold."""


def delay_bucket(seconds: float) -> int:
    return min(int(max(seconds, 0)).bit_length(), DELAY_BUCKETS - 1)


@dataclass(frozen=True, slots=True)
class Delays:
    """The part of all clicks that falls in each delay bucket."""

    parts: Floats

    @classmethod
    def learned(cls, clicks: Floats, impressions: Floats, ages: Floats) -> Self:
        """Fit to `clicks` by bucket, given the `impressions` between each two falling `ages`.

        A long delay shows only in old impressions, so the raw counts understate it.
        """
        exposed = impressions @ _arrived_between(ages)
        exposed /= np.maximum(impressions.sum(-1, keepdims=True), 1)
        rates = clicks / np.maximum(exposed, LEAST_EXPOSED)
        rates[..., 0] += 1e-9
        return cls(rates / rates.sum(-1, keepdims=True))

    def arrived(self, ages: Floats) -> Floats:
        """The part of their clicks that the impressions between each two falling `ages` have."""
        return self.parts @ _arrived_between(ages).T

    def progress(self, seconds: float) -> tuple[Floats, Floats]:
        """What arrives within `seconds` of steady traffic.

        First, the part of the clicks on that traffic; then, of those awaited when it began.
        """
        seconds = max(seconds, 1e-3)
        arrived = _time_since_arrival(np.float64(seconds))
        waited = self.parts @ (seconds - arrived) + 1e-9
        mean_delay = self.parts @ (STARTS + WIDTHS / 2) + 1e-9
        return (self.parts @ arrived / seconds)[..., None], (waited / mean_delay)[..., None]


def _time_since_arrival(age: Floats | np.float64) -> Floats:
    """For each bucket, the integral up to `age` of the part of its clicks that has arrived."""
    past = np.maximum(age - STARTS, 0.0)
    within = np.minimum(past, WIDTHS)
    integral: Floats = past - within + within**2 / (2 * WIDTHS)
    return integral


def _arrived_between(ages: Floats) -> Floats:
    integral = _time_since_arrival(ages[:, None])
    return (integral[:-1] - integral[1:]) / (ages[:-1] - ages[1:])[:, None]
