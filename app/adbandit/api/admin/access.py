"""Who is let in to the admin calls, signing in and out, and what all admin routes share."""

from collections.abc import Callable, Coroutine
from hmac import compare_digest
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException

from adbandit.access.sessions import ROOT_KEY_ID, SESSION_SECONDS
from adbandit.api.bodies import MAX_ADMIN_BYTES, check_in_thread, parse_json, read_body
from adbandit.api.errors import documented
from adbandit.catalog.fields import Model
from adbandit.counting.queue import Unavailable
from adbandit.server import AdServer

router = APIRouter(prefix="/admin/session")

COOKIE = "adbandit_session"
NO_STORE = {"cache-control": "no-store"}
ERRORS = documented(
    {
        400: "The body cannot be read.",
        401: "The admin key is missing or wrong.",
        404: "There is no such thing.",
        413: "The body is too large.",
        422: "A field is wrong or unknown. Nothing was changed.",
        503: "Redis is away. Sending it again is safe.",
    }
)


def admin_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=AdminRoute,
        dependencies=[Depends(HTTPBearer(scheme_name="AdminKey", auto_error=False))],
        responses=ERRORS,
    )


class AdminRoute(APIRoute):
    """Checks the key before it reads a body, and takes any body for JSON, as `curl -d` needs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            await authenticate(request)
            if self.body_field:
                MutableHeaders(scope=request.scope)["content-type"] = "application/json"
                body = await read_body(request.receive, MAX_ADMIN_BYTES)
                request = _Validated(request, body, await check_in_thread(self._validate, body))
            response = await handle(request)
            response.headers.update(NO_STORE)
            return response

        return guarded

    def _validate(self, body: bytes) -> Any:
        assert self.body_field
        value, errors = self.body_field.validate(parse_json(body), loc=("body",))
        if errors:
            raise RequestValidationError(errors)
        return value


class _Validated(Request):
    """Hands FastAPI a finished model. It would parse and validate a body on the event loop."""

    def __init__(self, request: Request, body: bytes, value: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._bytes, self._value = body, value

    async def body(self) -> bytes:
        return self._bytes

    async def json(self) -> Any:
        return self._value


async def _synced_server(request: Request) -> AdServer:
    """The worker's server, with every edit that any worker has completed."""
    server: AdServer = request.app.server
    if not server.session.loaded:
        raise Unavailable("the service is not ready; its log says why")
    await server.replica.sync()
    return server


Server = Annotated[AdServer, Depends(_synced_server)]


async def authenticate(request: Request) -> str:
    """The id of the key that the caller bears, or with which its browser signed in."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        key_id = _key_id(request, key.strip().encode("latin-1"))
    else:
        cookie = request.cookies.get(COOKIE, "")
        key_id = await request.app.sessions.key_id(cookie, request.app.server.clock())
        if key_id and request.method not in ("GET", "HEAD"):
            _require_own_origin(request)
    if key_id is None:
        raise HTTPException(
            401,
            "Authorization: send `Bearer KEY`, with the key that `adbandit key` prints",
            {"www-authenticate": "Bearer"},
        )
    return key_id


class SignIn(Model):
    key: str


@router.post("")
async def sign_in(request: Request) -> Response:
    _require_own_origin(request)
    offered = SignIn.model_validate_json(await read_body(request.receive))
    key_id = _key_id(request, offered.key.strip().encode())
    if key_id is None:
        raise HTTPException(401, "key: that is not this site's admin key")
    # The browser is about to drop its earlier cookie, and could then never sign that one out.
    await request.app.sessions.close(request.cookies.get(COOKIE, ""))
    cookie = await request.app.sessions.open(key_id, request.app.server.clock())
    return _with_cookie(request, cookie, SESSION_SECONDS)


@router.get("")
async def signed_in(request: Request) -> Response:
    await authenticate(request)
    return Response(status_code=204, headers=NO_STORE)


@router.delete("")
async def sign_out(request: Request) -> Response:
    _require_own_origin(request)
    await request.app.sessions.close(request.cookies.get(COOKIE, ""))
    return _with_cookie(request, "", 0)


def _key_id(request: Request, offered: bytes) -> str | None:
    return ROOT_KEY_ID if compare_digest(offered, request.app.admin_key.encode()) else None


def _with_cookie(request: Request, cookie: str, seconds: int) -> Response:
    response = Response(status_code=204, headers=NO_STORE)
    origin = request.headers.get("origin") or _public_origin(request)
    # With no path, a browser sends it only below this call's folder: `/admin`, under any prefix.
    response.set_cookie(
        COOKIE,
        cookie,
        max_age=seconds,
        path=None,
        secure=origin.startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response


def _require_own_origin(request: Request) -> None:
    """SameSite lets sibling hosts and other ports through, so the browser must vouch for more."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] == "same-origin"
    else:
        # Browsers send that header only to https and localhost.
        direct = f"{request.scope['scheme']}://{headers.get('host')}"
        own = headers.get("origin") in (direct, _public_origin(request))
    if not own:
        raise HTTPException(
            403,
            "Origin: only the dashboard's own page may do this; "
            "behind a proxy, pass on the Host header or set ADBANDIT_PUBLIC_URL",
        )


def _public_origin(request: Request) -> str:
    url = urlsplit(request.app.forwarding.origin(request.scope, dict(request.scope["headers"])))
    return f"{url.scheme}://{url.netloc}"
