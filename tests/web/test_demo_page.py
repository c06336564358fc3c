"""The demo's sample page."""

import pytest
from playwright.sync_api import expect

from tests.sites import ad
from tests.web.publisher import upload

DESKTOP = {"viewport": {"width": 1200, "height": 700}}
TABLET = {"viewport": {"width": 800, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True}


@pytest.mark.parametrize("screen", [DESKTOP, TABLET, PHONE], ids=["desktop", "tablet", "phone"])
def test_it_shows_banners_and_a_card_without_a_shift_and_counts_a_click(open_site, page, reader):
    site = open_site(demo=True)
    url = f"{site.url}/demo/landing"
    for slot, sizes in (("top", ["728x90", "320x50"]), ("sidebar", ["300x250"])):
        site.book(slot, [ad(size, url=url, **upload(site, size)) for size in sizes], slots=[slot])
    words = {"title": "Five plants that you cannot kill", "body": "Delivered potted and watered."}
    card = ad("card", url=url, image_url=f"{site.url}/demo/sprout.svg", **words)
    site.book("article", [card], slots=["article"])

    page.goto(f"{site.url}/demo")
    for slot in page.locator("[data-adbandit-slot]").all():
        slot.scroll_into_view_if_needed()
        expect(slot.locator(".adbandit-image")).to_be_visible()
    assert reader.layout_shift() == 0
    expect(page.locator(".adbandit-banner")).to_have_count(2)

    page.get_by_role("link", name="Five plants").click()
    expect(page.get_by_role("heading")).to_contain_text("advertiser's page")
    assert site.stats("article")["clicks"] == 1
