"""The decision: one request in, one ad out."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from adbandit.catalog.candidate import Candidate
from adbandit.catalog.request import AdRequest
from adbandit.decision.holdout import HELD_OUT
from adbandit.decision.slot import Rivals, SlotState


@dataclass(slots=True, eq=False)
class Decision:
    request: AdRequest
    candidate: Candidate
    index: int
    """Of the candidate, among its slot's."""
    segment: str
    """Empty unless the slot declares the one that was asked for."""
    policy: str
    probability: float
    rivals: Rivals
    arm: str
    """Empty unless the slot has a holdout."""

    @property
    def holdout(self) -> bool:
        return self.arm[:1] == HELD_OUT


class NoAd(Enum):
    UNKNOWN_SLOT = "unknown_slot"
    NONE_ELIGIBLE = "no_ad"


def decide(request: AdRequest, slot: SlotState, random: Callable[[], float]) -> Decision | NoAd:
    """Choose one ad, with the true chance of that choice."""
    segment, rivals = slot.segment_of(request), slot.eligible(request)
    drawn = slot.odds(rivals, segment).draw(random)
    if drawn is None:
        return NoAd.NONE_ELIGIBLE
    index, probability, arm = drawn
    return Decision(
        request,
        slot.ads.candidates[index],
        index,
        segment,
        slot.policy.name,
        probability,
        rivals,
        arm,
    )
