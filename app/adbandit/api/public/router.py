"""Runs the public routes straight from ASGI.

FastAPI's middleware and dependency solver cost more than choosing and counting an ad. So each
route is declared to FastAPI, which writes its OpenAPI entry, and is then called from here.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from adbandit.api.bodies import read_public_body
from adbandit.api.errors import KNOWN_FAULTS, failure_of
from adbandit.api.forwarding import Forwarding
from adbandit.api.public.inputs import Visit
from adbandit.server import AdServer

Header = tuple[bytes, bytes]
ALWAYS = ((b"cache-control", b"no-store"), (b"access-control-allow-origin", b"*"))
JSON = (*ALWAYS, (b"content-type", b"application/json"))


class Reply(NamedTuple):
    body: bytes
    status: int = 200
    headers: Sequence[Header] = JSON


T = TypeVar("T")
Endpoint = Callable[[T, Visit], Awaitable[Reply]]
Parser = Callable[[Scope, bytes], T]


class Route(NamedTuple):
    path: str
    methods: dict[str, tuple[Parser[Any], Endpoint[Any]]]


class PublicRouter:
    def __init__(self) -> None:
        self.declared = APIRouter(tags=["Serving"])
        self._routes: dict[str, Route] = {}

    def route(
        self, method: str, path: str, parse: Parser[T], **docs: Any
    ) -> Callable[[Endpoint[T]], Endpoint[T]]:
        """`parse` makes the endpoint's first argument. A path may end in one `{parameter}`."""

        def register(endpoint: Endpoint[T]) -> Endpoint[T]:
            self.declared.add_api_route(path, endpoint, methods=[method], **docs)
            route = self._routes.setdefault(path.partition("{")[0], Route(path, {}))
            for name in ("GET", "HEAD") if method == "GET" else (method,):
                route.methods[name] = parse, endpoint
            return endpoint

        return register

    def find(self, path: str) -> Route | None:
        return self._routes.get(path) or self._routes.get(path[: path.find("/", 1) + 1])


async def answer(
    route: Route,
    server: AdServer,
    forwarding: Forwarding,
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    method = scope["method"]
    try:
        if method in route.methods:
            parse, endpoint = route.methods[method]
            wanted = parse(scope, await read_public_body(receive) if method == "POST" else b"")
            body, status, headers = await endpoint(wanted, Visit(scope, server, forwarding))
        else:
            body, status, headers = _preflight(route, method)
    except KNOWN_FAULTS as fault:
        body, status, headers = _refusal(fault)
        server.metrics.errors.labels(route.path, status).inc()
    if status != 204:
        headers = [*headers, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _preflight(route: Route, method: str) -> Reply:
    allowed = ", ".join([*route.methods, "OPTIONS"])
    if method != "OPTIONS":
        raise HTTPException(405, f"method: {route.path} takes {allowed}", {"allow": allowed})
    permissions = [
        (b"allow", allowed.encode()),
        (b"access-control-allow-methods", allowed.encode()),
        (b"access-control-allow-headers", b"*"),
        (b"access-control-max-age", b"86400"),
    ]
    return Reply(b"", 204, [*ALWAYS, *permissions])


def _refusal(fault: Exception) -> Reply:
    failure = failure_of(fault)
    headers = [(name.encode(), text.encode()) for name, text in failure.headers.items()]
    exposed = (b"access-control-expose-headers", b"retry-after")
    return Reply(failure.body, failure.status, [*JSON, exposed, *headers])
