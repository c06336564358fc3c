"""The Redis commands that put a record back, and how they are sent to a closed site."""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import length_hint
from zoneinfo import ZoneInfo

from adbandit.catalog.catalog import Catalog
from adbandit.errors import UserError
from adbandit.store.backup.records import NEVER, STREAM_HEADER, Hash, Record, Stream, Text
from adbandit.store.database import (
    BYTES_PER_CALL,
    FIELDS_PER_CALL,
    VALUES_PER_CALL,
    Argument,
    Database,
    Script,
)
from adbandit.store.documents import ACCESS, KEYRING, limit_fields, read_into
from adbandit.store.events import EVENT_KINDS
from adbandit.store.keys import SCHEMA, Backup, Keys, Metric, ad_name
from adbandit.store.migrations import NO_CHANGES

STEP = Script("restore_step")
COUNTS = re.compile(r"(?:(?:0|-?[1-9][0-9]*+)\n)*+")

Command = tuple[str, str, *tuple[Argument, ...]]
"""A command is its name, its key and its arguments."""


def rebuild(record: Record, keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """Yield the commands that restore a record, and the campaign limits that follow from it.

    Raises ValueError, TypeError or LookupError for a record that no backup would hold.
    """
    key = keys.prefix + record.key
    name, _, rest = record.key.partition(":")
    kind = SCHEMA[name]
    is_copy = kind.backup in (Backup.EARLY, Backup.LATE) or name == "day"
    match record:
        case Stream() if name == "stream":
            key = keys.stream(rest.partition(":")[0])
            yield "SET", key, STREAM_HEADER.pack(record.impressions, record.width) + record.bits
        case Hash() if name == "catalog":
            yield from _documents(record.fields, keys, zone)
        case Text() if is_copy and kind.type == "string":
            yield "SET", key, record.text
        case Hash() if is_copy and kind.type == "hash":
            values = record.fields.values()
            if kind.counts and not _are_counts(values):
                raise ValueError(f"{record.key} holds something that is not a count")
            yield from _set_fields(key, record.fields, values)
        case Hash() if is_copy and kind.type == "zset":
            for member, score in record.fields.items():
                yield "ZADD", key, int(score), member
        case _:
            raise ValueError(f"no {record.kind} belongs at {record.key}")
    if record.expires != NEVER:
        yield "PEXPIREAT", key, record.expires


def _documents(documents: dict[str, str], keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """Yield the commands for all documents but the keys, which a restore settles for itself."""
    catalog = Catalog()
    read_into(catalog, documents, zone)
    for name, document in documents.items():
        if name not in (KEYRING, ACCESS):
            yield "HSET", keys.catalog, name, document
    for booking in catalog.bookings.values():
        yield "HSET", keys.delivery(booking.id), *limit_fields(booking)


def _are_counts(values: Collection[str]) -> bool:
    """Return whether all are integers as Redis writes them. One match saves a restore 10%."""
    lines = "\n".join([*values, ""])
    return lines.count("\n") == len(values) and COUNTS.fullmatch(lines) is not None


def _set_fields(key: str, names: Iterable[str], values: Iterable[Argument]) -> Iterator[Command]:
    pairs = zip(names, values, strict=True)
    while some := tuple(chain.from_iterable(islice(pairs, FIELDS_PER_CALL))):
        yield "HSET", key, *some


class DerivedCounters:
    """The counters that follow from the day rows, added up so that each is written once."""

    def __init__(self) -> None:
        self._days: set[str] = set()
        self._sums: dict[str, int] = {}
        """The sum of each field over all days."""
        self._by_day: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """Each campaign's impressions by day."""

    def add(self, record: Record) -> None:
        name, _, day = record.key.partition(":")
        if name != "day" or not isinstance(record, Hash):
            return
        sums = self._sums
        for field, count in zip(record.fields, map(int, record.fields.values()), strict=True):
            sums[field] = sums.get(field, 0) + count
            if field[-1] == "i":
                self._by_day[field.split(":")[2]][day] += count
        if any(field[-1] != Metric.EVEN for field in record.fields):
            self._days.add(day)

    def commands(self, keys: Keys) -> Iterator[Command]:
        """Yield the commands that write the counters. A malformed field raises ValueError."""
        hashes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        events = {kind.metric for kind in EVENT_KINDS.values()} | {Metric.VALUE}
        for field, count in self._sums.items():
            slot_id, segment, campaign_id, ad_id, letter = field.split(":")
            if (metric := Metric(letter)) is not Metric.EVEN:
                hashes[keys.delivery(campaign_id)][letter] += count
            for scope in {"", segment} if metric in events else ():
                total = hashes[keys.totals(slot_id, scope)]
                total[f"{ad_name(campaign_id, ad_id)}:{letter}"] += count
        by_day = ((keys.delivery(id), counts) for id, counts in self._by_day.items())
        for key, counts in chain(hashes.items(), by_day):
            yield from _set_fields(key, counts, counts.values())
        for day in self._days:
            yield "SADD", keys.days, day


class RestoreWriter:
    """Writes to a site that is closed to everyone else.

    While it is closed, the `site` key is a string and not a hash. Every script of a worker then
    fails, so workers serve from memory, uncounted, and never see half a site. The string names the
    last step, so a step that is sent again runs once, and one that Redis has lost is noticed.
    """

    def __init__(self, database: Database, last_step: str) -> None:
        """`last_step` is the catalog's version, or the string that an earlier restore left."""
        self._database = database
        self._site = database.keys.site
        self._last_step = last_step
        self._pending: list[Command] = []
        self._bytes = self._arguments = 0

    async def close_site(self, commands: Iterable[Command]) -> None:
        # A full Redis would refuse a step that began with SET.
        self._pending = [("DEL", self._site), *commands]
        await self.flush()

    async def add(self, commands: Iterable[Command]) -> None:
        for command in commands:
            self._pending.append(command)
            self._arguments += len(command)
            self._bytes += sum(map(length_hint, command))
            if self._arguments >= VALUES_PER_CALL or self._bytes >= BYTES_PER_CALL:
                await self.flush()

    async def flush(self) -> None:
        if self._pending:
            step = f"restoring {secrets.token_hex(8)}"
            await self._send(step, ("SET", self._site, step))

    async def open_site(self, settings: Mapping[str, str]) -> None:
        """Reopen the site under a new version and epoch, so workers reload and put nothing back."""
        keys, version = self._database.keys, secrets.token_hex(8)
        fields = chain(*settings.items(), ("version", version, "epoch", version))
        await self._send(
            version,
            ("LPUSH", keys.changes, NO_CHANGES),
            ("DEL", keys.stopped),
            ("UNLINK", keys.packed),  # A report under way may have read half a day.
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
        self._last_step, self._pending, self._bytes, self._arguments = step, [], 0, 0
