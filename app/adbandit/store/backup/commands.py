"""The Redis commands that put a record back, and how they are sent to a closed site."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from zoneinfo import ZoneInfo

from adbandit.catalog.catalog import Catalog
from adbandit.errors import UserError
from adbandit.store.backup.records import NEVER, STREAM_HEADER, Hash, Marks, Record, Text
from adbandit.store.database import Argument, Database, Script
from adbandit.store.documents import ACCESS, KEYRING, limit_fields, read_into
from adbandit.store.events import EVENT_KINDS
from adbandit.store.keys import SCHEMA, Backup, Keys, Metric, ad_name
from adbandit.store.migrations import NO_CHANGES

STEP = Script("restore_step")
COMMANDS_PER_STEP = 1000
BYTES_PER_STEP = 1 << 20

Command = tuple[str, str, *tuple[Argument, ...]]
"""Its name, its key and its arguments."""


def rebuild(record: Record, keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """Also the counters and limits that follow from the record.

    Raises ValueError, TypeError or LookupError for a record that no backup would hold.
    """
    key = keys.prefix + record.key
    name, _, rest = record.key.partition(":")
    kind = SCHEMA[name]
    is_copy = kind.backup in (Backup.EARLY, Backup.LATE) or name == "day"
    match record:
        case Marks() if name == "stream":
            key = keys.stream(rest.partition(":")[0])
            yield "SET", key, STREAM_HEADER.pack(record.impressions, record.width) + record.bits
        case Hash() if name == "catalog":
            yield from _documents(record.fields, keys, zone)
        case Text() if is_copy and kind.type == "string":
            yield "SET", key, record.text
        case Hash() if is_copy and kind.type == "hash":
            for field, value in record.fields.items():
                yield "HSET", key, field, int(value) if kind.counts else value
            if name == "day":
                yield from _totals(rest, record.fields, keys)
        case Hash() if is_copy and kind.type == "zset":
            for member, score in record.fields.items():
                yield "ZADD", key, int(score), member
        case _:
            raise ValueError(f"no {record.kind} belongs at {record.key}")
    if record.expires != NEVER:
        yield "PEXPIREAT", key, record.expires


def _documents(documents: dict[str, str], keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """All but the keyring and the named keys, which a restore settles for itself."""
    catalog = Catalog()
    read_into(catalog, documents, zone)
    for name, document in documents.items():
        if name not in (KEYRING, ACCESS):
            yield "HSET", keys.catalog, name, document
    for booking in catalog.bookings.values():
        yield "HSET", keys.delivery(booking.id), *limit_fields(booking)


def _totals(day: str, rows: dict[str, str], keys: Keys) -> Iterator[Command]:
    sums: Counter[tuple[str, str]] = Counter()
    events = {kind.metric for kind in EVENT_KINDS.values()} | {Metric.VALUE}
    for field, text in rows.items():
        slot_id, segment, campaign_id, ad_id, letter = field.split(":")
        metric, count, delivery = Metric(letter), int(text), keys.delivery(campaign_id)
        if metric is not Metric.EVEN:
            sums[delivery, letter] += count
        if metric is Metric.IMPRESSIONS:
            sums[delivery, day] += count
        if metric in events:
            for scope in {"", segment}:
                total = keys.totals(slot_id, scope), f"{ad_name(campaign_id, ad_id)}:{letter}"
                sums[total] += count
    for (key, field), count in sums.items():
        yield "HINCRBY", key, field, count
    if sums:
        yield "SADD", keys.days, day


class Steps:
    """Writes to a site that is closed to everyone else.

    While it is closed, the `site` key is a string and not a hash. Every script of a worker then
    fails, so workers serve from memory, uncounted, and never see half a site. The string names the
    last step, so a step that is sent again runs once, and one that Redis has lost is noticed.
    """

    def __init__(self, database: Database, last_step: str) -> None:
        """At first, `last_step` is the catalog's version, or what an earlier restore left."""
        self._database = database
        self._site = database.keys.site
        self._last_step = last_step
        self._pending: list[Command] = []
        self._bytes = 0

    async def close_site(self, commands: Iterable[Command]) -> None:
        # A full Redis would refuse a step that began with SET.
        self._pending = [("DEL", self._site), *commands]
        await self.flush()

    async def add(self, commands: Iterable[Command]) -> None:
        for command in commands:
            self._pending.append(command)
            self._bytes += sum(len(part) for part in command if isinstance(part, str | bytes))
            if len(self._pending) >= COMMANDS_PER_STEP or self._bytes >= BYTES_PER_STEP:
                await self.flush()

    async def flush(self) -> None:
        if self._pending:
            step = f"restoring {secrets.token_hex(8)}"
            await self._send(step, ("SET", self._site, step))

    async def open_site(self, settings: Mapping[str, str]) -> None:
        """With a new version and epoch, every worker reloads in full and puts nothing back."""
        keys, version = self._database.keys, secrets.token_hex(8)
        fields = chain(*settings.items(), ("version", version, "epoch", version))
        await self._send(
            version,
            ("LPUSH", keys.changes, NO_CHANGES),
            ("DEL", keys.stopped),
            ("DEL", self._site),
            ("HSET", self._site, *fields),
        )

    async def _send(self, step: str, *last: Command) -> None:
        keys = [self._site]
        arguments: list[Argument] = [self._last_step, step]
        for name, key, *rest in (*self._pending, *last):
            keys.append(key)
            arguments += len(rest), name, *rest
        if not await self._database.run(STEP, keys, *arguments):
            raise UserError("something else changed the site, or Redis lost a write")
        self._last_step, self._pending, self._bytes = step, [], 0
