"""The true click rates of many runs at once. No policy ever sees them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from adbandit.importers.worlds import World
from adbandit.policies import Floats, Mask


def ads_of(world: World) -> list[str]:
    return list(dict.fromkeys(change.ad for change in world.changes))


class Truth:
    """Rates as (runs, ads), for one run in each of `worlds`, moved forward by `advance`."""

    def __init__(self, worlds: Sequence[World]) -> None:
        self.shape = (len(worlds), max(len(ads_of(world)) for world in worlds))
        self.rates: Floats = np.zeros(self.shape)
        self.live: Mask = np.zeros(self.shape, dtype=bool)
        self.gaps: Floats = np.zeros(self.shape)
        """How far each ad is behind the best live one."""
        self.even_rates: Floats = np.zeros(len(worlds))
        self.changes: defaultdict[int, list[tuple[int, int, float | None]]] = defaultdict(list)
        for run, world in enumerate(worlds):
            column = {ad: index for index, ad in enumerate(ads_of(world))}
            for change in world.changes:
                self.changes[change.step].append((run, column[change.ad], change.ctr))

    def advance(self, step: int) -> None:
        """Apply the changes due at `step`. A withdrawn ad's rate is 0."""
        if step not in self.changes:
            return
        for run, ad, ctr in self.changes[step]:
            self.rates[run, ad] = ctr or 0.0
            self.live[run, ad] = ctr is not None
        self.gaps = self.rates.max(-1, keepdims=True) - self.rates
        self.even_rates = self.rates.sum(-1) / np.maximum(self.live.sum(-1), 1)
