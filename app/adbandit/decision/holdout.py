"""A slot's holdout: a part of its traffic that rotates evenly, to measure the policy against."""

from collections.abc import Callable
from typing import NamedTuple

from adbandit.decision.odds import Odds
from adbandit.inference.tally import Shares

HELD_OUT, BY_POLICY = "h", "p"
"""The first letter of an *arm*. The rest is the holdout in force, so `h0.1` faces `p0.1`."""


class Split(NamedTuple):
    """The odds of a request that may be drawn in either way."""

    by_policy: Odds
    held_out: Odds
    holdout: float

    def draw(self, random: Callable[[], float]) -> tuple[int, float, str] | None:
        """The index of an ad, the chance that it had in both arms together, and its arm."""
        by_policy, held_out, part = self
        is_held_out = random() < part
        drawn = (held_out if is_held_out else by_policy).draw(random)
        if drawn is None:
            return None
        index = drawn[0]
        chance = part * held_out.chance_of(index) + (1 - part) * by_policy.chance_of(index)
        return index, min(chance, 1.0), f"{HELD_OUT if is_held_out else BY_POLICY}{part:.3g}"

    def shares(self) -> Shares:
        return self.holdout * self.held_out.shares() + (1 - self.holdout) * self.by_policy.shares()
