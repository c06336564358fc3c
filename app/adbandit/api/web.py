"""The ad tag, the dashboard and the demo's pages. Links are relative, so a path prefix works."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from adbandit.api.assets import Asset, assets_in, without_comments, without_map_style

router = APIRouter(include_in_schema=False)
demo_router = APIRouter(include_in_schema=False)

WEB = Path(__file__).parents[1] / "web"
PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
TAG = Asset(WEB / "tag.js", without_comments)
DASHBOARD = assets_in(WEB / "dashboard") | {"plotly.js": Asset(PLOTLY, without_map_style)}
DEMO = assets_in(WEB / "demo")

READ = ["GET", "HEAD"]
TAG_HEADERS = {
    "cache-control": "public, max-age=3600, stale-while-revalidate=86400",
    "access-control-allow-origin": "*",
    "cross-origin-resource-policy": "cross-origin",
}
# Plotly adds its rules to an empty <style> element, and this is the hash of no text at all.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
PAGE_HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; "
        "connect-src 'self'; img-src * data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
}


@router.api_route("/tag.js", methods=READ)
def tag(request: Request) -> Response:
    return TAG.answer(request, TAG_HEADERS)


@router.api_route("/", methods=READ)
async def home() -> Response:
    return RedirectResponse("dashboard", 302)


@router.api_route("/dashboard", methods=READ)
def dashboard(request: Request) -> Response:
    """The page holds no data: its calls to `/admin` are what need the sign-in."""
    return DASHBOARD["index.html"].answer(request, PAGE_HEADERS)


@router.api_route("/dashboard/{name:path}", methods=READ)
def dashboard_file(name: str, request: Request) -> Response:
    return _file(DASHBOARD, name, request) if name else RedirectResponse("../dashboard", 302)


@demo_router.api_route("/demo", methods=READ)
def demo(request: Request) -> Response:
    return DEMO["index.html"].answer(request, PAGE_HEADERS)


@demo_router.api_route("/demo/landing", methods=READ)
def demo_landing(request: Request) -> Response:
    return DEMO["landing.html"].answer(request, PAGE_HEADERS)


@demo_router.api_route("/demo/{name:path}", methods=READ)
def demo_file(name: str, request: Request) -> Response:
    return _file(DEMO, name, request) if name else RedirectResponse("../demo", 302)


def _file(assets: dict[str, Asset], name: str, request: Request) -> Response:
    if name not in assets or name.endswith(".html"):
        raise HTTPException(404)
    return assets[name].answer(request, PAGE_HEADERS)
