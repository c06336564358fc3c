"""A study as a folder of CSV tables and figures."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from adbandit.evaluation.plots import CURVES, REWARD, SPREAD, plot_curves, plot_sweeps
from adbandit.evaluation.scores import figures
from adbandit.evaluation.study import Study


def write_results(study: Study, folder: Path) -> None:
    sweeps = [
        {
            "policy": sweep.policy.name,
            "parameter": sweep.parameter,
            "value": value,
            "mean_reward": rewards.mean(),
            "reward_std": rewards.std(),
        }
        for sweep in study.sweeps
        for value, rewards in zip(sweep.values, sweep.rewards, strict=True)
    ]
    policies = [{"policy": name, **figures(outcome)} for name, outcome in study.outcomes.items()]
    steps = [
        {"policy": name, "step": int(step), "mean_reward": mean, "reward_std": spread}
        for name, outcome in study.outcomes.items()
        for step, mean, spread in zip(
            outcome.steps, CURVES[REWARD](outcome), CURVES[SPREAD](outcome), strict=True
        )
    ]
    runs = [
        {"policy": name, "run": run, "clicks": int(clicks), "regret": regret}
        for name, outcome in study.outcomes.items()
        for run, (clicks, regret) in enumerate(
            zip(outcome.clicks[:, -1], outcome.final_regret, strict=True), 1
        )
    ]
    if sweeps:
        _write_table(sweeps, folder / "sweeps.csv")
    _write_table(runs, folder / "runs.csv")
    _write_table(policies, folder / "policies.csv")
    _write_table(steps, folder / "steps.csv")
    if sweeps:
        plot_sweeps(study.sweeps, folder / "sweeps.png")
    plot_curves(study.outcomes, [REWARD], folder / "reward.png")
    plot_curves(study.outcomes, [SPREAD], folder / "reward-std.png")


def _write_table(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
