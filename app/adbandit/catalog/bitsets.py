"""Sets that are held as integers, with a bit for each member."""


def positions(bits: int) -> list[int]:
    """Of the members, from the lowest."""
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found
