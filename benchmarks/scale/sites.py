"""Two large sites. Their counts go straight to Redis, laid out as in docs/storage.md."""

import time
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from random import Random
from typing import Any

from benchmarks.scale.build import PREFIX, Build

DAYS, FLIGHT_DAYS, SLOTS_EACH = 365, 55, 5
ADS, SEGMENTS = ("a", "b"), ("news", "sport")
CAMPAIGNS_PER_APPLY = 500

Hashes = defaultdict[str, Counter[str]]


def today() -> date:
    return datetime.now(UTC).date()


def campaign(slots: list[str], ads: tuple[str, ...], **terms: object) -> dict[str, Any]:
    creatives = [{"id": id, "title": "Spring sale", "url": "https://shop.example/"} for id in ads]
    return {"slots": slots, "ads": creatives, "cpc": 0.4, **terms}


def book(build: Build, campaigns: dict[str, Any], slots: dict[str, Any]) -> None:
    items = list(campaigns.items())
    for start in range(0, len(items), CAMPAIGNS_PER_APPLY):
        some = dict(items[start : start + CAMPAIGNS_PER_APPLY])
        build.call("POST", "apply", json={"campaigns": some, "slots": slots})


def fill_old_site(build: Build, size: float, advertisers: bool) -> None:
    """At size 1: 200 campaigns, 50 slots and 110,000 day rows. `c0` has run all year."""
    rng, slots = Random(0), [f"s{n}" for n in range(max(round(50 * size), SLOTS_EACH))]
    campaigns, running = {}, defaultdict[int, list[tuple[str, str, str, str]]](list)
    for number in range(round(200 * size)):
        own, first = rng.sample(slots, SLOTS_EACH), rng.randrange(DAYS)
        ages = [(first + n) % DAYS for n in range(FLIGHT_DAYS if number else DAYS)]
        terms = {"advertiser": f"buyer{number // 5}"} if advertisers else {}
        status = "active" if 0 in ages else "paused"
        campaigns[id := f"c{number}"] = campaign(own, ADS, status=status, **terms)
        places = [(slot, rng.choice(SEGMENTS), id, ad) for slot in own for ad in ADS]
        for age in ages:
            running[age] += places

    sums: Hashes = defaultdict(Counter)
    with build.redis.client() as redis:
        for age, places in running.items():
            day, fields = (today() - timedelta(age)).isoformat(), {}
            for slot, segment, id, ad in places:
                seen = 100 + int(900 * rng.random())
                clicks, row = int(seen * 0.02 * rng.random()), f"{slot}:{segment}:{id}:{ad}"
                counts = {"i": seen, "v": seen * 2 // 3, "c": clicks, "s": clicks * 400_000}
                fields[f"{row}:e"] = 550_000
                sums[f"delivery:{id}"][day] += seen
                for metric, count in counts.items():
                    fields[f"{row}:{metric}"] = count
                    sums[row][metric] += count
            redis.hset(f"{PREFIX}day:{day}", mapping=fields)
            redis.sadd(f"{PREFIX}days", day)
    for row in [name for name in sums if not name.startswith("delivery:")]:
        (slot, segment, id, ad), counts = row.split(":"), sums.pop(row)
        sums[f"delivery:{id}"].update(counts)
        for scope in "", segment:
            sums[f"totals:{slot}:{scope}"].update({f"{id}:{ad}:{m}": counts[m] for m in "ivc"})
    present = int(time.time() // 3600)
    for hour in range(present - 7 * 24, present):
        sums[f"requests:{hour}"].update({f"{s}:{part}:": 70 for s in slots for part in SEGMENTS})
    _write(build, sums)
    book(build, campaigns, {slot: {"segments": SEGMENTS} for slot in slots})


def fill_wide_site(build: Build, slots: list[str], campaigns: int) -> None:
    """Every campaign is in every slot. A third are outranked, and low prices are outbid."""
    terms = [{"cpc": 0.05 + n % 7 / 10, "priority": -(n % 3 == 2)} for n in range(campaigns)]
    book(build, {f"c{n}": campaign(slots, ADS[:1], **each) for n, each in enumerate(terms)}, {})


def _write(build: Build, hashes: Hashes) -> None:
    with build.redis.client() as redis:
        for name, fields in hashes.items():
            redis.hset(PREFIX + name, mapping=fields)
