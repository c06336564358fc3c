"""One fault under traffic, in a slot of its own, so that its doubts excuse no other fault."""

import asyncio
from dataclasses import dataclass
from typing import Any

from adbandit_loadtest.audience import Ad, Audience
from adbandit_loadtest.ledger import MEASURES, Ledger, by_ad, report_rows
from adbandit_loadtest.service import Service, connect
from adbandit_loadtest.visitors import Traffic, Visitors
from benchmarks.faults.faults import Blow, Fault
from benchmarks.faults.rig import PATIENCE, Rig, until

CONCURRENCY = 32
CLICK_RATES = {"a": 0.1, "b": 0.2}
SPONSOR_SHARE = 0.3
LONGEST_PHASE = 1800


@dataclass(frozen=True)
class Result:
    """`unanswered` impressions were counted for requests in flight when a fault struck."""

    fault: str
    faults: int
    requests: int
    acknowledged: int
    unanswered: int
    lost: int
    twice: int
    over_cap: int
    problems: list[str]

    @property
    def passed(self) -> bool:
        return not (self.lost or self.twice or self.over_cap or self.problems)


class Phase:
    """Two sponsors, one with a cap and one with a budget, run out halfway; a house ad goes on."""

    def __init__(self, fault: Fault, slot: str, visits: int) -> None:
        self._fault = fault
        self._slot = slot
        self._visits = visits
        self._cap = max(round(visits * SPONSOR_SHARE / 2), 1)
        self._faults = 0
        self._ledger = Ledger()
        # At this price an impression costs 1.
        self._sponsors: dict[str, dict[str, Any]] = {
            f"{slot}-capped": {"share": SPONSOR_SHARE, "max_impressions": self._cap},
            f"{slot}-budgeted": {"share": SPONSOR_SHARE, "cpm": 1000, "budget": self._cap},
        }
        self._campaigns: dict[str, dict[str, Any]] = self._sponsors | {f"{slot}-house": {}}

    async def book(self, service: Service) -> None:
        ads = [{"id": ad, "title": ad, "url": "https://loadtest.example/"} for ad in CLICK_RATES]
        for name, terms in self._campaigns.items():
            campaign = {"slots": [self._slot], "ads": ads, **terms}
            await service.admin("PUT", f"/campaigns/{name}", campaign)

    async def run(self, rig: Rig, strikes: int, seed: int) -> None:
        servers = rig.http_proxies if self._fault.through_proxies else rig.instances
        rates = [(0, Ad(c, ad), rate) for c in self._campaigns for ad, rate in CLICK_RATES.items()]
        # Feedback is sent until it is answered, so no view or click stays in doubt.
        traffic = Traffic(
            requests=1000 * self._visits,
            seconds=LONGEST_PHASE,
            concurrency=CONCURRENCY,
            click_delay=0.5,
            repeats=0.2,
            views=0.2,
            retry_for=PATIENCE,
            seed=seed,
        )
        async with connect([f"http://127.0.0.1:{s.port}" for s in servers], rig.key) as service:
            visitors = Visitors(service, [Audience(self._slot, rates)], traffic)
            self._ledger = visitors.ledger
            running = asyncio.create_task(visitors.run())
            try:
                for number in range(strikes):
                    blow = Blow(rig, number, lambda: self._traffic(strikes + 1))
                    self._faults += await self._fault.strike(blow)
                await self._traffic(strikes + 1)
                visitors.stop()
                await running
            finally:
                running.cancel()

    async def _traffic(self, parts: int) -> None:
        goal = self._ledger.total("impressions") + self._visits / parts
        while (seen := self._ledger.total("impressions")) < goal:
            await until(lambda: self._ledger.total("impressions") > seen, "a counted impression")

    async def reconcile(self, service: Service) -> Result:
        ledger, account = self._ledger, self._ledger.accounts[self._slot]
        rows = await report_rows(service, self._slot)
        counted = by_ad(rows)
        surplus = counted - account.acknowledged
        extra_impressions = sum(n for (_, of), n in surplus.items() if of == "impressions")
        each = CONCURRENCY if self._fault.unanswered is None else self._fault.unanswered
        unanswered = min(extra_impressions, account.in_doubt["impressions"], each * self._faults)

        problems = [f"{count:,} x {fault}" for fault, count in ledger.faults.items()]
        over_cap = 0
        for name in self._campaigns:
            own = [row for row in rows if row["campaign_id"] == name]
            reported = {m: sum(row[m] for row in own) for m in (*MEASURES, "spend")}
            stats = await service.admin("GET", f"/campaigns/{name}/stats")
            if any(stats[measure] != total for measure, total in reported.items()):
                problems.append(f"the report and the stats of {name} differ")
            if name in self._sponsors:
                delivered = max(reported["impressions"], round(reported["spend"]))
                over_cap += max(delivered - self._cap, 0)
                if delivered < self._cap:
                    problems.append(f"{name} never reached its limit, which so was not tested")
        return Result(
            fault=self._fault.name,
            faults=self._faults,
            requests=ledger.selects + ledger.feedbacks,
            acknowledged=account.acknowledged.total(),
            unanswered=unanswered,
            lost=(account.acknowledged - counted).total(),
            twice=surplus.total() - unanswered,
            over_cap=over_cap,
            problems=problems,
        )
