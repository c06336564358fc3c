"""Worlds: the true click rates behind a simulation or a load test."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adbandit.errors import UserError
from adbandit.importers.counts import CountsRow
from adbandit.importers.numbers import amount, rate, whole_numbers
from adbandit.importers.table import Column, read_table

COLUMNS = {
    "world": Column(("world",)),
    "step": Column(("step",)),
    "ad": Column(("ad", "ad name, ad id")),
    "ctr": Column(("ctr", "click rate, rate")),
    "cvr": Column(("cvr", "conversion rate"), required=False),
    "order value": Column(("order value",), required=False),
}
USUAL_CVR, USUAL_VALUE = 0.05, 50.0


@dataclass(frozen=True)
class RateChange:
    """From `step` on, the ad has this click rate. `None` withdraws it."""

    step: int
    ad: str
    ctr: float | None
    cvr: float = USUAL_CVR
    """The part of its clicks that convert."""
    value: float = USUAL_VALUE
    """The mean value of its conversions."""


@dataclass(frozen=True)
class World:
    """One slot's ads over time. The changes are in order of step."""

    name: str
    changes: list[RateChange]


def read_worlds(path: Path) -> list[World]:
    """The worlds of a `world,step,ad,ctr` file, in order of first appearance."""
    rows = read_table(path, COLUMNS)
    worlds: defaultdict[str, dict[tuple[int, str], RateChange]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    for row, (step,) in zip(rows, whole_numbers(rows, ["step"]), strict=True):
        for name in ("world", "step", "ad"):
            if not row.values[name]:
                raise row.error(f"the {name} is blank; fill it in")
        change = RateChange(
            step,
            row.values["ad"],
            rate(row, "ctr") if row.values["ctr"] else None,
            rate(row, "cvr") if row.values.get("cvr") else USUAL_CVR,
            amount(row, "order value") if row.values.get("order value") else USUAL_VALUE,
        )
        world = row.values["world"]
        if doubt := _respelling(world, spellings):
            raise row.error(f"world {doubt}")
        if worlds[world].setdefault((step, change.ad), change) != change:
            raise row.error(f"{change.ad!r} already has another ctr at step {step}")
    for name, changes in worlds.items():
        rated = {change.ad for change in changes.values() if change.ctr is not None}
        if unrated := [ad for _, ad in changes if ad not in rated]:
            raise UserError(f"{path}: {unrated[0]!r} never has a ctr in world {name!r}")
    return [
        World(name, sorted(changes.values(), key=lambda change: change.step))
        for name, changes in worlds.items()
    ]


def worlds_from_counts(rows: Sequence[CountsRow]) -> list[World]:
    """A steady world for each slot, with the observed rates. An ad never shown has no rate."""
    shown = [row for row in rows if row.impressions]
    if not shown:
        raise UserError("no ad in the counts file has any impressions")
    namesakes = Counter((row.slot, row.ad) for row in shown)
    slots = defaultdict(list)
    spellings: dict[str, str] = {}
    for row in shown:
        if doubt := _respelling(row.slot or "", spellings):
            raise UserError(f"in the counts file, slot {doubt}")
        owner = "/".join(row.ids) or row.campaign
        ad = row.ad if namesakes[row.slot, row.ad] == 1 else f"{row.ad} ({owner})"
        slots[row.slot or "default"].append(RateChange(0, ad, row.clicks / row.impressions))
    return [World(name, changes) for name, changes in slots.items()]


def _respelling(name: str, spellings: dict[str, str]) -> str | None:
    """A name typed a second way would split its world in two. `spellings` holds those seen."""
    first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
    return None if first == name else f"{name!r} is {first!r} above; spell it one way"
