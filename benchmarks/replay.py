"""How often the intervals of `adbandit replay` cover the truth, and how long a large log takes."""

import resource
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from adbandit import Bandit
from adbandit.evaluation.replay import estimate, replay_slot
from adbandit.importers.decisions import SlotLog
from adbandit.inference.tally import Floats
from adbandit.policies import parse_policy
from adbandit.runtime.throwaway import COMMAND
from benchmarks.suite import print_heading, print_row

ADS, ROWS, BATCH = 10, 20_000, 500
LOGGERS = ["random", "epsilon-greedy", "thompson"]
TARGETS = ["random", "epsilon-greedy", "thompson"]


def simulated_log(policy: str, rates: Floats, rng: np.random.Generator) -> SlotLog:
    ads = [f"ad{number}" for number in range(ADS)]
    bandit, batches = Bandit(ads, policy), []
    for _ in range(ROWS // BATCH):
        chances = np.array(list(bandit.probabilities().values()))
        ad = rng.choice(ADS, BATCH, p=chances)
        clicked = rng.random(BATCH) < rates[ad]
        counts = (np.bincount(each, minlength=ADS).tolist() for each in (ad, ad[clicked]))
        bandit.update_counts(dict(zip(ads, zip(*counts, strict=True), strict=True)))
        batches.append((ad, chances[ad], clicked * 1.0))
    ad, probability, reward = map(np.concatenate, zip(*batches, strict=True))
    return SlotLog(ads, [list(range(ADS))], ad, 0 * ad, 0 * ad, probability, reward)


def coverage(runs: int) -> None:
    """The truth is what the replayed policy's own choices earn at the true rates."""
    rng = np.random.default_rng(0)
    print_heading("Logged by", "Replayed", "Covered", "Answered", "Of those, covered", "Width")
    for logger in LOGGERS:
        found: dict[str, list[tuple[bool, bool, float]]] = {target: [] for target in TARGETS}
        for _ in range(runs):
            rates = 0.02 * rng.lognormal(0, 0.5, ADS)
            log = simulated_log(logger, rates, rng)
            for target, own in found.items():
                replayed = replay_slot(parse_policy(target), log, growth=0.2)
                truth = float(replayed.traffic @ rates) / ROWS
                result = estimate([replayed], log.reward)
                width = (result.high - result.low) / truth
                own.append((result.low <= truth <= result.high, result.doubt is None, width))
        for target, own in found.items():
            covered, answered, widths = map(np.array, zip(*own, strict=True))
            parts = (f"{each.mean():.0%}" for each in (covered, answered, covered[answered]))
            print_row(logger, target, *parts, f"{np.median(widths[answered]):.0%}")


def speed(rows: int) -> None:
    """A log with every column of an export: 6 slots, 6 segments and 10 ads."""
    rng = np.random.default_rng(0)
    rivals = " ".join(f"shop{ad // 2}/ad{ad}" for ad in range(ADS))
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "log.csv")).open("w") as file:
            file.write("id,time,slot,segment,campaign_id,ad_id,policy,holdout,probability,rivals,")
            file.write("viewed,clicked,conversions,value\n")
            for row, (slot, segment, ad) in enumerate(rng.integers([6, 6, ADS], size=(rows, 3))):
                file.write(
                    f"{row},2026-03-01T00:00:00.{row:06}Z,slot{slot},part{segment},shop{ad // 2},"
                    f"ad{ad},random,false,0.1,{rivals},true,{rng.random() < 0.004 * ad},0,0\n"
                )
        subprocess.run([*COMMAND, "replay", path], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = used.ru_utime + used.ru_stime
    print(f"\n{rows:,} rows took {seconds:.1f} s of CPU and {used.ru_maxrss / 1024:,.0f} MB.")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    if given.runs:
        coverage(given.runs)
    if given.rows:
        speed(given.rows)


if __name__ == "__main__":
    main()
