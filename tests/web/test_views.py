"""The view rule, on a browser clock that moves only when it is told to."""

import pytest
from playwright.sync_api import expect

from tests.servers import wait_until
from tests.web.publisher import slot

COUNT_VIEWS = "window.views = 0; addEventListener('adbandit:view', () => views++);"
# Observers are told in the order of their making, so the tag's has heard once this one has.
SHOW = """(ad, part) => new Promise(resolve => {
    const {top, height} = ad.getBoundingClientRect();
    scrollBy(0, top + part * height - innerHeight);
    new IntersectionObserver(() => resolve()).observe(ad);
})"""
# A headless browser never hides a tab.
HIDE_TAB = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Reader:
    """On a page whose one ad is below the fold."""

    def __init__(self, page, publisher, **extras):
        self.page = page
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        fold = '<p class="fold"></p>'
        script = COUNT_VIEWS + extras.pop("script", "")
        with page.expect_response("**/select/page"):
            page.goto(publisher.publish(fold, slot(), fold, script=script, **extras))
        self.slot = page.locator("[data-adbandit-slot]")

    def show(self, part):
        self.slot.evaluate(SHOW, part)

    def views_after(self, milliseconds):
        self.page.clock.run_for(milliseconds)
        return self.page.evaluate("views")


@pytest.fixture(autouse=True)
def campaign(site, publisher):
    site.book(ads=[publisher.ad("a")])


@pytest.fixture
def reader(page, publisher):
    reader = Reader(page, publisher)
    expect(reader.slot).to_contain_text("Title a")
    return reader


def test_a_view_takes_half_the_ad_for_one_unbroken_second_and_is_sent_once(reader, site, requests):
    assert reader.views_after(5000) == 0
    reader.show(0.4)
    assert reader.views_after(5000) == 0
    reader.show(0.6)
    assert reader.views_after(900) == 0
    reader.show(0.4)
    reader.show(0.6)
    assert reader.views_after(900) == 0
    reader.show(1)
    assert reader.views_after(100) == 1

    reader.show(0)
    reader.show(1)
    assert reader.views_after(5000) == 1
    wait_until(lambda: site.counts() == (1, 1, 0))
    assert sum(each.url.endswith("/feedback") for each in requests) == 1


def test_time_in_a_hidden_tab_does_not_count(reader, page):
    reader.show(1)
    assert reader.views_after(900) == 0
    page.evaluate(HIDE_TAB, True)
    assert reader.views_after(5000) == 0
    page.evaluate(HIDE_TAB, False)
    assert [reader.views_after(900), reader.views_after(100)] == [0, 1]


def test_a_transparent_ad_is_not_seen_until_it_appears(reader):
    reader.slot.evaluate("slot => slot.style.opacity = 0")
    reader.show(1)
    assert reader.views_after(5000) == 0
    reader.slot.evaluate("slot => slot.style.opacity = 1")
    assert [reader.views_after(900), reader.views_after(1100)] == [0, 1]


def test_an_ad_that_the_page_draws_late_is_seen_from_then_on(page, publisher):
    script = "addEventListener('adbandit:ad', e => (e.preventDefault(), e.target.id = 'told'));"
    reader = Reader(page, publisher, script=script)
    expect(reader.slot).to_have_id("told")
    reader.slot.evaluate("slot => slot.scrollIntoView({block: 'center'})")
    reader.slot.evaluate("slot => new Promise(r => new IntersectionObserver(r).observe(slot))")
    assert reader.views_after(5000) == 0
    reader.slot.evaluate("slot => slot.append('Drawn late')")
    assert [reader.views_after(900), reader.views_after(1100)] == [0, 1]


def test_a_view_that_meets_an_outage_is_sent_again(reader, page, site):
    page.route("**/feedback", lambda route: route.fulfill(status=503), times=1)
    reader.show(1)
    with page.expect_response("**/feedback"):
        reader.views_after(1000)
    assert site.counts() == (1, 0, 0)
    wait_until(lambda: reader.views_after(2000) and site.counts() == (1, 1, 0))
