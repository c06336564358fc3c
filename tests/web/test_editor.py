from playwright.sync_api import expect

from tests.sites import ad

LINK = "https://shop.example/p?a=1&a=2&e=&q=x%20y+z#top"


def test_errors_stand_beside_their_fields_and_nothing_typed_is_lost(dashboard, site):
    site.book("taken")
    dashboard.open("/new-campaign")
    typed = {"Name": "Taken", "Title": "Sale", "Link": "javascript:alert(1)", "Budget": "1,500"}
    dashboard.fill(typed)
    for label, complaint, mended in [
        ("Budget", "can be read two ways", {"Budget": "1500"}),
        ("Link", "http", {"Link": LINK}),
        ("Budget", "price", {"Price per click": "0,40"}),
        ("Campaign id", "already a campaign", {"Campaign id": "acme"}),
    ]:
        dashboard.press("Create campaign")
        expect(dashboard.error(label)).to_contain_text(complaint)
        expect(dashboard.field(label)).to_be_focused()
        assert {label: dashboard.field(label).input_value() for label in typed} == typed
        dashboard.fill(mended)
        typed |= mended

    dashboard.press("Create campaign")
    dashboard.expect_heading("Taken")
    saved = site.get("campaigns/acme")
    assert (saved["cpc"], saved["budget"], saved["ads"][0]["url"]) == (0.4, 1500, LINK)
    assert site.get("campaigns/taken")["ads"][0]["title"] == "Title a"


def test_a_campaign_can_be_made_by_keyboard_alone(dashboard, site, page):
    dashboard.open()
    dashboard.expect_heading("Welcome to adbandit")

    def tab_to(target):
        for _ in range(10):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {target}")

    tab_to(page.get_by_role("link", name="Create your first campaign"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="New campaign")).to_be_focused()
    for label, text in {"Name": "Acme", "Title": "Sale", "Link": LINK}.items():
        tab_to(dashboard.field(label))
        page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    dashboard.expect_heading("Acme")
    assert site.select()["title"] == "Sale"


def test_an_edit_changes_only_what_was_typed(dashboard, site):
    terms = {"starts": "2020-01-01T08:30:00+02:00", "cpm": 1.234, "share": 0.07}
    before = site.book(ads=[ad("a", url=LINK, body="Two\nlines")], **terms)
    dashboard.open("/campaigns/acme/edit")
    dashboard.fill({"Name": "Renamed"})
    dashboard.press("Add an ad")
    dashboard.fill({"Title": "Second", "Link": LINK})
    dashboard.press("Save changes")
    dashboard.expect_heading("Renamed")
    after = site.get("campaigns/acme")
    assert after["ads"].pop()["id"] == "second"
    assert after == before | {"name": "Renamed"}


def test_an_edit_made_elsewhere_is_not_undone_unawares(dashboard, site):
    site.book(max_impressions=100)
    dashboard.open("/campaigns/acme/edit")
    dashboard.fill({"Impression cap": "300"})
    site.book(max_impressions=200, status="paused")
    dashboard.press("Save changes")
    expect(dashboard.error("Impression cap")).to_contain_text("changed elsewhere")
    dashboard.press("Save changes")
    dashboard.expect_heading("acme")
    saved = site.get("campaigns/acme")
    assert (saved["max_impressions"], saved["status"]) == (300, "paused")


def test_neither_a_stray_click_nor_an_expired_session_loses_the_form(dashboard, site, page, clock):
    dashboard.open("/new-campaign")
    dashboard.fill({"Name": "Acme", "Title": "Sale", "Link": LINK})
    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        dashboard.press("Overview")
    expect(page).to_have_url(f"{dashboard.url}#/new-campaign")

    clock.advance(13 * 3600)
    dashboard.press("Create campaign")
    dashboard.sign_in()
    dashboard.expect_heading("Acme")
    assert site.select()["title"] == "Sale"
