"""Means and ratios over runs, with 95% confidence intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from adbandit.evaluation.runner import Outcome
from adbandit.policies import Floats


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float | None
    """Half the width of the 95% interval. A single run has none."""

    @classmethod
    def mean(cls, values: Floats) -> Self:
        return cls(float(values.mean()), _margin(values))

    @classmethod
    def ratio(cls, values: Floats, baseline: Floats) -> Self:
        """The ratio of the means of two policies that played the same worlds."""
        scale = max(float(baseline.mean()), 1e-12)
        ratio = float(values.mean()) / scale
        return cls(ratio, _margin((values - ratio * baseline) / scale))

    def __format__(self, spec: str) -> str:
        value = format(self.value, spec)
        return (
            value if self.margin is None else f"{value} ± {format(self.margin, spec.lstrip('+'))}"
        )


def figures(outcome: Outcome) -> dict[str, float]:
    """The figures by which policies are compared, each taken over all the runs."""
    rewards = outcome.mean_reward[:, -1]
    return {
        "regret": float(outcome.final_regret.mean()),
        "regret_p95": float(np.quantile(outcome.final_regret, 0.95)),
        "mean_reward": float(rewards.mean()),
        "reward_std": float(rewards.std()),
    }


def _margin(values: Floats) -> float | None:
    runs = len(values)
    return float(stdtrit(runs - 1, 0.975) * values.std(ddof=1) / runs**0.5) if runs > 1 else None
