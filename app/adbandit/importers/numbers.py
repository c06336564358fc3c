"""Numbers as spreadsheets write them, in any country."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from adbandit.importers.table import Row

MAX_WHOLE, MAX_AMOUNT = 10**15, 10**6
SPACING = re.compile(r"(?<=\d)[\s'\u2019_](?=\d{3}(?!\d))")
GROUPED = re.compile(r"([1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})")
DECIMAL = re.compile(r"\+?(\d{1,30}([.,]\d{0,30})?|[.,]\d{1,30})([eE][-+]?\d{1,3})?")
THREE_DECIMALS = re.compile(r"(?:0|\d{4,}|\d{1,3}(?:(\D)\d{3})+)(?!\1)([.,])000")
MINUS = re.compile(r"[-\u2212](?=\d)")
NOTHING = re.compile(r"[-\u2013\u2014]*")


def whole_numbers(
    rows: Sequence[Row], names: Sequence[str], signed: bool = False
) -> list[list[int]]:
    """The named columns of each row as counts; a blank or a dash is 0."""
    decimal_marks = _decimal_marks([(row, row.values[name]) for row in rows for name in names])
    return [[_whole(row, name, decimal_marks, signed) for name in names] for row in rows]


def _decimal_marks(cells: list[tuple[Row, str]]) -> set[str]:
    """The marks that start a fraction even before three digits.

    A count has no fraction, so 12.400 is twelve thousand four hundred. The doubt is 310.000, and
    the rest of the file settles it: 12400.000 shows three decimals, and a plain 310 shows none.
    """
    marked = [(row, text) for row, text in cells if not text.isdecimal()]
    if decimal := {match[2] for _, text in marked if (match := THREE_DECIMALS.fullmatch(text))}:
        return decimal
    if all(re.fullmatch(r"[1-9]\d{0,2}[.,]000", text) for _, text in cells):
        row, text = cells[0]
        raise row.error(f"{text!r} could be {text[:-4]} or {text[:-4]}000; write plain digits")
    grouped = {match[2]: (row, text) for row, text in marked if (match := GROUPED.fullmatch(text))}
    if "." in grouped and "," in grouped:
        (row, dotted), (other, with_comma) = grouped["."], grouped[","]
        raise row.error(
            f"{dotted!r} and line {other.line}'s {with_comma!r} cannot both be thousands; "
            "write plain digits"
        )
    return set()


def _whole(row: Row, name: str, decimal_marks: set[str], signed: bool) -> int:
    written = row.values[name]
    if written.isdecimal() and len(written) < 16:
        return int(written)
    if NOTHING.fullmatch(written):
        return 0
    negative = signed and bool(MINUS.match(written))
    text = SPACING.sub("", unicodedata.normalize("NFKC", written[1:] if negative else written))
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
    return -int(number) if negative else int(number)


def rate(row: Row, name: str) -> float:
    """A fraction from 0 to 1, written as 0.025, 0,025 or 2.5%."""
    written = row.values[name]
    text = unicodedata.normalize("NFKC", written)
    number = _decimal(text.removesuffix("%").strip())
    if number is not None and text.endswith("%"):
        number /= 100
    if number is None or number > 1:
        raise row.error(f"{name} must be from 0 to 1, or 0% to 100%, not {written[:40]!r}")
    return float(number)


def amount(row: Row, name: str) -> float:
    """A sum of money, written as 49.9 or 49,90."""
    written = row.values[name]
    text = unicodedata.normalize("NFKC", written)
    if GROUPED.fullmatch(text):
        raise row.error(f"{name} {written!r} could be read in two ways; write plain digits")
    number = _decimal(text)
    if number is None or number > MAX_AMOUNT:
        raise row.error(f"{name} must be a number from 0 to {MAX_AMOUNT:,}, not {written[:40]!r}")
    return float(number)


def _decimal(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if DECIMAL.fullmatch(text) else None
