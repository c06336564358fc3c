"""How a slot's impressions were shared among its ads, hour by hour."""

import asyncio
from datetime import datetime

from typing_extensions import TypedDict

from adbandit.catalog.days import HOUR
from adbandit.inference.review import Entries
from adbandit.inference.tally import Floats, sum_by
from adbandit.reporting.standings import Standings
from adbandit.server import AdServer
from adbandit.store.learning import read_hours


class Traffic(TypedDict):
    """From the first hour with an impression. `edges` are local times, one more than the hours."""

    edges: list[datetime]
    impressions: list[int]
    shares: dict[str, list[float]]
    """Of each charted ad; what they leave went to the others."""


async def read_traffic(server: AdServer, standings: Standings, hour_count: int) -> Traffic:
    served = [ad for ad in standings.entrants if ad["impressions"]]
    if not served:
        return {"edges": [], "impressions": [], "shares": {}}
    names = [ad["name"] for ad in served]
    end = int(server.clock() // HOUR) + 1
    view, first = standings.view, end - hour_count
    entries = await read_hours(
        server.database, view.ads.slot_id, [view.segment], names, range(first, end)
    )
    columns = {ad["name"]: names.index(ad["name"]) for ad in standings.charted if ad["impressions"]}
    totals, shares = await asyncio.to_thread(_shares, entries, end, columns)
    hours = range(end - len(totals), end + 1) if totals else ()
    edges = [datetime.fromtimestamp(hour * HOUR, server.settings.zone) for hour in hours]
    return {"edges": edges, "impressions": totals, "shares": shares}


def _shares(
    entries: Entries, end: int, columns: dict[str, int]
) -> tuple[list[int], dict[str, list[float]]]:
    first, impressions = entries.hour.min(initial=end), entries.counts.impressions

    def by_hour(counts: Floats) -> Floats:
        return sum_by(entries.hour - first, counts, end - first)

    totals = by_hour(impressions)
    return totals.astype(int).tolist(), {
        name: (by_hour(impressions * (entries.cell == column)) / totals.clip(min=1))
        .round(4)
        .tolist()
        for name, column in columns.items()
    }
