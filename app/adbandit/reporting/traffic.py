"""How a slot's impressions were shared among its ads, hour by hour."""

import asyncio
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from adbandit.catalog.days import HOUR
from adbandit.reporting.race import Race
from adbandit.server import AdServer
from adbandit.store.counts import Scope, read_hours


class Traffic(TypedDict):
    """From the first hour with an impression. `edges` are local times, one more than the hours."""

    edges: list[datetime]
    impressions: list[int]
    shares: dict[str, list[float]]
    """Of each charted ad; what they leave went to the others."""


async def read_traffic(server: AdServer, race: Race, hour_count: int) -> Traffic:
    served = [ad for ad in race.entrants if ad["impressions"]]
    if not served:
        return {"edges": [], "impressions": [], "shares": {}}
    names = [ad["name"] for ad in served]
    end = int(server.clock() // HOUR) + 1
    scope = Scope(race.view.bandit.slot_id, race.view.segment, names)
    counts = await read_hours(server.database, scope, range(end - hour_count, end))
    columns = {ad["name"]: names.index(ad["name"]) for ad in race.charted if ad["impressions"]}
    totals, shares = await asyncio.to_thread(_shares, counts[0], columns)
    hours = range(end - len(totals), end + 1) if totals else ()
    edges = [datetime.fromtimestamp(hour * HOUR, server.settings.zone) for hour in hours]
    return {"edges": edges, "impressions": totals, "shares": shares}


def _shares(
    impressions: NDArray[np.float32], columns: dict[str, int]
) -> tuple[list[int], dict[str, list[float]]]:
    totals = np.trim_zeros(impressions.sum(axis=1, dtype=np.int64), "f")
    recent = impressions[len(impressions) - len(totals) :]
    return totals.tolist(), {
        name: (recent[:, column] / np.maximum(totals, 1)).round(4).tolist()
        for name, column in columns.items()
    }
