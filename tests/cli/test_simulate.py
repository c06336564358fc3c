import csv
import json
import re
import subprocess
import sys

import pytest

from adbandit.cli import simulate
from adbandit.evaluation.scenarios import SCENARIOS
from adbandit.evaluation.site_scenarios import SITE_SCENARIOS
from tests.sites import adbandit


def test_json_has_the_policies_in_the_order_given(saved):
    worlds = saved("world,step,ad,ctr\nw,0,good,0.5\nw,0,poor,0.1\n")
    policies = ["--policy", "random", "ucb:c=0.3", "--policy", "thompson"]
    done = adbandit(
        "simulate", "--worlds", worlds, *policies, "--steps", 400, "--runs", 9, "--json"
    )

    results = json.loads(done.stdout)["results"]
    assert [result.pop("policy") for result in results] == ["random", "ucb:c=0.3", "thompson"]
    assert list(results[0]) == ["regret", "regret_p95", "mean_reward", "reward_std"]
    assert results[0]["regret"] == pytest.approx(80, rel=0.1)
    assert results[2]["regret"] < 20


def test_a_publishers_counts_give_a_table_and_a_plot(saved, tmp_path):
    counts = saved("Ad,Impressions,Clicks\nSpring,300,60\nAutumn,200,10\n")
    done = adbandit("simulate", "--counts", counts, "--runs", 5, "--plot", tmp_path / "plot.png")

    assert "Steps: 500." in done.stdout
    [row] = [line for line in done.stdout.splitlines() if line.startswith("thompson")]
    assert "% ± " in row
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give one of --worlds"),
        ("--scenario calm", "unknown scenario 'calm'"),
        ("--scenario drop --policy best", "unknown policy 'best'"),
        ("--scenario drop --steps 100000000 --batch 1", "raise the batch"),
        ("--scenario drop --plot absent/plot.png", "no folder absent"),
        ("--scenario drop --page-size 3", "--page-size is not for single slots"),
        ("--scenario mixed --plot a.png", "--plot is not for whole sites"),
        ("--worlds absent.csv", "absent.csv"),
    ],
)
def test_a_wrong_request_gets_one_line(arguments, cause):
    done = adbandit("simulate", *arguments.split())
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1


def test_the_help_names_every_scenario():
    assert simulate.SCENARIOS.split(", ") == list(SCENARIOS)
    assert simulate.SITE_SCENARIOS.split(", ") == list(SITE_SCENARIOS)
    words = re.findall(r"[\w-]+", adbandit("simulate", "--help").stdout)
    assert set(words) >= {*SCENARIOS, *SITE_SCENARIOS}


def test_the_study_writes_its_tables_and_figures(tmp_path):
    done = adbandit("study", "--out", tmp_path, "--steps", 300, "--sweep-runs", 5, "--runs", 5)

    assert "Best swept values: epsilon-greedy" in done.stdout
    with (tmp_path / "sweeps.csv").open() as file:
        rewards = {
            (r["parameter"], r["value"]): float(r["mean_reward"]) for r in csv.DictReader(file)
        }
    assert len(rewards) == 18 + 18 + 27 + 27
    assert rewards["epsilon", "0.1"] > rewards["epsilon", "0.9"] + 0.05
    figures = {path.name for path in tmp_path.glob("*.png")}
    assert figures == {"sweeps.png", "reward.png", "reward-std.png"}


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "adbandit.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "fastapi", "matplotlib", "plotly", "redis"}


def test_without_matplotlib_the_tables_still_come(tmp_path, saved, monkeypatch):
    (tmp_path / "matplotlib.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    study = adbandit("study", "--out", tmp_path, "--steps", 10, "--sweep-runs", 1, "--runs", 1)
    counts = saved("Ad,Impressions,Clicks\nSpring,30,6\nAutumn,20,1\n")
    plotted = adbandit("simulate", "--counts", counts, "--plot", tmp_path / "plot.png")
    for done, status in ((study, 0), (plotted, 1)):
        assert (done.returncode, done.stderr.count("\n")) == (status, 1)
        assert "thompson" in done.stdout
        assert "adbandit[lab]" in done.stderr
    assert {"policies.csv", "steps.csv"} < {path.name for path in tmp_path.iterdir()}


def test_a_generated_site_is_saved_and_then_played_from_the_file(tmp_path):
    path = tmp_path / "sites.jsonl"
    shape = "--steps", 100_000, "--click-rate", 0.05
    adbandit("simulate", "--scenario", "sponsors", *shape, "--save", path).check_returncode()
    path.write_text(first := path.read_text().splitlines()[0])
    done = adbandit("simulate", "--sites", path, "--batch", 1000, "--json")

    learned, rotated = json.loads(done.stdout)["results"]
    assert learned["captured"] > 0.5
    assert rotated["captured"] == pytest.approx(0, abs=0.1)
    (world,) = learned["worlds"]
    assert sum(own["impressions"] for own in world.values()) == 100_000
    deal, own = json.loads(first)["campaigns"]["sponsor0"], world["sponsor0"]
    assert own["impressions"] == pytest.approx(deal["max_impressions"], rel=0.01)
    assert own["spend"] == pytest.approx(own["impressions"] * deal["cpm"] / 1000)
    assert 0 < own["expected_clicks"] < own["impressions"]
