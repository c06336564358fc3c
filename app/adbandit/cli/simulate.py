"""`adbandit simulate`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from adbandit.cli.options import (
    AdColumn,
    CampaignColumn,
    ClicksColumn,
    GoalOption,
    ImpressionsColumn,
    Plugins,
    SlotColumn,
    finite,
)
from adbandit.errors import UserError

POLICIES = ["thompson", "classic-thompson", "random"]
SITE_POLICIES = ["thompson", "random"]
STEPS = 100_000
MAX_RUNS = 100_000
MAX_UPDATES = 2_000_000
SCENARIOS = (
    "steady, paper, headlines, catalog, needle, churn, drop, rise, switch, fatigue, season, "
    "twins, swings, wobble, families, strangers, shop, clickbait, reversal"
)
SITE_SCENARIOS = (
    "typical-promos, typical-sponsors, typical-mixed, promos, alike, sponsors, overlap, budgets, "
    "mixed"
)
DAYS = 14
FOR_SITES = "Whole sites"


class TrafficShape(StrEnum):
    EVEN = "even"
    DAY_AND_NIGHT = "day-and-night"
    FALLING = "falling"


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
    sites: Annotated[Path | None, typer.Option(help="Whole sites from a file.")] = None,
    scenario: Annotated[
        str | None,
        typer.Option(help=f"Generated slots: {SCENARIOS}. Generated sites: {SITE_SCENARIOS}."),
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="One or more, such as thompson ucb:c=0.3.",
            show_default=f"{' '.join(POLICIES)}; for sites, {' '.join(SITE_POLICIES)}",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**12,
            help="Impressions in a run. A site is scaled to them.",
            show_default=f"{STEPS}, a counts file's mean per slot, or a site's own",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=MAX_RUNS, help="Runs in each world.")] = 1,
    days: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=3650,
            callback=finite,
            help="The length of a run.",
            show_default=f"{DAYS}, or a site's own",
        ),
    ] = None,
    delay: Annotated[
        float,
        typer.Option(min=0, max=10**12, callback=finite, help="A click's mean delay in steps."),
    ] = 0,
    batch: Annotated[
        int | None,
        typer.Option(
            min=1, help="Steps between updates.", show_default="steps / 1000; for sites, 336 plans"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw regret and reward in this PNG, SVG or PDF file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    goal: GoalOption = "clicks",
    conversion_hours: Annotated[
        float, typer.Option(min=0, max=10**5, callback=finite, help="A conversion's mean delay.")
    ] = 24,
    page_size: Annotated[
        int, typer.Option(min=1, max=20, help="Slots on a page.", rich_help_panel=FOR_SITES)
    ] = 1,
    traffic: Annotated[
        TrafficShape,
        typer.Option(
            help="How requests arrive; falling loses a third halfway.", rich_help_panel=FOR_SITES
        ),
    ] = TrafficShape.EVEN,
    click_rate: Annotated[
        float | None,
        typer.Option(
            min=1e-5,
            max=0.5,
            callback=finite,
            help="The mean click rate of generated sites.",
            show_default="0.0086",
            rich_help_panel=FOR_SITES,
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Write the sites to this file, and stop.", rich_help_panel=FOR_SITES),
    ] = None,
    plugins: Plugins = None,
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
    from adbandit.policies import load_plugin, parse_policy

    for path in plugins or ():
        load_plugin(path)
    if [worlds, counts, sites, scenario].count(None) != 3:
        raise UserError("give one of --worlds FILE, --counts FILE, --sites FILE or --scenario NAME")
    whole_sites = sites or scenario in SITE_SCENARIOS.split(", ")
    policy = policy or (SITE_POLICIES if whole_sites else POLICIES)
    policies = {text: parse_policy(text) for text in policy}
    if whole_sites:
        from adbandit.cli import simulate_sites

        _refuse("for whole sites", plot=plot, goal=goal != "clicks")
        if sites:
            _refuse("for a file of sites", days=days, click_rate=click_rate)
        chosen = simulate_sites.load(sites or str(scenario), seed, steps, days, click_rate)
        if save:
            simulate_sites.save(chosen, save)
        else:
            setup = simulate_sites.Setup(
                runs, seed, delay, batch, page_size, traffic, plugins or []
            )
            simulate_sites.compare(chosen, policies, setup, as_json)
        return
    if scenario is not None and scenario not in SCENARIOS.split(", "):
        raise UserError(f"unknown scenario {scenario!r}: choose from {SCENARIOS}, {SITE_SCENARIOS}")
    _refuse("for single slots", page_size=page_size > 1, traffic=traffic != TrafficShape.EVEN)
    _refuse("for single slots", click_rate=click_rate, save=save)
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
    if plot and not plot.parent.is_dir():
        raise UserError(f"--plot {plot}: there is no folder {plot.parent}")

    if counts:
        names = Columns(ad_column, impressions_column, clicks_column, slot_column, campaign_column)
        rows = read_counts(counts, names, warn)
        truth = worlds_from_counts(rows)
        steps = steps or sum(row.impressions for row in rows) // len(truth)
    schedule = Schedule(steps or STEPS, days or DAYS, delay, batch, goal, conversion_hours)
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
        print_comparison(outcomes, goal)
    if plot:
        from adbandit.evaluation.plots import REGRET, REWARD, plot_curves

        plot_curves({str(policies[p]): o for p, o in outcomes.items()}, [REGRET, REWARD], plot)


def _refuse(purpose: str, **options: object) -> None:
    for name, given in options.items():
        if given:
            raise UserError(f"--{name.replace('_', '-')} is not {purpose}")
