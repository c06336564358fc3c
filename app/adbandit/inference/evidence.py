"""Everything that a policy may know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adbandit.inference.belief import Belief
from adbandit.inference.tally import Floats, Indices, Mask, Tally

State = tuple[Floats, ...]
"""A policy may keep tables of its own, which nothing else reads. NaN marks an ad that is new."""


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


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a policy chooses from. Every array has the ads along its last axis."""

    lifetime: Tally
    """Served and imported counts, as the classic policies use them."""
    belief: Belief
    live: Mask
    prices: Prices
    campaigns: Indices | None = None
    """A number for each ad's campaign. Without them, the ads are all of one."""
    state: State = ()

    @classmethod
    def of(cls, lifetime: Tally, belief: Belief, state: State = ()) -> Self:
        """With every ad competing, by its click rate."""
        live = np.ones(lifetime.clicks.shape, dtype=bool)
        return cls(lifetime, belief, live, Prices.scaled(live, None, None), None, state)

    @classmethod
    def from_tables(cls, tables: Sequence[Floats]) -> Self:
        belief = Belief(Tally(*tables[2:4]), *tables[4:6])
        return cls.of(Tally(*tables[:2]), belief, tuple(tables[6:]))

    def tables(self) -> list[Floats]:
        counts = (self.lifetime, self.trusted)
        tallies = [table for each in counts for table in (each.impressions, each.clicks)]
        return [*tallies, self.belief.predicted, self.belief.prior_variance, *self.state]

    def where(self, chosen: Mask, other: "Evidence") -> "Evidence":
        """This for the `chosen` ads, and the other for the rest. The state stays this one's."""
        own, others = (replace(each, state=()).tables() for each in (self, other))
        return Evidence.from_tables([*np.where(chosen, own, others), *self.state])

    def __getitem__(self, index: Any) -> "Evidence":
        state = tuple([table[index] for table in self.state])
        return Evidence.of(self.lifetime[index], self.belief[index], state)

    @property
    def trusted(self) -> Tally:
        """The counts that the click model uses."""
        return self.belief.counts

    @property
    def observed_value(self) -> Floats:
        """The worth of an impression at the observed click rate, which is 1 for an unseen ad."""
        return self.prices.value(self.lifetime.rate(unseen=1.0))

    def among(
        self, live: Mask, per_click: Floats | None = None, per_impression: Floats | None = None
    ) -> "Evidence":
        """Let only the `live` ads compete, by revenue if prices are given in any unit of money.

        An ad has one of the two prices, and 0 for the other.
        """
        live = np.broadcast_to(live, self.live.shape)
        prices = Prices.scaled(live, per_click, per_impression)
        return replace(self, live=live, prices=prices)
