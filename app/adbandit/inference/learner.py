"""From counts to evidence. The service, the simulators and the reports all learn through this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from adbandit.inference.belief import Belief
from adbandit.inference.change import refutes
from adbandit.inference.evidence import Evidence
from adbandit.inference.model import Cells, ClickModel
from adbandit.inference.review import Review
from adbandit.inference.tally import Floats, Tally

FIRST_HOURS, IMPLAUSIBLE_FALL = 2, 10
"""For these hours, a fall from the imported click rate by this factor is taken for a burst."""


@dataclass(frozen=True, slots=True)
class SlotRecord:
    """What the store knows of one slot."""

    total: Tally
    imported: Tally
    delays: Floats
    """The slot's clicks, counted by `delay_bucket`."""


class Learner:
    """Follows the counts of some cells, which come as one record for each slot."""

    def __init__(self, cells: Cells) -> None:
        self.model = ClickModel(cells)

    def learn(
        self, slots: Sequence[tuple[SlotRecord, Review | None]], now: float
    ) -> list[Evidence]:
        return learn_by(self.model.fit, slots, now)


def learn_by(
    fit: Callable[[Tally], Belief], slots: Sequence[tuple[SlotRecord, Review | None]], now: float
) -> list[Evidence]:
    """Join fresh totals to each slot's last review, and fit them all together."""
    weighed = [_weigh(record, review, now) for record, review in slots]
    site = fit(Tally.joined([trusted for trusted, _ in weighed]))
    evidence, start = [], 0
    for (record, _), (trusted, recent) in zip(slots, weighed, strict=True):
        shape, part = trusted.clicks.shape, slice(start, start := start + trusted.clicks.size)
        predicted, prior_variance = (
            site.predicted[part].reshape(shape),
            site.prior_variance[part].reshape(shape),
        )
        lifetime = (record.total + record.imported).clamped()
        belief = Belief(trusted, predicted, prior_variance)
        evidence.append(Evidence.of(lifetime, belief, recent, np.zeros(shape)))
    return evidence


def gather(record: SlotRecord, review: Review | None, now: float) -> Evidence:
    """The evidence of one slot on its own, or of independent runs of it."""
    return Learner(Cells.of_runs(record.total.clicks.shape)).learn([(record, review)], now)[0]


def _weigh(record: SlotRecord, review: Review | None, now: float) -> tuple[Tally, Tally]:
    """The counts that are still trusted, and the recent ones."""
    if review is None:
        served = recent = record.total.clamped()
    else:
        growth = review.growth(record.total, now)
        served, recent = (review.trusted + growth).clamped(), (review.recent + growth).clamped()
    imported = record.imported
    if not imported.impressions.any():
        return served, recent
    if review is None or review.weights.shape[-1] - 1 <= FIRST_HOURS:
        kept = _without_first_burst(served, imported)
        served, recent = (Tally(each.impressions * kept, each.clicks) for each in (served, recent))
    # Imported counts are the oldest evidence of all, and go when the served ones refute them.
    imported *= ~refutes(imported, served)
    return served + imported * (
        imported.kept_after(review.change_variance) if review else 1.0
    ), recent


def _without_first_burst(served: Tally, imported: Tally) -> float:
    """The part of a new slot's impressions to believe, if they bring next to no clicks.

    It has no usual traffic yet by which to tell a burst, so it goes by the imported rates.
    """
    expected = float(served.impressions.sum() * imported.clicks.sum() / imported.impressions.sum())
    clicks = float(served.clicks.sum())
    return (clicks + 1) / expected if IMPLAUSIBLE_FALL * (clicks + 1) < expected else 1.0
