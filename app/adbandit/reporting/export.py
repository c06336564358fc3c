"""A report as JSON or CSV, written a page at a time."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from decimal import Decimal

from pydantic_core import to_json

from adbandit.reporting.report import Report

FORMULA_STARTS = ("=", "+", "-", "@")


async def as_json(report: Report) -> AsyncIterator[bytes]:
    by = list(report.by)
    head = {"from": report.extent.first, "to": report.extent.last, "by": by, "total": report.total}
    yield to_json(head)[:-1] + b',"rows":['
    comma = b""
    async for rows in report.pages():
        yield comma + to_json(rows)[1:-1]
        comma = b","
    yield b"]}"


async def as_csv(report: Report) -> AsyncIterator[bytes]:
    # Without the byte order mark, Excel reads the file in a local code page.
    yield csv_lines([report.columns]).encode("utf-8-sig")
    async for rows in report.pages():
        yield csv_lines(row.values() for row in rows).encode()


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return f"{Decimal(repr(value)):f}"
    if isinstance(value, str) and (
        value[:1] in "\t\r" or value.lstrip().startswith(FORMULA_STARTS)
    ):
        return f"'{value}" if value else value
    return value
