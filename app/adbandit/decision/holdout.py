"""A slot's holdout: a part of its traffic that rotates evenly, to measure the policy against.

An *arm* names one side of that comparison. Its first letter says which, and the rest is the holdout
in force, so `h0.1` faces `p0.1`.
"""

from collections.abc import Sequence
from itertools import product

from adbandit.catalog.request import Page
from adbandit.catalog.slot_ads import SlotAds

HELD_OUT, BY_POLICY = "h", "p"
UNLINKED, UNEQUAL = "u", "d"
"""These stand in an arm's place for requests whose page was not held out as a whole: its calls had
no `page` in common, or its slots have different holdouts."""


def arms(holdout: float) -> tuple[str, str]:
    """Name the policy's arm and the holdout's. Both are empty without a holdout."""
    return (f"{BY_POLICY}{holdout:.3g}", f"{HELD_OUT}{holdout:.3g}") if holdout else ("", "")


def is_held_out(arm: str) -> bool:
    return arm[:1] == HELD_OUT


def spoiled(
    page: Page, slots: Sequence[SlotAds], earlier: Sequence[SlotAds]
) -> list[tuple[str, str]]:
    """List each slot whose holdout this page spoils, and why. Other calls had the `earlier` ones.

    A slot can gain at its neighbours' cost, so slots that share campaigns must rotate together.
    """
    on_page = dict.fromkeys([*slots, *earlier])
    if not (held := [ads for ads in on_page if ads.settings.holdout]):
        return []
    unequal = ((a, b) for a in held for b in on_page if a.settings.holdout != b.settings.holdout)
    unlinked = () if page.view else product(slots, earlier)
    for cause, pairs in ((UNEQUAL, unequal), (UNLINKED, unlinked)):
        if any(one.shares_campaigns_with(other) for one, other in pairs):
            return [(ads.slot_id, cause) for ads in held]
    return []
