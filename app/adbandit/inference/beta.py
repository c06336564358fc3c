"""Beta distributions over click rates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adbandit.inference.tally import Floats


@dataclass(frozen=True, slots=True)
class Beta:
    """One Beta(alpha, beta) distribution for each ad."""

    alpha: Floats
    beta: Floats

    @classmethod
    def matching(cls, mean: Floats, variance: Floats) -> Self:
        """The distribution with this mean and variance, or the widest one worth one impression."""
        strength = np.maximum(mean * (1 - mean) / variance - 1, 1.0)
        return cls(mean * strength, (1 - mean) * strength)

    def __getitem__(self, index: Any) -> "Beta":
        return Beta(self.alpha[index], self.beta[index])

    @property
    def mean(self) -> Floats:
        return self.alpha / (self.alpha + self.beta)

    @property
    def log_odds_variance(self) -> Floats:
        return 1 / self.alpha + 1 / self.beta

    def sharpened(self, factor: Floats | float) -> "Beta":
        """The same mean, as if from `factor` times the evidence."""
        return Beta(self.alpha * factor, self.beta * factor)
