"""Everything that a policy may know, and how it is gathered from the counts."""

from dataclasses import dataclass, replace

import numpy as np

from app.policies.prices import Prices
from app.policies.prior import Belief
from app.policies.review import Review
from app.policies.tally import Floats, Mask, Tally


@dataclass(frozen=True, slots=True)
class Record:
    """What the store knows of one scope: a whole slot, or one segment of it."""

    total: Tally
    imported: Tally
    delays: Floats
    """The slot's clicks, counted by `delay_bucket`."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """What a policy chooses from. Every array has the ads along its last axis."""

    lifetime: Tally
    """Served and imported counts, as the classic policies use them."""
    belief: Belief
    live: Mask
    prices: Prices
    priced: bool = False
    preferences: Floats | None = None

    @property
    def trusted(self) -> Tally:
        """The counts that `thompson` uses."""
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
        priced = per_click is not None or per_impression is not None
        prices = Prices.scaled(live, per_click, per_impression)
        return replace(self, live=live, prices=prices, priced=priced)

    def with_preferences(self, preferences: Floats) -> "Evidence":
        return replace(self, preferences=preferences)


def gather(
    record: Record,
    review: Review | None,
    now: float,
    slot: tuple[Record, Review | None] | None = None,
) -> Evidence:
    """Join fresh totals to the last review. For a segment, `slot` is the whole slot."""
    lifetime = (record.total + record.imported).clamped()
    rest = None
    if slot is not None:
        rest = Belief((slot[0].total + slot[0].imported - record.total).clamped())
    live = np.ones(lifetime.clicks.shape, dtype=bool)
    return Evidence(lifetime, Belief(lifetime, rest), live, Prices.scaled(live, None, None))
