import csv
import json

import pytest

from tests.cli.commands import cells, one_line

MARCH = "--from", "2026-03-01", "--to", "2026-03-31"


@pytest.fixture(autouse=True)
def _two_days_of_traffic(site, clock):
    clock.set("2026-03-01T12:00Z")
    site.book(name="=Café", cpc=0.4)
    site.book("brief", slots=["top"], cpm=2.5, max_impressions=1, name="\x1b[2J[bold]")
    site.click(site.select()["token"])
    site.select(slot="top")
    clock.set("2026-03-03T12:00Z")
    site.view(site.select()["token"])


def test_the_table_adds_up_and_says_why_a_campaign_is_not_serving(run):
    assert cells(run("report", *MARCH, "--by", "day,campaign")) == [
        ["2026-03-01 to 2026-03-31"],
        [""],
        ["Day", "Campaign", "Impressions", "Views", "Clicks", "CTR", "Spend", "Final"],
        ["2026-03-01", "acme", "1", "0", "1", "100.00%", "0.4000", "yes"],
        ["2026-03-01", "brief", "1", "0", "0", "0.00%", "0.0025", "yes"],
        ["2026-03-03", "acme", "1", "1", "0", "0.00%", "0.0000", "no"],
        ["Total", "3", "1", "1", "33.33%", "0.4025", "no"],
        [""],
        ["Campaign", "Name", "Now"],
        ["acme", "=Café", "serving"],
        ["brief", "[2J[bold]", "capped: it has had its max_impressions (1)"],
    ]


def test_json_and_csv_hold_the_same_figures(run):
    as_json, as_csv = (run("report", "--slot", "default", "--format", f) for f in ("json", "csv"))
    [row] = json.loads(as_json.stdout)["rows"]
    [line] = csv.DictReader(as_csv.stdout.removeprefix("\ufeff").splitlines())
    figures = "impressions", "views", "clicks", "spend"
    assert [row[f] for f in figures] == [float(line[f]) for f in figures] == [2, 1, 1, 0.4]


def test_a_range_without_traffic_says_so(run):
    lines = cells(run("report", "--from", "2026-02-01", "--to", "2026-02-28"))
    assert lines[0] == ["No impressions from 2026-02-01 to 2026-02-28."]


@pytest.mark.parametrize(
    ("options", "named"),
    [(["--by", "colour"], "colour"), (["--from", "1/3/26"], "from"), (["--campaign", "x"], "x")],
)
def test_a_wrong_option_is_named(options, named, run):
    assert named in one_line(run("report", *options))


def test_an_unknown_slot_is_not_taken_for_an_idle_one(run):
    assert "there is no slot nope" in one_line(run("report", "--slot", "nope"))
