"""`adbandit import-history`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adbandit.cli.options import (
    AdColumn,
    CampaignColumn,
    ClicksColumn,
    ImpressionsColumn,
    SlotColumn,
)
from adbandit.errors import UserError

if TYPE_CHECKING:
    from adbandit.importers.history import Match


def import_history(
    file: Annotated[
        Path, typer.Argument(help="A CSV or Excel report of impressions and clicks by ad.")
    ],
    slot: Annotated[
        str | None, typer.Option(metavar="ID", help="The slot that the counts belong to.")
    ] = None,
    campaign: Annotated[
        str | None, typer.Option(metavar="ID", help="Match only this campaign's ads.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the matches.")] = False,
    ad_column: AdColumn = None,
    impressions_column: ImpressionsColumn = None,
    clicks_column: ClicksColumn = None,
    slot_column: SlotColumn = None,
    campaign_column: CampaignColumn = None,
) -> None:
    """Start learning from another tool's report, matching its ads by id or title."""
    from adbandit.cli.client import Client
    from adbandit.cli.terminal import warn
    from adbandit.importers.counts import Columns, read_counts
    from adbandit.importers.history import histories, into_slot, match_rows

    columns = Columns(ad_column, impressions_column, clicks_column, slot_column, campaign_column)
    rows = read_counts(file, columns, warn)
    client = Client()
    campaigns = _candidates(client.get("/admin/campaigns"), campaign)
    matches = match_rows(into_slot(rows, slot) if slot else rows, campaigns)
    _print_matches(matches)
    if not (imported := histories(matches)):
        raise UserError(f"{file}: no row matched an ad, so nothing was imported")
    for slot_id, entries in imported.items():
        path = f"/admin/slots/{slot_id}/history"
        # What earlier files brought for the slot's other ads stays.
        before = _by_ad(client.get(path))
        after = before | _by_ad(entries)
        if after != before and not dry_run:
            client.send("PUT", path, json=list(after.values()))
        verdict = "unchanged" if after == before else "would change" if dry_run else "imported"
        print(f"Slot {slot_id}: {verdict}.")


def _candidates(campaigns: list[dict[str, Any]], only: str | None) -> list[dict[str, Any]]:
    if only is None:
        found = [campaign for campaign in campaigns if campaign["status"] != "archived"]
    else:
        found = [campaign for campaign in campaigns if campaign["id"] == only]
    if not found:
        missing = f"no campaign {only!r}" if only else "no campaigns"
        raise UserError(f"the service has {missing}; create the ads first, with `adbandit apply`")
    return found


def _by_ad(entries: list[dict[str, Any]]) -> dict[tuple[str, str], dict[str, Any]]:
    return {(entry["campaign_id"], entry["ad_id"]): entry for entry in entries}


def _print_matches(matches: "list[Match]") -> None:
    from adbandit.cli.terminal import print_table

    rows = []
    for match in matches:
        row, place = match.row, match.placement
        result = f"not matched: {match.reason}"
        if place:
            result = f"{place.campaign_id}/{place.ad_id} in {place.slot}"
        rows.append([row.ad, f"{row.impressions:,}", f"{row.clicks:,}", result])
    print_table(["In the file"], ["Impressions", "Clicks"], rows, remark="Ad")
    matched = sum(match.placement is not None for match in matches)
    print(f"\n{matched:,} of {len(matches):,} matched.")
