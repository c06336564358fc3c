"""Reads a site in small steps while it serves. The order makes the parts fit together:

1. The streams' lengths. Only these impressions can be clicked after a restore, and 3 has them all.
2. What the policies learn from, which so never exceeds the totals.
3. The day rows, each at one instant. A restore derives every total from them.
4. The streams' bits, which so mark every view and click in 3.
5. The catalog, which so has every campaign in 3, and the caps that they were served under.
"""

import json
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

from adbandit.errors import UserError
from adbandit.store.backup.contents import Contents
from adbandit.store.backup.file import writing
from adbandit.store.backup.records import (
    STREAM_HEADER_BYTES,
    VERSION,
    Hash,
    Header,
    Marks,
    Record,
    Text,
)
from adbandit.store.backup.walk import each_key, read_bytes, read_hashes, read_matching
from adbandit.store.database import Database, Script
from adbandit.store.keys import Metric
from adbandit.store.replica import READ_CHANGES
from adbandit.store.site import check_format

READ_SOURCE = Script("read_source")
CATALOG_ATTEMPTS = 10
IMPRESSIONS = f"*:{Metric.IMPRESSIONS}"


async def take_backup(database: Database, namespace: str, path: Path) -> Contents:
    source = await database.run(READ_SOURCE, [database.keys.site])
    if not source:
        raise UserError("a restore of this site is under way, or was cut short")
    stored_format, timezone, click_window, *_ = source
    if stored_format is None:
        raise UserError(
            f"there is no site {namespace!r} to back up; check ADBANDIT_NAMESPACE, and "
            "ADBANDIT_REDIS_URL or ADBANDIT_DATA_DIR"
        )
    check_format(int(stored_format))
    header = Header(
        adbandit_backup=VERSION,
        format=stored_format,
        taken_at=datetime.now(UTC),
        namespace=namespace,
        timezone=timezone,
        click_window=click_window,
    )
    contents = Contents()
    with writing(path) as write:
        write(header)
        async for record in read_site(database):
            write(record)
            contents.add(record)
        if await database.run(READ_SOURCE, [database.keys.site]) != source:
            raise UserError("Redis or the site was replaced during the backup; run it again")
    return contents


async def read_site(database: Database) -> AsyncIterator[Record]:
    lengths = {}
    async for key in each_key(database, "stream:*"):
        [lengths[key]] = await database.call("BITFIELD_RO", key, "GET", "u32", 0)
    for part in _evidence(database), _days(database), _marks(database, lengths), _catalog(database):
        async for record in part:
            yield record


async def _evidence(database: Database) -> AsyncIterator[Record]:
    async for key in each_key(database, "preferences:*"):
        if text := await database.call("GET", key):
            yield Text(key=key.removeprefix(database.keys.prefix), text=text)
    for keys, fields in (
        ("hour:*", IMPRESSIONS),
        ("totals:*:", "delay:*[0-9]"),
        ("uncounted", "*"),
        ("day:*", f"*:{Metric.EVEN}"),
    ):
        async for record in read_matching(database, keys, fields):
            yield record


async def _days(database: Database) -> AsyncIterator[Record]:
    """A scan may repeat a day or a row, and a restore would add it to the totals again."""
    for day in sorted({key async for key in each_key(database, "day:*")}):
        seen: set[str] = set()
        async for page in read_hashes(database, [day], IMPRESSIONS):
            fields = {name: count for name, count in page.fields.items() if name[:-1] not in seen}
            seen.update(name[:-1] for name in fields)
            yield Hash(key=page.key, fields=fields)


async def _marks(database: Database, lengths: dict[str, int]) -> AsyncIterator[Record]:
    for key, impressions in lengths.items():
        if not impressions:
            continue
        stream = await read_bytes(database, key)
        expires = await database.call("PEXPIRETIME", key)
        if stream and expires > 0:
            name, bits = key.removeprefix(database.keys.prefix), stream[STREAM_HEADER_BYTES:]
            yield Marks(key=name, impressions=impressions, bits=bits, expires=expires)


async def _catalog(database: Database) -> AsyncIterator[Record]:
    """The edits made during the scan follow it, so that each one is there whole."""
    keys = database.keys
    for _ in range(CATALOG_ATTEMPTS):
        version = await database.call("HGET", keys.site, "version") or ""
        async for documents in database.scan(keys.catalog):
            yield Hash(key="catalog", fields=documents)
        _, *edits = await database.run(
            READ_CHANGES, [keys.site, keys.catalog, keys.changes], version
        )
        if edits:
            yield Hash(key="catalog", fields=json.loads(edits[0]))
            return
    raise UserError("the catalog changes faster than it can be read; run the backup again later")
