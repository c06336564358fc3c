"""A slot's odds: first among campaigns, by the plan; then among ads, by the policy."""

from array import array
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from math import exp, inf

import numpy as np

from adbandit.catalog.lineup import SlotAds
from adbandit.inference.evidence import Evidence
from adbandit.inference.shares import share_by_revenue, with_click_floor
from adbandit.inference.tally import Floats, Indices, Shares
from adbandit.planning.plan import SlotPlan
from adbandit.policies import Policy, PolicyError, Random, Thompson, log_once

# Ineligible ads are left out by rescaling. Past this much chance, the policy is asked again without
# the heavy ones. Light ones, whose sets seldom repeat, may take more with them.
MOST_RESCALED, HEAVY = 0.5, 0.1
# Asking the policy about this many segments takes hardly longer than about one.
ROWS_AT_ONCE = 16
# A slot remembers this many pools, besides one for each campaign. They go with each new plan.
MOST_POOLS = 64
# Only a slot of many ads takes longer to work its odds out than to fetch them from a large cache.
MANY_ADS, MOST_ODDS, FEWEST_ODDS = 100, 256, 16
DIGITS_AS_FLAGS = bytes.maketrans(b"01", b"\0\1")

Claims = list[tuple[float, int]]
"""Some ads, such as a campaign's or a tier's, each set with a chance or a score."""


class Pool:
    """The policy's chances for some ads, in some segments. A draw costs one bisection.

    Its tables are flat. They have a row for each segment, and a column for each ad of the slot from
    the pool's first to its last.
    """

    __slots__ = ("_bounds", "_chances", "_first", "_width")

    def __init__(self, ads: int, indexes: Indices, shares: Shares) -> None:
        self._first = int(indexes[0])
        self._width = ads.bit_length() - self._first
        chances = np.zeros((len(shares), self._width))
        chances[:, indexes - self._first] = shares
        bounds = chances.cumsum(1)
        if not 0 < bounds[:, -1].min() < inf:
            raise PolicyError("a policy gave no ad a chance")  # A draw would never end.
        self._chances: array[float] = array("d", (chances / bounds[:, -1:]).tobytes())
        self._bounds = array("d", (bounds / bounds[:, -1:]).tobytes())

    def draw(self, eligible: int, row: int, random: Callable[[], float]) -> tuple[int, float]:
        """The index of one of the eligible ads, and its chance among all the pool's."""
        start = row % ROWS_AT_ONCE * self._width
        while True:
            at = bisect(self._bounds, random(), start, start + self._width)
            if eligible >> (index := at - start + self._first) & 1:
                return index, self._chances[at]

    def chance_of(self, ads: int, row: int) -> float:
        """That of any of these, which must be in the pool."""
        flags = bin(ads >> self._first)[:1:-1].encode().translate(DIGITS_AS_FLAGS)
        start = row % ROWS_AT_ONCE * self._width
        return sum(compress(self._chances[start : start + len(flags)], flags), 0.0)

    def heavy(self, row: int) -> int:
        return sum([1 << index for index, chance in self.chances(row) if chance >= HEAVY])

    def chances(self, row: int) -> list[tuple[int, float]]:
        """By the index of an ad."""
        start = row % ROWS_AT_ONCE * self._width
        return list(enumerate(self._chances[start : start + self._width], self._first))


Pools = dict[int, tuple[Pool, float]]
"""The answers of `Ranking.pool` so far."""


class Odds:
    """The chances for one set of eligible ads. What they leave of 1 is an empty slot."""

    __slots__ = ("_claims", "_pools", "_ranking", "_row")

    def __init__(self, ranking: "Ranking", row: int, claims: Claims, pools: Pools) -> None:
        self._ranking, self._row, self._claims, self._pools = ranking, row, claims, pools

    def draw(self, random: Callable[[], float]) -> tuple[int, float, str] | None:
        """The index of an ad, the chance that it had, and no arm of a holdout."""
        left = random()
        for chance, eligible in self._claims:
            left -= chance
            if left < 0:
                if eligible.bit_count() == 1:
                    return eligible.bit_length() - 1, chance, ""
                pool, kept = self._pools.get(eligible) or self._pool(eligible)
                index, own = pool.draw(eligible, self._row, random)
                return index, chance * own / kept if own < kept else chance, ""
        return None

    def chance_of(self, index: int) -> float:
        for chance, eligible in self._claims:
            if eligible >> index & 1:
                pool, kept = self._pools.get(eligible) or self._pool(eligible)
                return chance * pool.chance_of(1 << index, self._row) / kept
        return 0.0

    def shares(self) -> Shares:
        """Every ad's chance, as `draw` has it."""
        shares = [0.0] * len(self._ranking.ads.names)
        for chance, eligible in self._claims:
            if chance > 1e-12:
                pool, kept = self._pools.get(eligible) or self._pool(eligible)
                for index, own in pool.chances(self._row):
                    shares[index] += (eligible >> index & 1) * chance * own / kept
        return np.array(shares)

    def _pool(self, eligible: int) -> tuple[Pool, float]:
        self._pools[eligible] = found = self._ranking.pool(eligible, self._row)
        return found


class Ranking:
    """Works out odds as they are asked for, and remembers the policy's part."""

    most_lost = 0.75
    """The chance that light ads may take with them."""

    # Within the object, they take fewer lines of the processor's cache than in a dict.
    __slots__ = (
        "_behind",
        "_late",
        "_most_odds",
        "_most_pools",
        "_odds",
        "_paced",
        "_plan",
        "_policy",
        "_pools",
        "_running",
        "_scores",
        "ads",
    )

    def __init__(self, ads: SlotAds, plan: SlotPlan, policy: Policy) -> None:
        self.ads = ads
        self._plan, self._policy = plan, policy
        self._running = self._behind = 0
        self._late = False
        # Not whole `Odds`: their way back here would keep an old plan alive until a collection.
        self._odds: dict[tuple[int, int], tuple[Claims, Pools]] = {}
        self._most_odds = (
            MOST_ODDS if len(ads.names) >= MANY_ADS else FEWEST_ODDS * (not ads.targeted)
        )
        self._pools: list[dict[int, Pool]] = [{} for _ in ads.segments[::ROWS_AT_ONCE]]
        self._most_pools = MOST_POOLS // len(self._pools) + len(ads.campaigns)
        self._paced = tuple(ads.paced_campaigns.values())
        self._scores = self._flat_scores()

    def set_standing(self, running: int, behind: int, late: bool) -> None:
        """Which ads run at all, which are behind their line, and whether the plan is late."""
        if (running, behind, late) != (self._running, self._behind, self._late):
            self._running, self._behind, self._late = running, behind, late
            self._odds.clear()

    def odds(self, eligible: int, row: int) -> Odds:
        parts = self._odds.get((eligible, row)) if self._odds else None
        if parts is None:
            parts = self._claims(eligible, row), {}
            if len(self._odds) < self._most_odds:
                self._odds[eligible, row] = parts
        return Odds(self, row, parts[0], parts[1])

    def pool(self, eligible: int, row: int) -> tuple[Pool, float]:
        """Chances for these ads and perhaps others, and how much of them falls on these.

        Leaving out only the heavy others lets many requests share the policy's work.
        """
        pools = self._pools[row // ROWS_AT_ONCE]
        ads = self.ads.pool_of(eligible) & self._running | eligible
        while True:
            pool = pools.get(ads) or self._rank(ads, row)
            if ads == eligible:
                return pool, 1.0
            lost = pool.chance_of(ads ^ eligible, row)
            if lost <= MOST_RESCALED:
                return pool, 1 - lost
            if heavy := pool.heavy(row) & ~eligible:
                ads ^= heavy
            elif lost <= self.most_lost:
                return pool, 1 - lost
            else:
                ads = eligible

    def _claims(self, eligible: int, row: int) -> Claims:
        """Each campaign or tier that gets traffic, with its chance."""
        sponsors, paced, rest = self.ads.turns(eligible)
        claims: Claims = []
        free = 1.0
        if sponsors:
            claims = [(b.campaign.share or 0, bits) for b, bits in self.ads.by_campaign(sponsors)]
            free = round(1 - sum([share for share, _ in claims]), 9)
            if free < 0:
                # A sponsor that had used up its limits is back, after a restore.
                return [(share / (1 - free), bits) for share, bits in claims]
        if not paced:
            return [*claims, (free, rest)] if rest else claims
        top, bids = self._best_bids(paced, rest, row)
        total = 0.0
        for score, _ in bids:
            total += exp(score - top)
        for score, bits in bids:
            if bits:
                claims.append((free * exp(score - top) / total, bits))
        return claims

    def _best_bids(self, paced: int, rest: int, row: int) -> tuple[float, Claims]:
        """The highest score, and all that compete.

        Paced campaigns go first where the plan does not know them or is late. Nor is a slot left
        empty while one of them is behind its line.
        """
        scores, at = self._scores, row * len(self._paced)
        top, bids = -inf, []
        for bits in self._paced:
            if own := bits & paced:
                bids.append((score := scores[at], own))
                if score > top:
                    top = score
            at += 1
        if top == inf:
            unknown = sum([bits for score, bits in bids if score == inf])
            ranks = [(each.campaign.priority, bits) for each, bits in self.ads.by_campaign(unknown)]
            highest = max(ranks)[0]
            return 0.0, [(0.0, bits) for priority, bits in ranks if priority == highest]
        if self._late:
            return top, bids
        if rest or not paced & self._behind:
            bids.append((0.0, rest))
            return top if top > 0 else 0.0, bids
        score, filler = max(bid for bid in bids if bid[1] & self._behind)
        bids = [*(bid for bid in bids if bid[1] != filler), (float(np.logaddexp(score, 0)), filler)]
        return max(bids)[0], bids

    def _flat_scores(self) -> "array[float]":
        """A row for each segment, with infinity for a campaign that the plan does not know."""
        if not self._paced:
            return array("d")
        planned = self._planned_scores()
        known = np.hstack([planned, np.full((len(planned), 1), np.nan)])
        columns = {id: column for column, id in enumerate(self._plan.paced)}
        table = known[:, [columns.get(id, -1) for id in self.ads.paced_campaigns]]
        return array("d", np.where(np.isnan(table), inf, table).astype(float).tobytes())

    def _planned_scores(self) -> Floats:
        return self._plan.scores

    def _ask_policy(self, evidence: Evidence) -> Shares:
        try:
            return self._policy.probabilities(evidence)
        except PolicyError as error:
            log_once(f"The {error}. Where it fails, thompson chooses.")
            return Thompson().probabilities(evidence)

    def _rank(self, ads: int, row: int) -> Pool:
        """Ask the policy, for several segments at once; for a campaign, also about its peers."""
        sets = [ads]
        if ads & self.ads.all_paced and ads == self.ads.pool_of(ads):
            peers = (bits & self.ads.usable for bits in self._paced)
            sets += [bits for bits in peers if bits.bit_count() == ads.bit_count() and bits != ads]
        indexes = np.array([self.ads.mask(bits).nonzero()[0] for bits in sets])
        block = row // ROWS_AT_ONCE
        shares = self._shares(indexes, slice(block * ROWS_AT_ONCE, (block + 1) * ROWS_AT_ONCE))
        pools = self._pools[block]
        for at, bits in reversed(list(enumerate(sets))):
            if len(pools) >= self._most_pools:
                pools.popitem()  # The newest goes, so the usual ones stay.
            pools[bits] = Pool(bits, indexes[at], shares[:, at])
        return pools[ads]

    def _shares(self, indexes: Indices, rows: slice) -> Shares:
        """`indexes` is (pools, ads), and the shares are (segments, pools, ads)."""
        ads = self.ads
        if indexes.shape[-1] == 1:
            return np.ones((len(ads.segments[rows]), *indexes.shape))
        plan = self._plan.widened()
        evidence = replace(
            plan.ranked_by(ads)[rows, indexes], campaigns=ads.campaign_numbers[indexes]
        )
        per_click, fixed = (prices[indexes] for prices in ads.prices(plan.view_rate))
        if (per_click == per_click[:, :1]).all() and (fixed == fixed[:, :1]).all():
            shares = self._ask_policy(evidence)
        else:
            shares = share_by_revenue(
                lambda live, prices: self._ask_policy(replace(evidence, live=live, prices=prices)),
                *(evidence.live, per_click, fixed),
            )
        if ads.settings.goal == "clicks" or not ads.all_paced >> int(indexes[0, 0]) & 1:
            return shares
        rates = plan.evidence[rows, indexes].belief.posterior.mean
        owed = ads.whose("has_click_floor")[indexes]
        return np.where(owed, with_click_floor(shares, rates), shares)


class Rotation(Ranking):
    """What the policy `random` would do under the same rules."""

    most_lost = 0.9
    """Rescaling even chances is exact, so this only bounds how often a draw is repeated."""

    def __init__(self, ads: SlotAds, plan: SlotPlan) -> None:
        super().__init__(ads, plan, Random())

    def odds(self, eligible: int, row: int) -> Odds:
        return super().odds(eligible, 0)

    def _planned_scores(self) -> Floats:
        return np.array([self._plan.even_scores], dtype=float)

    def _shares(self, indexes: Indices, rows: slice) -> Shares:
        return np.ones((1, *indexes.shape))
