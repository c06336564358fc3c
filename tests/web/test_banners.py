"""Banners at their own sizes, on pages that do not shift."""

import pytest
from playwright.sync_api import expect

from tests.web.publisher import slot, upload

DESKTOP = {"viewport": {"width": 1200, "height": 1100}}
PHONE = {"viewport": {"width": 360, "height": 1100}, "is_mobile": True, "device_scale_factor": 2}
SLOTS = {"top": ["728x90", "320x50"], "box": ["300x250"], "tower": ["160x600"]}
THEME = """
    main a { padding: 4px; border-bottom: 1px solid }
    main img, .adbandit-image { width: auto; margin: 1em; max-height: 100px }
"""
RESERVED = """
    [data-adbandit-slot=top] { min-height: 90px }
    [data-adbandit-slot=box] { min-height: 250px }
    [data-adbandit-slot=tower] { min-height: 600px }
"""


@pytest.fixture
def body(site, publisher):
    """Three slots with text after each, and one campaign with a banner in every size."""
    sizes = [size for each in SLOTS.values() for size in each]
    banners = [publisher.ad(size, **upload(site, size)) for size in sizes]
    site.book(ads=banners, slots=list(SLOTS), max_per_page=3)
    for name, sizes in SLOTS.items():
        site.put(f"slots/{name}", {"sizes": sizes})
    return "<main>" + "".join(f"{slot(name, 'Advertise')}<div>Text</div>" for name in SLOTS)


def measure(elements):
    boxes = [each.bounding_box() for each in elements.all()]
    return [f"{box['width']:g}x{box['height']:g}" for box in boxes]


@pytest.mark.parametrize(
    ("screen", "top"), [(DESKTOP, "728x90"), (PHONE, "320x50")], ids=["desktop", "phone"]
)
def test_banners_measure_their_own_size_and_shift_nothing(publisher, page, reader, body, top):
    page.goto(publisher.publish(body, style=THEME + RESERVED))
    expect(reader.ads).to_have_count(3)
    assert reader.layout_shift() == 0
    images = reader.ads.locator("img")
    assert measure(reader.ads) == measure(images) == [top, "300x250", "160x600"]
    assert images.evaluate_all("all => all.map(one => one.naturalWidth / one.width)") == [2, 2, 2]
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_page_that_reserves_no_space_does_shift(publisher, page, reader, body):
    page.goto(publisher.publish(body))
    expect(reader.ads).to_have_count(3)
    assert reader.layout_shift() > 0


def test_a_banner_is_labelled_named_and_reached_by_keyboard(publisher, page, ads, body):
    page.goto(publisher.publish(slot("box", label="Anzeige")))
    expect(ads).to_have_accessible_name("Title 300x250")
    expect(ads).to_have_accessible_description("Anzeige")
    expect(ads.get_by_text("Anzeige")).to_be_visible()
    page.keyboard.press("Tab")
    expect(ads).to_have_css("outline-style", "auto")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{publisher.url}/shop/300x250")


def test_padding_is_not_offered_and_a_narrowed_slot_scales_its_banner(publisher, page, ads, body):
    style = "div { box-sizing: border-box; width: 730px; padding: 0 5px } .narrow { width: 170px }"
    page.goto(publisher.publish(slot("top"), style=style))
    expect(ads).to_have_accessible_name("Title 320x50")
    page.locator("div").evaluate("slot => slot.className = 'narrow'")
    assert measure(ads.locator("img")) == ["160x25"]


def test_a_slot_as_wide_as_its_content_is_offered_its_parents_width(publisher, page, ads, body):
    style = "main { display: flex; justify-content: center; width: 400px }"
    page.goto(publisher.publish(f"<main>{slot('top')}</main>", style=style))
    expect(ads).to_have_accessible_name("Title 320x50")
    assert measure(ads) == ["320x50"]
