"""`adbandit loadtest`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adbandit.cli.options import (
    AdColumn,
    CampaignColumn,
    ClicksColumn,
    GoalOption,
    ImpressionsColumn,
    SlotColumn,
    finite,
)
from adbandit.errors import UserError

if TYPE_CHECKING:
    from adbandit.importers.sites import SiteWorld
    from adbandit_loadtest.ledger import Ledger
    from adbandit_loadtest.outcome import Line, Outcome
    from adbandit_loadtest.run import Workload
    from adbandit_loadtest.site import WholeSite
    from adbandit_loadtest.visitors import Traffic

BUILT_IN_RATES = [0.01, 0.015, 0.02, 0.03, 0.05]
SLOTS, REQUESTS, SECONDS = 5, 100_000, 60
SITE_RATE = 1500
# With less than this part of a site's requests sent, its yardsticks do not apply.
COMPLETE = 0.99


def loadtest(
    counts: Annotated[Path | None, typer.Option(help="True rates from a counts file.")] = None,
    worlds: Annotated[Path | None, typer.Option(help="True rates from a worlds file.")] = None,
    sites: Annotated[
        Path | None, typer.Option(help="Whole sites from a file, one after another.")
    ] = None,
    slots: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=2000,
            help="Use the file's first slots or worlds, this many at most.",
            show_default=f"{SLOTS}, or all sites",
        ),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="Such as ucb:c=0.3.", show_default="the service's")
    ] = None,
    requests: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            help="End after this many visits. A site is scaled to them.",
            show_default=f"{REQUESTS}, or a site's own",
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            max=86_400,
            callback=finite,
            help="End after this long. A site's days are squeezed into it.",
            show_default=f"{SECONDS}, or as a site needs",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            callback=finite,
            help="Visits a second.",
            show_default=f"full speed, or {SITE_RATE} for a site",
        ),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=1000, help="Visits at a time.")] = 32,
    click_delay: Annotated[
        float, typer.Option(min=0, max=3600, callback=finite, help="Mean seconds before a click.")
    ] = 0.1,
    goal: GoalOption = "clicks",
    conversion_delay: Annotated[
        float,
        typer.Option(min=0, max=3600, callback=finite, help="Mean seconds before a conversion."),
    ] = 1,
    repeats: Annotated[
        float, typer.Option(min=0, max=1, callback=finite, help="The share of events sent twice.")
    ] = 0.1,
    seed: Annotated[int, typer.Option(help="Seeds the visitors, not the service.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
    ad_column: AdColumn = None,
    impressions_column: ImpressionsColumn = None,
    clicks_column: ClicksColumn = None,
    slot_column: SlotColumn = None,
    campaign_column: CampaignColumn = None,
) -> None:
    """Send simulated visitors to the running service, then check its counts."""
    from adbandit.cli.terminal import warn
    from adbandit.importers.counts import Columns, read_counts
    from adbandit.importers.sites import read_sites
    from adbandit.importers.worlds import RateChange, World, read_worlds, worlds_from_counts
    from adbandit.policies import parse_policy
    from adbandit_loadtest.audience import Sales
    from adbandit_loadtest.outcome import Regret
    from adbandit_loadtest.slots import SeparateSlots
    from adbandit_loadtest.visitors import Traffic

    if [counts, worlds, sites].count(None) < 2:
        raise UserError("give only one of --counts, --worlds and --sites")
    settings = parse_policy(policy).model_dump() if policy else None
    traffic = Traffic(
        requests or REQUESTS, seconds or SECONDS, rate, concurrency, click_delay, repeats, seed=seed
    )
    if sites:
        if goal != "clicks":
            raise UserError("--goal is not for whole sites")
        sized = [_sized(world, requests, seconds, rate) for world in read_sites(sites)[:slots]]
        _test_sites(sized, traffic, settings, as_json)
        return
    if counts:
        names = Columns(ad_column, impressions_column, clicks_column, slot_column, campaign_column)
        truth = worlds_from_counts(read_counts(counts, names, warn))
    elif worlds:
        truth = read_worlds(worlds)
    else:
        truth = [World("built-in", [RateChange(0, str(ctr), ctr) for ctr in BUILT_IN_RATES])]
    truth = truth[: slots or SLOTS]
    rates = [[(c.step, c.ad, c.ctr) for c in world.changes] for world in truth]
    # An ad's sales are those of its first row.
    sales = [{c.ad: Sales(c.cvr, c.value) for c in world.changes[::-1]} for world in truth]
    traffic = replace(traffic, conversion_delay=conversion_delay)
    workload = SeparateSlots(rates, traffic, settings, goal, sales if goal != "clicks" else ())
    ledger, outcome = _run([workload])
    regret = Regret.of(ledger, goal)
    _finish(outcome, asdict(regret), regret.lines(outcome), as_json)


def _sized(
    world: "SiteWorld", requests: int | None, seconds: float | None, rate: float | None
) -> "tuple[SiteWorld, float]":
    """The world as it is to be run, and its seconds."""
    if seconds and rate:
        if requests:
            raise UserError("with --sites, give at most two of --requests, --seconds and --rate")
        requests = max(round(seconds * rate), 1)
    world = world.scaled(requests) if requests else world
    return world, seconds or max(world.requests / (rate or SITE_RATE), 1)


def _test_sites(
    sized: "list[tuple[SiteWorld, float]]",
    traffic: "Traffic",
    policy: dict[str, Any] | None,
    as_json: bool,
) -> None:
    from adbandit.cli.comparison import site_figures, site_lines, solve
    from adbandit.cli.terminal import warn
    from adbandit.evaluation.optimum import Totals

    workloads = [_workload(world, seconds, traffic, policy) for world, seconds in sized]
    worlds = [world for world, _ in sized]
    yardsticks = solve(worlds)
    if (minutes := sum(seconds for _, seconds in sized) / 60) > 10:
        warn(f"this will take {minutes:,.0f} minutes; --requests and --slots make it shorter")
    _, outcome = _run(list(workloads))
    planned = sum(world.requests for world in worlds)
    if outcome.selects < COMPLETE * planned:
        warn(
            f"only {outcome.selects:,} of {planned:,} requests were sent, so there is no "
            "comparison with rotation; allow more --seconds, or fewer --requests"
        )
        yardsticks = None
    results = [{name: Totals(*own) for name, own in each.results.items()} for each in workloads]
    figures = site_figures(worlds, [result for result in results if result], yardsticks)
    _finish(outcome, figures, site_lines(figures), as_json)


def _workload(
    world: "SiteWorld", seconds: float, traffic: "Traffic", policy: dict[str, Any] | None
) -> "WholeSite":
    from adbandit_loadtest.site import Site, WholeSite

    def campaigns(start: float) -> dict[str, Any]:
        booked = world.booked(start, day=seconds / world.days)
        return {
            name: campaign.model_dump(mode="json", exclude_none=True)
            for name, campaign in booked.items()
        }

    slots = {
        name: {"segments": list(parts), "policy": policy} for name, parts in world.traffic.items()
    }
    swings = {
        slot: [(day / world.days, factor) for day, factor in enumerate(factors)]
        for slot, factors in (world.swings or {}).items()
    }
    site = Site(slots, campaigns, world.traffic, world.rates, swings)
    return WholeSite(site, replace(traffic, requests=world.requests, seconds=seconds))


def _run(workloads: "list[Workload]") -> "tuple[Ledger, Outcome]":
    import uvloop

    from adbandit.cli.client import Client
    from adbandit_loadtest.outcome import Outcome
    from adbandit_loadtest.run import run
    from adbandit_loadtest.service import ServiceError

    client = Client()
    client.get("/admin/slots")  # A wrong address or key is explained before anything starts.
    try:
        ledger, mismatches = uvloop.run(run(client.url, client.key, workloads))
    except ServiceError as error:
        raise UserError(str(error)) from None
    return ledger, Outcome.of(ledger, mismatches)


def _finish(
    outcome: "Outcome", figures: dict[str, Any], lines: "list[Line]", as_json: bool
) -> None:
    from rich.console import Console

    if as_json:
        print(json.dumps(asdict(outcome) | figures, indent=2))
    else:
        Console().print(outcome.table(lines))
    if outcome.mismatches:
        raise UserError("the service's counts differ from the visitors' own")
    if not outcome.impressions:
        raise UserError("no impression was counted, so there was nothing to check")
