"""The dashboard's session: an expiry signed with the admin key, so that nothing is stored."""

import hmac
import re
from urllib.parse import urlsplit

from fastapi import Request
from starlette.exceptions import HTTPException

COOKIE = "adbandit_session"
SESSION_SECONDS = 12 * 3600
SESSION = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")


def new_session(request: Request) -> str:
    return _signed(request, int(request.app.server.clock()) + SESSION_SECONDS)


def has_session(request: Request) -> bool:
    session = SESSION.fullmatch(request.cookies.get(COOKIE, ""))
    if session is None:
        return False
    expiry = int(session[1])
    now: float = request.app.server.clock()
    return hmac.compare_digest(session[0], _signed(request, expiry)) and now < expiry


def public_origin(request: Request) -> str:
    url = urlsplit(request.app.forwarding.origin(request.scope, dict(request.scope["headers"])))
    return f"{url.scheme}://{url.netloc}"


def require_own_origin(request: Request) -> None:
    """SameSite lets sibling hosts and other ports through, so the browser must vouch for more."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        own = headers["sec-fetch-site"] == "same-origin"
    else:
        # Browsers send that header only to https and localhost.
        direct = f"{request.scope['scheme']}://{headers.get('host')}"
        own = headers.get("origin") in (direct, public_origin(request))
    if not own:
        raise HTTPException(
            403,
            "Origin: only the dashboard's own page may do this; "
            "behind a proxy, pass on the Host header or set ADBANDIT_PUBLIC_URL",
        )


def _signed(request: Request, expiry: int) -> str:
    claim = f"session:{request.app.server.settings.namespace}:{expiry}"
    signature = hmac.digest(request.app.admin_key.encode(), claim.encode(), "sha256")
    return f"{expiry}.{signature.hex()}"
