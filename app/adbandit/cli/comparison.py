"""What `simulate` and `study` show: a progress bar, then a table of policies."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Bar

from adbandit.cli.terminal import print_table
from adbandit.evaluation.runner import Outcome, Progress
from adbandit.evaluation.scores import Estimate, figures


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda done: bar.advance(task, done)


def print_comparison(outcomes: Mapping[str, Outcome]) -> None:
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
    headings = ["clicks", "over even rotation", "regret", "regret p95", "mean reward"]
    print_table(["policy"], headings, rows)
    print("\nMeans per run, ± a 95% interval. Regret is expected clicks lost against the best ad.")
