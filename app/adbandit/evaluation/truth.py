"""The true click rates of many runs at once. No policy ever sees them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from adbandit.importers.worlds import RateChange, World
from adbandit.inference.funnel import Goal
from adbandit.inference.online import campaigns_of
from adbandit.policies import Floats, Mask


def ads_of(world: World) -> list[str]:
    return list(dict.fromkeys(change.ad for change in world.changes))


class Truth:
    """Rates as (runs, ads), for one run in each of `worlds`, moved forward by `advance`."""

    def __init__(self, worlds: Sequence[World], goal: Goal = "clicks") -> None:
        self.goal = goal
        self.shape = (len(worlds), max(len(ads_of(world)) for world in worlds))
        self.rates: Floats = np.zeros(self.shape)
        self.cvrs: Floats = np.zeros(self.shape)
        self.values: Floats = np.zeros(self.shape)
        self.live: Mask = np.zeros(self.shape, dtype=bool)
        self.gaps: Floats = np.zeros(self.shape)
        """How far each ad is behind the best live one, in the goal's events per impression."""
        self.even_rates: Floats = np.zeros(len(worlds))
        self.changes: defaultdict[int, list[tuple[int, int, RateChange]]] = defaultdict(list)
        self.campaigns = np.zeros(self.shape, np.intp)
        for run, world in enumerate(worlds):
            column = {ad: index for index, ad in enumerate(ads_of(world))}
            self.campaigns[run, : len(column)] = campaigns_of(column)
            for change in world.changes:
                self.changes[change.step].append((run, column[change.ad], change))

    def worth(self, conversions: Floats) -> Floats:
        """What they add to the goal, on average."""
        return conversions * self.values if self.goal == "value" else conversions

    def advance(self, step: int) -> None:
        """Apply the changes due at `step`. A withdrawn ad's rate is 0."""
        if step not in self.changes:
            return
        for run, ad, change in self.changes[step]:
            self.rates[run, ad] = change.ctr or 0.0
            self.cvrs[run, ad], self.values[run, ad] = change.cvr, change.value
            self.live[run, ad] = change.ctr is not None
        rates = self.rates if self.goal == "clicks" else self.worth(self.rates * self.cvrs)
        self.gaps = rates.max(-1, keepdims=True) - rates
        self.even_rates = rates.sum(-1) / np.maximum(self.live.sum(-1), 1)
