"""`adbandit loadtest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from adbandit.cli.columns import (
    AdColumn,
    CampaignColumn,
    ClicksColumn,
    ImpressionsColumn,
    SlotColumn,
)
from adbandit.cli.options import finite
from adbandit.errors import UserError

BUILT_IN_RATES = [0.01, 0.015, 0.02, 0.03, 0.05]


def loadtest(
    counts: Annotated[Path | None, typer.Option(help="True rates from a counts file.")] = None,
    worlds: Annotated[Path | None, typer.Option(help="True rates from a worlds file.")] = None,
    slots: Annotated[
        int, typer.Option(min=1, max=2000, help="Use the file's first slots, this many at most.")
    ] = 5,
    policy: Annotated[
        str | None, typer.Option(help="Such as ucb:c=0.3.", show_default="the service's")
    ] = None,
    requests: Annotated[
        int, typer.Option(min=1, max=10**9, help="End after this many visits, over all slots.")
    ] = 100_000,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=86_400, callback=finite, help="End after this long.")
    ] = 60,
    rate: Annotated[
        float | None,
        typer.Option(min=0.01, callback=finite, help="Visits a second.", show_default="full speed"),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=1000, help="Visits at a time.")] = 32,
    click_delay: Annotated[
        float, typer.Option(min=0, max=3600, callback=finite, help="Mean seconds before a click.")
    ] = 0.1,
    repeats: Annotated[
        float, typer.Option(min=0, max=1, callback=finite, help="The share of clicks sent twice.")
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
    import uvloop
    from rich.console import Console

    from adbandit.cli.client import Client
    from adbandit.importers.counts import Columns, read_counts
    from adbandit.importers.worlds import Change, World, read_worlds, worlds_from_counts
    from adbandit.policies import parse_policy
    from adbandit_loadtest.printing import outcome_table
    from adbandit_loadtest.replay import replay
    from adbandit_loadtest.service import ServiceError
    from adbandit_loadtest.visitors import Traffic

    columns = Columns(ad_column, impressions_column, clicks_column, slot_column, campaign_column)
    if counts and worlds:
        raise UserError("give --counts or --worlds, not both")
    if counts:
        truth = worlds_from_counts(read_counts(counts, columns))
    elif worlds:
        truth = read_worlds(worlds)
    else:
        truth = [World("built-in", [Change(0, str(ctr), ctr) for ctr in BUILT_IN_RATES])]
    rates = [[(c.step, c.ad, c.ctr) for c in world.changes] for world in truth[:slots]]
    settings = parse_policy(policy).model_dump() if policy else None
    traffic = Traffic(requests, seconds, rate, concurrency, click_delay, repeats, seed=seed)
    client = Client()
    client.get("/admin/slots")  # A wrong address or key is explained before anything starts.
    try:
        outcome = uvloop.run(replay(client.url, client.key, rates, traffic, settings))
    except ServiceError as error:
        raise UserError(str(error)) from None
    if as_json:
        print(json.dumps(asdict(outcome), indent=2))
    else:
        Console().print(outcome_table(outcome))
    if outcome.mismatches:
        raise UserError("the service's counts differ from the visitors' own")
    if not outcome.impressions:
        raise UserError("no impression was counted, so there was nothing to check")
