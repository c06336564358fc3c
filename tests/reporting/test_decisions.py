"""The decision log, through the API and `adbandit export`."""

import csv
import json

import pytest

from adbandit.store.keys import Keys
from tests.counting.test_conversions import convert
from tests.counting.test_lost_writes import Disk, counted
from tests.servers import wait_until
from tests.sites import GOOGLEBOT, adbandit

COLUMNS = (
    "id time slot segment campaign_id ad_id policy holdout probability rivals viewed clicked "
    "conversions value page position"
)


def log(site, **params):
    response = site.admin.get("/admin/decisions", params={"format": "jsonl", **params})
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def complete_from(site):
    return site.admin.get("/admin/decisions").headers.get("complete-from")


def test_each_counted_decision_is_there_as_it_was_answered(open_site, clock, shared_redis):
    site, other = open_site(), open_site()
    assert (log(site), complete_from(site)) == ([], None)
    clock.set("2026-03-01T12:00Z")
    site.put("slots/top", {"segments": ["sports"], "holdout": 0.5})
    site.book(ads=["a", "b"], slots=["top", "side"])
    site.book("rival", slots=["top", "side"])
    served = [*site.page("top", "side", segment="sports"), site.select(slot="top", exclude="acme")]
    site.select(slot="top", user_agent=GOOGLEBOT)
    site.book(ads=["c"], slots=["top"])
    clock.set("2026-03-02T00:00Z")
    served.append(other.select(slot="top"))
    other.view(served[0]["token"])
    for _ in range(2):
        other.click(served[1]["token"])
    convert(site, served[1]["token"], id="1", value=0.1)
    convert(other, served[1]["token"], id="2", value=0.2)
    keys = Keys(site.settings.namespace)
    shared_redis.call("DEL", *shared_redis.call("KEYS", keys.stream("*")))

    rows = log(site)
    assert list(rows[0]) == COLUMNS.split()
    same = "slot", "segment", "campaign_id", "ad_id", "policy", "holdout", "probability"
    assert [[row[x] for x in same] for row in rows] == [[each[x] for x in same] for each in served]
    assert [rows[at]["rivals"] for at in (0, 2, 3)] == [
        "acme/a acme/b rival/a",
        "rival/a",
        "acme/c rival/a",
    ]
    assert [list(row.values())[-6:-2] for row in rows[:3]] == [
        [True, False, 0, 0],
        [False, True, 2, 0.3],
        [False, False, 0, 0],
    ]
    assert complete_from(site) == rows[0]["time"] == "2026-03-01T12:00:00.000Z"
    assert log(site, slot="top", to="2026-03-01") == [rows[0], rows[2]]
    assert log(site, **{"from": "2026-03-02"}) == rows[3:]
    assert site.admin.get("/admin/decisions?slot=nope").status_code == 404


def test_it_keeps_the_newest_within_its_bound(open_site, clock, shared_redis):
    site = open_site(decision_log_mb=0.04)
    site.book()
    clock.set("2026-03-01T12:00Z")
    for _ in range(220):
        clock.advance(1)
        site.select()
    rows, key = log(site), Keys(site.settings.namespace).decisions
    serials = [int(row["id"].partition("-")[2]) for row in rows]
    assert 100 < len(rows) < 220
    assert serials == list(range(220 - len(rows), 220))
    assert complete_from(site) == rows[1]["time"]
    assert shared_redis.call("MEMORY USAGE", key, "SAMPLES", 0) <= 0.04 * 2**20

    assert open_site(decision_log_mb=0).select()["counted"]
    assert log(site) == []


@pytest.mark.parametrize("torn", [False, True])
def test_lost_entries_are_put_back_once(open_site, own_redis, torn):
    site, disk = open_site(redis_url=own_redis.url), Disk(own_redis)
    site.book()
    wait_until(lambda: not site.app.server.tallies)
    saved = disk.now()
    site.click(site.select()["token"])
    disk.crash(saved, torn)
    counted(site)
    own_redis.restart()
    counted(site)
    assert [row["clicked"] for row in log(site)] == [True, False, False]


def test_export_writes_the_same_rows_in_each_format(site, tmp_path):
    site.book()
    convert(site, site.select()["token"], id="1", value=2.5)
    site.select()
    rows, settings = log(site), {"url": site.url, "admin_key": "test-key"}

    def export(name, *options):
        return adbandit("export", tmp_path / name, *options, **settings)

    assert "Saved 2 decisions" in export("log.csv").stdout
    with (tmp_path / "log.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    assert [(line["id"], line["value"]) for line in lines] == [
        (row["id"], str(row["value"])) for row in rows
    ]
    assert "no slot nope" in export("log.csv", "--slot", "nope").stderr
    assert [each.name for each in tmp_path.glob("*log*")] == ["log.csv"]
    assert ".parquet" in export("log.xls").stderr

    parquet = pytest.importorskip("pyarrow.parquet")
    assert f"complete from {rows[0]['time']}" in export("log.parquet").stdout
    stored = parquet.read_table(tmp_path / "log.parquet").to_pylist()
    assert [row | {"time": 0} for row in stored] == [row | {"time": 0} for row in rows]
