"""Counts files: impressions and clicks for each ad, as ad tools and spreadsheets export them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from adbandit.errors import UserError
from adbandit.importers.numbers import whole_numbers
from adbandit.importers.table import Column, Row, read_table

AD = (
    "ad",
    "ad name, ad title",
    "title, headline",
    "creative, creative name, banner, banner name",
    "ad id, creative id",
    "name, variant, variation, arm, anzeige, annonce, anuncio",
    "id",
)
IMPRESSIONS = (
    "impressions",
    "impression, impr, imps, imp, total impressions, ad impressions, impression count, "
    "ad server impressions, impressionen, impresiones, impressões, impressioni",
)
CLICKS = (
    "clicks",
    "click, link clicks, clicks (all), total clicks, ad clicks, click count, ad server clicks, "
    "klicks, clics, cliques, clic",
)
SLOT = ("slot", "slot id, slot name, ad slot")
CAMPAIGN = ("campaign", "campaign name", "campaign id")

TOTAL_WORD = (
    r"(grand |sub-?|overall |report )?totals?( g[eé]n[eé]ral)?|sum|summe|all( ads)?|overall"
    r"|gesamt(summe|ergebnis)?|insgesamt|totale|totaal"
)
TOTAL = re.compile(rf"\W*({TOTAL_WORD})\W*", re.IGNORECASE)
NAMED_TOTAL = re.compile(rf"({TOTAL_WORD}) ?(:| [-\u2013\u2014] |\().+", re.IGNORECASE)
GROUP_TOTAL = re.compile(r".+ (sub)?total|(sub)?total .+", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Headings that the user has named. The others are recognised by their spelling."""

    ad: str | None = None
    impressions: str | None = None
    clicks: str | None = None
    slot: str | None = None
    campaign: str | None = None


@dataclass(frozen=True)
class CountsRow:
    """All that a file says of one ad in one slot."""

    slot: str | None
    ad: str
    impressions: int
    clicks: int
    campaign: str | None = None


def read_counts(path: Path, columns: Columns = Columns()) -> list[CountsRow]:
    """One row for each ad of each slot, in the file's order, with its lines added up."""
    rows = read_table(
        path,
        {
            "ad": Column(AD, True, "--ad-column", columns.ad),
            "impressions": Column(IMPRESSIONS, True, "--impressions-column", columns.impressions),
            "clicks": Column(CLICKS, True, "--clicks-column", columns.clicks),
            "slot": Column(SLOT, False, "--slot-column", columns.slot),
            "campaign": Column(CAMPAIGN, False, "--campaign-column", columns.campaign),
        },
    )
    lines = _without_totals(rows, whole_numbers(rows, ["impressions", "clicks"]))
    if not lines:
        raise UserError(f"{path}: no ads, only totals")
    has_slots = any(row.values.get("slot") for row, _ in lines)
    impressions: Counter[tuple[str | None, str, str | None]] = Counter()
    clicks = impressions.copy()
    first_rows: dict[tuple[str | None, str, str | None], Row] = {}
    for row, (shown, clicked) in lines:
        if not _is_name(row) or (has_slots and not row.values["slot"]):
            raise row.error(f"the {'slot' if _is_name(row) else 'ad'} has no name; fill it in")
        key = row.values.get("slot") or None, row.values["ad"], row.values.get("campaign") or None
        first_rows.setdefault(key, row)
        impressions[key] += shown
        clicks[key] += clicked
    # Single lines are not checked: a report by day can put a click after its impression's day.
    for key, row in first_rows.items():
        if clicks[key] > impressions[key]:
            raise row.error(
                f"{key[1]!r} has {clicks[key]:,} clicks on {impressions[key]:,} impressions"
            )
    return [CountsRow(*key[:2], impressions[key], clicks[key], key[2]) for key in first_rows]


def _without_totals(rows: list[Row], counts: list[list[int]]) -> list[tuple[Row, list[int]]]:
    """Drop total rows, but keep an ad that is called "Total" or "Total comfort".

    The label raises the question and the figures answer it: a total adds up the other rows.
    """
    labels = [_total_label(row) for row in rows]
    ads = [count for count, label in zip(counts, labels, strict=True) if label is None]
    everything = [sum(count[0] for count in ads), sum(count[1] for count in ads)]
    last_ad = max((at for at, label in enumerate(labels) if label is None), default=-1)
    largest = max((count[0] for count in ads), default=0)
    # Reports end with totals over rows that they do not list, such as "Total: Account".
    closing = [
        at for at in range(last_ad + 1, len(rows)) if NAMED_TOTAL.fullmatch(labels[at] or "")
    ]
    footer = set(closing) if any(counts[at][0] >= largest for at in closing) else set()
    kept, above, group = [], [0, 0], [0, 0]
    for at, (row, count, label) in enumerate(zip(rows, counts, labels, strict=True)):
        if label is not None:
            adds_up = count in (everything, above, group, [0, 0])
            if adds_up or at in footer or label != row.values["ad"]:
                group = [0, 0]
                continue
            if TOTAL.fullmatch(label) and count[0] > largest > 0:
                raise row.error(
                    f"{label!r} looks like a total, but the ads add up to {everything[0]:,} "
                    f"impressions and {everything[1]:,} clicks; delete the row or rename the ad"
                )
        kept.append((row, count))
        above = [above[0] + count[0], above[1] + count[1]]
        group = [group[0] + count[0], group[1] + count[1]]
    return kept


def _total_label(row: Row) -> str | None:
    """The cell that makes a row look like a total, as a blank in place of the ad also does."""
    ad = row.values["ad"]
    if not _is_name(row):
        return next(filter(_says_total, row.cells), ad)
    return ad if _says_total(ad) else None


def _says_total(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (TOTAL, NAMED_TOTAL, GROUP_TOTAL))


def _is_name(row: Row) -> bool:
    return bool(row.values["ad"].strip("-\u2013\u2014"))
