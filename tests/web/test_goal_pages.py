"""A slot's goal and holdout on the dashboard."""

from playwright.sync_api import expect


def test_a_slot_is_given_a_goal_and_a_holdout_and_then_speaks_of_them(dashboard, site):
    site.book(ads=["bait", "honest"])
    dashboard.open("/slots/default")
    dashboard.field("Goal").select_option("value")
    dashboard.fill({"Holdout (%)": "60"})
    dashboard.press("Save settings")
    expect(dashboard.error("Holdout (%)")).to_contain_text("from 0% to 50%")
    dashboard.fill({"Holdout (%)": "50"})
    dashboard.press("Save settings")
    expect(dashboard.tile("Measured lift")).to_have_text("–")  # noqa: RUF001
    assert site.get("slots/default").items() >= {"goal": "value", "holdout": 0.5}.items()

    for answer in [site.select() for _ in range(80)]:
        if answer["ad_id"] == "honest":
            order = {"token": answer["token"], "event": "conversion", "value": 20}
            assert site.admin.post("/feedback", json=order).json() == {"status": "counted"}

    expect(dashboard.tile("Measured lift")).to_contain_text("%")
    expect(dashboard.card("Likely value per 1,000 impressions")).to_be_visible()
    expect(dashboard.card("Ads").get_by_role("row").nth(1)).to_contain_text("20,000.00")
    dashboard.open("/")
    expect(dashboard.tile("Value gained")).to_be_visible()
    expect(dashboard.tile("Measured lift")).to_contain_text("%")
