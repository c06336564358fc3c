"""How the measuring commands show their progress, and compare what policies earned."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress as Bar

from adbandit.cli.terminal import print_table, warn
from adbandit.errors import UserError
from adbandit.evaluation.optimum import Profile, Result, Yardsticks, captured, fairness
from adbandit.evaluation.runner import Outcome, Progress
from adbandit.evaluation.scores import Estimate, figures
from adbandit.importers.sites import SiteWorld


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda done: bar.advance(task, done)


def print_comparison(outcomes: Mapping[str, Outcome], goal: str = "clicks") -> None:
    rows = []
    for policy, outcome in outcomes.items():
        clicks, even = outcome.clicks[:, -1], outcome.even_clicks[:, -1]
        summary = figures(outcome)
        rows.append(
            [
                policy,
                f"{Estimate.mean(clicks):,.0f}",
                f"{Estimate.ratio(clicks - even, even):+.1%}",
                f"{Estimate.mean(outcome.final_regret):,.1f}",
                f"{summary['regret_p95']:,.1f}",
                f"{summary['mean_reward']:.4g}",
            ]
        )
    headings = [goal, "over even rotation", "regret", "regret p95", "mean reward"]
    print_table(["policy"], headings, rows)
    print(f"\nMeans per run, ± a 95% interval. Regret is expected {goal} lost against the best ad.")


def solve(
    worlds: Sequence[SiteWorld],
    profile: Callable[[SiteWorld], Profile] = lambda _: np.ones_like,
    page_size: int = 1,
) -> list[Yardsticks] | None:
    """The worlds' yardsticks, or a warning that says why they have none."""
    try:
        yardsticks = [Yardsticks.of(world, profile(world), page_size) for world in worlds]
    except UserError as error:
        warn(str(error))
        return None
    if len({world.measure for world in yardsticks}) > 1:
        warn("some worlds are measured in revenue and some in clicks, so they are not compared")
        return None
    return yardsticks


def site_figures(
    worlds: Sequence[SiteWorld], results: Sequence[Result], yardsticks: Sequence[Yardsticks] | None
) -> dict[str, Any]:
    """What whole sites came to, as `--json` gives it. A figure that does not apply is None."""
    delivered = [part for pair in zip(worlds, results, strict=False) for part in _delivered(*pair)]
    found: dict[str, Any] = dict.fromkeys(
        ("measure", "result", "rotation", "best", "captured", "fairness")
    )
    if yardsticks:
        pairs = list(zip(results, yardsticks, strict=True))
        fair = [ratio for pair in pairs if (ratio := fairness(*pair)) is not None]
        found = {
            "measure": yardsticks[0].measure,
            "result": fmean(world.score(result) for result, world in pairs),
            "rotation": fmean(world.score(world.rotation) for world in yardsticks),
            "best": fmean(world.score(world.best) for world in yardsticks),
            "captured": captured(results, yardsticks),
            "fairness": fmean(fair) if fair else None,
        }
    return found | {
        "delivery": min(delivered, default=None),
        "worlds": [{name: own._asdict() for name, own in result.items()} for result in results],
    }


def _delivered(world: SiteWorld, result: Result) -> Iterator[float]:
    """The part of its goal that each paced campaign had; of two goals, the nearer counts."""
    for name, campaign in world.booked(start=1e9).items():
        own = result[name]
        goals = [(own.impressions, campaign.max_impressions), (own.spend, campaign.budget)]
        if campaign.pacing == "even":
            yield max((reached / goal for reached, goal in goals if goal), default=1)


def site_lines(found: Mapping[str, Any]) -> list[tuple[str, str]]:
    lines = [
        (str(found["measure"]).capitalize(), "result", "{:,.0f} a world"),
        ("  rotation", "rotation", "{:,.0f} expected"),
        ("  best possible", "best", "{:,.0f} expected"),
        ("Captured", "captured", "{:.0%} of the possible gain"),
        ("Fairness", "fairness", "{:.2f} times rotation's click rate, for the worst-off sponsor"),
        ("Delivery", "delivery", "{:.1%} of its goal, for the campaign furthest short"),
    ]
    return [
        (label, form.format(found[key])) for label, key, form in lines if found[key] is not None
    ]
