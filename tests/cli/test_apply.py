from pathlib import Path

from tests.cli.commands import one_line

EXAMPLE = Path(__file__).parents[2] / "examples" / "campaigns.toml"
ACME = """
[campaigns.acme]
ads = [{ id = "a", title = "Café week", url = "https://shop.example/" }]
"""


def test_the_example_is_created_once_and_serves(run, site, clock):
    clock.set("2026-04-01T12:00Z")
    first, second = run("apply", EXAMPLE), run("apply", EXAMPLE)
    assert "created   campaign fernway" in first.stdout.splitlines()
    assert [line.split()[0] for line in second.stdout.splitlines()] == ["unchanged"] * 5
    assert site.select(slot="top")["policy"] == "ucb"


def test_an_edit_names_its_fields_and_keeps_the_counts(run, site, saved):
    run("apply", saved(ACME)).check_returncode()
    assert site.select()["title"] == "Café week"
    assert run("apply", saved(ACME + "max_impressions = 1")).stdout.splitlines() == [
        "updated   campaign acme: max_impressions",
        "acme is not serving now (capped: it has had its max_impressions (1))",
    ]
    assert site.counts() == (1, 0, 0)


def test_one_wrong_campaign_keeps_all_from_being_stored(run, site, saved):
    wrong = ACME.replace("acme", "evil").replace("https://shop.example/", "javascript:alert(1)")
    assert "campaigns.evil.ads.0.url" in one_line(run("apply", saved(ACME + wrong)))
    assert site.get("campaigns") == []
