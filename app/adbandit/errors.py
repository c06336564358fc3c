"""Faults that the user can mend, and how they are put into words."""

from collections.abc import Iterable, Mapping
from typing import Any

SHOWN_PROBLEMS = 5


class UserError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Turn pydantic's list of errors into one line of `field: cause` parts."""
    parts = []
    for problem in problems:
        field = ".".join(str(step) for step in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        parts.append(f"{field}: {cause}" if field else cause)
    if len(parts) > SHOWN_PROBLEMS:
        parts[SHOWN_PROBLEMS:] = [f"and {len(parts) - SHOWN_PROBLEMS} more"]
    return "; ".join(parts)
