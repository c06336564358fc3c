"""A request waits for its commit and for nothing else, which is what a distant Redis needs."""

import asyncio

import pytest

from adbandit.policies import POLICIES
from adbandit.store.writer import COMMIT
from tests.sites import ad

SLOTS = [f"slot{number}" for number in range(20)]


@pytest.mark.parametrize("policy", POLICIES)
def test_requests_count_though_redis_answers_only_commits(open_site, policy):
    site = open_site(policy=policy)
    slots = {slot: {"segments": ["sports"]} for slot in SLOTS}
    campaign = {"slots": SLOTS, "ads": [ad("a"), ad("b")], "cpc": 1, "budget": 100}
    catalog = {"slots": slots, "campaigns": {"acme": campaign}}
    site.admin.post("/admin/apply", json=catalog).raise_for_status()
    database = site.app.server.database
    call, unmuted = database.call, asyncio.Event()

    async def only_commits(*command, **options):
        if command[1] != COMMIT.sha:
            await unmuted.wait()
        return await call(*command, **options)

    database.call = only_commits
    for segment in None, "sports":
        for slot in SLOTS:
            served = site.select(slot=slot, segment=segment)
            assert site.click(served["token"]) == "counted"
    site.loop.call_soon_threadsafe(unmuted.set)
    assert site.counts() == (40, 0, 40)
