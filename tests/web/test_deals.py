"""What the dashboard says of sold campaigns."""

from playwright.sync_api import expect

from tests.servers import wait_until


def test_a_deal_shows_its_shortfall_its_places_and_its_rivals(dashboard, site, page, clock):
    clock.set("2026-03-01T12:00Z")
    flight = {"pacing": "even", "max_impressions": 900_000_000, "ends": "2026-03-31"}
    site.book("huge", cpm=6, starts="2026-03-01", slots=["top"], **flight)
    site.book("later", cpm=6, starts="2026-03-10", slots=["top"], **flight)
    small = flight | {"max_impressions": 1000, "slots": ["side"]}
    site.book("fits", cpm=6, **small)
    site.book("soon", cpm=6, starts="2026-03-10", **small)
    site.book("high", cpm=6)
    site.book("low", cpm=5.9)
    site.page("top", "side", "default")

    def forecast_has_begun():
        clock.advance(1)
        return site.app.server.decider.plan.outline.history[1]

    wait_until(forecast_has_begun)
    for _ in range(60):
        clock.advance(10)
        site.page("top", "side", "default")

    def planned():
        clock.advance(1)
        return site.stats("huge")["expected_impressions"] and site.stats("low")["state"] == "outbid"

    wait_until(planned)
    dashboard.open("/campaigns/huge")
    expect(dashboard.card("Delivery")).to_contain_text("expected by the end: 899,")
    expect(dashboard.card("Delivery")).not_to_contain_text("pace")
    places = dashboard.card("Where it is served")
    expect(places.locator("tbody th")).to_have_text(["top"])
    expect(places).to_contain_text("from rotating its ads evenly")

    dashboard.open("/campaigns/fits")
    dashboard.expect_text("On pace, and expected to be reached by the end")
    dashboard.open("/campaigns/later")
    expect(dashboard.card("Delivery")).to_contain_text("shortFlightNot begun")
    dashboard.open("/campaigns/soon")
    expect(dashboard.card("Delivery")).to_have_text(
        "DeliveryImpression cap0 of 1,000Expected to be reached by the endFlightNot begun"
    )
    dashboard.open("/campaigns/low")
    expect(page.locator(".heading .badge")).to_have_text("Outbid")
    expect(page.locator(".notice.warn")).to_contain_text("high")
    dashboard.open("/slots/default")
    expect(page.locator('[data-label="Revenue per 1,000"]')).to_have_text(["6.00", "5.90"])

    for sponsor in ("high", "low"):
        site.book(sponsor, status="paused")
    page.reload()
    expect(page.locator(".verdict")).to_contain_text("Nothing is running")
