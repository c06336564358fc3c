"""The gradient policy's preferences, which the workers share.

They are stored with the totals that they have learned from. So when two workers write at once,
neither step is lost or taken twice: the next reader goes on from whichever write came last.
"""

import numpy as np
from pydantic_core import from_json, to_json

from adbandit.policies import Floats, Tally
from adbandit.store.counts import Scope
from adbandit.store.database import Database


async def read_preferences(database: Database, scope: Scope, total: Tally) -> tuple[Floats, Tally]:
    """The preferences and the totals behind them. An ad without one starts at 0, from `total`."""
    text = await database.call("GET", database.keys.preferences(scope.slot_id, scope.segment))
    stored = from_json(text or "{}")
    rows = [
        stored.get(ad, (0.0, impressions, clicks))
        for ad, impressions, clicks in zip(scope.ads, total.impressions, total.clicks, strict=True)
    ]
    preferences, impressions, clicks = np.array(rows, dtype=float).reshape(-1, 3).T
    return preferences, Tally(impressions, clicks)


async def write_preferences(
    database: Database, scope: Scope, preferences: Floats, learned_from: Tally
) -> None:
    rows = np.stack([preferences, learned_from.impressions, learned_from.clicks], axis=1).tolist()
    key = database.keys.preferences(scope.slot_id, scope.segment)
    await database.call("SET", key, to_json(dict(zip(scope.ads, rows, strict=True))))
