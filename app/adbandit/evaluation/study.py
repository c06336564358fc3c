"""The ten-ad study: parameter sweeps, then every policy at its default and its best value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adbandit.evaluation.player import PolicyPlayer
from adbandit.evaluation.runner import Outcome, Progress, part_of, play, simulate
from adbandit.evaluation.scenarios import Setting, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.truth import Truth
from adbandit.policies import (
    EpsilonGreedy,
    Floats,
    Gradient,
    Policy,
    Softmax,
    Ucb,
    known_policies,
    parse_policy,
)

FRACTIONS = [digit / scale for scale in (100, 10) for digit in range(1, 10)]
AND_UNITS = [*FRACTIONS, *map(float, range(1, 10))]
SWEPT: list[tuple[Policy, str, list[float]]] = [
    (EpsilonGreedy(), "epsilon", FRACTIONS),
    (Gradient(), "step_size", FRACTIONS),
    (Ucb(), "c", AND_UNITS),
    (Softmax(), "temperature", AND_UNITS),
]


@dataclass(frozen=True)
class Sweep:
    policy: Policy
    parameter: str
    values: list[float]
    rewards: Floats
    """Clicks per step, as (values, runs)."""

    @property
    def best(self) -> Policy:
        value = self.values[self.rewards.mean(-1).argmax()]
        return self.policy.model_copy(update={self.parameter: value})


@dataclass(frozen=True)
class Study:
    sweeps: list[Sweep]
    outcomes: dict[str, Outcome]


def run_study(
    steps: int,
    sweep_runs: int,
    runs: int,
    seed: int,
    progress: Progress,
    ads: int = 10,
    chosen: Sequence[Policy] = (),
) -> Study:
    """Study the `chosen` policies, or else all that are known.

    The comparison gets fresh worlds, so that a swept value has no advantage from luck.
    """
    chosen = chosen or [parse_policy(name) for name in known_policies()]
    swept = [each for each in SWEPT if each[0].name in {policy.name for policy in chosen}]
    schedule = Schedule(steps, batch=1)
    rng = np.random.default_rng(seed)
    setting = Setting(schedule, rng, ads)
    worlds = generate("paper", setting, sweep_runs)
    sweeps = []
    for policy, parameter, values in swept:
        # Policies broadcast their parameters over runs, so one pass plays every value.
        column = np.repeat(values, sweep_runs)[:, None]
        truth = Truth(worlds * len(values))
        learner = PolicyPlayer(
            policy.model_copy(update={parameter: column}), truth.shape, schedule, rng
        )
        outcome = play(learner, truth, schedule, rng, part_of(progress, 0.4 / len(swept)))
        rewards = outcome.mean_reward[:, -1].reshape(len(values), sweep_runs)
        sweeps.append(Sweep(policy, parameter, values, rewards))

    worlds = generate("paper", setting, runs)
    policies = dict.fromkeys([*chosen, *(s.best for s in sweeps)])
    each = part_of(progress, (0.6 if swept else 1) / len(policies))
    return Study(sweeps, {str(p): simulate(p, worlds, schedule, seed, each) for p in policies})
