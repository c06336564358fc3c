"""The site's click model: every rate is a product of effects that ads and places share.

    rate = site x slot x place x campaign x ad x ad in slot x campaign in segment x ad in segment

A *place* is one segment of a slot, and a *cell* is one ad in one place. Each effect has a Gamma
prior around 1, and each family of effects learns its own spread from the counts. Where a family
explains nothing its spread shrinks, and the counts are pooled across it.

This is hierarchical credibility (Jewell 1975) with several hierarchies at once. A *chain* of nested
families is solved in one pass up and one down; the chains take turns until the rates settle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from adbandit.inference.belief import Belief
from adbandit.inference.tally import Floats, Indices, Tally, sum_by


class Prior(NamedTuple):
    """What tells a family's units apart, and their spread before there are counts."""

    labels: tuple[str, ...]
    spread: float
    weight: float
    """How many well-measured effects that spread counts for."""


# Round values, tried with `benchmarks.regret` and `benchmarks.sites`. Places hold to their spread,
# so an ad that does far better in one segment casts doubt on the others' records there.
FAMILIES = {
    "site": Prior(("site",), 1.4, 1e9),
    "slot": Prior(("slot",), 0.6, 10),
    "place": Prior(("slot", "segment"), 0.2, 20),
    "ad": Prior(("ad",), 0.2, 1),
    "campaign": Prior(("campaign",), 0.35, 3),
    "ad in slot": Prior(("ad", "slot"), 0.1, 1),
    "ad in segment": Prior(("ad", "segment"), 0.15, 1),
    "campaign in segment": Prior(("campaign", "segment"), 0.3, 3),
}
UNGROUPED_ADS = Prior(("ad",), 0.35, 3)
"""A campaign's ads are much alike. Where campaigns do not group the ads, those have this prior."""
# Between them these hold each family once, so their variances add up.
HIERARCHIES = (
    ("slot", "place"),
    ("campaign in segment", "ad in segment"),
    ("site", "campaign", "ad", "ad in slot"),
)
# These add nothing to the model. They move what several effects have in common to the one that
# they share, which the hierarchies alone would take hundreds of turns to do.
SHORTCUTS = (
    ("site", "slot", "ad in slot"),
    ("campaign", "campaign in segment"),
    ("ad", "ad in segment"),
)
FIRST_GUESS = 0.25
"""The click rate of a site without counts. It is high, so that a price per click gets a trial."""
MISFIT = 1.6
"""Real rates stray from the priors, which widens errors. Tuned with `benchmarks.calibration`."""
TURNS, TOLERANCE = 16, 0.005
"""A first fit takes every turn. A later one stops once the rates move by less than this part."""


class Cells(NamedTuple):
    """For each cell, numbers that name what it belongs to. Separate sites share nothing."""

    site: Indices
    slot: Indices
    segment: Indices
    campaign: Indices
    ad: Indices

    @classmethod
    def of_runs(cls, shape: tuple[int, ...]) -> Self:
        """Independent runs, each a site with one slot whose ads lie along the last axis."""
        ad = np.arange(np.prod(shape, dtype=int))
        site = ad // max(shape[-1], 1)
        return cls(site, site, site, site, ad)


@dataclass
class Family:
    """One kind of effect, with an entry for each unit that has it: each ad, say."""

    of_cell: Indices
    example: Indices
    """A cell of each unit."""
    site: Indices
    prior: Prior
    effects: Floats
    variances: Floats

    @classmethod
    def of(cls, cells: Cells, prior: Prior) -> Self:
        first, *others = (getattr(cells, label) for label in prior.labels)
        keys = first * (others[0].max(initial=0) + 1) + others[0] if others else first
        _, example, of_cell = np.unique(keys, return_index=True, return_inverse=True)
        ones = np.ones(len(example))
        return cls(of_cell, example, cells.site[example], prior, ones, prior.spread**2 * ones)

    def sum(self, units: Indices, values: Floats) -> Floats:
        return sum_by(units, values, len(self.effects))

    def learn_spread(self, freedom: Floats) -> None:
        """The update of Fellner and Schall, from how far the counts could move each effect."""
        _, spread, weight = self.prior
        squares = np.bincount(self.site, (self.effects - 1) ** 2) + weight * spread**2
        self.variances = (squares / (np.bincount(self.site, freedom) + weight))[self.site]


class Level(NamedTuple):
    """What the counts below each unit of a family say of it."""

    family: Family
    expected: Floats
    """The clicks expected without the unit's own effect."""
    clicks: Floats
    passed: Floats
    """The part of its evidence that speaks for its parent, and not for its own effect."""


class Chain:
    """Families of which each is nested in the one before."""

    def __init__(self, families: Sequence[Family]) -> None:
        self.families = families
        self.leaves = families[-1].of_cell
        self.parents = [above.of_cell[below.example] for above, below in pairwise(families)]

    def solve(self, expected: Floats, clicks: Floats, learn: bool) -> tuple[Floats, Floats]:
        """Refit the effects. Returns the Gamma posterior of the factor that each leaf moves by."""
        shape = rate = np.ones(0)
        for level, parent in zip(
            self._levels(expected, clicks), [None, *self.parents], strict=True
        ):
            family, freedom = level.family, 1 - level.passed
            mean = above = np.ones(len(freedom))
            variance = family.variances
            if parent is not None:
                # A unit's prior is what its siblings, and everything above them, say.
                shape, rate = shape[parent], rate[parent]
                others = _without(shape, level.passed * level.clicks)
                exposure = _without(rate, level.passed * level.expected)
                above, mean, variance = shape / rate, others / exposure, variance + 1 / others
                freedom = freedom * exposure / rate
            shape, rate = 1 / variance + level.clicks, 1 / (variance * mean) + level.expected
            family.effects, rate = shape / rate / above, rate * family.effects
            if learn:
                family.learn_spread(freedom)
        return shape, rate

    def variance_of(self, worth: Floats, expected: Floats, clicks: Floats) -> float:
        """The variance that this chain's effects give to the sum of the cells' `worth`."""
        variance, units = 0.0, [self.leaves, *reversed(self.parents)]
        for level, unit in zip(reversed(self._levels(expected, clicks)), units, strict=True):
            worth = level.family.sum(unit, worth)
            variance += float(worth**2 @ (1 / (1 / level.family.variances + level.clicks)))
            worth = worth * level.passed
        return variance

    def _levels(self, expected: Floats, clicks: Floats) -> list[Level]:
        levels = []
        units = [self.leaves, *reversed(self.parents)]
        for family, unit in zip(reversed(self.families), units, strict=True):
            expected, clicks = family.sum(unit, expected) / family.effects, family.sum(unit, clicks)
            passed = 1 / (1 + family.variances * expected)
            levels.append(Level(family, expected, clicks, passed))
            expected, clicks = passed * expected, passed * clicks
        return levels[::-1]


class ClickModel:
    """Each fit starts from the last, so following a site's counts takes a turn or two."""

    def __init__(self, cells: Cells) -> None:
        self.families: dict[str, Family] = {}
        for name, prior in FAMILIES.items():
            family = Family.of(cells, prior)
            # With one slot, say, an ad in a slot is just the ad.
            if not any(_coincide(family, other) for other in self.families.values()):
                self.families[name] = family
        if "ad" in self.families and "campaign" not in self.families:
            self.families["ad"] = Family.of(cells, UNGROUPED_ADS)
        self._hierarchies = self._chains(HIERARCHIES, shortest=1)
        self._shortcuts = self._chains(SHORTCUTS, shortest=2) if self._hierarchies[1:] else []
        self.rates: Floats = np.full(len(cells.ad), FIRST_GUESS)
        self._fitted = False

    def fit(self, counts: Tally) -> Belief:
        """Each cell's counts, beside what all the other counts predict for it."""
        impressions, clicks = counts.impressions.ravel(), counts.clicks.ravel()
        for _ in range(TURNS):
            before = self.rates
            for chain in self._shortcuts:
                self._turn(chain, impressions, clicks, learn=False)
            others = [self._turn(chain, impressions, clicks) for chain in self._hierarchies]
            if self._fitted and np.abs(np.log(self.rates / before)).sum() <= TOLERANCE * len(
                before
            ):
                break
        self._fitted = True
        mean, variance = self.rates, np.zeros(len(clicks))
        for shape, rate, expected in others:
            rest = _without(shape, clicks)
            mean = mean * rest / _without(rate, expected) * rate / shape
            variance += 1 / rest
        size = counts.clicks.shape
        return Belief(counts, mean.reshape(size), variance.reshape(size))

    def variance_of(self, amounts: Floats, counts: Tally) -> float:
        """The variance of the clicks on some impressions, with the errors that ads share."""
        worth, expected = amounts * self.rates, counts.impressions.ravel() * self.rates
        clicks = counts.clicks.ravel()
        return MISFIT * sum(each.variance_of(worth, expected, clicks) for each in self._hierarchies)

    def _turn(
        self, chain: Chain, impressions: Floats, clicks: Floats, learn: bool = True
    ) -> tuple[Floats, Floats, Floats]:
        expected = impressions * self.rates
        shape, rate = (each[chain.leaves] for each in chain.solve(expected, clicks, learn))
        self.rates = self.rates * (shape / rate)
        return shape, rate, expected

    def _chains(self, names: Sequence[Sequence[str]], shortest: int) -> list[Chain]:
        kept = ([self.families[name] for name in chain if name in self.families] for chain in names)
        return [Chain(families) for families in kept if len(families) >= shortest]


def _coincide(one: Family, other: Family) -> bool:
    return len(one.example) == len(other.example) and np.array_equal(
        other.of_cell[one.example][one.of_cell], other.of_cell
    )


def _without(whole: Floats, part: Floats) -> Floats:
    """The difference, which rounding must not wipe out where one part is nearly the whole."""
    return np.maximum(whole - part, 1e-13 * whole)
