"""Numbers as spreadsheets write them, in any country."""

import re
from collections.abc import Sequence
from decimal import Decimal

from app.files.table import Row

MAX_WHOLE = 10**15
SPACING = re.compile(r"(?<=\d)[\s'\u2019_](?=\d{3}(?!\d))")
GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})")
DECIMAL = re.compile(r"\+?(\d{1,30}([.,]\d{0,30})?|[.,]\d{1,30})([eE][-+]?\d{1,3})?")
NOTHING = re.compile(r"[-\u2013\u2014]*")


def whole_numbers(rows: Sequence[Row], names: Sequence[str]) -> list[list[int]]:
    """The named columns of each row as counts; a blank or a dash is 0.

    A count has no fraction, so 12.400 is twelve thousand four hundred. The one doubt is 310.000,
    and the rest of the file settles it: 12400.000 or 0.000 shows that it writes three decimals.
    """
    padded = {
        match[1]
        for row in rows
        for name in names
        if (match := re.fullmatch(r"(?:0|\d{4,}|.*\d[^\d]\d{3})([.,])000", row.values[name]))
        and not GROUPED.fullmatch(match[0])
    }
    return [[_whole(row, name, padded) for name in names] for row in rows]


def _whole(row: Row, name: str, decimal_marks: set[str]) -> int:
    written = row.values[name]
    if written.isdecimal() and len(written) < 16:
        return int(written)
    if NOTHING.fullmatch(written):
        return 0
    text = SPACING.sub("", written)
    grouped = GROUPED.match(text)
    if grouped and grouped[2] not in decimal_marks:
        rest = text[grouped.end() :]
        if re.fullmatch(r"([.,]\d+)?", rest) and rest[:1] != grouped[2]:
            text = re.sub("[.,]", "", grouped[0]) + rest
    number = _decimal(text)
    if number is None or number != number.to_integral_value():
        raise row.error(f"{name} must be a whole number, 0 or more, not {written[:40]!r}")
    if number > MAX_WHOLE:
        raise row.error(f"{name} must be at most {MAX_WHOLE:,}, not {written[:40]!r}")
    if int(number.as_tuple().exponent) > 0:
        raise row.error(f"{name} {written!r} has lost digits; save the column as plain numbers")
    return int(number)


def rate(row: Row, name: str) -> float:
    """A fraction from 0 to 1, written as 0.025, 0,025 or 2.5%."""
    written = row.values[name]
    number = _decimal(written.removesuffix("%").strip())
    if number is not None and written.endswith("%"):
        number /= 100
    if number is None or number > 1:
        raise row.error(f"{name} must be from 0 to 1, or 0% to 100%, not {written[:40]!r}")
    return float(number)


def _decimal(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if DECIMAL.fullmatch(text) else None
