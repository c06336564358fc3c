"""`/docs`. It shares an origin with the dashboard, so its scripts must not come from a CDN."""

from fastapi import APIRouter
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)
assets = StaticFiles(packages=[("fastapi_swagger", "resources")])


@router.get("/docs")
async def explorer() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="adbandit API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon-32x32.png",
        swagger_ui_parameters={"validatorUrl": None},
    )
