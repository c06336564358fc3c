import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.sites import BROWSER
from tests.web.dashboard import Dashboard
from tests.web.publisher import Publisher
from tests.web.reader import Reader

LOOPBACK_ONLY = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=20_000)


# Not for the session: Playwright holds this thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    """Chromium from PATH, else Playwright's own. With neither, the tests fail.

    Its headless shell opens a page with a quarter of the CPU, as it has no window to build.
    """
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=LOOPBACK_ONLY)


@pytest.fixture
def screen():
    return {"viewport": {"width": 1200, "height": 700}}


@pytest.fixture
def context(browser, screen):
    """Fails its test on any uncaught exception, and any breach of a page's security policy."""
    faults = []

    def note(message):
        if message.type == "error" and not message.text.startswith(("Failed to load", "Access to")):
            faults.append(message.text)

    # A headless browser's own user agent is a crawler's, whose clicks do not count.
    with browser.new_context(locale="en-US", user_agent=BROWSER, **screen) as context:
        context.on("console", note)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        yield context
    assert faults == []


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def requests(context):
    """Every request that the browser has begun."""
    seen = []
    context.on("request", lambda request: seen.append(request))
    return seen


@pytest.fixture
def publisher(site):
    with Publisher(site.url) as publisher:
        yield publisher


@pytest.fixture
def reader(page):
    return Reader(page)


@pytest.fixture
def ads(reader):
    return reader.ads


@pytest.fixture
def book(site, publisher):
    def one_ad_each(*campaign_ids, **fields):
        for name in campaign_ids:
            site.book(name, [publisher.ad(name)], **fields)

    return one_ad_each


@pytest.fixture
def watching(site, monkeypatch):
    """The site looks for alerts by itself, without the rest that grows with a machine's load."""
    monkeypatch.setattr("adbandit.alerts.watcher.REST", 0)
    site.app.watcher.enabled = True


@pytest.fixture
def signed_out(site, page):
    return Dashboard(page, site)


@pytest.fixture
def dashboard(signed_out, site, context):
    key = site.settings.admin_key.get_secret_value()
    context.request.post(
        f"{site.url}/admin/session", data={"key": key}, headers={"origin": site.url}
    )
    return signed_out
