"""Reading a public request: its query or body into a model, and its headers into a visit."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, TypeVar
from urllib.parse import parse_qs

from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.types import Scope

from adbandit.api.bodies import MAX_PUBLIC_BYTES
from adbandit.api.forwarding import Forwarding, Headers
from adbandit.counting.crawlers import is_declared_crawler, is_person
from adbandit.counting.uncounted import Reason
from adbandit.errors import FieldError
from adbandit.server import AdServer

# Pages send the same few requests over and over, so short ones are validated once.
REMEMBERED_BYTES = 512
REMEMBERED_REQUESTS = 2048

M = TypeVar("M", bound=BaseModel)


class Visit:
    """What a request tells about its caller. None of it is kept."""

    __slots__ = ("_forwarding", "_scope", "address", "headers", "server")

    def __init__(self, scope: Scope, server: AdServer, forwarding: Forwarding) -> None:
        self.server = server
        self.headers: Headers = dict(scope["headers"])
        self.address = forwarding.address(scope, self.headers)
        self._scope = scope
        self._forwarding = forwarding

    @property
    def origin(self) -> str:
        return self._forwarding.origin(self._scope, self.headers)

    def uncounted(self, user_agent: str | None = None) -> Reason | None:
        """Why this caller counts nothing, if it does not."""
        if self._scope["method"] == "HEAD":
            return Reason.HEAD
        if user_agent is None:
            user_agent = self.headers.get(b"user-agent", b"").decode("latin-1")
        return Reason.CRAWLER if is_declared_crawler(user_agent) else None

    def uncounted_on_link(self) -> Reason | None:
        """Servers call the API, but only a person has reason to open a click link."""
        if self._scope["method"] == "HEAD":
            return Reason.HEAD
        user_agent = self.headers.get(b"user-agent", b"").decode("latin-1")
        return None if is_person(user_agent) else Reason.CRAWLER

    @property
    def is_prefetch(self) -> bool:
        headers = self.headers
        purpose = headers.get(b"sec-purpose") or headers.get(b"purpose") or headers.get(b"x-moz")
        return b"pre" in (purpose or headers.get(b"x-purpose", b"")).lower()


def _visit(request: Request) -> Visit:
    return Visit(request.scope, request.app.server, request.app.forwarding)


CurrentVisit = Annotated[Visit, Depends(_visit)]


def from_query(model: type[M]) -> Callable[[bytes], M]:
    """A repeated parameter becomes a list, which only a list field accepts."""

    def parse(query: bytes) -> M:
        if len(query) > MAX_PUBLIC_BYTES:
            raise FieldError("query", f"at most {MAX_PUBLIC_BYTES:,} bytes")
        fields = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        return model.model_validate({k: v[0] if len(v) == 1 else v for k, v in fields.items()})

    return remembering(parse)


def remembering(parse: Callable[[bytes], M]) -> Callable[[bytes], M]:
    remembered = lru_cache(maxsize=REMEMBERED_REQUESTS)(parse)
    return lambda text: remembered(text) if len(text) <= REMEMBERED_BYTES else parse(text)
