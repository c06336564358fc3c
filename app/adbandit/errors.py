"""Faults that the user can correct, and how they are put into words."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

SHOWN_PROBLEMS = 5
MAX_PROBLEMS = 100
# A message may quote what was sent, and that may be megabytes long.
MAX_QUOTED = 400
FROM_LAB = 'from the extra adbandit[lab]: pip install ".[lab]" in the clone'

# By the type of pydantic's error. The names in braces are from its context.
CAUSES = {
    "missing": "is required",
    "extra_forbidden": "there is no such field. Extra inputs are not permitted",
    "literal_error": "must be {expected}",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be {ge} or more",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be {le} or less",
    "too_long": "can have {max_length} entries at most",
    "string_too_long": "can have {max_length} characters at most",
    "string_unicode": "holds a broken character",
    "union_tag_invalid": "must be one of {expected_tags}",
    "union_tag_not_found": "needs a {discriminator}",
    **dict.fromkeys(("too_short", "string_too_short"), "must not be empty"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "must be an object"),
    "string_type": "must be text, in quotes",
    "list_type": "must be a list, in square brackets",
}


class UserError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""


class Problem(NamedTuple):
    """What is wrong with one field, such as `ads.0.url`. Other fields are named in backticks."""

    field: str
    cause: str
    in_form: str | None = None
    """The cause in a form's units, where those differ."""

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause

    def within(self, *place: object) -> "Problem":
        field = ".".join(str(step) for step in (*place, self.field) if step != "")
        return self._replace(field=field[:MAX_QUOTED])


class InvalidFields(UserError, ValueError):
    """Raised in a pydantic validator, its fields are taken to lie within the validated one."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(_one_line(problems))
        self.problems = problems


class FieldError(InvalidFields):
    def __init__(self, field: str, cause: str, in_form: str | None = None) -> None:
        super().__init__([Problem(field, cause, in_form)])


def problems_in(errors: Iterable[Mapping[str, Any]]) -> list[Problem]:
    """The first of pydantic's errors, in plain words."""
    problems: list[Problem] = []
    for error in errors:
        raised = error.get("ctx", {}).get("error")
        if isinstance(raised, InvalidFields):
            found = raised.problems
        else:
            found = [Problem("", _cause(error)[:MAX_QUOTED])]
        problems += (problem.within(*error["loc"]) for problem in found)
        if len(problems) >= MAX_PROBLEMS:
            break
    return problems[:MAX_PROBLEMS]


def describe(errors: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's errors as one line of `field: cause` parts."""
    return _one_line(problems_in(errors))


def _one_line(problems: Sequence[Problem]) -> str:
    parts = [str(problem) for problem in problems[:SHOWN_PROBLEMS]]
    if len(problems) > SHOWN_PROBLEMS:
        more = len(problems) - SHOWN_PROBLEMS if len(problems) < MAX_PROBLEMS else "many"
        parts.append(f"and {more} more")
    return "; ".join(parts)


def _cause(error: Mapping[str, Any]) -> str:
    kind, given = error["type"], error.get("input")
    if kind not in CAUSES:
        return str(error["msg"]).removeprefix("Value error, ")
    context = {name: _plain(value) for name, value in error.get("ctx", {}).items()}
    cause = CAUSES[kind].format_map(context)
    if kind in ("float_type", "int_type") and isinstance(given, str):
        return f"{cause} without quotes, not {json.dumps(given[:40], ensure_ascii=False)}"
    return cause


def _plain(value: object) -> object:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value == round(value) else f"{value:g}"
    return value
