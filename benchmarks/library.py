"""The time and regret of `adbandit.Bandit`, beside River and MABWiser. Needs the group `rivals`."""

from argparse import ArgumentParser
from collections.abc import Callable
from random import Random
from time import process_time

import numpy as np
from mabwiser.mab import MAB, LearningPolicy
from river import bandit, proba

from adbandit import Bandit
from adbandit.evaluation.runner import simulate
from adbandit.evaluation.scenarios import Setting, generate
from adbandit.evaluation.schedule import Schedule
from adbandit.evaluation.scores import Estimate
from adbandit.evaluation.truth import ads_of
from adbandit.importers.worlds import World
from adbandit.policies import Thompson
from benchmarks.suite import print_heading, print_row

Library = tuple[Callable[[], str], Callable[[str, bool], object]]
"""How to select an ad, and how to update."""


def adbandit(ads: list[str], seed: int) -> Library:
    own = Bandit(ads, seed=seed)
    return lambda: own.select().ad, own.update


def river(ads: list[str], seed: int) -> Library:
    own = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=seed)
    return lambda: own.pull(ads), own.update


def mabwiser(ads: list[str], seed: int) -> Library:
    own = MAB(ads, LearningPolicy.ThompsonSampling(), seed=seed)
    own.fit([], [])
    return own.predict, lambda ad, clicked: own.partial_fit([ad], [int(clicked)])


def play(new: Callable[[list[str], int], Library], world: World, steps: int, seed: int) -> float:
    """The regret of one run, a step at a time."""
    (select, update), readers = new(ads_of(world), seed), Random(seed + 1)
    rates: dict[str, float] = {}
    changes, best, regret = world.changes[::-1], 0.0, 0.0
    for step in range(steps):
        if changes and changes[-1].step <= step:
            while changes and changes[-1].step <= step:
                change = changes.pop()
                rates[change.ad] = change.ctr or 0
            best = max(rates.values())
        ad = select()
        update(ad, readers.random() < rates[ad])
        regret += best - rates[ad]
    return regret


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    print_heading("Ads", "Steps", "adbandit, µs", "River, µs", "MABWiser, µs")
    for ads, steps in (10, 10_000), (10, 100_000), (1000, 2000):
        [world], times = generate("steady", Setting(Schedule(steps), rng, ads), 1), []
        for library in adbandit, river, mabwiser:
            # MABWiser's time for a step does not depend on how many there have been.
            timed, started = steps // 10 if library is mabwiser else steps, process_time()
            play(library, world, timed, seed=0)
            times.append(f"{(process_time() - started) / timed * 1e6:,.0f}")
        print_row(f"{ads:,}", f"{steps:,}", *times)
    print()
    print_heading("World", "Steps", "Regret of `Bandit`", "Regret in the simulator")
    for name, steps in ("paper", 10_000), ("steady", 100_000), ("drop", 100_000):
        worlds = generate(name, Setting(Schedule(steps), rng), given.runs)
        own = np.array([play(adbandit, world, steps, seed) for seed, world in enumerate(worlds)])
        simulated = simulate(Thompson(), worlds, Schedule(steps), seed=0).final_regret
        print_row(name, f"{steps:,}", *(f"{Estimate.mean(each):.0f}" for each in (own, simulated)))


if __name__ == "__main__":
    main()
