"""Counts of impressions and clicks, and the array types that the policies share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Shares = Floats
"""A probability for each ad along the last axis."""


@dataclass(frozen=True, slots=True)
class Tally:
    """Impressions and clicks, with the ads along the last axis and any runs or hours before it."""

    impressions: Floats
    clicks: Floats

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...]) -> Self:
        return cls(np.zeros(shape), np.zeros(shape))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.impressions + other.impressions, self.clicks + other.clicks)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.impressions - other.impressions, self.clicks - other.clicks)

    def __mul__(self, weight: Floats | Mask | float) -> "Tally":
        return Tally(self.impressions * weight, self.clicks * weight)

    def __getitem__(self, index: Any) -> "Tally":
        return Tally(self.impressions[index], self.clicks[index])

    def sum(self, axis: int, keepdims: bool = False) -> "Tally":
        return Tally(
            self.impressions.sum(axis, keepdims=keepdims), self.clicks.sum(axis, keepdims=keepdims)
        )

    def clamped(self) -> "Tally":
        """The nearest possible counts: none negative, and an impression for every click."""
        clicks = np.maximum(self.clicks, 0.0)
        return Tally(np.maximum(self.impressions, clicks), clicks)

    def rate(self, unseen: float = 0.0) -> Floats:
        """Clicks per impression, and `unseen` where there are no impressions."""
        rates = np.full(self.clicks.shape, unseen)
        return np.divide(self.clicks, self.impressions, out=rates, where=self.impressions > 0)
