"""Pages of several slots, on which a campaign that one slot takes is lost to the others."""

from collections import Counter
from collections.abc import Mapping
from math import log

from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Tally
from adbandit.planning.audience import Mix

# Slots whose click rates differ by less than this, in logarithms, may keep the page's own order.
STEP = 0.2
FEWEST_IMPRESSIONS = 1000


def turn_of(total: Tally, evidence: Evidence) -> int:
    """A page's slots are filled from the lowest turn on, so the best ads go where most is clicked.

    Slots that are too new to judge come first.
    """
    if total.impressions.sum() < FEWEST_IMPRESSIONS:
        return 0
    return 1 + max(round(-log(evidence.belief.predicted.mean()) / STEP), 0)


def depths(mix: Mix, turns: Mapping[str, int]) -> dict[str, float]:
    """For each slot, how many others have been filled before it on an average page."""
    pages: dict[str, Counter[frozenset[str]]] = {}
    for (slot_id, _), kinds in mix.items():
        own = pages.setdefault(slot_id, Counter())
        for kind, count in kinds.items():
            own[kind.page] += count

    def before(slot_id: str, page: frozenset[str]) -> float:
        gaps = [turns[slot_id] - turns[other] for other in page - {slot_id} if other in turns]
        return sum([(gap > 0) + (gap == 0) / 2 for gap in gaps])

    return {
        slot_id: sum([count * before(slot_id, page) for page, count in own.items()]) / own.total()
        for slot_id, own in pages.items()
    }
