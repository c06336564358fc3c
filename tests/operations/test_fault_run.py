import asyncio

import pytest

from adbandit.store.keys import Keys
from benchmarks.faults.faults import FAULTS, Fault
from benchmarks.faults.run import run_faults

KEYS = Keys("default")


def miscount(slot, metric, by):
    """Change the house ad's count in the report and the stats, as a faulty service would."""

    async def sabotage(strike):
        await strike.traffic(0.5)
        with strike.rig.redis.client() as client:
            day = KEYS.day(max(client.smembers(KEYS.days)))
            client.hincrby(day, f"{slot}::{slot}-house:a:{metric}", by)
            client.hincrby(KEYS.delivery(f"{slot}-house"), metric, by)
        return 1

    return sabotage


async def forget_ten_impressions(strike):
    with strike.rig.redis.client() as client:
        client.hincrby(KEYS.delivery("slot4-capped"), "i", -10)
    await strike.traffic(0.5)
    return 1


async def drop_a_log_entry(strike):
    await strike.traffic(0.5)
    with strike.rig.redis.client() as client:
        entries = client.hscan_iter(KEYS.decisions)
        last = max(int(number) for number, entry in entries if '["d",' in entry)
        client.hset(KEYS.decisions, last, "[0]")
    return 1


SABOTAGE = [
    Fault("lost", miscount("slot1", "i", -1), None),
    Fault("impression twice", miscount("slot2", "i", 1), None),
    Fault("click twice", miscount("slot3", "c", 1), None),
    Fault("over cap", forget_ten_impressions, None),
    Fault("billed twice", miscount("slot5", "s", 1_000_000), None),
    Fault("not logged", drop_a_log_entry, None),
]


@pytest.fixture(scope="module")
def results():
    faults = [*SABOTAGE, *FAULTS]
    return asyncio.run(run_faults(faults, 600 * len(faults), strikes=1))


@pytest.mark.parametrize("name", [fault.name for fault in FAULTS])
def test_the_counts_agree_with_the_ledger(name, results):
    result = results[name]
    assert (result.lost, result.twice, result.over_budget, result.problems) == (0, 0, 0, [])
    assert result.faults >= 1
    assert result.acknowledged >= 600
    assert result.conversions


def test_redis_really_lost_writes(results):
    for name in "power cut under everysec", "failover behind one address", "Sentinel failover":
        assert results[name].put_back


@pytest.mark.parametrize(
    ("name", "lost", "twice"), [("lost", 1, 0), ("impression twice", 0, 1), ("click twice", 0, 1)]
)
def test_a_single_wrong_count_fails_the_run(name, lost, twice, results):
    result = results[name]
    assert (result.lost, result.twice, result.passed) == (lost, twice, False)


def test_a_passed_cap_fails_the_run(results):
    assert (results["over cap"].over_cap, results["over cap"].passed) == (10, False)


@pytest.mark.parametrize(
    ("name", "words"), [("billed twice", "house was billed"), ("not logged", "the log and")]
)
def test_a_wrong_bill_or_log_fails_the_run(name, words, results):
    [problem] = results[name].problems
    assert words in problem
