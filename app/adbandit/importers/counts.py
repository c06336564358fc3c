"""Counts files: impressions and clicks for each ad, as ad tools and spreadsheets export them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from adbandit.errors import UserError
from adbandit.importers import headings
from adbandit.importers.numbers import MINUS, whole_numbers
from adbandit.importers.table import DASHES, Column, Row, Table

SHOWN_NOTES = 10
TOTAL = re.compile(rf"\W*({headings.TOTAL_WORD})\W*", re.IGNORECASE)
NAMED_TOTAL = re.compile(rf"({headings.TOTAL_WORD}) ?(:| [-\u2013\u2014] |\().+", re.IGNORECASE)
GROUP_TOTAL = re.compile(r".+ (sub)?total|(sub)?total .+", re.IGNORECASE)

OWN_REPORT = {"impressions", "views", "clicks", "spend", "final"}
OWN_LOG = {"campaign_id", "ad_id", "probability", "clicked"}
# Our own files put an apostrophe before a name that a spreadsheet would take for a formula.
GUARDED_FORMULA = re.compile(r"^' ?(?=[=+@-])")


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
    ids: tuple[str, ...] = field(default=(), compare=False)
    """The ids of the campaign and the ad, as far as a file of adbandit's own gives them."""


class _Line(NamedTuple):
    row: Row
    counts: list[int]


def read_counts(
    path: Path, columns: Columns = Columns(), note: Callable[[str], None] = lambda _: None
) -> list[CountsRow]:
    """One row for each ad of each slot, in the file's order, with its lines added up.

    `note` is told of each row that is left out, and of rows that are named by something else
    than an ad.
    """
    wanted = _wanted(columns)
    table = Table(path, (column for column in wanted.values() if column.required))
    header, notes = table.header.cells, list[str]()
    if set(header) >= OWN_LOG and not columns.impressions:
        lines = _decisions(table, wanted)
    elif set(header) >= OWN_REPORT:
        lines = _own_report(table, wanted)
    else:
        lines = _report(table, wanted, notes)
    if not lines:
        raise UserError(f"{path}: no ads, only totals")
    possible, faults = [], []
    # Single lines are not checked: a report by day can put a click after its impression's day.
    for row, counted in _added_up(lines):
        if counted.clicks <= counted.impressions:
            possible.append(counted)
        else:
            faults.append(
                row.message(
                    f"{counted.ad!r} has {counted.clicks:,} clicks "
                    f"on {counted.impressions:,} impressions"
                )
            )
    if faults and not any(row.impressions for row in possible):
        raise UserError(faults[0])
    notes += (f"{fault}, and is left out" for fault in faults)
    if len(notes) > SHOWN_NOTES + 1:
        notes[SHOWN_NOTES:] = [f"{path}: and {len(notes) - SHOWN_NOTES:,} more rows are left out"]
    for text in notes:
        note(text)
    return possible


def _wanted(named: Columns) -> dict[str, Column]:
    clicks = (*headings.CLICKS, headings.INTERACTIONS)
    return {
        "ad": Column(headings.LEVELS, True, "--ad-column", named.ad, first_filled=True),
        "impressions": Column(
            headings.IMPRESSIONS, True, "--impressions-column", named.impressions
        ),
        "clicks": Column(clicks, True, "--clicks-column", named.clicks),
        "slot": Column(headings.SLOT, False, "--slot-column", named.slot),
        "campaign": Column(
            (headings.CAMPAIGN,), False, "--campaign-column", named.campaign, first_filled=True
        ),
    }


def _counted(rows: list[Row], signed: bool = False) -> list[_Line]:
    return list(map(_Line, rows, whole_numbers(rows, ["impressions", "clicks"], signed)))


def _added_up(lines: list[_Line]) -> Iterator[tuple[Row, CountsRow]]:
    """Each ad's first line, and the sum of all of its lines."""
    has_slots = any(row.values.get("slot") for row, _ in lines)
    groups = defaultdict(list)
    for line in lines:
        values = line.row.values
        if has_slots and not values["slot"]:
            raise line.row.error("the slot has no name; fill it in")
        ids = tuple(values[name] for name in ("campaign_id", "ad_id") if name in values)
        slot, campaign = values.get("slot") or None, values.get("campaign", "").strip(DASHES)
        groups[slot, values["ad"], values["campaign"] if campaign else None, ids].append(line)
    for (slot, ad, in_campaign, ids), group in groups.items():
        impressions, clicks = _sum(group)
        yield group[0].row, CountsRow(slot, ad, impressions, clicks, in_campaign, ids)


def _sum(lines: list[_Line]) -> list[int]:
    return [sum(line.counts[0] for line in lines), sum(line.counts[1] for line in lines)]


def _with_ids(wanted: dict[str, Column]) -> dict[str, Column]:
    """In our own files, ids keep apart the ads and campaigns that share a name."""
    ids = {name: Column((name,), required=False) for name in ("campaign_id", "ad_id")}
    ad = replace(wanted["ad"], headings=(*headings.LEVELS, headings.OWN_LEVEL))
    return wanted | {"ad": ad} | ({} if ad.named else ids)


def _own_report(table: Table, wanted: dict[str, Column]) -> list[_Line]:
    # A row without impressions or clicks holds only a fee, or late conversions.
    lines = [line for line in _counted(table.rows(_with_ids(wanted))) if any(line.counts)]
    for row, _ in lines:
        row.values.update({k: GUARDED_FORMULA.sub("", text) for k, text in row.values.items()})
        row.values["ad"] = row.values["ad"] or "(none)"
    return _without_totals(lines, lambda row: bool(row.values.get("ad_id")))


def _decisions(table: Table, wanted: dict[str, Column]) -> list[_Line]:
    """Each row of the decision log is one impression."""
    columns = _with_ids(wanted) | {"clicks": replace(wanted["clicks"], headings=("clicked",))}
    del columns["impressions"]
    rows = table.rows(columns)
    for row in rows:
        clicked = row.values["clicks"]
        row.values["clicks"] = {"true": "1", "false": "0"}.get(clicked.lower(), clicked)
        row.values["impressions"] = "1"
    return _counted(rows)


def _report(table: Table, wanted: dict[str, Column], notes: list[str]) -> list[_Line]:
    """The lines of another tool's report, each named by the finest column that it has filled."""
    rows, header = table.rows(wanted), table.header.cells
    best = wanted["ad"].find(header)
    ads = Column((headings.AD,), named=wanted["ad"].named, first_filled=True).find(header)
    levels = [ads, *(Column((level,), first_filled=True).find(header) for level in headings.LEVELS)]
    finest = next(
        (at for at in levels if any(row.first_filled(at) is not None for row in rows)), []
    )
    finest = ads if wanted["ad"].named else finest
    # While totals are sought, a blank at the report's own level must stay a blank.
    for row in rows:
        at = row.first_filled(finest)
        row.values["ad"] = "" if at is None else row.cells[at]
    lines = _without_totals(_counted(rows, signed=not all(map(_is_negative, rows))))
    negative = [row for row, counts in lines if min(counts) < 0]
    lines = [line for line in lines if min(line.counts) >= 0]
    lines = _named_by_group(lines, [at for at in best if at not in finest])

    coarse: dict[int | None, list[Row]] = defaultdict(list)
    for row, _ in lines:
        if (at := row.first_filled(best)) not in ads:
            coarse[at].append(row)
    for at, named in coarse.items():
        which = "this row is" if len(named) == 1 else f"this row and {len(named) - 1:,} more are"
        if at is None:
            raise named[0].error("the ad has no name; fill it in")
        notes.append(named[0].message(f"{which} named by {header[at]!r}, for want of an ad"))
    if not wanted["clicks"].named and not Column(headings.CLICKS).find(header):
        notes.append(table.header.message("there are no clicks, so interactions stand for them"))
    notes += (row.message("a count is negative, so the row is left out") for row in negative)
    return lines


def _is_negative(row: Row) -> bool:
    return any(MINUS.match(row.values[name]) for name in ("impressions", "clicks"))


def _named_by_group(lines: list[_Line], coarser: list[int]) -> list[_Line]:
    """Give each nameless line the name of its group, unless it is that group's subtotal."""
    if all(row.values["ad"] for row, _ in lines):
        return lines
    members = defaultdict(list)
    for line in lines:
        if line.row.values["ad"]:
            for at in coarser:
                members[at, "".join(line.row.cells[at : at + 1])].append(line)
    sums = {group: _sum(own) for group, own in members.items()}
    kept = []
    for line in lines:
        row = line.row
        if not row.values["ad"] and (group := row.first_filled(coarser)) is not None:
            row.values["ad"] = row.cells[group]
            if sums.get((group, row.cells[group])) == line.counts:
                continue
        kept.append(line)
    return kept


def _without_totals(
    lines: list[_Line], is_ad: Callable[[Row], bool] = lambda _: False
) -> list[_Line]:
    """Drop total rows, but keep an ad that is called "Total" or "Total comfort".

    The label raises the question and the figures answer it: a total adds up the other rows.
    """
    labels = [None if is_ad(row) else _total_label(row) for row, _ in lines]
    ads = [line for line, label in zip(lines, labels, strict=True) if label is None]
    everything = _sum(ads)
    last_ad = max((at for at, label in enumerate(labels) if label is None), default=-1)
    largest = max((line.counts[0] for line in ads), default=0)
    # Reports end with totals over rows that they do not list, such as "Total: Account".
    closing = [
        at for at in range(last_ad + 1, len(lines)) if NAMED_TOTAL.fullmatch(labels[at] or "")
    ]
    footer = set(closing) if any(lines[at].counts[0] >= largest for at in closing) else set()
    kept, above, group = [], [0, 0], [0, 0]
    for at, ((row, count), label) in enumerate(zip(lines, labels, strict=True)):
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
        kept.append(lines[at])
        above = [above[0] + count[0], above[1] + count[1]]
        group = [group[0] + count[0], group[1] + count[1]]
    return kept


def _total_label(row: Row) -> str | None:
    """The cell that makes a row look like a total, as a blank in place of the ad also does."""
    ad = row.values["ad"]
    if not ad:
        return next(filter(_says_total, row.cells), ad)
    return ad if _says_total(ad) else None


def _says_total(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (TOTAL, NAMED_TOTAL, GROUP_TOTAL))
