"""From an empty install to a counted click, with nothing but a browser."""

from playwright.sync_api import expect

from tests.servers import wait_until
from tests.web.publisher import png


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
    assert site.counts() == (0, 0, 0)
    reader.evaluate("document.querySelector('[data-adbandit-slot]').scrollIntoView()")
    expect(ad).to_be_visible()
    ad.scroll_into_view_if_needed()
    wait_until(lambda: site.counts() == (1, 1, 0))
    ad.click()
    expect(reader).to_have_url(f"{publisher.url}/spring")
    expect(reader.get_by_role("heading")).to_have_text("Landing page")

    # A headless browser does not say by itself that the user is back in this tab.
    dashboard.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    dashboard.expect_counts(1, 1, 1)


def test_an_uploaded_banner_fills_the_space_that_the_snippet_reserves(
    dashboard, site, publisher, page, reader
):
    site.put("slots/default", {"sizes": ["728x90"]})
    dashboard.open("/campaigns")
    dashboard.press("New campaign")
    dashboard.fill({"Name": "Acme", "Title": "Spring sale", "Link": f"{publisher.url}/spring"})
    file = {"name": "spring.png", "mimeType": "image/png", "buffer": png("728x90")}
    page.locator("[type=file]").set_input_files(file)
    expect(page.locator(".preview .adbandit-banner")).to_be_visible()
    dashboard.press("Create campaign")
    expect(page.get_by_text("Ready to serve.")).to_be_visible()
    dashboard.open("/slots/default")
    snippet = page.locator("pre").inner_text()

    publisher.policy += "; style-src-attr 'unsafe-inline'"
    page.goto(publisher.publish(snippet, "<div>Text</div>", tag=False))
    wait_until(lambda: site.counts() == (1, 1, 0))
    assert reader.layout_shift() == 0
    page.get_by_role("link", name="Spring sale", exact=True).click()
    expect(page).to_have_url(f"{publisher.url}/spring")
    assert site.counts() == (1, 1, 1)
