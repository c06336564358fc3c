"""`adbandit simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from adbandit.cli.options import (
    AdColumn,
    CampaignColumn,
    ClicksColumn,
    ImpressionsColumn,
    SlotColumn,
    finite,
)
from adbandit.errors import UserError

POLICIES = ["thompson", "classic-thompson", "random"]
STEPS = 100_000
MAX_RUNS = 100_000
MAX_UPDATES = 2_000_000
SCENARIOS = "steady, paper, headlines, catalog, needle, churn, drop, rise, switch, fatigue, season"


class ManyPolicies(TyperCommand):
    """Reads `--policy a b` as `--policy a --policy b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            if spelled_out[-2:-1] == ["--policy"] and not word.startswith("-"):
                spelled_out.append("--policy")
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def simulate(
    worlds: Annotated[Path | None, typer.Option(help="True rates from a worlds file.")] = None,
    counts: Annotated[Path | None, typer.Option(help="True rates from a counts file.")] = None,
    scenario: Annotated[str | None, typer.Option(help=f"Generated worlds: {SCENARIOS}.")] = None,
    policy: Annotated[
        list[str], typer.Option(help="One or more, such as thompson ucb:c=0.3.")
    ] = POLICIES,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**12,
            help="Impressions in a run.",
            show_default=f"{STEPS}, or a counts file's mean per slot",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=MAX_RUNS, help="Runs in each world.")] = 1,
    days: Annotated[
        float, typer.Option(min=0.001, max=3650, callback=finite, help="The length of a run.")
    ] = 14,
    delay: Annotated[
        float,
        typer.Option(min=0, max=10**12, callback=finite, help="A click's mean delay in steps."),
    ] = 0,
    batch: Annotated[
        int | None, typer.Option(min=1, help="Steps between updates.", show_default="steps / 1000")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw regret and reward in this PNG, SVG or PDF file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    ad_column: AdColumn = None,
    impressions_column: ImpressionsColumn = None,
    clicks_column: ClicksColumn = None,
    slot_column: SlotColumn = None,
    campaign_column: CampaignColumn = None,
) -> None:
    """Compare policies offline, on worlds whose true click rates are known."""
    import numpy as np

    from adbandit.cli.comparison import print_comparison, progress_bar
    from adbandit.cli.terminal import warn
    from adbandit.evaluation import runner
    from adbandit.evaluation.scenarios import Setting, generate
    from adbandit.evaluation.schedule import Schedule
    from adbandit.evaluation.scores import figures
    from adbandit.importers.counts import Columns, read_counts
    from adbandit.importers.worlds import read_worlds, worlds_from_counts
    from adbandit.policies import parse_policy

    if [worlds, counts, scenario].count(None) != 2:
        raise UserError("give one of --worlds FILE, --counts FILE or --scenario NAME")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    if plot and not plot.parent.is_dir():
        raise UserError(f"--plot {plot}: there is no folder {plot.parent}")
    policies = {text: parse_policy(text) for text in policy}

    if counts:
        names = Columns(ad_column, impressions_column, clicks_column, slot_column, campaign_column)
        rows = read_counts(counts, names, warn)
        truth = worlds_from_counts(rows)
        steps = steps or sum(row.impressions for row in rows) // len(truth)
    schedule = Schedule(steps or STEPS, days, delay, batch)
    if worlds:
        truth = read_worlds(worlds)
    elif scenario is not None:
        truth = generate(scenario, Setting(schedule, np.random.default_rng(seed)))
    if len(truth) * runs > MAX_RUNS:
        raise UserError(f"--runs: {len(truth)} worlds may have {MAX_RUNS:,} runs in all, at most")
    if schedule.updates > MAX_UPDATES:
        raise UserError(f"--batch: a run may have {MAX_UPDATES:,} updates at most; raise the batch")

    with progress_bar("Simulating") as progress:
        each = runner.part_of(progress, 1 / len(policies))
        outcomes = {
            text: runner.simulate(player, truth * runs, schedule, seed, each)
            for text, player in policies.items()
        }
    if as_json:
        print(json.dumps({"results": [{"policy": p, **figures(outcomes[p])} for p in policy]}))
    else:
        print(f"Worlds: {len(truth):,}. Runs in each: {runs:,}. Steps: {schedule.steps:,}.\n")
        print_comparison(outcomes)
    if plot:
        from adbandit.evaluation.plots import REGRET, REWARD, plot_curves

        plot_curves({str(policies[p]): o for p, o in outcomes.items()}, [REGRET, REWARD], plot)
