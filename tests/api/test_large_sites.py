from datetime import UTC
from random import Random

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.slot import Slot
from adbandit.reporting import status
from tests.sites import ad


def test_slots_are_listed_after_an_edit_as_they_would_be_afresh():
    rng, catalog = Random(0), Catalog()
    for _ in range(300):
        changes = Catalog(slots={"g": Slot()} if rng.random() < 0.01 else {})
        for id in rng.sample("abcd", rng.randrange(3)):
            slots, state = rng.sample(["default", *"ghijk"], 2), rng.choice(["active", "archived"])
            campaign = Campaign(ads=[ad("a")], slots=slots, status=state)
            changes.bookings[id] = Booking.of(id, campaign, 0, UTC)
        assert catalog.by_slot == Catalog(catalog.bookings, catalog.slots).by_slot
        catalog |= changes


def test_slots_that_share_a_campaign_keep_their_own_ads_and_counts(site):
    banner = {"image_url": "https://shop.example/a.png"}
    site.put("slots/small", {"sizes": ["300x250"]})
    ads = [ad("wide", size="728x90", **banner), ad("box", size="300x250", **banner)]
    site.book(ads=ads, slots=["top", "end", "small"], max_per_page=3)
    site.book(
        "split", ads=[ad("l", slots=["left"]), ad("r", slots=["right"])], slots=["left", "right"]
    )
    served = [("top", "wide"), ("end", "wide"), ("small", "box"), ("left", "l")]
    assert [(each["slot"], each["ad_id"]) for each in site.page(*dict(served))] == served
    assert site.select(slot="right")["ad_id"] == "r"
    rows = site.get("report", by="slot")["rows"]
    assert [row["impressions"] for row in rows] == [1] * 5


def test_a_campaign_in_very_many_slots_is_judged_by_some_and_says_so(site, monkeypatch):
    slots = ["a", "b", "c"]
    site.book("first", slots=slots, priority=1)
    assert site.book("second", slots=slots)["reason"].startswith("outranked by first: ")
    monkeypatch.setattr(status, "MAX_ADS_LOOKED_AT", 4)
    first, second = site.get("campaigns")
    assert first["state"] == "serving"
    assert second["reason"].startswith("outranked by first in its 2 busiest slots: ")
