"""Runs policies through worlds, many runs at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import merge
from itertools import groupby, pairwise

import numpy as np

from adbandit.evaluation.clicks import InFlight
from adbandit.evaluation.conversions import Buyers, FunnelPlayer
from adbandit.evaluation.player import Player, PolicyPlayer
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.truth import Truth, ads_of
from adbandit.importers.worlds import World
from adbandit.policies import Floats, Policy

MARKS = 200
"""Points at which a run's progress is kept."""
ADS_AT_ONCE = 2500
"""Runs times ads in one group, which bounds the memory for hourly counts."""

NewPlayer = Callable[[tuple[int, int], Schedule, np.random.Generator], Player]
Progress = Callable[[float], None]
"""Told each time of the further part of the whole job that is done."""


@dataclass(frozen=True)
class Outcome:
    """Running totals as (runs, marks), where the marks lie at `steps`.

    Under another goal than clicks, they are all of conversions or of their value.
    """

    steps: Floats
    clicks: Floats
    regret: Floats
    """Expected clicks lost against always serving the best live ad."""
    even_clicks: Floats
    """Expected clicks of an even rotation among the live ads."""

    @property
    def final_regret(self) -> Floats:
        return self.regret[:, -1]

    @property
    def mean_reward(self) -> Floats:
        """Clicks per step so far."""
        return self.clicks / self.steps


def simulate(
    player: Policy | NewPlayer,
    worlds: Sequence[World],
    schedule: Schedule,
    seed: int,
    progress: Progress = lambda done: None,
) -> Outcome:
    """Run once in each of `worlds`, which may repeat. The outcome has the runs in that order."""
    kind = PolicyPlayer if schedule.goal == "clicks" else FunnelPlayer
    new_player = partial(kind, player) if isinstance(player, Policy) else player
    order: list[int] = []
    outcomes = []
    for index, runs in enumerate(_groups(worlds)):
        truth = Truth([worlds[run] for run in runs], schedule.goal)
        choices, readers = np.random.default_rng([seed, index]).spawn(2)
        one = new_player(truth.shape, schedule, choices)
        part = len(runs) / len(worlds)
        outcomes.append(play(one, truth, schedule, readers, part_of(progress, part)))
        order += runs
    back = np.argsort(order)
    return Outcome(
        outcomes[0].steps,
        np.concatenate([outcome.clicks for outcome in outcomes])[back],
        np.concatenate([outcome.regret for outcome in outcomes])[back],
        np.concatenate([outcome.even_clicks for outcome in outcomes])[back],
    )


def part_of(progress: Progress, part: float) -> Progress:
    """The progress of a task that is this part of the job."""
    return lambda done: progress(done * part)


def play(
    player: Player,
    truth: Truth,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress = lambda done: None,
) -> Outcome:
    """Serve every step of the schedule. A change in the world takes effect at its exact step."""
    batch, steps = schedule.steps_per_update, schedule.steps
    stride = batch * max(schedule.updates // MARKS, 1)
    changes = sorted(step for step in truth.changes if step < steps)
    stops = (stop for stop, _ in groupby(merge(range(0, steps, batch), changes, [steps])))
    if isinstance(player, PolicyPlayer):
        player.campaigns = truth.campaigns
    in_flight = InFlight(schedule.delay, rng)
    buyers = Buyers(truth, schedule, rng)
    clicks, regret, even = np.zeros((3, truth.shape[0]))
    marks = []
    for start, end in pairwise(stops):
        truth.advance(start)
        impressions = player.choose(truth.live, end - start)
        earned = rng.binomial(impressions, truth.rates)
        player.record(impressions, in_flight.deliver(earned, start, end), (start + end) / 2)
        if isinstance(player, FunnelPlayer):
            conversions, arrived, values = buyers.convert(earned, start, end)
            player.record_conversions(impressions, arrived, values, (start + end) / 2)
            clicks = clicks + truth.worth(conversions).sum(-1)
        else:
            clicks = clicks + earned.sum(-1)
        regret = regret + np.vecdot(impressions, truth.gaps)
        even = even + (end - start) * truth.even_rates
        if end % batch == 0 or end == steps:
            player.update(truth.live, end)
        if end % stride == 0 or end == steps:
            marks.append((end, clicks, regret, even))
        progress((end - start) / steps)
    return Outcome(*(np.array(column, dtype=float).T for column in zip(*marks, strict=True)))


def _groups(worlds: Sequence[World]) -> Iterator[list[int]]:
    """Runs with a like number of ads, as the smaller worlds of a group are padded."""
    sizes = [len(ads_of(world)) for world in worlds]
    group: list[int] = []
    for run in sorted(range(len(worlds)), key=sizes.__getitem__):
        if group and (len(group) + 1) * sizes[run] > ADS_AT_ONCE:
            yield group
            group = []
        group.append(run)
    yield group
