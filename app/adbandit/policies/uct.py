"""Upper confidence bounds applied to the tree of campaigns and their ads."""

from typing import Literal

import numpy as np
from pydantic import Field

from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Floats, Indices, Mask, Shares, sum_by
from adbandit.policies.policy import Policy


class Uct(Policy):
    """Choose a campaign by UCB on its ads' pooled counts, then one of its ads by UCB.

    At each level the bound is m/n + c sqrt(ln t / n), where t counts the impressions of the level
    above, and what was never served goes first (Kocsis and Szepesvari 2006).
    """

    name: Literal["uct"] = "uct"
    c: float = Field(0.3, ge=0, le=1e6)

    def probabilities(self, evidence: Evidence) -> Shares:
        live, prices = evidence.live, evidence.prices
        labels = np.zeros(1, np.intp) if evidence.campaigns is None else evidence.campaigns
        # Each ad's run, and its campaign within that run, numbered over all the runs.
        run = np.arange(live.size).reshape(live.shape) // max(live.shape[-1], 1)
        campaign: Indices = run * (int(labels.max(initial=0)) + 1) + labels
        counts = evidence.lifetime * live
        shown = _sum(campaign, counts.impressions)
        earned = _sum(campaign, prices.value(counts.rate()) * counts.impressions)
        ads = np.maximum(_sum(campaign, live), 1)
        price = _sum(campaign, prices.per_click * live) / ads

        bonus = self._bonus(shown, _sum(run, counts.impressions))
        chosen = _highest(run, earned / np.maximum(shown, 1) + price * bonus, shown == 0, live)
        bounds = prices.value(counts.rate() + self._bonus(counts.impressions, shown))
        best = _highest(campaign, bounds, counts.impressions == 0, chosen)
        weights = best / np.maximum(_sum(campaign, best), 1)
        shares: Shares = weights / np.maximum(weights.sum(-1, keepdims=True), 1)
        return shares

    def _bonus(self, own: Floats, above: Floats) -> Floats:
        bonus: Floats = self.c * np.sqrt(np.log(np.maximum(above, 1)) / np.maximum(own, 1))
        return bonus


def _sum(group: Indices, values: Floats | Mask) -> Floats:
    """For each ad, the sum over its group."""
    return sum_by(group.ravel(), values.ravel(), 0)[group]


def _highest(group: Indices, bounds: Floats, unseen: Mask, among: Mask) -> Mask:
    """The ads that lead their group, or tie for it."""
    scores = np.where(among, np.where(unseen, np.inf, bounds), 0)
    tops = np.zeros(group.max(initial=0) + 1)
    np.maximum.at(tops, group.ravel(), scores.ravel())
    leads: Mask = among & (scores >= tops[group] * (1 - 1e-12))
    return leads
