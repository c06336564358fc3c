"""Decision logs: the ad that each request got, the chance that it had, and what came of it."""

import json
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from math import isfinite, nan
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from adbandit.errors import FROM_LAB, UserError
from adbandit.importers import headings
from adbandit.importers.numbers import amount, rate
from adbandit.importers.table import Column, Row, Table, find_columns
from adbandit.importers.text import decode, read_bytes
from adbandit.importers.workbook import Record
from adbandit.inference.tally import Floats, Indices

MAX_MEGABYTES = 1000
YES_OR_NO = {"": 0, "false": 0, "no": 0, "true": 1, "yes": 1, "falsch": 0, "wahr": 1}
AD = ("ad id", "ad, item id, item, action, arm", headings.AD)
PROBABILITY = ("probability", "propensity, propensity score, pscore, action prob, prob, p")
OUTCOMES = {
    "clicks": ("clicked", "click, clicks, is click", "reward"),
    "conversions": ("conversions", "conversion, converted"),
    "value": ("value", "revenue, conversion value, order value"),
}
OPTIONAL = {
    "campaign": ("campaign id", "campaign"),
    "slot": headings.SLOT,
    "segment": ("segment",),
    "rivals": ("rivals",),
    "page": ("page",),
    "time": ("time", "timestamp", "datetime, date"),
}


@dataclass(frozen=True)
class SlotLog:
    """One slot's decisions, oldest first."""

    ads: list[str]
    contests: list[list[int]]
    """Each set of ads that competed for some request."""
    ad: Indices
    contest: Indices
    segment: Indices
    probability: Floats
    reward: Floats
    page: Indices | None = None
    """The rows of one page, in whichever slots, share a number. It is -1 for a row without one."""


class _Values:
    """A column, as a number for each of its distinct texts. Logs repeat a few texts many times."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.rows = array("q")

    def indices(self) -> Indices:
        return np.array(self.rows, np.intp)


def read_log(path: Path, goal: str = "clicks") -> list[SlotLog]:
    """A log as `adbandit export` writes it, or any table of ad, outcome and probability."""
    columns = {
        "ad": Column(AD, first_filled=True),
        "probability": Column(PROBABILITY),
        goal: Column(OUTCOMES[goal]),
    }
    header, records = _open(path, columns.values())
    columns |= {name: Column(spellings, required=False) for name, spellings in OPTIONAL.items()}
    places = {name: found[0] for name, found in find_columns(header, columns).items()}
    numeric = {goal: _reward, "probability": _probability, "time": _time}
    numbers = {name: array("d") for name in numeric if name in places}
    labels = {name: _Values() for name in places if name not in numeric}
    number_columns = [(places[name], name, numeric[name], own) for name, own in numbers.items()]
    label_columns = [(places[name], own.numbers, own.rows) for name, own in labels.items()]
    lines = array("q")
    for line, cells in records:
        lines.append(line)
        for at, name, parse, own in number_columns:
            own.append(parse(cells[at], name, lambda: Row(path, line, {name: cells[at]}, [])))  # noqa: B023
        for at, known, rows in label_columns:
            rows.append(known.setdefault(normalize("NFC", cells[at].strip()), len(known)))
    if not lines:
        raise header.error("no rows under the header")

    def fault(row: int, cause: str) -> UserError:
        return Row(path, lines[row], {}, []).error(cause)

    if "" in labels["ad"].numbers:
        raise fault(labels["ad"].rows.index(labels["ad"].numbers[""]), "the ad is blank")
    # With any time that cannot be read, the rows are taken in the order of the file.
    times = np.array(numbers.get("time", [nan]))
    order = np.arange(len(lines)) if np.isnan(times).any() else times.argsort(kind="stable")
    slots = labels["slot"].indices()[order] if "slot" in labels else np.zeros(len(order), np.intp)
    by_slot = np.split(order[slots.argsort(kind="stable")], np.bincount(slots).cumsum()[:-1])
    named = {name: (list(own.numbers), own.indices()) for name, own in labels.items()}
    measured = np.array(numbers["probability"]), np.array(numbers[goal])
    return [_slot_log(rows, named, *measured, fault) for rows in by_slot]


def _slot_log(
    rows: Indices,
    labels: dict[str, tuple[list[str], Indices]],
    probability: Floats,
    reward: Floats,
    fault: Callable[[int, str], UserError],
) -> SlotLog:
    def distinct(name: str) -> tuple[list[str], Indices]:
        if name not in labels:
            return [""], np.zeros(len(rows), np.intp)
        texts, indices = labels[name]
        used, own = np.unique(indices[rows], return_inverse=True)
        return [texts[at] for at in used], own

    (ids, ad), (owners, owner) = distinct("ad"), distinct("campaign")
    pairs, ad = np.unique(owner * len(ids) + ad, return_inverse=True)
    names = (f"{owners[pair // len(ids)]}/{ids[pair % len(ids)]}" for pair in pairs)
    ads = {name.removeprefix("/"): at for at, name in enumerate(names)}
    texts, contest = distinct("rivals")
    listed = [[ads.setdefault(name, len(ads)) for name in text.split()] for text in texts]
    contests = [rivals or list(range(len(ads))) for rivals in listed]
    for key, first in zip(*np.unique(contest * len(ads) + ad, return_index=True), strict=True):
        if key % len(ads) not in contests[key // len(ads)]:
            raise fault(rows[first], f"{list(ads)[key % len(ads)]!r} is not among its own rivals")
    segment = distinct("segment")[1]
    page = None
    if "page" in labels:
        texts, indices = labels["page"]
        page = np.where(
            indices[rows] == (texts.index("") if "" in texts else -1), -1, indices[rows]
        )
    return SlotLog(list(ads), contests, ad, contest, segment, probability[rows], reward[rows], page)


def _plain(text: str) -> float:
    """A number as a program writes it, or else NaN."""
    try:
        return float(text)
    except ValueError:
        return nan


def _probability(text: str, name: str, row: Callable[[], Row]) -> float:
    if not 0 < (number := _plain(text)) <= 1 and not (number := rate(row(), name)):
        raise row().error("the probability is 0, so this ad cannot have been drawn")
    return number


def _reward(text: str, name: str, row: Callable[[], Row]) -> float:
    number = YES_OR_NO.get(text.strip().lower())
    if number is None and not (isfinite(found := _plain(text)) and found >= 0):
        found = amount(row(), name)
    reward = found if number is None else number
    if name == "clicks" and reward not in (0, 1):
        raise row().error(f"a row is one impression, so its click is 0 or 1, not {text[:40]!r}")
    return reward


def _time(text: str, name: str, row: Callable[[], Row]) -> float:
    try:
        moment = datetime.fromisoformat(text.strip()) if text[4:5] == "-" else None
    except ValueError:
        return nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else _plain(text)


def _open(path: Path, required: Iterable[Column]) -> tuple[Row, Iterator[Record]]:
    readers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    if (reader := readers.get(path.suffix.lower())) is None:
        table = Table(path, required, MAX_MEGABYTES)
        return table.header, table.records()
    objects = reader(path)
    if (first := next(objects, None)) is None:
        raise UserError(f"{path}: the log is empty")
    names = list(first[1])
    return Row(path, first[0], {}, names), (
        (line, [_text(each.get(name)) for name in names]) for line, each in chain([first], objects)
    )


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def _json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(decode(path, read_bytes(path, MAX_MEGABYTES)).split("\n"), 1):
        if text.strip():
            try:
                decision = json.loads(text)
            except (ValueError, RecursionError):
                decision = None
            if not isinstance(decision, dict):
                raise UserError(f"{path}, line {line}: each line must be one JSON object")
            yield line, decision


def _parquet(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise UserError(f"{path}: Parquet needs pyarrow, {FROM_LAB}") from None
    try:
        with path.open("rb") as file:
            batches = parquet.ParquetFile(file).iter_batches()
            yield from enumerate(chain.from_iterable(each.to_pylist() for each in batches), 1)
    except ArrowException:
        raise UserError(f"{path}: not a Parquet file that can be read") from None
