"""The policy's chances among the ads of one pool, which is a tier of fillers or one campaign.

Asking a policy takes as long as a hundred draws, and targeting and pages make very many sets of
eligible ads. So the policy is asked about a whole pool, and ineligible ads are then left out.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf
from operator import mul

import numpy as np

from adbandit.catalog.bitsets import flags
from adbandit.catalog.slot_ads import SlotAds
from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_by_revenue, with_click_floor
from adbandit.inference.tally import Indices, Shares
from adbandit.planning.plan import SlotPlan
from adbandit.policies import Policy, PolicyError, Thompson, log_once

MOST_LOST = 0.5
"""The policy is asked again if ineligible ads hold more than this much probability."""
HEAVY = 0.1
"""It is then asked without the ineligible ads that hold this much each, as such sets repeat."""
LEAST_KEPT = 0.25
"""If there are none, and the eligible ads hold less than this, it is asked about just those."""
SEGMENTS_AT_ONCE = 16
"""Asking about this many segments takes hardly longer than asking about one."""
MOST_ANSWERS = 64
"""A slot remembers this many answers, besides one for each campaign. They go with each plan."""


@dataclass(slots=True)
class Weights:
    """An ad's chance is its weight over their total. The `first` ad of the slot has the first."""

    first: int
    weights: Sequence[float]
    running_totals: Sequence[float]


class Answer(dict[int, Weights]):
    """It holds a policy's (segments, ads) shares, and makes a segment's `Weights` on first use."""

    __slots__ = ("_first", "_table")

    def __init__(self, positions: Indices, shares: Shares) -> None:
        self._first = int(positions[0])
        self._table = np.zeros((len(shares), positions[-1] + 1 - self._first))
        self._table[:, positions - self._first] = shares

    def __missing__(self, row: int) -> Weights:
        weights = array("d", self._table[row].tobytes())
        totals = array("d", self._table[row].cumsum().tobytes())
        if not 0 < totals[-1] < inf:
            raise PolicyError("a policy gave no ad a chance")
        made = self[row] = Weights(self._first, weights, totals)
        return made


class Pools:
    """It remembers the answers of one slot's policy, for one plan."""

    def __init__(self, ads: SlotAds, plan: SlotPlan, policy: Policy) -> None:
        self._ads, self._plan, self._policy = ads, plan, policy
        self._answers: dict[tuple[int, int], Answer] = {}

    def weights(self, eligible: int, running: int, row: int) -> Weights:
        """Weigh some ads of one pool in a segment. All other ads have a weight of 0, or none."""
        asked = self._ads.pool_of(eligible) & running | eligible
        block, row_in_block = divmod(row, SEGMENTS_AT_ONCE)
        while True:
            if (answer := self._answers.get((asked, block))) is None:
                answer = self._ask(asked, block)
            whole = answer[row_in_block]
            if asked == eligible:
                return whole
            weights = list(map(mul, whole.weights, flags(eligible >> whole.first)))
            totals = list(accumulate(weights))
            if totals[-1] < 1 - MOST_LOST:
                chances = enumerate(whole.weights, whole.first)
                if heavy := sum([1 << at for at, each in chances if each >= HEAVY]) & ~eligible:
                    asked ^= heavy
                    continue
                if totals[-1] < LEAST_KEPT:
                    asked = eligible
                    continue
            return Weights(whole.first, weights, totals)

    def _ask(self, asked: int, block: int) -> Answer:
        """The other paced campaigns with as many ads are asked about too, at next to no cost."""
        ads, sets = self._ads, [asked]
        if asked & ads.paced and asked == ads.pool_of(asked):
            peers = (bits & ads.usable for bits in ads.paced_campaigns.values())
            sets += [
                each for each in peers if each.bit_count() == asked.bit_count() and each != asked
            ]
        positions = np.array([np.flatnonzero(ads.mask(bits)) for bits in sets])
        rows = slice(block * SEGMENTS_AT_ONCE, (block + 1) * SEGMENTS_AT_ONCE)
        shares = self._shares(positions, rows)
        for at in reversed(range(len(sets))):
            if len(self._answers) >= MOST_ANSWERS + len(ads.campaigns):
                self._answers.popitem()  # The newest goes, so the usual ones stay.
            self._answers[sets[at], block] = Answer(positions[at], shares[:, at])
        return self._answers[asked, block]

    def _shares(self, positions: Indices, rows: slice) -> Shares:
        """`positions` is (pools, ads), and the shares are (segments, pools, ads)."""
        ads = self._ads
        plan = self._plan.widened() if ads.learns_conversions else self._plan
        tables = [table[rows, positions].astype(float) for table in plan.ranked_by(ads).tables()]
        evidence = replace(Evidence.from_tables(tables), campaigns=ads.campaign_numbers[positions])
        per_click, fixed = (prices[positions] for prices in ads.prices(plan.view_rate))
        if (per_click == per_click[:, :1]).all() and (fixed == fixed[:, :1]).all():
            shares = self._probabilities(evidence)
        else:
            shares = share_by_revenue(
                lambda live, prices: self._probabilities(
                    replace(evidence, live=live, prices=prices)
                ),
                *(evidence.live, per_click, fixed),
            )
        if ads.settings.goal == "clicks" or not ads.paced >> int(positions[0, 0]) & 1:
            return shares
        rates = plan.evidence[rows, positions].belief.posterior.mean
        is_owed = ads.whose("has_click_floor")[positions]
        return np.where(is_owed, with_click_floor(shares, rates), shares)

    def _probabilities(self, evidence: Evidence) -> Shares:
        try:
            return self._policy.probabilities(evidence)
        except PolicyError as error:
            log_once(f"The {error}. Where it fails, thompson chooses.")
            return Thompson().probabilities(evidence)


def even_weights(eligible: int, running: int, row: int) -> Weights:
    """Weigh ads as even rotation does."""
    first = (eligible & -eligible).bit_length() - 1
    weights = flags(eligible >> first)
    return Weights(first, weights, list(accumulate(weights)))
