"""A user's policy, offline by `--plugin` and in the service by entry point."""

import csv
import json
from pathlib import Path

import pytest

from adbandit.errors import UserError
from adbandit.policies import PolicyError, parse_policy
from adbandit.policies.plugins import in_file
from tests.evidence import evidence
from tests.sites import adbandit

MOSS = Path(__file__).parents[2] / "examples" / "moss.py"
PLUGIN = """
import numpy as np
import adbandit

class {0}(adbandit.Policy):
    "Does as it pleases."
    name: str = "{0}".lower()
    size: float = 2
    def probabilities(self, evidence):
        live = evidence.live
        return {1}
"""


def test_the_example_beats_rotation_and_joins_the_study(tmp_path):
    options = "--policy", "moss:c=0.2", "--policy", "random", "--ads", 4, "--steps", 300
    adbandit("study", "--plugin", MOSS, *options, "--runs", 9, "--out", tmp_path).check_returncode()
    with (tmp_path / "runs.csv").open() as file:
        runs = list(csv.DictReader(file))
    assert [run["policy"] for run in runs] == ["moss:c=0.2"] * 9 + ["random"] * 9
    moss, rotation = (sum(float(run["regret"]) for run in half) for half in (runs[:9], runs[9:]))
    assert moss < rotation / 2


def test_a_plugin_reaches_the_processes_that_play_whole_sites():
    options = "--scenario", "promos", "--steps", 2000, "--batch", 1000, "--json"
    done = adbandit("simulate", "--plugin", MOSS, "--policy", "moss", *options)
    assert len(json.loads(done.stdout)["results"][0]["worlds"]) == 8


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("[1]", "shaped like evidence.live"),
        ("live * np.nan", "add up to 1"),
        ("live * 1.0", "add up to 1"),
        ("[2, -1, 0]", "0 or more"),
        ("[0, 0, 1]", "not live"),
    ],
)
def test_impossible_shares_are_refused(saved, shares, cause):
    [kind] = in_file(saved(PLUGIN.format("Mine", shares)))
    with pytest.raises(PolicyError, match=cause):
        kind().probabilities(evidence(*[(9, 1)] * 3).among([True, True, False]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import nothing_here", "ModuleNotFoundError"),
        ("x = 1", "no subclass of adbandit.Policy"),
        (PLUGIN.format("Mine", 1).replace(".lower()", ""), "lower-case name"),
        (PLUGIN.format("Mine", 1).replace("= 2", ""), "Mine.size needs a number"),
    ],
)
def test_a_file_without_a_sound_policy_is_refused(saved, text, cause):
    with pytest.raises(UserError, match=cause):
        in_file(saved(text))


def test_a_name_never_loads_code():
    with pytest.raises(UserError, match="unknown policy"):
        parse_policy("examples.moss:Moss")


def test_an_installed_policy_serves_and_no_fault_of_it_stops_a_slot(serve, tmp_path, monkeypatch):
    last = "np.arange(live.shape[-1]) * live == live.shape[-1] - 1"
    (tmp_path / "mine.py").write_text(PLUGIN.format("Last", last) + PLUGIN.format("Bad", "1 / 0"))
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    points = info / "entry_points.txt"
    points.write_text("[adbandit.policies]\nlast = mine:Last\nbad = mine:Bad\ngone = gone:Gone\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    service = serve()
    service.book(ads=["a", "b", "c"], slots=["top", "side"])
    assert service.put("slots/top", {"policy": "last:size=3"})["policy"]["size"] == 3
    service.put("slots/side", {"policy": {"name": "bad"}})

    served = service.select(slot="top")
    assert (served["ad_id"], served["policy"], served["probability"]) == ("c", "last", 1)
    assert service.select(slot="side")["probability"] == pytest.approx(1 / 3)
    assert len(service.rows("side")) == 3
    offered = service.get("dashboard/setup")["policies"]["last"]
    assert offered == {"summary": "Does as it pleases.", "defaults": {"size": 2}}
    assert service.log.count("ZeroDivisionError") == 1
    assert "gone:Gone was not loaded" in service.log

    service.stop()
    points.unlink()
    service.start()
    assert service.select(slot="top")["policy"] == "thompson"


def test_uct_serves_by_campaign_and_then_by_ad(site):
    site.put("slots/default", {"policy": "uct"})
    site.book("acme", ads=["a", "b", "c"])
    site.book("solo", ads=["a"])
    served = site.select()
    assert served["probability"] == pytest.approx(
        {"acme": 1 / 6, "solo": 0.5}[served["campaign_id"]]
    )
