import pytest

from tests.cli.commands import cells
from tests.sites import ad

EXPORT = """Ad report, March
Ad name;Impr.;Clicks
spring;12.400;310
CAFÉ WEEK;9.800;147
Free returns;1.250;0
Total;23.450;457
"""


@pytest.fixture(autouse=True)
def _two_ads(site):
    site.book(ads=["spring", ad("cafe", title="Café week")])


def history(site):
    entries = site.get("slots/default/history")
    return {entry["ad_id"]: (entry["impressions"], entry["clicks"]) for entry in entries}


def test_rows_match_by_id_or_title_and_a_second_import_changes_nothing(run, site, saved):
    assert cells(run("import-history", saved(EXPORT)))[1:] == [
        ["spring", "12,400", "310", "acme/spring in default"],
        ["CAFÉ WEEK", "9,800", "147", "acme/cafe in default"],
        ["Free returns", "1,250", "0", "not matched: no ad has this id or title"],
        [""],
        ["2 of 3 matched."],
        ["Slot default: imported."],
    ]
    assert cells(run("import-history", saved(EXPORT)))[-1] == ["Slot default: unchanged."]
    assert history(site) == {"spring": (12_400, 310), "cafe": (9_800, 147)}
    assert site.rows()["acme/spring"]["p_best"] > 0.99
    assert site.counts() == (0, 0, 0)


def test_a_later_file_replaces_only_its_own_ads(run, site, saved):
    run("import-history", saved(EXPORT))
    columns = "--ad-column", "What", "--impressions-column", "Seen", "--clicks-column", "Hit"
    run("import-history", saved("What,Seen,Hit\ncafe,50,5"), *columns).check_returncode()
    assert history(site) == {"spring": (12_400, 310), "cafe": (50, 5)}


def test_a_dry_run_stores_nothing(run, site, saved):
    lines = cells(run("import-history", saved(EXPORT), "--dry-run"))
    assert (lines[-1], history(site)) == (["Slot default: would change."], {})


def test_it_fails_when_no_row_matches(run, saved):
    result = run("import-history", saved("ad,impressions,clicks\nother,10,1"))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "no row matched" in result.stderr
