"""The kinds of value that campaigns and slots are made of."""

from collections import Counter
from collections.abc import Hashable, Iterable
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, WithJsonSchema

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_COUNT = 10**15
YEARS = range(1971, 3000)

Id = Annotated[str, Field(pattern=ID_PATTERN)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT, strict=True)]


class Model(BaseModel):
    """Immutable, and strict about what it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_moment(value: object) -> date | datetime:
    """Read a date, or an instant with an offset, and never turn one into the other."""
    if isinstance(value, str):
        try:
            value = date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
        except ValueError:
            value = None
    if not isinstance(value, date):
        raise ValueError("use a date (2026-03-01) or an instant (2026-03-01T09:00:00+01:00)")
    if isinstance(value, datetime) and value.tzinfo is None:
        raise ValueError("a time needs its offset, as in 2026-03-01T09:00:00+01:00")
    if value.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return value


Moment = Annotated[
    date | datetime,
    PlainValidator(parse_moment),
    PlainSerializer(lambda moment: moment.isoformat().replace("+00:00", "Z"), when_used="json"),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "format": kind} for kind in ("date", "date-time")]}
    ),
]


def split_at_commas(names: object) -> object:
    """Let a list of names be given as `a,b` too."""
    listed = [names] if isinstance(names, str) else names
    if isinstance(listed, list) and all(isinstance(text, str) for text in listed):
        return ",".join(listed).replace(",", " ").split()
    return names


def refuse_repeats(names: Iterable[Hashable]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise ValueError(f"{name!r} is listed {times} times")
