"""Files of whole-site worlds."""

import json

import pytest

from adbandit.errors import UserError
from adbandit.importers.sites import read_sites

DEAL = {"ads": ["a"], "slots": ["top"], "cpm": 5, "max_impressions": 9, "starts": 1, "ends": 3}
WORLD = {
    "requests": 100,
    "days": 4,
    "traffic": {"top": {"news": 0.66, "sport": 0.33}},
    "campaigns": {"deal": DEAL},
    "rates": {"deal/a": {"top": {"news": 0.1, "sport": 0}}},
}


def read(tmp_path, text):
    (path := tmp_path / "sites.jsonl").write_text(text)
    return read_sites(path)


def test_a_world_gives_slots_and_campaigns_on_the_clock_of_the_run(tmp_path):
    (world,) = read(tmp_path, json.dumps(WORLD))
    campaign = world.booked(start=1e9, day=2.5)["deal"]
    assert (campaign.starts.timestamp(), campaign.ends.timestamp()) == (1e9 + 2.5, 1e9 + 7.5)
    assert (campaign.cpm, campaign.ads[0].id) == (5, "a")
    assert world.slots()["top"].segments == ["news", "sport"]
    assert world.parts() == pytest.approx({("top", "news"): 2 / 3, ("top", "sport"): 1 / 3})


def test_a_world_may_take_several_lines(tmp_path):
    first, second = read(tmp_path, f"\n{json.dumps(WORLD, indent=2)}\r\n\r\n{json.dumps(WORLD)}")
    assert first == second
    assert read(tmp_path, json.dumps([WORLD, WORLD]).replace(": 9,", ": 9.0,")) == [first, second]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"traffic": {"top": {"news": 0.5}}}, "the parts add up to 0.5"),
        ({"rates": {}}, "deal/a has none for slot 'top', segment 'news'"),
        ({"rates": {**WORLD["rates"], "deal/b": {}}}, "'deal/b' is not a CAMPAIGN/AD"),
        ({"rates": {"deal/a": {"top": {"news": 5}}}}, "rates.deal/a.top.news"),
        ({"campaigns": {"deal": {**DEAL, "slots": ["side"]}}}, "'side' is not in `traffic`"),
        ({"campaigns": {"deal": {**DEAL, "cmp": 1}}}, "campaigns.deal: cmp"),
        ({"campaigns": {"deal": {**DEAL, "starts": 3}}}, "starts on day 3 and ends on day 3"),
        ({"days": 0}, "days"),
        ({"swings": {"side": [1] * 4}}, "swings: slot 'side' is not in `traffic`"),
        ({"swings": {"top": [1] * 3}}, "swings.top: 3 factors, and the run has 4 days"),
        ({"swings": {"top": [1, 1, 1, 2]}}, "swings.top: the mean is 1.25"),
        ({"swings": {"top": [2, 2, 1, -1]}}, "swings.top.3"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, change, cause):
    with pytest.raises(UserError, match="line 3") as refusal:
        read(tmp_path, f"{json.dumps(WORLD)}\n\n{json.dumps(WORLD | change)}\n")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("\nworld,step", "line 2: not JSON"),
        ("[]", "a world is a JSON object"),
        ('{"days": 1, "days": 2}', "'days' is given twice"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)
