"""A sold slot's page, and the figures that name their period."""

from playwright.sync_api import expect


def test_a_sold_slot_shows_its_division_and_each_contest(dashboard, site, page):
    site.book("bank", ["loan", "save"], name="The Bank", share=0.3)
    site.book("house", ["letter", "shop"])
    site.import_history(
        bank__loan=(10**6, 2000),
        bank__save=(10**6, 2010),
        house__letter=(5000, 300),
        house__shop=(5000, 150),
    )
    dashboard.open("/slots/default")

    bank = dashboard.card("How the traffic is divided").get_by_role("row", name="The Bank")
    expect(bank).to_contain_text("A sponsor, with 30% of the requests reserved.")
    contests = dashboard.card("Contests").get_by_role("row")
    expect(contests.nth(1)).to_contain_text("“Title letter” is the winner among the ads of house")
    expect(contests.nth(2)).to_contain_text("no difference worth having among the ads of The Bank")
    dashboard.field("Contest shown").select_option(label="The ads of The Bank")
    expect(dashboard.card("Likely click rates").locator(".legend")).to_contain_text("Title loan")


def test_a_goal_that_is_changed_elsewhere_changes_the_headings(dashboard, site, clock):
    clock.set("2026-03-01T12:00Z")
    site.book(ads=["a", "b"], slots=["default", "side"])
    site.page("default")
    site.page("side")
    dashboard.open("/slots/default")
    expect(dashboard.card("Likely click rates")).to_be_visible()

    site.put("slots/default", {"goal": "conversions"})
    expect(dashboard.card("Likely conversion rates")).to_be_visible()

    clock.set("2026-03-02T12:00Z")
    site.page("default")
    dashboard.open("/")
    expect(dashboard.tile("Clicks gained").locator("..")).to_contain_text("in side")
    since = "Mar 2, 2026, in default, since the goal changed"
    expect(dashboard.tile("Conversions gained").locator("..")).to_contain_text(since)
