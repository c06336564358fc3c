"""From an empty install to a counted click, with nothing but a browser."""

from playwright.sync_api import expect

from tests.servers import wait_until


def test_a_first_campaign_is_seen_clicked_and_counted(signed_out, site, publisher, context):
    dashboard = signed_out
    dashboard.open()
    dashboard.sign_in()
    dashboard.expect_heading("Welcome to adbandit")
    snippet = dashboard.page.locator("pre").inner_text()
    dashboard.press("Create your first campaign")
    dashboard.fill({"Name": "Acme", "Title": "Spring sale", "Link": f"{publisher.url}/spring"})
    expect(dashboard.page.locator(".preview")).to_contain_text("Spring sale")
    dashboard.press("Create campaign")
    expect(dashboard.page.get_by_text("Ready to serve.")).to_be_visible()
    dashboard.press("Overview")
    dashboard.expect_counts(0, 0, 0)

    reader = context.new_page()
    reader.goto(publisher.publish('<p class="fold"></p>', snippet, tag=False))
    ad = reader.get_by_role("link", name="Spring sale")
    expect(ad).not_to_be_in_viewport()
    expect(ad).to_be_visible()
    assert site.counts() == (1, 0, 0)
    ad.scroll_into_view_if_needed()
    wait_until(lambda: site.counts() == (1, 1, 0))
    ad.click()
    expect(reader).to_have_url(f"{publisher.url}/spring")
    expect(reader.get_by_role("heading")).to_have_text("Landing page")

    # A headless browser does not say by itself that the user is back in this tab.
    dashboard.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    dashboard.expect_counts(1, 1, 1)


def test_the_demo_page_has_live_slots_that_lead_to_its_landing_page(open_site, page):
    site = open_site(demo=True)
    for slot, shop in (("top", "fernway"), ("sidebar", "kettle"), ("article", "sprout")):
        links = {"url": f"{site.url}/demo/landing", "image_url": f"{site.url}/demo/{shop}.svg"}
        site.book(shop, [{"id": "a", "title": shop, **links}], slots=[slot])
    page.goto(f"{site.url}/demo")
    pictures = page.locator(".adbandit-image")
    expect(pictures).to_have_count(3)
    pictures.evaluate_all("images => Promise.all(images.map(image => image.decode()))")
    page.get_by_role("link", name="kettle").click()
    expect(page.get_by_role("heading")).to_contain_text("advertiser's page")
    assert site.stats("kettle")["clicks"] == 1
