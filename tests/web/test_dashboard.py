import json
import re

import pytest
from playwright.sync_api import expect

from tests.sites import ad

MARKUP = "<script>alert(1)</script><b>夏季特卖 🎉</b>"
PAGES = {
    "/": "Overview",
    "/slots": "Slots",
    "/slots/default": "Slot “default”",
    "/campaigns": "Campaigns",
    "/campaigns/acme": MARKUP,
    "/campaigns/acme/edit": "Edit campaign",
    "/campaigns/acme/copy": "Duplicate campaign",
    "/new-campaign": "New campaign",
    "/inventory": "Inventory",
    "/images": "Images",
    "/statements": "Statements",
    "/keys": "Keys",
    "/campaigns/nobody": "Not found",
}

# Text that leaves its own cell or tile, and figures that are broken over lines.
UNREADABLE = """() => [...document.querySelectorAll("tbody tr > *, .tile .value")].filter((box) => {
    const text = new Range();
    text.selectNodeContents(box);
    const [inner, outer] = [text, box].map((each) => each.getBoundingClientRect());
    const broken = box.matches(".number, .value") && text.getClientRects().length > 1;
    const outside = inner.left < outer.left - 1 || inner.right > outer.right + 1;
    return broken || (inner.width && outside);
}).map((box) => box.textContent)"""


def serve_ads(site, impressions, clicks=0):
    tokens = [site.select()["token"] for _ in range(impressions)]
    for token in tokens[:clicks]:
        site.click(token)


def test_signing_in_and_out(signed_out, site, context):
    dashboard = signed_out
    dashboard.open("/campaigns")
    expect(dashboard.field("Admin key")).to_be_focused()
    dashboard.sign_in("wrong")
    expect(dashboard.error("Admin key")).to_contain_text("not the admin key")
    dashboard.sign_in()
    dashboard.expect_heading("Campaigns")
    [cookie] = context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Strict", "/admin")

    dashboard.press("Sign out")
    dashboard.expect_heading("Sign in")
    assert context.cookies() == []
    old = {"cookie": f"{cookie['name']}={cookie['value']}"}
    assert site.http.get("/admin/campaigns", headers=old).status_code == 401


def test_a_slow_refusal_from_before_the_sign_in_does_not_ask_again(signed_out, page):
    dashboard, held = signed_out, []
    # The session ends just after the page's first call.
    page.route("**/dashboard/caller", lambda route: route.fulfill(json={"role": "admin"}), times=1)
    page.route("**/admin/campaigns", lambda route: held.append(route), times=1)
    dashboard.open()
    dashboard.sign_in()
    expect(dashboard.field("Admin key")).to_be_hidden()
    held[0].fulfill(status=401, json={"detail": "sign in"})
    dashboard.expect_heading("Welcome to adbandit")


def test_a_page_on_another_port_cannot_write_with_the_session(dashboard, site, publisher, page):
    """It is the same site, so the browser does send the cookie: without it, this would be a 401."""
    page.goto(publisher.publish(tag=False).replace("localhost", "127.0.0.1"))
    url = f"{site.url}/admin/apply"
    with page.expect_response(url) as answer:
        page.evaluate(
            """([url, body]) => fetch(url, {
                method: "POST", mode: "no-cors", credentials: "include", body
            }).catch(() => {})""",
            [url, json.dumps({"campaigns": {"forged": {"ads": [ad("a")]}}})],
        )
    assert answer.value.status == 403
    assert site.get("campaigns") == []


def test_every_page_fits_a_phone_shows_text_as_text_and_calls_no_other_host(
    dashboard, site, page, requests
):
    ads = [ad("a", title=MARKUP), ad("b" * 64, title="W" * 90)]
    site.book(name=MARKUP, advertiser=MARKUP, note=MARKUP, ads=ads)
    site.admin.post("/admin/keys", json={"name": MARKUP, "role": "viewer"}).raise_for_status()
    serve_ads(site, 6, 1)
    page.set_viewport_size({"width": 340, "height": 700})
    for path, heading in PAGES.items():
        dashboard.open(path)
        dashboard.expect_heading(heading)
        if path in ("/", "/slots/default", "/campaigns/acme"):
            dashboard.expect_charts(2)
        if path not in ("/slots", "/new-campaign", "/inventory", "/images", "/campaigns/nobody"):
            expect(page.get_by_text(MARKUP).filter(visible=True).first).to_be_visible()
        expect(page.locator("#page").locator("script, b")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
    assert all(each.url.startswith(f"{site.url}/") for each in requests)


def test_the_overview_follows_the_chosen_range(dashboard, site, page, clock):
    clock.set("2026-03-01T12:00Z")
    site.book(cpc=0.4)
    serve_ads(site, 6, 2)
    clock.advance(2 * 86_400)
    serve_ads(site, 4, 1)
    dashboard.open()
    dashboard.expect_counts(10, 0, 3)
    expect(dashboard.tile("Click rate")).to_have_text("30.00%")
    expect(dashboard.tile("Revenue")).to_have_text("1.20")
    expect(dashboard.tile("Clicks gained")).to_have_text("\N{EN DASH}")
    dashboard.field("Range").select_option("Today")
    dashboard.expect_counts(4, 0, 1)
    dashboard.field("Range").select_option("Choose dates")
    dashboard.fill({"First day": "2026-03-01", "Last day": "2026-03-02"})
    dashboard.expect_counts(6, 0, 2)

    dashboard.fill({"First day": "2026-03-03"})
    expect(page.locator(".range .error")).to_have_text("The first day is after the last.")
    page.reload()
    dashboard.expect_counts(6, 0, 2)
    dashboard.press("Slots")
    expect(dashboard.field("Last day")).to_have_value("2026-03-02")
    dashboard.open("/campaigns?range=dates&from=2026-03-03&to=2026-03-01")
    expect(page.locator(".range .error")).to_have_text("The first day is after the last.")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#trouble")).to_be_empty()


def test_an_ended_campaign_opens_on_its_whole_flight(dashboard, site, page, clock):
    clock.set("2026-02-02T12:00Z")
    site.book(cpm=1000, starts="2026-02-01", ends="2026-02-28")
    serve_ads(site, 3)
    clock.set("2026-02-27T12:00Z")
    serve_ads(site, 2)
    clock.set("2026-03-02T12:00Z")
    dashboard.open("/campaigns/acme")
    expect(dashboard.tile("Revenue")).to_have_text("5.00")
    dashboard.field("Range").select_option("Last 7 days")
    dashboard.expect_text("Outside these days: 3 impressions, with revenue of 3.00.")
    dashboard.field("Range").select_option("Last month")
    name, rows = dashboard.download()
    assert name == "adbandit-acme-2026-02-01-to-2026-02-28.csv"
    assert [row["day"] for row in rows] == ["2026-02-02", "2026-02-27"]
    page.reload()
    expect(dashboard.field("Range")).to_have_value("last-month")


def test_a_download_holds_what_was_just_asked_for(dashboard, site, page, clock):
    for day in ("2026-03-01", "2026-03-02"):
        clock.set(f"{day}T12:00Z")
        for sponsor in ("acme", "bolt"):
            site.book(sponsor, slots=[f"in-{sponsor}"], cpm=1000)
            site.select(slot=f"in-{sponsor}")
    dashboard.open("/campaigns")
    expect(page.locator("tfoot td").last).to_have_text("4.00")
    dashboard.hold("slots")  # So the table never catches up.
    dashboard.field("Range").select_option("Today")
    dashboard.fill({"Search campaigns": "Bolt"})
    name, rows = dashboard.download()
    assert name == "adbandit-campaigns-Bolt-2026-03-02-to-2026-03-02.csv"
    assert [(row["day"], row["campaign_id"]) for row in rows] == [("2026-03-02", "bolt")]
    expect(page).to_have_url(f"{dashboard.url}#/campaigns?range=today&search=Bolt")


def test_history_keeps_its_ads_and_slots(dashboard, site, page):
    site.book(ads=[ad("sale", title="Sale")], slots=["old"], cpm=1000)
    site.select(slot="old")
    site.book(ads=["other"], slots=["new"], cpm=1000)
    dashboard.open("/slots")
    expect(page.locator('tr[data-key="old"] td').last).to_have_text("1.00")
    expect(page.locator("tfoot td").last).to_have_text("1.00")

    dashboard.open("/campaigns/acme/edit")
    dashboard.press("Add an ad")
    dashboard.fill({"Title": "Sale", "Link": "https://shop.example/"})
    dashboard.press("Save changes")
    rows = dashboard.card("Ads").locator("tbody tr")
    expect(rows.locator("th")).to_contain_text(["Title other", "Salesale-2", "SaleRemoved"])
    expect(rows.locator('[data-label="Impressions"]')).to_have_text(["0", "0", "1"])


def test_long_names_and_large_sums_are_readable_on_a_phone(dashboard, site, page):
    segment = "s" * 61
    policy = {"name": "epsilon-greedy", "epsilon": 0.123456789}
    site.put("slots/article-sidebar", {"policy": policy, "segments": [segment]})
    site.book(slots=["article-sidebar"], cpc=1e6)
    for _ in range(14):
        site.click(site.select(slot="article-sidebar")["token"])
    page.set_viewport_size({"width": 360, "height": 700})
    for path, text in {"/": "14,000,000.00", "/slots/article-sidebar": "no rival"}.items():
        dashboard.open(path)
        dashboard.expect_text(text)
        assert page.evaluate(UNREADABLE) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


class TestWithTightLimits:
    @pytest.fixture
    def site(self, open_site):
        return open_site(selects_per_minute=1)

    def test_the_overview_says_when_the_limit_bites(self, dashboard, site, page, clock):
        clock.advance(0)
        site.book()
        for _ in range(3):
            site.http.get("/select", headers={"x-forwarded-for": "203.0.113.7"})
        dashboard.open()
        notice = page.locator(".notice.warn")
        expect(notice).to_contain_text("2 ad requests went uncounted today")
        expect(notice).to_contain_text("ADBANDIT_TRUSTED_NETWORKS")


def test_a_slots_page_names_the_winner_and_sets_the_policy(dashboard, site, page):
    site.book(ads=[ad("a", title=MARKUP), "b"])
    site.import_history(acme__a=(1000, 100), acme__b=(1000, 10))
    serve_ads(site, 3)
    dashboard.open("/slots/default")
    expect(page.locator(".verdict")).to_contain_text(f"“{MARKUP}” is the winner")
    leader = dashboard.card("Ads").locator("tbody tr").first
    expect(leader).to_contain_text(re.compile(r"(7\.9\d|8\.\d\d)% . 1[12]\.\d\d%>99%"))
    dashboard.expect_charts(2)
    dashboard.card("Traffic share").locator(".plot").hover()
    expect(page.locator(".hoverlayer").last).to_contain_text(MARKUP[:30])

    dashboard.field("Policy").select_option("epsilon-greedy")
    dashboard.fill({"Epsilon": "2", "Segments": "sports, news"})
    dashboard.press("Save settings")
    expect(dashboard.error("Epsilon")).to_contain_text("Must be 1 or less.")
    dashboard.fill({"Epsilon": "0.5"})
    dashboard.press("Save settings")
    expect(leader.locator("td").last).to_have_text("75%")
    expect(dashboard.field("Segment").locator("option")).to_have_count(3)
    assert site.get("slots/default")["policy"] == {"name": "epsilon-greedy", "epsilon": 0.5}


def test_a_slots_form_saves_what_it_shows(dashboard, site):
    dashboard.open("/slots/default")
    dashboard.field("Policy").select_option("ucb")
    dashboard.fill({"C": "0.3"})
    dashboard.press("Save settings")
    dashboard.expect_text("Saved.")
    for name in ("softmax", "ucb"):
        dashboard.field("Policy").select_option(name)
    site.admin.patch("/admin/slots/default", json={"segments": ["sports"]})
    dashboard.press("Save settings")
    expect(dashboard.field("Segments")).to_have_value("sports")
    expect(dashboard.field("C")).to_have_value("0.3")
    assert site.get("slots/default")["policy"]["c"] == 0.3


def test_a_long_table_is_paged_and_searched(dashboard, site):
    site.book(ads=[f"ad{number:02}" for number in range(30)])
    dashboard.open("/slots/default")
    rows = dashboard.card("Ads").locator("tbody tr")
    expect(rows).to_have_count(25)
    dashboard.press("Next")
    expect(rows).to_have_count(5)
    dashboard.fill({"Search ads": "AD07"})
    expect(rows).to_have_text([re.compile("Title ad07")])


def test_a_campaign_shows_its_delivery_and_can_be_stopped(dashboard, site, page):
    site.book(ads=[ad("a", title="夏季特卖 🎉")], max_impressions=3)
    serve_ads(site, 3, 1)
    dashboard.open("/campaigns/acme")
    notice = page.locator(".notice.warn")
    expect(notice).to_contain_text("Not serving. Capped: it has had its impression cap (3).")
    expect(dashboard.card("Delivery")).to_contain_text("3 of 3")
    _, [row] = dashboard.download()
    assert (row["ad_title"], row["impressions"], row["clicks"]) == ("夏季特卖 🎉", "3", "1")

    for button, status in (("Pause", "paused"), ("Archive", "archived")):
        dashboard.press(button)
        expect(notice).to_contain_text(f"It is {status}")
        assert site.get("campaigns/acme")["status"] == status
    dashboard.press("Overview")
    dashboard.expect_text("Nothing is running.")


def test_an_outage_is_reported_and_the_figures_stay(dashboard, site, page):
    site.book()
    serve_ads(site, 2)
    page.clock.install()
    dashboard.open()
    dashboard.expect_counts(2, 0, 0)
    page.route("**/admin/**", lambda route: route.abort())
    page.clock.fast_forward(60_000)
    expect(page.locator("#trouble")).to_contain_text("The service cannot be reached")
    dashboard.expect_counts(2, 0, 0)
    serve_ads(site, 1)
    page.unroute("**/admin/**")
    page.clock.fast_forward(60_000)
    dashboard.expect_counts(3, 0, 0)
    expect(page.locator("#trouble")).to_be_empty()


def test_a_hung_service_gets_a_loading_sign_and_then_a_message(dashboard, site, page):
    site.book()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    dashboard.hold("stats")
    with page.expect_request("**/admin/stats"):
        dashboard.open("/campaigns")
    dashboard.expect_text("Loading…")
    page.clock.run_for(2000)
    expect(page.locator("#trouble")).to_contain_text("slow to answer")
    page.unroute("**/admin/stats")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#trouble")).to_be_empty()

    dashboard.hold("stats")
    page.clock.run_for(5000)
    expect(page.locator("#trouble")).to_contain_text("slow to answer")


def test_a_page_whose_first_figures_fail_says_so(dashboard, page):
    page.route("**/admin/dashboard/slots/*", lambda route: route.fulfill(status=502))
    dashboard.open("/slots/default")
    expect(page.locator("#trouble")).to_contain_text("status 502")
    page.unroute("**/admin/dashboard/slots/*")
    dashboard.field("Time shown").select_option("7 days")
    expect(page.locator(".verdict")).to_have_text("No campaign runs in this slot yet.")
    expect(page.locator("#trouble")).to_be_empty()
