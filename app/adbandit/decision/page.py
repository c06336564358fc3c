"""The decision: one page in, and an ad for each of its slots out.

The service, the simulator and the tally of even rotation all fill their pages through `fill_page`.
"""

from enum import Enum
from typing import NamedTuple

from adbandit.catalog.candidate import Candidate
from adbandit.catalog.request import AdRequest, Page
from adbandit.catalog.slot_ads import SlotAds
from adbandit.decision.holdout import is_held_out
from adbandit.decision.round import Round

ALWAYS_HELD_OUT = -1.0
"""With this for its draw, a page rotates evenly in every slot."""


class Decision(NamedTuple):
    ads: SlotAds
    rivals: int
    """These are the slot's ads that were eligible."""
    position: int
    """The chosen ad has this position among the slot's candidates."""
    candidate: Candidate
    segment: str
    """This is empty unless the slot declares the segment that was asked for."""
    policy: str
    probability: float
    arm: str
    """This is empty unless the slot has a holdout."""

    @property
    def holdout(self) -> bool:
        return is_held_out(self.arm)


class NoAd(Enum):
    UNKNOWN_SLOT = "unknown_slot"
    LEFT_EMPTY = "no_ad"


def fill_page(page: Page, holdout_draw: float, round: Round) -> list[Decision | NoAd]:
    """Fill the slots in their turns, each knowing what the earlier ones show.

    A slot is held out, and rotates evenly, if the page's `holdout_draw` is below its holdout.
    """
    answers: list[Decision | NoAd] = [NoAd.UNKNOWN_SLOT] * len(page.slots)
    turns = []
    for index, (slot_id, width) in enumerate(page.slots):
        if slot := round.slot(slot_id):
            turns.append((slot.turn, index, slot, width))
    turns.sort()

    shown, shown_ads = page.shown, tuple[str, ...]()
    is_first_ad = not (page.view and shown)
    for _, index, slot, width in turns:
        ads, held_out = slot.ads, holdout_draw < slot.holdout
        running = slot.running & ~ads.of_campaigns(round.full) if round.full else slot.running
        rivals = ads.eligible(AdRequest(page, width, shown, shown_ads), running)
        segment = ads.segment_of(page)
        drawn = round.draw(slot, slot.odds(rivals, segment, held_out), page)
        if drawn is None:
            answers[index] = NoAd.LEFT_EMPTY
            # An eligible ad that lost its draw says something of the page's arm.
            is_first_ad &= not rivals
            continue
        position, chance = drawn
        # The first ad's chance counts both arms. A later one's is given the page's draws.
        if slot.holdout and is_first_ad:
            chance = slot.chance_in_both_arms(position, rivals, segment)
        candidate = ads.candidates[position]
        answers[index] = Decision(
            ads, rivals, position, candidate, segment, slot.policy.name, chance, slot.arms[held_out]
        )
        shown, shown_ads = (*shown, candidate.booking.id), (*shown_ads, candidate.name)
        is_first_ad = False
    return answers
