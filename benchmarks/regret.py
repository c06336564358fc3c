"""The default policy's regret as a ratio to classic Thompson sampling's."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

import numpy as np

from adbandit.evaluation.runner import simulate
from adbandit.evaluation.scenarios import Setting, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.scores import Estimate
from adbandit.policies import ClassicThompson, Floats, Thompson
from benchmarks.suite import KINDS, LONG, SEED, Case, cases, options, print_heading, print_row

OTHERS = [
    # scenario, ads, mean click rate, steps, days, runs
    ("steady", 2, 0.01, 100_000, 14, 400),
    ("steady", 2, 0.3, 2000, 14, 400),
    ("steady", 4, 0.05, 1000, 1, 300),
    ("steady", 10, 0.0002, LONG, 14, 100),
    ("steady", 10, 0.01, 10 * LONG, 60, 60),
    ("steady", 10, 0.01, 100_000, 365, 60),
    ("steady", 10, 0.2, LONG, 14, 100),
    ("steady", 200, 0.01, LONG, 14, 48),
    ("steady", 1000, 0.01, LONG, 14, 4),
    ("drop", 5, 0.001, LONG, 14, 100),
    ("switch", 10, 0.2, 100_000, 14, 60),
    ("rise", 10, 0.01, LONG, 14, 100),
]


def other_cases() -> Iterator[Case]:
    for scenario, ads, rate, steps, days, runs in OTHERS:
        schedule = Schedule(steps, days)
        setting = Setting(schedule, np.random.default_rng(SEED), ads, rate)
        name = f"{scenario}, {ads:,} ads near {100 * rate:g}%, {days} d"
        yield Case(name, generate(scenario, setting, runs), schedule)


def regrets(case: Case) -> tuple[Case, Floats, Floats]:
    classic, default = (
        simulate(policy, case.worlds, case.schedule, SEED).final_regret
        for policy in (ClassicThompson(), Thompson())
    )
    return case, classic, default


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--delay", type=float, default=0, help="as a part of the run, such as 0.01")
    parser.add_argument("--others", action="store_true", help="other rates, sizes and lengths")
    given = parser.parse_args()
    chosen = cases(
        given.names or [name for name in KINDS if name != "twins"], given.worlds, given.delay
    )

    print_heading("World", "Steps", "Runs", "Classic", "Default", "Ratio", "Ratio of p95")
    tails = []
    with ProcessPoolExecutor() as pool:
        for case, classic, default in pool.map(regrets, other_cases() if given.others else chosen):
            tails.append(np.quantile(default, 0.95) / np.quantile(classic, 0.95))
            sizes = case.schedule.steps, len(case.worlds), classic.mean(), default.mean()
            ratios = Estimate.ratio(default, classic), tails[-1]
            print_row(case.name, *(f"{n:,.0f}" for n in sizes), *(f"{r:.2f}" for r in ratios))
    print(f"\nGeometric mean of the p95 ratios: {geometric_mean(tails):.2f}")


if __name__ == "__main__":
    main()
