"""Counts on their way to the totals and the hourly counts.

Every count belongs in four of those: its slot's and its segment's, for all time and for its hour.
A commit adds it to one field of the hash `pending` instead, `HOUR:SLOT:SEGMENT:CAMPAIGN:AD:METRIC`,
and whoever is about to read them calls `fold` first. The busier a site, the more counts share a
field by then.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from adbandit.store.batch import HOUR_TTL
from adbandit.store.database import ADDITIONS_PER_CALL, FIELDS_PER_CALL, Database, RedisAway, Script
from adbandit.store.keys import FORMAT, Keys, Metric

FOLD = Script("fold")

Group = tuple[str, str, str]
"""The pending fields of one slot, hour and segment are a group."""


async def fold(database: Database, slot_id: str | None = None) -> None:
    """Bring the site's, or one slot's, totals and hourly counts up to now.

    Any number of processes may do so at once. A Redis that takes no writes is left as it is.
    """
    groups: dict[Group, list[str]] = {}
    match = f"*:{slot_id}:*" if slot_id else "*"
    async for chunk in database.scan(database.keys.pending, match, FIELDS_PER_CALL):
        for name in chunk:
            hour, slot, segment, field = name.split(":", 3)
            groups.setdefault((slot, hour, segment), []).append(field)
    with suppress(RedisAway):
        for step in _steps(groups):
            keys, contents = _encode(database.keys, step)
            await database.run(FOLD, keys, to_json(contents))


def _steps(groups: Mapping[Group, list[str]]) -> Iterator[dict[Group, set[str]]]:
    """Split the fields into calls. A slot's groups stay together, as they share counters.

    An ad's impressions move with any other count of it, so its clicks never get there first.
    """
    step: dict[Group, set[str]] = {}
    size, impressions = 0, Metric.IMPRESSIONS.value
    for group in sorted(groups):
        for start in range(0, len(groups[group]), ADDITIONS_PER_CALL):
            fields = groups[group][start : start + ADDITIONS_PER_CALL]
            step[group] = {*fields, *[field[:-1] + impressions for field in fields]}
            size += len(fields)
            if size >= ADDITIONS_PER_CALL:
                yield step
                step, size = {}, 0
    if step:
        yield step


def _encode(keys: Keys, step: Mapping[Group, set[str]]) -> tuple[list[str], dict[str, Any]]:
    """Return fold.lua's keys and argument.

    Each group has its fields' prefix, the fields, the keys for spend, and the keys for all else.
    """
    indexes = {keys.site: 1, keys.pending: 2}
    groups, expiring = [], set()

    def index(key: str) -> int:
        return indexes.setdefault(key, len(indexes) + 1)

    for (slot_id, hour, segment), fields in step.items():
        scopes = {"", segment}
        hours = [index(keys.hour(slot_id, scope, int(hour))) for scope in scopes]
        totals = [index(keys.totals(slot_id, scope)) for scope in scopes]
        groups.append((f"{hour}:{slot_id}:{segment}:", fields, hours, hours + totals))
        expiring.update(hours)
    contents = {"groups": groups, "hours": expiring, "hour_ttl": str(HOUR_TTL)}
    return list(indexes), contents | {"format": str(FORMAT)}
