from datetime import datetime
from itertools import count

import pytest

from adbandit.store.replica import SAVE
from tests.servers import wait_until
from tests.sites import ad, at_once

ACME = "/admin/campaigns/acme"


def patch(site, fields, path=ACME, **headers):
    return site.admin.patch(path, json=fields, headers=headers)


def titles(campaign):
    return {each["id"]: each["title"] for each in campaign["ads"]}


def test_a_patch_changes_the_fields_given_and_null_restores_a_default(site):
    before = site.book(cpc=0.4, budget=5, priority=3, ends="2999-01-01")
    after = patch(site, {"budget": 9, "ends": None, "priority": None}).json()
    assert after == before | {"budget": 9, "ends": None, "priority": 0}
    assert site.get("campaigns/acme") == after
    assert patch(site, after).json() == after


def test_ads_are_patched_by_id_or_replaced_as_a_list(site):
    site.book(ads=[ad("a", body="Old", data={"x": 1}), "b", "c"])
    changes = {"a": {"body": None, "data": {"y": None}}, "b": None, "d": ad("d"), "gone": None}
    ads = patch(site, {"ads": changes}).json()["ads"]
    assert [each["id"] for each in ads] == ["a", "c", "d"]
    assert (ads[0]["title"], ads[0]["body"], ads[0]["data"]) == ("Title a", None, {"y": None})
    assert titles(patch(site, {"ads": [ad("z")]}).json()) == {"z": "Title z"}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"budgett": None}, "budgett"),
        ({"state": "paused"}, "state"),
        ({"cpc": None}, "budget"),
        ({"ads": None}, "ads"),
        ({"ads": {"a": None}}, "ads"),
        ({"ads": {"a": "New"}}, "ads.a"),
        ({"ads": {"a": {"id": "b"}}}, "ads.a.id"),
        ({"ads": {"typo": {"title": "New"}}}, "ads.1.url"),
        ([], "body"),
    ],
)
def test_a_bad_patch_names_the_field_and_changes_nothing(site, fields, field):
    saved = site.book(cpc=1, budget=5)
    assert patch(site, fields).json()["problems"][0]["field"] == field
    assert site.get("campaigns/acme") == saved


def test_a_patch_creates_nothing(site):
    assert patch(site, {"ads": [ad("a")]}).status_code == 404
    assert patch(site, {}, "/admin/slots/top").status_code == 404
    assert (site.get("campaigns"), [slot["id"] for slot in site.get("slots")]) == ([], ["default"])


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        (ACME, {"name": "One"}, {"ads": [ad("b")]}),
        ("/admin/slots/default", {"policy": {"name": "ucb"}}, {"segments": ["news"]}),
    ],
)
def test_a_stale_write_is_refused_on_every_worker(site, open_site, path, first, second):
    site.book(max_impressions=1)
    other = open_site()
    opened = site.admin.get(path).headers["etag"]
    site.select()
    saved = patch(other, first, path, **{"if-match": f"W/{opened}"})
    assert saved.status_code == 200

    for method in ("PUT", "PATCH"):
        stale = site.admin.request(method, path, json=second, headers={"if-match": opened})
        assert stale.status_code == 412
    now = site.admin.get(path)
    assert (now.json(), now.headers["etag"]) == (saved.json(), saved.headers["etag"])
    assert patch(site, second, path, **{"if-match": now.headers["etag"]}).status_code == 200


def test_of_writes_at_once_with_one_etag_only_one_is_saved(site, open_site):
    site.book()
    workers, numbers = [site, open_site()], count()
    headers = {"if-match": site.admin.get(ACME).headers["etag"]}

    def rename():
        number = next(numbers)
        return patch(workers[number % 2], {"name": str(number)}, **headers)

    answers = at_once(rename, 12)
    assert sorted(answer.status_code for answer in answers) == [200] + [412] * 11
    [winner] = [answer.json() for answer in answers if answer.is_success]
    assert site.get("campaigns/acme") == winner


def test_patches_at_once_to_different_ads_are_all_kept(site, open_site):
    site.book()
    workers, numbers = [site, open_site()], count()

    def add():
        number = next(numbers)
        return patch(workers[number % 2], {"ads": {str(number): ad(str(number))}}).status_code

    assert at_once(add, 12) == [200] * 12
    assert titles(site.get("campaigns/acme")).keys() == {"a", *map(str, range(12))}


def test_a_campaign_can_be_created_without_overwriting_one(site):
    def put(name, **headers):
        return site.admin.put(ACME, json={"name": name, "ads": [ad("a")]}, headers=headers)

    assert put("Lost", **{"if-match": "*"}).status_code == 412
    assert [put(name, **{"if-none-match": "*"}).status_code for name in "AB"] == [200, 412]
    assert site.get("campaigns/acme")["name"] == "A"


def test_a_removed_ad_keeps_its_title_and_its_id_is_listed(site, open_site):
    site.book(ads=["a"])
    site.select()
    site.book(ads=["b", "c"])
    site.book(ads=["c"])
    for worker in (site, open_site()):
        assert worker.get("campaigns/acme/removed-ads") == [
            {"id": "a", "title": "Title a"},
            {"id": "b", "title": "Title b"},
        ]
    assert [row["ad_title"] for row in site.get("report", by="ad")["rows"]] == ["Title a"]
    site.book(ads=["a", "c"])
    assert site.get("campaigns/acme/removed-ads") == [{"id": "b", "title": "Title b"}]


def test_a_slot_with_counts_outlives_its_last_campaign_and_a_mistyped_one_does_not(site):
    def requested():
        return {slot["id"]: slot["requested"] for slot in site.get("slots")}

    site.book(slots=["top", "sidbar"])
    site.select(slot="top")
    assert requested() == {"default": False, "sidbar": False, "top": True}

    site.book(slots=["sidebar"])
    assert requested() == {"default": False, "sidebar": False, "top": True}
    assert site.rows("top")["acme/a"]["impressions"] == 1
    assert site.select(slot="top") is None


def test_a_slot_that_was_asked_for_but_never_filled_counts_as_requested(site):
    site.book(slots=["top"], status="paused")
    assert not site.get("slots/top")["requested"]
    assert site.select(slot="top") is None
    assert site.get("slots/top")["requested"]


@pytest.mark.parametrize(
    ("limit", "raised"),
    [
        ({"max_impressions": 1}, {"max_impressions": 2}),
        ({"cpm": 1000, "budget": 1}, {"budget": None}),
    ],
)
def test_a_sponsor_that_is_used_up_reserves_nothing_until_its_limit_is_raised(site, limit, raised):
    site.book(share=0.8, **limit)
    rival = {"ads": [ad("a")], "share": 0.8}
    assert site.admin.put("/admin/campaigns/next", json=rival).status_code == 422
    wait_until(site.select)

    site.put("campaigns/next", rival)
    assert patch(site, {"name": "Still editable"}).status_code == 200
    assert "acme, next would reserve 1.6" in patch(site, raised).json()["detail"]


def test_a_save_that_is_sent_twice_is_not_taken_for_a_rival(site, monkeypatch):
    database = site.app.server.database
    run = database.run

    async def losing_the_first_reply(script, *arguments, **options):
        if script is SAVE:
            await run(script, *arguments, **options)
        return await run(script, *arguments, **options)

    monkeypatch.setattr(database, "run", losing_the_first_reply)
    assert site.admin.put(ACME, json={"ads": [ad("a")]}, headers={"if-none-match": "*"}).is_success


def test_shares_that_overlapped_only_in_the_past_do_not_clash(site, clock):
    clock.set("2026-04-10T12:00Z")
    site.book("march", share=0.8, starts="2026-03-01", ends="2026-03-31")
    assert site.book(share=0.8, starts="2026-03-15")["serving"]


def test_a_renewal_records_when_it_was_made_and_what_had_been_delivered(site, open_site, clock):
    def baseline(worker):
        worker.get("campaigns")
        at, *delivered = worker.app.server.replica.catalog.bookings["acme"].baseline
        return datetime.fromtimestamp(at, worker.settings.zone).day, *delivered

    clock.set("2026-03-01T12:00Z")
    site.book(cpm=2, max_impressions=1000, pacing="even", ends="2026-03-10")
    clock.set("2026-03-05T12:00Z")
    assert all(site.select() for _ in range(3))
    patch(site, {"name": "Not a renewal"})
    assert baseline(site) == (1, 0, 0)

    patch(site, {"ends": "2026-04-10", "max_impressions": 2000})
    clock.set("2026-03-06T12:00Z")
    patch(site, {"name": "Nor is this"})
    assert baseline(site) == baseline(open_site()) == (5, 3, 6000)


def test_a_slot_counts_only_the_ads_that_run_in_it(site):
    ads = [ad(str(n), slots=["left" if n % 2 else "right"]) for n in range(1100)]
    for name in ("one", "two"):
        site.book(name, ads=ads, slots=["left", "right"])
    assert site.select(slot="left")["counted"]


def test_a_dry_run_gives_old_and_new_values_and_saves_nothing(site):
    before = site.book(ads=["a", "b", ad("c", data=1)], cpc=1, budget=5)
    ads = [ad("c", data=True), ad("a", title="New"), ad("d")]
    campaigns = {"acme": {"ads": ads, "cpc": 1}, "new": {"ads": [ad("a")], "priority": 2}}

    answer = site.admin.post("/admin/apply?dry_run=true", json={"campaigns": campaigns})

    edited, created = (
        [tuple(each.values()) for each in change["differences"]]
        for change in answer.json()["changes"]
    )
    assert edited == [
        ("ads.a.title", "Title a", "New"),
        ("ads.b", ad("b"), None),
        ("ads.c.data", 1, True),
        ("ads.d", None, ad("d")),
        ("ads", ["a", "b", "c"], ["c", "a", "d"]),
        ("budget", 5, None),
    ]
    assert created == [("ads.a", None, ad("a")), ("priority", None, 2)]
    assert site.get("campaigns") == [before]


def test_apply_names_each_campaign_at_fault(site):
    def fields(campaigns):
        answer = site.admin.post("/admin/apply?dry_run=true", json={"campaigns": campaigns})
        return [problem["field"] for problem in answer.json()["problems"]]

    good = {"ads": [ad("a")], "share": 0.6}
    assert fields({"x": {}, "y": good, "z": good | {"budget": 1}}) == [
        "campaigns.x.ads",
        "campaigns.z.budget",
    ]
    assert fields({"x": good, "y": good}) == ["campaigns.y.share"]


def test_the_catalog_reads_back_into_another_site_as_it_was(site, open_site):
    site.put("slots/top", {"policy": "ucb", "sizes": ["728 X 90", "Card"]})
    site.book(ads=[ad("a", data={"x": None})], slots=["top"], ends="2999-01-01T09:00:00+01:00")
    catalog = site.get("catalog")
    assert catalog["slots"]["top"]["sizes"] == ["728x90", "card"]
    assert catalog["campaigns"]["acme"].keys() == {"ads", "slots", "ends"}

    copy = open_site(namespace="copy-of-" + site.settings.namespace)
    assert copy.admin.post("/admin/apply", json=catalog).is_success
    assert (copy.get("campaigns"), copy.get("slots")) == (site.get("campaigns"), site.get("slots"))
