"""The tag in themes, frames, cache plugins and old browsers."""

import pytest
from playwright.sync_api import expect

from tests.servers import wait_until
from tests.web.publisher import slot

THEME = """
    body { color: rgb(1, 2, 3) }
    .entry-content a {
        color: blue; text-decoration: underline !important; font-weight: 700; transition: all 9s;
        border-bottom: 2px dotted; box-shadow: 0 1px;
    }
    .adbandit-ad { padding: 0; background: rgb(9, 9, 9) }
"""
AS_SAFARI_15 = """
    delete Document.prototype.adoptedStyleSheets;
    delete AbortSignal.timeout;
    delete Element.prototype.checkVisibility;
    delete Array.prototype.at;
    window.navigation = undefined;
    window.CSSStyleSheet = function () { throw new TypeError("Illegal constructor") };
"""


@pytest.fixture(autouse=True)
def campaign(book):
    book("a")


def test_a_themes_link_rule_leaves_the_card_alone(publisher, page, ads):
    page.goto(publisher.publish(f'<div class="entry-content">{slot()}</div>', style=THEME))
    expected = {
        "color": "rgb(1, 2, 3)",
        "text-decoration-line": "none",
        "font-weight": "400",
        "border-bottom-style": "solid",
        "box-shadow": "none",
        "padding-top": "0px",
        "background-color": "rgb(9, 9, 9)",
    }
    read = "(ad, names) => names.map(name => [name, getComputedStyle(ad)[name]])"
    assert dict(ads.evaluate(read, list(expected))) == expected


def test_the_pages_own_rule_for_the_card_sets_its_colour(publisher, page, ads):
    page.goto(publisher.publish(slot(), style=".adbandit-ad { color: rgb(4, 5, 6); border: 0 }"))
    expect(ads.locator(".adbandit-title")).to_have_css("color", "rgb(4, 5, 6)")
    expect(ads).to_have_css("border-top-width", "0px")


def test_a_list_item_can_be_a_slot(publisher, page, book):
    page.goto(publisher.publish("<ul><li data-adbandit-slot>Own</li></ul>"))
    expect(page.locator("li")).to_have_text("AdTitle a")
    book("a", status="paused")
    page.evaluate("adbandit.refresh()")
    expect(page.locator("li")).to_have_text("Own")


def test_in_a_frame_the_advertiser_opens_in_a_new_tab(site, publisher, page, context):
    publisher.publish(slot(), path="/frame")
    page.goto(publisher.publish('<iframe src="/frame"></iframe>', tag=False))
    with context.expect_page() as opened:
        page.frame_locator("iframe").get_by_role("link").click()
    expect(opened.value).to_have_url(f"{publisher.url}/shop/a")
    assert page.frames[1].url == f"{publisher.url}/frame"
    wait_until(lambda: site.counts("a") == (1, 1, 1))


@pytest.mark.parametrize(
    "markup",
    [
        '<script async src="/cache/all.js" data-adbandit-host="{url}"></script>',
        '<script src="/cache/all.js"></script><p data-adbandit-host="{url}/"></p>',
        '<script type="module" src="/cache/all.js" data-adbandit-host="{host}"></script>',
        '<script type="module" src="{url}/tag.js"></script>',
    ],
)
def test_a_copy_or_a_module_finds_the_service(site, publisher, page, ads, markup):
    publisher.files["/cache/all.js"] = "text/javascript", site.http.get("/tag.js").text
    script = markup.format(url=site.url, host=site.url.removeprefix("http://"))
    page.goto(publisher.publish(script, slot(), tag=False))
    ads.click()
    expect(page).to_have_url(f"{publisher.url}/shop/a")
    wait_until(lambda: site.counts("a") == (1, 1, 1))


def test_an_old_browser_gets_a_styled_ad_and_counts_its_view(site, publisher, page, reader):
    reader.stop_clock()
    page.goto(publisher.publish(slot(), script=AS_SAFARI_15))
    expect(reader.ads).to_have_css("display", "flex")
    reader.wait(1000)
    wait_until(lambda: site.counts("a") == (1, 1, 0))
    page.evaluate("adbandit.refresh(null)")
    reader.expect_drawn(2)
