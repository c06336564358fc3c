"""The real React, Vue, Svelte and Turbo: one impression for each ad that a reader is shown."""

import subprocess
from functools import cache
from itertools import chain

import pytest
from playwright.sync_api import expect

from tests.servers import wait_until
from tests.web.publisher import slot, upload
from tests.web.tools import APPS, ESBUILD, require

SLOTS = ["top", "side", "foot"]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def once(node):
        folder = tmp_path_factory.mktemp("apps")
        subprocess.run([node, "build.js", folder], cwd=APPS, check=True)
        return folder

    return once


@pytest.fixture
def built(request, build):
    require(request, ESBUILD)
    return build(require(request, "node"))


@pytest.fixture(params=["react", "vue"])
def open_app(request, built, publisher, page):
    def open_page(rendered=False):
        markup = (built / f"{request.param}.html").read_text() if rendered else ""
        script = (built / f"{request.param}.js").read_text()
        page.goto(publisher.publish(f'<div id="app">{markup}</div>', script=script))

    return open_page


@pytest.fixture
def expect_impressions(site, book, page, reader):
    """That this many ads have been drawn, asked for and billed, and that no more follow."""
    book("a", slots=SLOTS, max_per_page=3)
    # The test's clock would replace frames by timers, and a fade could then start after the tag,
    # which counts the browser's frames, had stopped waiting for it.
    page.add_init_script("window.realFrame = requestAnimationFrame")
    page.clock.install()
    page.add_init_script("window.requestAnimationFrame = realFrame")

    def check(count):
        reader.expect_drawn(count)
        reader.wait(4000)
        assert sum(map(len, reader.slots_asked())) == count
        assert site.stats("a")["impressions"] == count

    return check


@pytest.mark.parametrize("refresh", [False, True], ids=["alone", "with refresh"])
def test_each_article_gets_one_new_ad_in_each_slot(open_app, page, expect_impressions, refresh):
    open_app()
    page.evaluate("refresh => start('Articles', {refresh})", refresh)
    expect_impressions(2)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h2")).to_have_text("Article 1")
    expect_impressions(4)
    page.go_back()
    expect(page.locator("h2")).to_have_text("Article 0")
    expect_impressions(6)


def test_a_slot_mounted_at_every_keystroke_keeps_its_ad(open_app, page, ads, expect_impressions):
    open_app()
    page.evaluate("start('Search')")
    expect_impressions(1)
    page.locator("input").press_sequentially("walking boots")
    expect(page.locator("h2")).to_have_text("Results for walking boots")
    expect_impressions(1)
    expect(ads).to_be_visible()


def test_the_app_can_change_a_slots_children(open_app, page, book, expect_impressions):
    open_app()
    page.evaluate("start('Fallback')")
    expect_impressions(1)
    top = page.locator("[data-adbandit-slot]")
    for step in range(1, 6):
        page.get_by_role("button").click()
        expect(page.get_by_role("button")).to_have_text(f"Step {step}")
        expect(top).to_have_text("Ad Title a", use_inner_text=True)
    expect_impressions(1)

    book("a", slots=SLOTS, status="paused")
    page.evaluate("adbandit.refresh()")
    expect(top).to_have_text("Advertise here", use_inner_text=True)


def test_slots_that_already_have_ads_are_hydrated(open_app, page, ads, expect_impressions):
    open_app(rendered=True)
    expect_impressions(3)
    page.evaluate("start('Rendered')")
    expect(page.locator("h2")).to_have_text("Hydrated")
    expect_impressions(3)
    expect(ads.filter(visible=True)).to_have_count(3)


FADE = """
    .v-leave-active, .v-enter-active { transition: opacity 0.4s }
    .v-leave-to, .v-enter-from { opacity: 0 }
"""


@pytest.mark.parametrize("mode", ["out-in", "default"])
def test_a_page_that_vue_fades_out_is_not_billed_again(
    built, publisher, page, reader, expect_impressions, mode
):
    script = (built / "fading.js").read_text()
    page.goto(publisher.publish('<div id="app"></div>', script=script, style=FADE))
    page.evaluate("mode => start(mode)", mode)
    expect_impressions(2)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("main p")).to_have_text(["Article 1"])
    expect_impressions(4)
    assert sorted(chain(*reader.slots_asked())) == ["foot", "side", "top", "top"]
    _, *later = reader.asked()
    assert later[0]["shown"] == []
    assert len({body["page"] for body in later}) == 1


@pytest.mark.parametrize("router", ["loader", "lazy"])
def test_a_page_that_stays_while_react_router_loads_is_not_billed_again(
    built, publisher, page, expect_impressions, router
):
    script = (built / "loading.js").read_text()
    page.goto(publisher.publish('<div id="app"></div>', script=script))
    page.evaluate("router => start(router)", router)
    expect_impressions(2)
    page.get_by_role("link", name="Next").click()
    count = 2
    if router == "loader":
        # With a loader, the address runs ahead of the page only when the reader goes back.
        expect(page.get_by_text("Loading")).to_be_visible()
        page.evaluate("finish()")
        count = 4
        expect_impressions(count)
        page.evaluate("history.back()")
    expect(page).to_have_url(publisher.url + ("/" if router == "loader" else "/next"))
    expect(page.get_by_text("Loading")).to_be_visible()
    expect_impressions(count)
    page.evaluate("finish()")
    expect_impressions(count + 2)


def test_svelte_hydrates_slots_that_already_have_ads(built, site, publisher, page, reader, book):
    book("a", slots=["top", "side"], max_per_page=2)
    site.book("b", [publisher.ad("b", **upload(site, "320x50"))], slots=["foot"])
    markup, script = ((built / f"svelte.{kind}").read_text() for kind in ("html", "js"))
    style = "main .adbandit-title { color: rgb(1, 2, 3) } ::part(adbandit-label) { opacity: 0.5 }"
    page.goto(publisher.publish(f'<div id="app">{markup}</div>', script=script, style=style))
    expect(reader.ads).to_have_count(3)
    page.locator("input").fill("Typed early")
    page.evaluate("start()")
    expect(page.locator("h2")).to_have_text("Hydrated")
    expect(page.locator("input")).to_have_value("Typed early")
    expect(reader.ads.filter(visible=True)).to_have_count(3)
    expect(page.get_by_text("Advertise here").filter(visible=True)).to_have_count(0)
    expect(reader.ads.first).to_have_css("display", "flex")
    expect(reader.ads.first.locator(".adbandit-title")).to_have_css("color", "rgb(1, 2, 3)")
    expect(reader.ads.first.locator(".adbandit-label")).to_have_css("opacity", "0.5")
    wait_until(lambda: (site.counts("a"), site.counts("b")) == ((2, 2, 0), (1, 1, 0)))

    book("a", slots=["top", "side"], status="paused")
    page.evaluate("adbandit.refresh()")
    expect(page.get_by_text("Advertise here").filter(visible=True)).to_have_count(1)


def test_turbo_counts_no_ad_for_its_previews(built, publisher, page, reader, expect_impressions):
    # Turbo itself parses markup and adds a style.
    publisher.policy = "frame-src 'none'"
    script = (built / "turbo.js").read_text()
    for here, there in ("ab", "ba"):
        link = f'<a href="/{there}" data-turbo-prefetch="false">Next</a>'
        publisher.publish(f"<h2>{here}</h2>", link, slot("top"), script=script, path=f"/{here}")
    page.goto(f"{publisher.url}/a")
    expect_impressions(1)
    page.get_by_role("link", name="Next").click()
    expect_impressions(2)

    held = []
    page.route(f"{publisher.url}/{{a,b}}", lambda route: held.append(route))
    for count, name in enumerate("ab", 2):
        page.get_by_role("link", name="Next").click()
        expect(page.locator("[data-turbo-preview] h2")).to_have_text(name)
        expect_impressions(count)
        wait_until(lambda: reader.wait() or held).pop().continue_()
        expect_impressions(count + 1)
        expect(reader.ads).to_have_count(1)
    page.go_back()
    expect_impressions(5)
    expect(reader.ads).to_have_count(1)


def test_turbo_does_not_open_a_click_link_on_the_sites_own_host(
    built, site, publisher, page, reader, book
):
    def proxy(route):
        url = route.request.url.replace(f"{publisher.url}/partners", site.url)
        route.fulfill(response=route.fetch(url=url, max_redirects=0))

    book("a")
    reader.stop_clock()
    publisher.policy = "frame-src 'none'"
    page.route("**/partners/**", proxy)
    script = (built / "turbo.js").read_text()
    script += "window.fetched = []; addEventListener('turbo:before-fetch-request', e => "
    script += "fetched.push(e.detail.url.pathname))"
    page.goto(publisher.publish('<a href="/next">Next</a>', slot(host="/partners"), script=script))
    for link in (page.get_by_text("Next"), reader.ads):
        link.hover()
        reader.wait(500)
    assert page.evaluate("fetched") == ["/next"]
