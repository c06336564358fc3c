"""The Redis commands that put one record back, with the counters and limits that follow from it."""

import struct
from collections import Counter
from collections.abc import Iterator
from zoneinfo import ZoneInfo

from adbandit.catalog.catalog import Catalog
from adbandit.store.backup.records import NEVER, STREAM_HEADER_BYTES, Hash, Marks, Record, Text
from adbandit.store.database import Argument
from adbandit.store.documents import KEYRING, limit_fields, read_into
from adbandit.store.keys import Keys, Metric, ad_name

Command = tuple[str, str, *tuple[Argument, ...]]
"""Its name, its key and its arguments."""

# No worker gets to this batch number, so one that still has the stream is told that it is lost.
CLOSED = 0xFFFF_FFFF


def rebuild(record: Record, keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """Raises ValueError or TypeError for a record that no backup would hold."""
    key = keys.prefix + record.key
    kind, _, name = record.key.partition(":")
    match record, kind:
        case Marks(), "stream":
            header = struct.pack(">II", record.impressions, CLOSED)
            stream = header.ljust(STREAM_HEADER_BYTES, b"\0") + record.bits
            yield "SET", key, stream, "PXAT", record.expires
        case Text(), "preferences":
            yield "SET", key, record.text
        case Hash(), "catalog":
            yield from _documents(record.fields, keys, zone)
        case Hash(), "day" | "hour" | "totals" | "uncounted":
            for field, count in record.fields.items():
                yield "HSET", key, field, int(count)
            if record.expires != NEVER:
                yield "PEXPIREAT", key, record.expires
            if kind == "day":
                yield from _totals(name, record.fields, keys)
        case _:
            raise ValueError(f"no {record.kind} belongs at {record.key}")


def _documents(documents: dict[str, str], keys: Keys, zone: ZoneInfo) -> Iterator[Command]:
    """All but the keyring, which a restore settles for itself."""
    catalog = Catalog()
    read_into(catalog, documents, zone)
    for name, document in documents.items():
        if name != KEYRING:
            yield "HSET", keys.catalog, name, document
    for booking in catalog.bookings.values():
        yield "HSET", keys.delivery(booking.id), *limit_fields(booking)


def _totals(day: str, rows: dict[str, str], keys: Keys) -> Iterator[Command]:
    sums: Counter[tuple[str, str]] = Counter()
    for field, text in rows.items():
        slot_id, segment, campaign_id, ad_id, letter = field.split(":")
        metric, count, delivery = Metric(letter), int(text), keys.delivery(campaign_id)
        if metric is Metric.EVEN:
            continue
        sums[delivery, letter] += count
        if metric is Metric.IMPRESSIONS:
            sums[delivery, day] += count
        if metric is not Metric.SPEND:
            for scope in {"", segment}:
                total = keys.totals(slot_id, scope), f"{ad_name(campaign_id, ad_id)}:{letter}"
                sums[total] += count
    for (key, field), count in sums.items():
        yield "HINCRBY", key, field, count
    if sums:
        yield "SADD", keys.days, day
