import pytest

from adbandit.errors import UserError
from adbandit.importers.counts import CountsRow
from adbandit.importers.worlds import RateChange, World, read_worlds, worlds_from_counts

HEADER = "world,step,ad,ctr\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "w,1500,a,\nw,0,a,0.025\nv,0,b,1\n",
        "Rates\nWorld;Step;Ad;CTR\nw;1.500;a;\nw;0;a;0,025\n;;;\nv;0;b;1\n",
        HEADER + 'w,"1,500",a,\nw,0,a,2.5 %\nv,0,b,100%\n',
        HEADER + "w,1500.0,a,\nw,0,a,2.5e-02\nv,0,b,1.0\n",
    ],
)
def test_changes_come_in_order_of_step_and_a_blank_rate_withdraws(saved, text):
    assert read_worlds(saved(text)) == [
        World("w", [RateChange(0, "a", 0.025), RateChange(1500, "a", None)]),
        World("v", [RateChange(0, "b", 1.0)]),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("w,0,a,2.5", "line 2: ctr must be from 0 to 1"),
        ("w,0,a,nan", "line 2: ctr must be from 0 to 1"),
        ("w,0,a,0,025", "line 2: .* this line has 5"),
        ("w,-1,a,0.1", "line 2: step must be a whole number"),
        ("w,,a,0.1", "line 2: the step is blank"),
        ("w,0,a,0.1\nw,0,a,0.2", "line 3: 'a' already has another ctr at step 0"),
        ("w,0,a,0.1\nw,9,A,", "'A' never has a ctr in world 'w'"),
        ("w,0,a,0.1\nW,0,b,0.2", "line 3: world 'W' is 'w' above"),
    ],
)
def test_a_bad_world_is_refused_with_the_cause(saved, rows, message):
    with pytest.raises(UserError, match=message):
        read_worlds(saved(HEADER + rows))


def test_counts_become_a_world_for_each_slot_without_the_ads_never_shown():
    rows = [
        CountsRow(None, "a", 100, 3),
        CountsRow(None, "unseen", 0, 0),
        CountsRow("top", "a", 10, 1, "x"),
        CountsRow("top", "a", 10, 2, "y"),
    ]
    assert worlds_from_counts(rows) == [
        World("default", [RateChange(0, "a", 0.03)]),
        World("top", [RateChange(0, "a (x)", 0.1), RateChange(0, "a (y)", 0.2)]),
    ]


@pytest.mark.parametrize("again", ["SHOP", "shop.", "\uff53\uff48\uff4f\uff50"])
def test_a_world_or_slot_spelled_two_ways_is_not_split_in_two(again, saved):
    with pytest.raises(UserError, match=f"line 3: world '{again}' is 'shop' above"):
        read_worlds(saved(f"world,step,ad,ctr\nshop,0,a,0.1\n{again},0,b,0.2"))
    with pytest.raises(UserError, match=f"slot '{again}' is 'shop' above"):
        worlds_from_counts([CountsRow("shop", "a", 10, 1), CountsRow(again, "b", 10, 2)])
