"""Who may administer the site, and what every admin route has in common."""

from collections.abc import Awaitable, Callable, Coroutine
from hmac import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException

from adbandit.api.admin.cookie import has_session, require_own_origin
from adbandit.api.errors import documented
from adbandit.counting.queue import Unavailable
from adbandit.server import AdServer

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


def is_admin_key(request: Request, offered: bytes) -> bool:
    return compare_digest(offered, request.app.admin_key.encode())


def authorize(request: Request) -> None:
    """Let in the bearer of the key, or a browser that has signed in to the dashboard."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    bearer = scheme.lower() == "bearer"
    if not bearer and has_session(request):
        if request.method not in ("GET", "HEAD"):
            require_own_origin(request)
    elif not bearer or not is_admin_key(request, key.strip().encode("latin-1")):
        raise HTTPException(
            401,
            "Authorization: send `Bearer KEY`, with the key that `adbandit key` prints",
            {"www-authenticate": "Bearer"},
        )


class AdminRoute(APIRoute):
    """Checks the key before it reads a body, and takes any body for JSON, as `curl -d` needs."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            authorize(request)
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            response = await handle(Request(request.scope, request.receive))
            response.headers["cache-control"] = "no-store"
            return response

        return guarded


def admin_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=AdminRoute,
        dependencies=[Depends(HTTPBearer(scheme_name="AdminKey", auto_error=False))],
        responses=ERRORS,
    )


async def _synced_server(request: Request) -> AdServer:
    """The worker's server, with every edit that any worker has completed."""
    server: AdServer = request.app.server
    if not server.session.loaded:
        raise Unavailable("the service is not ready; its log says why")
    await server.replica.sync()
    return server


Server = Annotated[AdServer, Depends(_synced_server)]
