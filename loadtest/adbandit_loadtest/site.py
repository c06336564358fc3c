"""The workload of a whole site: sold campaigns over shared slots, with flights on the clock."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, isclose
from typing import Any

from adbandit_loadtest.audience import Ad, Audience
from adbandit_loadtest.ledger import Ledger
from adbandit_loadtest.run import fresh_prefix
from adbandit_loadtest.service import Service
from adbandit_loadtest.visitors import Traffic

MAX_ID = 64
# The flights begin this long after booking does, so that every worker knows of them by then.
LEAD_SECONDS, LEAD_PER_CAMPAIGN = 1.0, 0.01
# Visitors who were kept waiting at the end may still come for this long.
GRACE_SECONDS = 2.0

Json = dict[str, Any]


@dataclass(frozen=True)
class Site:
    """A site under its own names. `campaigns` takes the time at which the run begins."""

    slots: Mapping[str, Json]
    campaigns: Callable[[float], Mapping[str, Json]]
    traffic: Mapping[str, Mapping[str, float]]
    rates: Mapping[str, Mapping[str, Mapping[str, float]]]
    """By `CAMPAIGN/AD`, slot and segment."""
    swings: Mapping[str, Sequence[tuple[float, float]]] = field(default_factory=dict)
    """From each part of the run on, a slot's click rates are multiplied by a factor."""


class WholeSite:
    """A copy of a site under fresh ids, visited evenly by `requests` in `seconds`."""

    def __init__(self, site: Site, traffic: Traffic) -> None:
        self.prefix = fresh_prefix()
        self.traffic = replace(
            traffic,
            rate=traffic.requests / traffic.seconds,
            seconds=traffic.seconds + GRACE_SECONDS,
        )
        self.results: dict[str, tuple[int, float, float]] = {}
        """After the audit, each campaign's impressions, expected clicks and spend."""
        self._site = site
        self._booked: dict[str, Json] = {}
        self._slots = self._fresh_ids(site.slots)
        # Segments are renamed too, as the service learns what a name means across its slots.
        self._segments = self._fresh_ids(name for each in site.traffic.values() for name in each)
        self._campaigns = self._fresh_ids(site.campaigns(time.time()))
        self.audiences = self._audiences()

    async def book(self, service: Service) -> None:
        slots = {
            self._slots[name]: slot | {"segments": [self._segments[s] for s in slot["segments"]]}
            for name, slot in self._site.slots.items()
        }
        await service.apply("slots", slots)
        start = time.time() + LEAD_SECONDS + LEAD_PER_CAMPAIGN * len(self._campaigns)
        campaigns = {
            self._campaigns[name]: self._in_fresh_slots(campaign)
            for name, campaign in self._site.campaigns(start).items()
        }
        await service.apply("campaigns", campaigns, self._booked)
        await asyncio.sleep(start - time.time())

    async def update(self, service: Service, audience: Audience) -> None:
        """A site's ads come and go by their flights."""

    async def audit(self, service: Service, ledger: Ledger) -> list[str]:
        accounts = [ledger.accounts[id_] for id_ in self._slots.values() if id_ in ledger.accounts]
        found: list[str] = []
        for name, id_ in self._campaigns.items():
            stats = await service.admin("GET", f"/campaigns/{id_}/stats")
            found += (f"{name}: {fault}" for fault in billing_faults(self._booked[id_], stats))
            expected = sum(account.served.get(id_, 0.0) for account in accounts)
            self.results[name] = stats["impressions"], expected, stats["spend"]
        return found

    async def archive(self, service: Service) -> None:
        await service.archive(self._booked)

    def _fresh_ids(self, names: Iterable[str]) -> dict[str, str]:
        return {
            name: f"{self.prefix}-{number}-{name}"[:MAX_ID]
            for number, name in enumerate(dict.fromkeys(names), 1)
        }

    def _in_fresh_slots(self, campaign: Json) -> Json:
        renamed = campaign | {"slots": [self._slots[slot] for slot in campaign["slots"]]}
        if segments := (campaign.get("targeting") or {}).get("segments"):
            segments = [self._segments.get(name, name) for name in segments]
            renamed["targeting"] = campaign["targeting"] | {"segments": segments}
        return renamed

    def _audiences(self) -> list[Audience]:
        rates = defaultdict(list)
        for name, by_slot in self._site.rates.items():
            campaign, _, ad = name.partition("/")
            for slot, by_segment in by_slot.items():
                for segment, rate in by_segment.items():
                    own = Ad(self._campaigns[campaign], ad)
                    visits = self.traffic.requests * self._site.traffic.get(slot, {}).get(
                        segment, 0
                    )
                    for start, factor in self._site.swings.get(slot, [(0, 1)]):
                        rates[slot, segment].append(
                            (int(start * visits), own, min(rate * factor, 1))
                        )
        return [
            Audience(self._slots[slot], rates[slot, segment], self._segments[segment], part)
            for slot, parts in self._site.traffic.items()
            for segment, part in parts.items()
        ]


def billing_faults(campaign: Json, stats: Json) -> Iterable[str]:
    """No limit may be passed, and below its budget a campaign pays just its price."""
    cap, budget = campaign.get("max_impressions", inf), campaign.get("budget", inf)
    impressions, spend = stats["impressions"], stats["spend"]
    if impressions > cap:
        yield f"{impressions:,} impressions on a cap of {cap:,}"
    if spend > budget:
        yield f"{spend:,} spent of a budget of {budget:,}"
    owed = impressions * campaign.get("cpm", 0) / 1000 + stats["clicks"] * campaign.get("cpc", 0)
    if {"cpm", "cpc"} & campaign.keys() and owed <= budget and not isclose(spend, owed):
        yield f"{spend:,} was charged where {round(owed, 6):,} is owed"
