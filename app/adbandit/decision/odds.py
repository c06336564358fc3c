"""A slot's odds: first among campaigns, by the plan; then among ads, by the policy."""

from bisect import bisect, bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from math import exp, inf, isnan
from typing import TypeVar

import numpy as np

from adbandit.catalog.lineup import Lineup, SlotAds
from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_by_revenue, with_click_floor
from adbandit.inference.tally import Floats, Indices, Shares
from adbandit.planning.plan import SlotPlan
from adbandit.policies import Policy, PolicyError, Thompson, log_once

# Ineligible ads are left out by rescaling. Past this much chance, the policy is asked again.
MOST_RESCALED = 0.5
HEAVY = 0.1
# A campaign whose score is this far behind would get less than one request in a billion.
OUT_OF_REACH = 21.0
MAX_REMEMBERED = 256

K = TypeVar("K")
V = TypeVar("V")


class Pool:
    """The policy's chances for some ads in one segment. A draw costs one bisection."""

    __slots__ = ("bounds", "chances", "indexes")

    def __init__(self, indexes: Indices, shares: Shares) -> None:
        possible = shares > 0
        self.indexes: list[int] = indexes[possible].tolist()
        self.chances: list[float] = shares[possible].tolist()
        self.bounds = list(accumulate(self.chances[:-1]))


class Odds:
    """The chances for one set of eligible ads. What they leave of 1 is an empty slot."""

    __slots__ = ("_bounds", "_claims", "_pools", "_ranking", "_row")

    def __init__(self, ranking: "Ranking", row: int, claims: list[tuple[float, int]]) -> None:
        self._ranking, self._row, self._claims = ranking, row, claims
        self._bounds = list(accumulate([chance for chance, _ in claims]))
        self._pools: list[tuple[Pool, float] | None] = [None] * len(claims)

    def draw(self, random: Callable[[], float]) -> tuple[int, float, str] | None:
        """The index of an ad, the chance that it had, and no arm of a holdout."""
        at = 0 if self._bounds[:1] == [1.0] else bisect(self._bounds, random())
        if at == len(self._claims):
            return None
        (chance, eligible), (pool, kept) = self._claims[at], self._pools[at] or self._pool(at)
        while True:
            drawn = bisect(pool.bounds, random()) if pool.bounds else 0
            if eligible >> pool.indexes[drawn] & 1:
                return pool.indexes[drawn], min(chance * pool.chances[drawn] / kept, 1.0), ""

    def chance_of(self, index: int) -> float:
        for at, (chance, eligible) in enumerate(self._claims):
            if eligible >> index & 1:
                pool, kept = self._pools[at] or self._pool(at)
                found = bisect_left(pool.indexes, index)
                if pool.indexes[found : found + 1] == [index]:
                    return chance * pool.chances[found] / kept
        return 0.0

    def shares(self) -> Shares:
        """Every ad's chance, as `draw` has it."""
        shares = [0.0] * len(self._ranking.ads.names)
        for at, (chance, eligible) in enumerate(self._claims):
            pool, kept = self._pools[at] or self._pool(at)
            for index, own in zip(pool.indexes, pool.chances, strict=True):
                shares[index] += (eligible >> index & 1) * chance * own / kept
        return np.array(shares)

    def _pool(self, at: int) -> tuple[Pool, float]:
        self._pools[at] = found = self._ranking.pool(self._claims[at][1], self._row)
        return found


class Ranking:
    """Works out odds as they are asked for, and remembers them."""

    def __init__(self, ads: SlotAds, plan: SlotPlan, policy: Policy, scores: Floats) -> None:
        self.ads = ads
        self._plan, self._policy, self._scores = plan, policy, scores
        self._running = self._behind = 0
        self._late = False
        self._odds: dict[tuple[int, int], Odds] = {}
        self._shares: dict[int, tuple[Indices, Shares]] = {}
        self._pools: dict[tuple[int, int], Pool] = {}
        self._bids: dict[int, list[tuple[float, int]]] = {}

    def set_standing(self, running: int, behind: int, late: bool) -> None:
        """Which ads run at all, which are behind their line, and whether the plan is late."""
        if (running, behind, late) != (self._running, self._behind, self._late):
            self._running, self._behind, self._late = running, behind, late
            self._odds.clear()

    def odds(self, eligible: int, row: int) -> Odds:
        odds = self._odds.get((eligible, row))
        if odds is None:
            claims = self._claims(self.ads.line_up(eligible), row)
            odds = _remember(self._odds, (eligible, row), Odds(self, row, claims))
        return odds

    def pool(self, eligible: int, row: int) -> tuple[Pool, float]:
        """Chances for these ads and perhaps others, and how much of them falls on these.

        Leaving out only the heavy others lets many requests share the policy's work.
        """
        ads = next(pool for pool in self._whole_pools if pool & eligible) & self._running | eligible
        while True:
            pool = self._pools.get((ads, row))
            if pool is None:
                indexes, shares = self._shares.get(ads) or self._rank(ads)
                pool = _remember(self._pools, (ads, row), Pool(indexes, shares[row]))
            if ads == eligible:
                return pool, 1.0
            chances = zip(pool.indexes, pool.chances, strict=True)
            left_out = [(index, chance) for index, chance in chances if not eligible >> index & 1]
            lost = sum([chance for _, chance in left_out])
            if lost <= MOST_RESCALED:
                return pool, 1 - lost
            heavy = sum([1 << index for index, chance in left_out if chance >= HEAVY])
            ads = ads & ~heavy if heavy else eligible

    def _claims(self, lineup: Lineup, row: int) -> list[tuple[float, int]]:
        """Each campaign or tier that gets traffic, with its chance."""
        sponsors, paced, rest = lineup
        claims = [(each.campaign.share or 0, bits) for each, bits in self.ads.by_campaign(sponsors)]
        free = round(1 - sum([share for share, _ in claims]), 9)
        if free < 0:
            # A sponsor that had used up its limits is back, after a restore.
            return [(share / (1 - free), bits) for share, bits in claims]
        bids = self._best_bids(paced, rest, row) if paced else [(0.0, rest)]
        top = max(bids)[0]
        weights = [exp(score - top) if score < inf else 1.0 for score, _ in bids]
        scale = free / sum(weights)
        claims += [(scale * weight, bits) for weight, (_, bits) in zip(weights, bids, strict=True)]
        return [(chance, bits) for chance, bits in claims if bits and chance > 1e-12]

    def _best_bids(self, paced: int, rest: int, row: int) -> list[tuple[float, int]]:
        """Paced campaigns go first where the plan does not know them or is late.

        Nor is a slot left empty while one of them is behind its line.
        """
        ranked = self._bids.get(row) or self._sorted_bids(row)
        bids: list[tuple[float, int]] = []
        for score, bits in ranked:
            if bids and score < bids[0][0] - OUT_OF_REACH:
                break
            if bits & paced:
                bids.append((score, bits & paced))
        if bids[0][0] == inf:
            priorities = [next(self.ads.by_campaign(bits))[0].campaign.priority for _, bits in bids]
            return [bid for bid, at in zip(bids, priorities, strict=True) if at == max(priorities)]
        if self._late:
            return bids
        if rest or not (behind := paced & self._behind):
            return [*bids, (0.0, rest)]
        score, filler = next((score, bits & behind) for score, bits in ranked if bits & behind)
        return [*(bid for bid in bids if bid[1] != filler), (float(np.logaddexp(score, 0)), filler)]

    def _sorted_bids(self, row: int) -> list[tuple[float, int]]:
        planned = dict(zip(self._plan.paced, self._scores[row].tolist(), strict=True))
        campaigns = self.ads.by_campaign(self.ads.all_paced)
        bids = [(planned.get(booking.id, inf), bits) for booking, bits in campaigns]
        self._bids[row] = sorted(((inf if isnan(s) else s, bits) for s, bits in bids), reverse=True)
        return self._bids[row]

    @cached_property
    def _evidence(self) -> Evidence:
        return self._plan.ranked_by(self.ads)

    @cached_property
    def _whole_pools(self) -> list[int]:
        return [pool & self.ads.usable for pool in self.ads.pools()]

    @cached_property
    def _campaigns(self) -> Indices:
        return np.unique([each.booking.id for each in self.ads.candidates], return_inverse=True)[1]

    def _ask_policy(self, evidence: Evidence) -> Shares:
        try:
            return self._policy.probabilities(evidence)
        except PolicyError as error:
            log_once(f"The {error}. Where it fails, thompson chooses.")
            return Thompson().probabilities(evidence)

    def _rank(self, ads: int) -> tuple[Indices, Shares]:
        """Ask the policy, for every segment at once; for a campaign, also about its peers."""
        pools = [ads]
        if ads & self.ads.all_paced and ads in self._whole_pools:
            peers = (pool for pool in self._whole_pools if pool & self.ads.all_paced)
            pools += [pool for pool in peers if pool.bit_count() == ads.bit_count() and pool != ads]
        indexes = np.array([np.flatnonzero(self.ads.mask(pool)) for pool in pools])
        shares = self._shares_among(indexes)
        if self.ads.settings.goal != "clicks" and ads & self.ads.all_paced:
            rates = self._plan.evidence.belief.posterior.mean[:, indexes]
            owed = self.ads.whose("has_click_floor")[indexes]
            shares = np.where(owed, with_click_floor(shares, rates), shares)
        for at, pool in enumerate(pools):
            _remember(self._shares, pool, (indexes[at], shares[:, at]))
        return indexes[0], shares[:, 0]

    def _shares_among(self, indexes: Indices) -> Shares:
        """`indexes` is (pools, ads), and the shares are (segments, pools, ads)."""
        if indexes.shape[-1] == 1:
            return np.ones((len(self.ads.segments), *indexes.shape))
        evidence = replace(self._evidence[:, indexes], campaigns=self._campaigns[indexes])
        per_click, fixed = (prices[indexes] for prices in self.ads.prices(self._plan.view_rate))
        if (per_click == per_click[:, :1]).all() and (fixed == fixed[:, :1]).all():
            return self._ask_policy(evidence)
        return share_by_revenue(
            lambda live, prices: self._ask_policy(replace(evidence, live=live, prices=prices)),
            *(evidence.live, per_click, fixed),
        )


def _remember(cache: dict[K, V], key: K, value: V) -> V:
    """When the cache is full its newest entry goes, so the usual ones stay."""
    if len(cache) >= MAX_REMEMBERED:
        cache.popitem()
    cache[key] = value
    return value
