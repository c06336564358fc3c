"""Pages of several slots, on which a campaign that one slot takes is lost to the others."""

from collections.abc import Mapping
from math import log

from adbandit.catalog.targeting import digest
from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Tally
from adbandit.planning.sample import Sample

ALIKE = 0.2
"""Slots whose log click rates differ by less than this may keep the page's own order."""
FEWEST_IMPRESSIONS = 1000
"""A slot with fewer impressions is too new for its click rate to be judged."""


def turn_of(total: Tally, evidence: Evidence) -> int:
    """A page's slots are filled from the lowest turn on, so the best ads go where most is clicked.

    Slots that are too new to judge come first.
    """
    if total.impressions.sum() < FEWEST_IMPRESSIONS:
        return 0
    return 1 + max(round(-log(evidence.belief.predicted.mean()) / ALIKE), 0)


def depths(sample: Sample, turns: Mapping[str, int]) -> dict[str, float]:
    """Say for each slot how many others are filled before it on an average page."""
    by_digest = {digest(slot_id): turn for slot_id, turn in turns.items()}

    def before(turn: int, layout: tuple[str, ...]) -> float:
        gaps = [turn - by_digest[each] for each in layout if each in by_digest]
        # A slot of the same turn comes first half of the time. The slot itself is one of those.
        return max(sum([(gap > 0) + (gap == 0) / 2 for gap in gaps]) - 1 / 2, 0)

    return {
        slot_id: sum([n * before(turns[slot_id], each) for each, n in own.items()]) / own.total()
        for slot_id, own in sample.layouts.items()
        if slot_id in turns
    }
