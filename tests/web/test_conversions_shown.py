from playwright.sync_api import expect

from tests.counting.test_conversions import convert


def test_a_cpa_is_set_and_its_conversions_are_shown(dashboard, site):
    site.book()
    dashboard.open("/campaigns/acme/edit")
    dashboard.fill({"Price per conversion": "4.50"})
    dashboard.press("Save changes")
    expect(dashboard.page.get_by_text("per conversion").first).to_be_visible()
    expect(dashboard.field("Price per conversion")).to_have_count(0)
    token = site.select()["token"]
    convert(site, token, id="1", value=1200), convert(site, token, id="2", value=34.5)

    dashboard.page.reload()
    expect(dashboard.page.get_by_text("worth 1,234.50")).to_be_visible()
    expect(dashboard.page.get_by_role("columnheader", name="Conversions")).to_be_visible()
    assert site.stats()["spend"] == 9
