"""The kinds of value that campaigns and slots are made of."""

import unicodedata
from collections import Counter
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core.core_schema import custom_error_schema, str_schema

from adbandit.errors import CAUSES, FieldError

ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
ID_RULE = (
    "use up to 64 letters (a-z), digits, dots, dashes and underscores, "
    "starting with a letter or a digit"
)
MAX_COUNT = 10**15
YEARS = range(1971, 3000)


def refuse_repeats(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        [(name, times)] = Counter(names).most_common(1)
        raise ValueError(f"{name!r} is listed {times} times")
    return names


def _one_spelling(text: str) -> str:
    """Names that look the same must be the same, whatever keyboard they came from."""
    if not (words := unicodedata.normalize("NFC", text).split()):
        raise ValueError("must not be blank")
    return " ".join(words)


def _made_of_ids(pattern: str) -> GetPydanticSchema:
    schema = custom_error_schema(str_schema(pattern=pattern), "id", custom_error_message=ID_RULE)
    return GetPydanticSchema(lambda *_: schema.copy())


Id = Annotated[str, _made_of_ids(f"^{ID_PATTERN}$")]
CampaignOrAd = Annotated[str, _made_of_ids(f"^{ID_PATTERN}(/{ID_PATTERN})?$")]
Label = Annotated[str, StringConstraints(max_length=200), AfterValidator(_one_spelling)]
Distinct = AfterValidator(refuse_repeats)
Count = Annotated[int, Field(ge=0, le=MAX_COUNT, strict=True)]


class Model(BaseModel):
    """Immutable, and strict about what it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Record(Model):
    """A model that comes in large bodies, where an error for each unknown field could be 1 GB."""

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, given: Any, info: ValidationInfo) -> Any:
        known = cls.__pydantic_fields__
        # Stored documents are read as JSON, and may have fields that a later release added.
        if info.mode == "python" and isinstance(given, dict) and len(given) > len(known):
            unknown = next(name for name in given if name not in known)
            raise FieldError(str(unknown)[:64], CAUSES["extra_forbidden"])
        return given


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
