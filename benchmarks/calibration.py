"""Whether the reported statistics mean what they say, on worlds that do not change."""

import numpy as np

from adbandit.evaluation.player import PolicyPlayer
from adbandit.evaluation.runner import play
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.truth import Truth
from adbandit.policies import Mask, Thompson
from adbandit.reporting.gain import estimate_gain
from adbandit.reporting.statistics import summarise
from benchmarks.suite import SEED, Case, cases, options, print_heading, print_row

STEADY = ["paper", "upworthy", "zozo", "needle"]
CONFIDENT = 0.95
LOOKS = 100


class Watched(PolicyPlayer):
    """Looks at the statistics `LOOKS` times in a run, and notes the first winner they name."""

    def __init__(
        self, shape: tuple[int, int], schedule: Schedule, rng: np.random.Generator
    ) -> None:
        super().__init__(Thompson(), shape, schedule, rng)
        self.first_winner = np.zeros(shape, dtype=bool)

    def update(self, live: Mask, step: int) -> None:
        super().update(live, step)
        if step % (self.schedule.steps // LOOKS) == 0:
            self.summary = summarise(self.evidence.among(live))
            undecided = ~self.first_winner.any(-1, keepdims=True)
            self.first_winner |= undecided & (self.summary.p_best >= CONFIDENT)


def measure(case: Case) -> None:
    truth, rng = Truth(case.worlds), np.random.default_rng(SEED)
    learner = Watched(truth.shape, case.schedule, rng)
    play(learner, truth, case.schedule, rng)
    summary, rates, live, best = learner.summary, truth.rates, truth.live, truth.gaps == 0
    winner = summary.p_best >= CONFIDENT

    served = learner.counts.total
    even = live * case.schedule.steps / live.sum(-1, keepdims=True)
    true_gains = np.vecdot(served.impressions - even, rates)
    gains = [
        estimate_gain(served[run, ads][None], even[run, ads][None]) for run, ads in enumerate(live)
    ]
    covered = [gain.low <= true <= gain.high for gain, true in zip(gains, true_gains, strict=True)]
    print_row(
        case.name,
        len(case.worlds),
        f"{winner.any(-1).mean():.0%}",
        _part(best[winner]),
        _part(~best[learner.first_winner]),
        f"{((summary.low <= rates) & (rates <= summary.high))[live].mean():.1%}",
        f"{100 * np.median((summary.high - summary.low)[live]):.2f}",
        f"{sum(gain.estimate for gain in gains) / true_gains.sum():.2f}",
        f"{np.mean(covered):.0%}",
    )


def _part(flags: Mask) -> str:
    return f"{flags.mean():.1%} of {flags.size}" if flags.size else "none"


def main() -> None:
    given = options(__doc__).parse_args()
    print_heading(
        "World",
        "Runs",
        "Winner at the end",
        "Winner is best",
        "First crossing wrong",
        "Intervals cover",
        "Median width, points",
        "Gain: estimated / true",
        "Gain's interval covers",
    )
    for case in cases(given.names or STEADY, given.worlds):
        measure(case)


if __name__ == "__main__":
    main()
