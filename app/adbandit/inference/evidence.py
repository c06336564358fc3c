"""Everything that a policy may know, and how it is gathered from the counts."""

from dataclasses import dataclass, replace

import numpy as np

from adbandit.inference.change import THRESHOLD, disagreement
from adbandit.inference.prices import Prices
from adbandit.inference.prior import Belief
from adbandit.inference.review import Review
from adbandit.inference.tally import Floats, Mask, Tally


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
    recent: Tally
    """The trusted counts of the last two days."""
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
    served, recent = _served(record, review, now)
    counts = _with_imported(served, record, review)
    belief = Belief(counts) if slot is None else _within(counts, record, *slot, now)
    live = np.ones(lifetime.clicks.shape, dtype=bool)
    return Evidence(lifetime, belief, recent, live, Prices.scaled(live, None, None))


def _served(record: Record, review: Review | None, now: float) -> tuple[Tally, Tally]:
    """Of the counts served here, those still trusted and the recent ones."""
    if review is None:
        return record.total.clamped(), record.total.clamped()
    growth = review.growth(record.total, now)
    return (review.trusted + growth).clamped(), (review.recent + growth).clamped()


def _with_imported(served: Tally, record: Record, review: Review | None) -> Tally:
    """Imported counts are the oldest evidence of all, and go when the served ones refute them."""
    imported = record.imported
    if not imported.impressions.any():
        return served
    imported *= disagreement(imported, served) < THRESHOLD
    return served + (imported if review is None else imported.doubted(review.doubt))


def _within(
    counts: Tally, segment: Record, slot: Record, slot_review: Review | None, now: float
) -> Belief:
    """A segment's counts beside those of the rest of its slot."""
    served, _ = _served(slot, slot_review, now)
    # The slot sees a change sooner than one segment can, so the segment keeps no more of an ad's
    # impressions than its part of those that the slot still trusts.
    part = served.impressions * segment.total.impressions / np.maximum(slot.total.impressions, 1)
    kept: Floats = part / np.maximum(counts.impressions, 1e-9)
    rest = (_with_imported(served, slot, slot_review) - counts * kept).clamped()
    return Belief(counts * kept.clip(max=1), Belief(rest))
