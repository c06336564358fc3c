import csv

import pytest

from tests.api.test_roles import call, issue
from tests.sites import ad

MARCH = {"starts": "2026-03-01", "ends": "2026-03-03", "share": 0.5}
FIGURES = "impressions", "views", "clicks", "spend"


def daily(site):
    return {row["day"][5:]: row["spend"] for row in site.get("report", by="day")["rows"]}


def patch(site, **fields):
    assert site.admin.patch("/admin/campaigns/acme", json=fields).is_success


def test_a_fee_enters_spend_as_each_day_begins_to_the_exact_total(open_site, clock):
    clock.set("2026-02-28T23:59:59+01:00")
    site = open_site(timezone="Europe/Berlin")
    site.book(fee=100, **MARCH)
    assert (daily(site), site.stats()["spend"]) == ({}, 0)
    clock.advance(1)
    assert (daily(site), site.stats()["spend"]) == ({"03-01": 33.33}, 33.33)
    assert site.get("report", to="2026-03-31")["total"]["spend"] == 33.33
    clock.set("2026-04-01T00:00:00Z")
    assert daily(site) == {"03-01": 33.33, "03-02": 33.33, "03-03": 33.34}
    assert open_site(timezone="Europe/Berlin").stats()["spend"] == 100


@pytest.mark.parametrize(
    ("edit", "later"),
    [
        ({"fee": 50}, {"03-02": 20, "03-03": 20}),
        ({"ends": "2026-03-05"}, {"03-02": 5, "03-03": 5, "03-04": 5, "03-05": 5}),
        ({"ends": "2026-03-01"}, {"03-02": 20}),
        ({"starts": "2026-02-01"}, {"03-02": 10, "03-03": 10}),
        ({"fee": 4}, {"03-02": -6}),
        ({"fee": None}, {}),
        ({"status": "paused"}, {"03-02": 10, "03-03": 10}),
        ({"status": "archived"}, {"03-02": 10}),
    ],
)
def test_an_edit_leaves_past_days_as_they_were_billed(site, clock, edit, later):
    clock.set("2026-03-01T12:00:00Z")
    site.book(fee=30, **MARCH)
    clock.advance(86_400)
    patch(site, **edit)
    clock.advance(9 * 86_400)
    assert daily(site) == {"03-01": 10} | later
    assert site.stats()["spend"] == 10 + sum(later.values())


def test_a_fee_that_does_not_fit_names_its_field(site):
    for fields, field in [
        ({"share": 1, "ends": "2026-03-03"}, "fee"),
        (MARCH | {"share": None}, "fee"),
        (MARCH | {"cpm": 1}, "fee"),
        (MARCH | {"budget": 1}, "budget"),
        (MARCH | {"ends": "2999-01-01"}, "ends"),
    ]:
        body = {"ads": [ad("a")], "fee": 1, **fields}
        answer = site.admin.put("/admin/campaigns/acme", json=body)
        assert (answer.status_code, answer.json()["problems"][0]["field"]) == (422, field)


def test_every_grouping_has_the_same_total_and_a_fee_has_its_own_row(open_site, clock):
    clock.set("2026-03-01T09:10:00+01:00")
    site = open_site(timezone="Europe/Berlin")
    site.put("slots/default", {"segments": ["sports"]})
    site.book(fee=30, advertiser="Acme", slots=["top"], **MARCH | {"share": 1})
    site.book("zed", cpm=1000)
    site.select(slot="top")
    token = site.select(segment="sports")["token"]
    site.select()
    clock.advance(3600)
    site.view(token), site.click(token), site.select()

    def rows(by, *columns):
        found = site.get("report", by=by)["rows"]
        assert [sum(row[name] for row in found) for name in FIGURES] == [4, 1, 1, 13]
        return [tuple(row[name] for name in (*columns, *FIGURES)) for row in found]

    assert rows("segment", "segment") == [
        (None, 3, 0, 0, 2),
        ("sports", 1, 1, 1, 1),
        (None, 0, 0, 0, 10),
    ]
    assert rows("ad,slot", "ad_id", "slot")[1] == (None, None, 0, 0, 0, 10)
    assert rows("advertiser,month", "advertiser", "month") == [
        (None, "2026-03", 3, 1, 1, 3),
        ("Acme", "2026-03", 1, 0, 0, 10),
    ]
    assert rows("hour", "hour") == [
        (None, 0, 0, 0, 10),
        ("2026-03-01T09:00:00+01:00", 3, 1, 1, 2),
        ("2026-03-01T10:00:00+01:00", 1, 0, 0, 1),
    ]
    assert len(rows("hour,segment")) == 4
    assert site.get("report", slot="top")["total"]["spend"] == 0


def test_serving_stops_at_max_clicks_on_every_worker(site, open_site):
    other = open_site()
    site.book(max_clicks=2)
    for _ in range(2):
        assert site.click(other.select()["token"]) == "counted"
    assert (other.select(), site.select()) == (None, None)
    assert site.stats()["reason"] == "capped: it has had its max_clicks (2)"
    patch(site, max_clicks=3)
    assert other.select()


def test_a_statement_agrees_with_the_report_to_the_cent_and_becomes_final(site, clock):
    clock.set("2026-03-31T12:00:00Z")
    name = "=Acme & Söhne"
    site.book(advertiser=name, fee=100, starts="2026-03-31", ends="2026-04-02", share=0.1)
    for id in ("b", "c", "rival"):
        site.book(id, advertiser=name if id != "rival" else "Rival", cpm=5, slots=[id])
        site.select(slot=id)
    key = issue(site, "advertiser", advertiser=name)["key"]

    def read(**query):
        return call(site, key, "/admin/statement", params={"month": "2026-03", **query})

    statement = read().json()
    assert [line["spend"] for line in statement["lines"]] == [33.33, 0.01, 0.01]
    assert (statement["rounding"], statement["total"]["spend"]) == (-0.01, 33.34)
    assert site.get("report", by="advertiser")["rows"][0]["spend"] == 33.34
    rows = list(csv.DictReader(read(format="csv").content.decode("utf-8-sig").splitlines()))
    assert [row["spend"] for row in rows] == ["33.33", "0.01", "0.01", "-0.01"]
    assert (rows[0]["advertiser"], rows[0]["final"]) == (f"'{name}", "false")
    assert read(advertiser="Rival").status_code == read(advertiser="Nobody").status_code == 404
    assert read(month="2026-13").status_code == 422

    clock.set(f"{statement['final_on']}T00:00:00Z")
    assert read().json()["final"]
    clock.advance(-86_400)
    assert not read().json()["final"]
    clock.advance(9 * 86_400)
    assert read(month="2026-04").json()["total"]["spend"] == 66.67
