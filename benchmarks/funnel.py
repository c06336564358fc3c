"""The regret under a goal of conversions or value, as a ratio to classic Thompson sampling's."""

from argparse import ArgumentParser
from dataclasses import replace

import numpy as np

from adbandit.evaluation.runner import simulate
from adbandit.evaluation.scenarios import Setting, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.scores import Estimate
from adbandit.importers.worlds import USUAL_CVR, World
from adbandit.policies import ClassicThompson, Thompson
from benchmarks.suite import SEED, print_heading, print_row

WORLDS = ("shop", "loose shop", "clickbait", "reversal")
HOURS = 14 * 24


def worlds_of(name: str, schedule: Schedule, runs: int) -> list[World]:
    """In a loose shop, conversions per click differ among the ads as much as click rates do."""
    setting = Setting(schedule, np.random.default_rng(SEED))
    worlds = generate(name.removeprefix("loose "), setting, runs)
    if name.startswith("loose"):
        for world in worlds:
            cvrs = USUAL_CVR * setting.rates() / setting.rate
            world.changes[:] = [replace(c, cvr=r) for c, r in zip(world.changes, cvrs, strict=True)]
    return worlds


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["conversions", "value"])
    parser.add_argument("--steps", type=int, nargs="+", default=[200_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=80)
    given = parser.parse_args()

    print_heading("World", "Steps", "Classic", "Default", "Ratio", "Ratio of p95")
    for name in WORLDS:
        for steps in given.steps:
            schedule = Schedule(steps, batch=steps // HOURS, goal=given.goal)
            worlds = worlds_of(name, schedule, given.runs)
            classic, default = (
                simulate(policy, worlds, schedule, SEED).final_regret
                for policy in (ClassicThompson(), Thompson())
            )
            tail = np.quantile(default, 0.95) / np.quantile(classic, 0.95)
            sizes, ratios = (
                (steps, classic.mean(), default.mean()),
                (Estimate.ratio(default, classic), tail),
            )
            print_row(name, *(f"{n:,.0f}" for n in sizes), *(f"{r:.2f}" for r in ratios))


if __name__ == "__main__":
    main()
