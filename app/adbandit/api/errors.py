"""One shape for every error, and the status that each kind of fault gets."""

import json
import re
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
from adbandit.errors import UserError, describe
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
MAX_PROBLEMS = 100
FIELD_AND_CAUSE = re.compile(r"([\w.-]+): (.*)", re.DOTALL)


class FieldProblem(TypedDict):
    field: str
    cause: str


class Error(TypedDict):
    """`detail` is one line that names the field and the cause. A 422 also lists them apart."""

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
            return _invalid(map(_without_source, fault.errors()))
        case ValidationError():
            return _invalid(fault.errors(include_url=False, include_input=False))
        case UserError():
            return _invalid([{"loc": (), "msg": str(fault)}])
        case ForgedToken():
            return Failure(400, {"detail": "token: it is damaged, or was not issued here"})
        case OverQuota():
            return Failure(429, {"detail": str(fault)}, {"retry-after": str(fault.retry_after)})
        case RedisAway():
            return Failure(503, {"detail": f"Redis is away: {fault}"}, {"retry-after": "1"})
    return Failure(503, {"detail": str(fault)}, {"retry-after": "1"})


async def answer_fault(_: Request, fault: Exception) -> Response:
    failure = failure_of(fault)
    headers = {"cache-control": "no-store", **failure.headers}
    return Response(failure.body, failure.status, headers, "application/json")


def documented(meanings: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """OpenAPI entries for a route's errors."""
    return {status: {"model": Error, "description": text} for status, text in meanings.items()}


def _without_source(problem: Mapping[str, Any]) -> Mapping[str, Any]:
    """FastAPI starts each location with `body`, `query` or `path`, which adds nothing to a name."""
    if problem["type"] == "json_invalid":
        cause = f"{problem['ctx']['error']} at character {problem['loc'][-1]}"
        return {"loc": ("body",), "msg": f"Invalid JSON: {cause}"}
    return {**problem, "loc": problem["loc"][1:]}


def _invalid(found: Iterable[Mapping[str, Any]]) -> Failure:
    located = [_locate(problem) for problem in found]
    problems: list[FieldProblem] = [
        {"field": ".".join(map(str, problem["loc"])), "cause": problem["msg"]}
        for problem in located[:MAX_PROBLEMS]
    ]
    return Failure(422, {"detail": describe(located), "problems": problems})


def _locate(problem: Mapping[str, Any]) -> dict[str, Any]:
    """A rule over several fields starts its message with the one to mend."""
    place, cause = problem["loc"], problem["msg"].removeprefix("Value error, ")
    if named := FIELD_AND_CAUSE.fullmatch(cause):
        place, cause = (*place, named[1]), named[2]
    return {"loc": place or ("body",), "msg": cause}
