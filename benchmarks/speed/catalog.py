"""The campaigns under test. Each is priced and capped, and its ads have a past."""

import time
from random import Random
from typing import Any

import httpx

from benchmarks.speed.rig import Rig

BUSY_SLOTS = [f"busy{number}" for number in range(200)]
PAST_IMPRESSIONS = 2000
HOURS_IN_A_MONTH = 30 * 24


def book(rig: Rig, slots: list[str], campaigns: int, ads_each: int) -> list[tuple[str, str]]:
    """Put the same new campaigns in all these slots, and return their ads."""
    ads = [(f"{slots[0]}-{c}", f"ad{a}") for c in range(campaigns) for a in range(ads_each)]
    plan: dict[str, Any] = {}
    for campaign_id, ad_id in ads:
        terms = {"slots": slots, "cpc": 0.4, "budget": 1e9, "max_impressions": 10**12, "ads": []}
        creative = {"id": ad_id, "title": "Spring sale", "url": f"https://shop.example/{ad_id}"}
        plan.setdefault(campaign_id, terms)["ads"].append(creative)
    rig.admin.post("/admin/apply", json={"campaigns": plan}).raise_for_status()
    for slot in slots:
        give_a_past(rig.admin, slot, ads)
    return ads


def give_a_past(admin: httpx.Client, slot: str, ads: list[tuple[str, str]]) -> None:
    """Click rates from 0.5% to 2%."""
    history = [
        {
            "campaign_id": campaign_id,
            "ad_id": ad_id,
            "impressions": PAST_IMPRESSIONS,
            "clicks": Random(f"{slot}{campaign_id}{ad_id}").randint(10, 40),
        }
        for campaign_id, ad_id in ads
    ]
    admin.put(f"/admin/slots/{slot}/history", json=history).raise_for_status()


def invent_a_month(rig: Rig, slot: str, ads: list[tuple[str, str]]) -> None:
    """Write 100 impressions and a click for every ad and hour, laid out as in docs/storage.md."""
    prefix, this_hour = "adbandit:{default}:", int(time.time() // 3600)

    def counts(hours: int, place: str = "") -> dict[Any, int]:
        each = {"i": 100 * hours, "c": hours} | ({"e": 100_000 * hours} if place else {})
        return {f"{place}{c}:{a}:{metric}": count for c, a in ads for metric, count in each.items()}

    for hour in range(this_hour - HOURS_IN_A_MONTH, this_hour):
        rig.redis.hset(f"{prefix}hour:{slot}::{hour}", mapping=counts(1))
        if hour % 24 == 0:
            day = time.strftime("%Y-%m-%d", time.gmtime(hour * 3600))
            rig.redis.hset(f"{prefix}day:{day}", mapping=counts(24, f"{slot}::"))
            rig.redis.sadd(f"{prefix}days", day)
    rig.redis.hset(f"{prefix}totals:{slot}:", mapping=counts(HOURS_IN_A_MONTH))
