"""A day's rows in one compressed value, which is five times quicker to read than the day's hash.

A report that scans a whole day leaves such a copy, and any write to the day removes it. Before its
scan the report puts a claim where the copy will go, and it saves only if that is still there. So a
copy is always exact. A Redis that takes no writes just goes without.
"""

import secrets
import zlib
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from adbandit.store.database import Database, RedisAway, Script
from adbandit.store.keys import Metric

SAVE = Script("save_packed")
# A copy begins with its columns, so a build that has other metrics makes its own.
HEADER = "".join(Metric).encode() + b"\n"

Integers = NDArray[np.int64]


def pack(rows: list[str], counts: Integers) -> bytes:
    """Compress the rows' names and their `counts`, which have a column for each `Metric`."""
    names = " ".join(rows).encode()
    # The default level makes a day's first report cost a fifth more.
    return HEADER + zlib.compress(names + b"\n" + counts.astype("<i8").tobytes("F"), level=1)


def unpack(packed: bytes) -> tuple[list[str], Integers]:
    names, _, numbers = zlib.decompress(packed[len(HEADER) :]).partition(b"\n")
    return names.decode().split(), np.frombuffer(numbers, "<i8").reshape(len(Metric), -1).T


async def read_packed(database: Database, day: str) -> bytes | None:
    held: bytes | None = await database.call_for_bytes("HGET", database.keys.packed, day)
    return held if held and held.startswith(HEADER) else None


async def claim_day(database: Database, day: str) -> str | None:
    claim = f"claim {secrets.token_hex(8)}"
    try:
        await database.call("HSET", database.keys.packed, day, claim)
    except RedisAway:
        return None
    return claim


async def save_packed(database: Database, day: str, claim: str, packed: bytes) -> None:
    with suppress(RedisAway):
        await database.run(SAVE, [database.keys.packed], day, claim, packed)
