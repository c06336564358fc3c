"""A button does what it says once, and the page says truly how that went."""

from playwright.sync_api import expect

from tests.web.dashboard import Dashboard


def status(site):
    return site.get("campaigns/acme")["status"]


def test_pressing_twice_does_what_was_asked_once(dashboard, site, page, requests):
    site.book()
    dashboard.open("/campaigns/acme")
    for button, wanted in (("Pause", "paused"), ("Archive", "archived")):
        dashboard.button(button).dblclick()
        dashboard.expect_text(f"It is {wanted}")
        page.mouse.down()
        page.mouse.up()
        page.keyboard.press("Enter")
        assert status(site) == wanted
    dashboard.press("Restore paused")
    dashboard.expect_text("It is paused")
    sent = [each.post_data_json["status"] for each in requests if each.method == "PATCH"]
    assert sent == ["paused", "archived", "paused"]


def test_pause_does_not_undo_an_archiving_elsewhere(dashboard, site):
    site.book()
    dashboard.hold("slots")  # So the page does not learn of it first.
    dashboard.open("/campaigns/acme")
    dashboard.expect_heading("acme")
    site.book(status="archived")
    dashboard.press("Pause")
    dashboard.expect_text("Nothing was changed. Somebody else has just made it archived.")
    assert status(site) == "archived"


def test_a_lost_reply_is_checked_before_anything_is_claimed(dashboard, site, page):
    dashboard.open("/new-campaign")
    dashboard.fill({"Name": "Acme", "Title": "Sale", "Link": "https://shop.example/"})
    dashboard.lose("PUT", "campaigns/acme", delivered=False)
    dashboard.press("Create campaign")
    dashboard.expect_text("Not saved. The request did not reach the service.")
    dashboard.lose("PUT", "campaigns/acme", delivered=True)
    dashboard.press("Create campaign")
    dashboard.expect_heading("Acme")

    dashboard.lose("PATCH", "campaigns/acme", delivered=True)
    dashboard.press("Pause")
    dashboard.expect_text("It is paused")
    expect(page.locator(".outcome.error")).to_have_count(0)

    dashboard.lose("DELETE", "session", delivered=False)
    dashboard.press("Sign out")
    dashboard.expect_text("You are still signed in.")
    dashboard.lose("DELETE", "session", delivered=True)
    dashboard.press("Sign out")
    dashboard.expect_heading("Sign in")


def test_what_cannot_be_checked_is_not_claimed(dashboard, site, page):
    site.book()
    dashboard.open("/campaigns/acme/edit")
    dashboard.fill({"Name": "Renamed"})

    def go_dark_after_the_write(route):
        if route.request.method == "PATCH":
            route.fetch(max_retries=1)
        return route.abort() if site.get("campaigns/acme")["name"] else route.fallback()

    page.route("**/admin/campaigns/acme", go_dark_after_the_write)
    dashboard.press("Save changes")
    expect(page.locator(".savebar .outcome")).to_contain_text("may or may not have been done")
    page.unroute("**/admin/campaigns/acme")
    dashboard.press("Save changes")
    dashboard.expect_heading("Renamed")


def test_a_redis_that_is_away_is_named_in_plain_words(open_site, own_redis, page):
    site = open_site(redis_url=own_redis.url)
    dashboard = Dashboard(page, site)
    dashboard.open()
    dashboard.field("Admin key").wait_for()
    own_redis.kill()
    dashboard.sign_in()
    expect(page.get_by_role("alert")).to_contain_text("the service cannot reach its database")
