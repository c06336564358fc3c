"""One shape for every error, and the status that each kind of fault gets."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, NotRequired

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from adbandit.counting.queue import Unavailable
from adbandit.counting.quota import OverQuota
from adbandit.counting.tokens import ForgedToken
from adbandit.errors import InvalidFields, Problem, UserError, problems_in
from adbandit.store.database import RedisAway

KNOWN_FAULTS = (
    HTTPException,
    RequestValidationError,
    ValidationError,
    UserError,
    ForgedToken,
    OverQuota,
    Unavailable,
    RedisAway,
)


class FieldProblem(TypedDict):
    field: str
    cause: str


class Error(TypedDict):
    """`detail` is one line that names the field and the cause. A 422 also lists them for a form."""

    detail: str
    problems: NotRequired[list[FieldProblem]]


class Failure(NamedTuple):
    status: int
    error: Error
    headers: Mapping[str, str] = {}

    @property
    def body(self) -> bytes:
        # Escaped to ASCII, as a message may quote text that is not valid Unicode.
        return json.dumps(self.error).encode()


def failure_of(fault: Exception) -> Failure:
    match fault:
        case HTTPException():
            return Failure(fault.status_code, {"detail": fault.detail}, fault.headers or {})
        case RequestValidationError():
            return _invalid(problems_in(map(_without_source, fault.errors())))
        case ValidationError():
            return _invalid(problems_in(fault.errors(include_url=False)))
        case InvalidFields():
            return _invalid(fault.problems)
        case UserError():
            return Failure(422, {"detail": str(fault), "problems": []})
        case ForgedToken():
            return Failure(400, {"detail": "token: it is damaged, or was not issued here"})
        case OverQuota():
            return Failure(429, {"detail": str(fault)}, {"retry-after": str(fault.retry_after)})
        case RedisAway():
            return Failure(503, {"detail": _redis_away(fault)}, {"retry-after": "1"})
    return Failure(503, {"detail": str(fault)}, {"retry-after": "1"})


async def answer_fault(_: Request, fault: Exception) -> Response:
    failure = failure_of(fault)
    headers = {"cache-control": "no-store", **failure.headers}
    return Response(failure.body, failure.status, headers, "application/json")


def documented(meanings: Mapping[int, str], or_page: bool = False) -> dict[int | str, Any]:
    """OpenAPI entries for a route's errors."""
    page: dict[str, Any] = {"content": {"text/html": {}}} if or_page else {}
    return {code: {"model": Error, "description": text, **page} for code, text in meanings.items()}


def _without_source(error: Mapping[str, Any]) -> Mapping[str, Any]:
    """FastAPI starts each location with `body`, `query` or `path`, which adds nothing to a name."""
    return {**error, "loc": error["loc"][1:]}


def _invalid(found: Iterable[Problem]) -> Failure:
    problems = [problem if problem.field else problem.within("body") for problem in found]
    listed: list[FieldProblem] = [
        {"field": field, "cause": in_form or cause} for field, cause, in_form in problems
    ]
    return Failure(422, {"detail": str(InvalidFields(problems)), "problems": listed})


def _redis_away(fault: RedisAway) -> str:
    """Redis's own words help when it refuses a command. A socket's error number does not."""
    cause = fault.__cause__
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return "Redis is away: the service cannot reach its database. Try again in a moment"
    return f"Redis is away: {fault}"
