import gc
from datetime import UTC
from itertools import count
from random import Random

import pytest

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.slot import Slot
from adbandit.reporting import status
from adbandit.reporting.decisions import DecisionLog
from adbandit.reporting.report import Report
from adbandit.reporting.serving import SiteNow
from adbandit.store import replica
from adbandit.store.database import RedisAway
from adbandit.store.days import DayReader
from tests.servers import wait_until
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


def test_a_status_looks_only_at_slots_that_take_one_of_the_campaigns_ads(site, monkeypatch):
    looked_at, slot = set(), SiteNow.slot
    monkeypatch.setattr(SiteNow, "slot", lambda *args: looked_at.add(args[1]) or slot(*args))
    site.put("slots/banner", {"sizes": ["728x90"]})
    ads = [ad("a", slots=["banner", "top"]), ad("b", status="paused")]
    assert site.book(ads=ads, slots=["banner", "side", "top"])["serving"]
    assert looked_at == {"top"}


@pytest.mark.parametrize("steps_saved", [1, 3])
def test_an_edit_in_several_steps_takes_effect_whole_or_not_at_all(
    open_site, monkeypatch, steps_saved
):
    site, other = open_site(), open_site()
    site.book("house", priority=-1)
    body = {"campaigns": {id: {"ads": [ad("a"), ad("b")], "slots": [id]} for id in "xyz"}}
    database = site.app.server.database
    run, saves = database.run, count(1)

    async def fail_one_save(script, *arguments, **options):
        if script is replica.SAVE and next(saves) == steps_saved + 1:
            raise RedisAway("it has gone")
        return await run(script, *arguments, **options)

    def state():
        changes = other.get("changes")
        return [each["id"] for each in other.get("campaigns")], [each["id"] for each in changes]

    monkeypatch.setattr(replica, "FIELDS_PER_CALL", 2)
    monkeypatch.setattr(database, "run", fail_one_save)
    assert site.admin.post("/admin/apply", json=body).status_code == 503
    assert state() == (["house"], ["house"])

    assert site.admin.post("/admin/apply", json=body).is_success
    assert state() == (["house", "x", "y", "z"], ["z", "y", "x", "house"])
    tokens = [each["token"] for each in site.page(*"xyz")]
    assert list(map(open_site().click, tokens)) == ["counted"] * 3


def test_what_a_call_has_read_is_freed_without_waiting_for_the_collector(site):
    site.book()
    site.select()
    gc.collect()
    gc.disable()
    try:
        for path in "campaigns", "campaigns/acme/stats", "report?by=hour", "gain", "decisions":
            assert site.admin.get(f"/admin/{path}").is_success
        large = {SiteNow, Report, DayReader, DecisionLog}
        wait_until(lambda: large.isdisjoint(map(type, gc.get_objects())), 5)
    finally:
        gc.enable()


def test_a_site_that_could_not_be_planned_is_refused_by_a_stated_limit(site):
    slots = {f"s{n}": {"segments": [f"g{n}" for n in range(64)]} for n in range(500)}
    campaigns = {f"c{n}": {"ads": [ad("a")], "slots": list(slots)} for n in range(100)}
    response = site.admin.post("/admin/apply", json={"slots": slots, "campaigns": campaigns})
    assert response.status_code == 422
    assert "3,250,000 ads" in response.text
    assert "the limit is 3,000,000" in response.text
    assert site.get("campaigns") == []
