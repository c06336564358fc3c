"""What an impression of each ad is worth, given its click rate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adbandit.inference.tally import Floats, Mask


@dataclass(frozen=True, slots=True)
class Prices:
    """Prices as parts of the highest competing one, so the currency cannot change exploration.

    An ad pays by the click or by the impression, never both.
    """

    per_click: Floats
    per_impression: Floats

    @classmethod
    def scaled(cls, live: Mask, per_click: Floats | None, per_impression: Floats | None) -> Self:
        """Scale prices in any unit of money. With no prices, every click is worth 1."""
        nothing = np.zeros(live.shape)
        if per_click is None and per_impression is None:
            return cls(nothing + 1, nothing)
        click = nothing if per_click is None else np.where(live, per_click, 0.0)
        impression = nothing if per_impression is None else np.where(live, per_impression, 0.0)
        highest = np.maximum(click, impression).max(-1, keepdims=True, initial=0.0)
        free = highest == 0
        return cls((click + free) / (highest + free), impression / (highest + free))

    def __getitem__(self, index: Any) -> "Prices":
        return Prices(self.per_click[index], self.per_impression[index])

    def value(self, rate: Floats) -> Floats:
        return self.per_click * rate + self.per_impression
