"""Sets that are held as integers, with a bit for each member."""

from collections.abc import Sequence

import numpy as np

from adbandit.inference.tally import Indices

_DIGITS_AS_FLAGS = bytes.maketrans(b"01", b"\0\1")


def positions(bits: int) -> list[int]:
    """List the members, from the lowest."""
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def flags(bits: int) -> bytes:
    """Give 1 for each member and 0 for each gap, from position 0 to the highest member."""
    return bin(bits)[:1:-1].encode().translate(_DIGITS_AS_FLAGS)


def memberships(sets: Sequence[int]) -> tuple[Indices, Indices]:
    """List the members of many sets, as two parallel arrays: the set's index, and the member."""
    width = max(sets, default=0).bit_length() // 8 + 1
    packed = np.frombuffer(b"".join([each.to_bytes(width, "little") for each in sets]), np.uint8)
    used = np.flatnonzero(packed)
    found = np.flatnonzero(np.unpackbits(packed[used], bitorder="little"))
    return np.divmod(used[found // 8] * 8 + found % 8, 8 * width)
