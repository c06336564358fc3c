"""Signing in to the dashboard, and out of it."""

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from adbandit.api.admin.access import is_admin_key
from adbandit.api.admin.cookie import (
    COOKIE,
    SESSION_SECONDS,
    new_session,
    public_origin,
    require_own_origin,
)
from adbandit.api.bodies import read_public_body
from adbandit.catalog.fields import Model

router = APIRouter(prefix="/admin/session", include_in_schema=False)


class SignIn(Model):
    key: str


@router.post("")
async def sign_in(request: Request) -> Response:
    require_own_origin(request)
    offered = SignIn.model_validate_json(await read_public_body(request.receive))
    if not is_admin_key(request, offered.key.strip().encode()):
        raise HTTPException(401, "key: that is not this site's admin key")
    return _with_cookie(request, new_session(request), SESSION_SECONDS)


@router.delete("")
async def sign_out(request: Request) -> Response:
    require_own_origin(request)
    return _with_cookie(request, "", 0)


def _with_cookie(request: Request, session: str, seconds: int) -> Response:
    response = Response(status_code=204, headers={"cache-control": "no-store"})
    origin = request.headers.get("origin") or public_origin(request)
    # With no path, a browser sends it only below this call's folder: `/admin`, under any prefix.
    response.set_cookie(
        COOKIE,
        session,
        max_age=seconds,
        path=None,
        secure=origin.startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response
