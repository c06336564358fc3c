import csv
import io
from itertools import combinations

import pytest

from adbandit.reporting.dimensions import DIMENSIONS
from adbandit.reporting.report import Row
from tests.sites import ad

GROUPS = ["day", "campaign", "ad", "slot", "segment"]
COUNTS = ["impressions", "views", "clicks", "spend"]


def test_totals_agree_across_every_grouping(site, clock):
    clock.set("2026-03-01T12:00Z")
    site.put("slots/top", {"segments": ["sports"]})
    site.book("clicky", ads=["a", "b"], slots=["top", "side"], cpc=0.07)
    site.book("showy", ads=["a"], slots=["top", "side"], cpm=1.3)
    for number in range(30):
        clock.advance(3 * 3600)
        for answer in site.page("top", "side", segment="sports" if number % 2 else None):
            site.view(answer["token"])
            if number % 3 == 0:
                site.click(answer["token"])

    expected = [60, 60, 20, 0.739]
    for by in [by for size in range(6) for by in combinations(GROUPS, size)]:
        report = site.get("report", by=",".join(by))
        assert [report["total"][name] for name in COUNTS] == expected
        assert [round(sum(row[name] for row in report["rows"]), 6) for name in COUNTS] == expected
    assert len(site.get("report", by="ad")["rows"]) == 3
    assert site.get("report", campaign="showy")["total"]["spend"] == site.stats("showy")["spend"]
    in_segment = site.get("slots/top/stats", segment="sports")
    rows = site.get("report", slot="top", by="segment")["rows"]
    assert [(row["segment"], row["impressions"]) for row in rows] == [(None, 15), ("sports", 15)]
    assert (in_segment["impressions"], in_segment["clicks"]) == (15, rows[1]["clicks"])


def test_a_late_click_goes_to_its_impressions_day_which_is_final_only_after_it(site, clock):
    def first_day():
        [row] = site.get("report", **{"from": "2026-03-01", "to": "2026-03-01"})["rows"]
        return row["clicks"], row["final"]

    clock.set("2026-03-01T23:59:59Z")
    site.book()
    token = site.select()["token"]
    clock.set("2026-03-02T23:59:59Z")
    assert first_day() == (0, False)
    site.click(token)
    site.select()
    clock.set("2026-03-03T00:05Z")
    assert first_day() == (1, True)
    assert [row["final"] for row in site.get("report", by="day")["rows"]] == [True, False]
    assert not site.get("report")["total"]["final"]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_names_stay_text_in_a_spreadsheet(site, name):
    site.book(name=name, ads=[ad("a", title='Café, "夏季特卖" 🎉')], cpm=0.001)
    site.select()
    response = site.admin.get("/admin/report?by=ad&format=csv")
    assert response.content.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    assert (row["campaign_name"], row["ad_title"]) == (f"'{name}", 'Café, "夏季特卖" 🎉')
    assert (row["spend"], row["final"]) == ("0.000001", "false")


def test_an_empty_range_has_no_rows(site):
    report = site.get("report", **{"from": "2020-01-01", "to": "2020-01-31"})
    assert (report["rows"], report["total"]["ctr"]) == ([], None)


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("from=2026-03-02&to=2026-03-01", "from"),
        ("from=0001-01-01&to=9999-12-31", "from"),
        ("to=03/01/2026", "to"),
        ("by=day,colour", "by.1"),
        ("format=xml", "format"),
        ("form=csv", "form"),
    ],
)
def test_a_bad_query_is_named(site, query, field):
    response = site.admin.get(f"/admin/report?{query}")
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{field}: ")


def test_a_report_can_be_kept_to_some_campaigns(site):
    for name in "abc":
        site.book(name, slots=[name], cpm=1000)
        site.select(slot=name)
    report = site.get("report", campaign="a,c")
    assert ([row["campaign_id"] for row in report["rows"]], report["total"]["spend"]) == (
        ["a", "c"],
        2,
    )
    posted = site.admin.post("/admin/report", json={"campaign": ["a", "c"], "format": "csv"})
    assert posted.content == site.admin.get("/admin/report?campaign=a,c&format=csv").content
    assert site.admin.post("/admin/report", json={"campaign": []}).json()["rows"] == []
    assert site.admin.post("/admin/report", json={"from": 20260301}).status_code == 422
    assert site.admin.get("/admin/report?campaign=a,nope").status_code == 404


def test_a_removed_ad_and_a_deserted_slot_stay_in_reports(site):
    site.book(ads=["old"], slots=["top"])
    site.select(slot="top")
    site.book(ads=["new"], slots=["side"])
    [row] = site.get("report", by="ad,slot", slot="top")["rows"]
    assert (row["ad_title"], row["slot"], row["impressions"]) == ("Title old", "top", 1)
    response = site.admin.get("/admin/report?slot=nope")
    assert (response.status_code, response.json()["detail"]) == (404, "slot: there is no slot nope")


@pytest.mark.parametrize("wrong", ["1999-01-01T00:00Z", "2099-01-01T00:00Z"])
def test_one_impression_under_a_wrong_clock_spoils_no_report(site, clock, wrong):
    site.book()
    for instant in "2026-03-01T12:00Z", wrong, "2026-03-01T12:01Z":
        clock.set(instant)
        assert site.select()["counted"]
    assert site.get("report")["total"]["impressions"] == 3
    assert site.admin.get("/admin/gain").is_success


def test_the_documented_row_has_every_column(site):
    site.book()
    site.select()
    [row] = site.get("report", by=",".join(DIMENSIONS))["rows"]
    assert list(row) == list(Row.__annotations__)
