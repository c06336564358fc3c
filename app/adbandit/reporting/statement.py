"""An advertiser's bill for one month: the report by campaign, rounded to cents."""

from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from typing_extensions import TypedDict

from adbandit.reporting.export import csv_lines
from adbandit.reporting.report import Report, Row

COLUMNS = "campaign_id", "campaign_name", "impressions", "views", "clicks", "conversions", "spend"


class Statement(TypedDict):
    """`rounding` is what the total differs by from the sum of the rounded lines."""

    advertiser: str
    month: str
    timezone: str
    final: bool
    final_on: date
    lines: list[Row]
    rounding: float
    total: Row


async def statement_of(advertiser: str, timezone: str, report: Report) -> Statement:
    lines = [_rounded(row) async for page in report.pages() for row in page]
    total = _rounded(report.total)
    rounding = _cents(total["spend"]) - sum(_cents(line["spend"]) for line in lines)
    return {
        "advertiser": advertiser,
        "month": report.extent.first.isoformat()[:7],
        "timezone": timezone,
        "final": total["final"],
        "final_on": report.final_on,
        "lines": lines,
        "rounding": float(rounding),
        "total": total,
    }


def statement_csv(statement: Statement) -> bytes:
    """Without a row for the total, so that a spreadsheet's sum of `spend` is the total."""
    lines: list[dict[str, object]] = [
        {**line, "spend": _cents(line["spend"])} for line in statement["lines"]
    ]
    if statement["rounding"]:
        lines.append({"campaign_name": "Rounding", "spend": _cents(statement["rounding"])})
    head, final = (statement["advertiser"], statement["month"]), statement["final"]
    rows = ([*head, *map(line.get, COLUMNS), final] for line in lines)
    return csv_lines([["advertiser", "month", *COLUMNS, "final"], *rows]).encode("utf-8-sig")


def _rounded(row: Row) -> Row:
    return row | {"spend": float(_cents(row["spend"]))}


def _cents(amount: float) -> Decimal:
    return Decimal(repr(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP)
