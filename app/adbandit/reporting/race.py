"""A slot's ads in order of their chance to win, and the few of them that are worth charting."""

import asyncio
from dataclasses import dataclass, replace
from typing import Self

from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking
from adbandit.decision.bandit import Pool
from adbandit.reporting.slot import AdRow, SlotView
from adbandit.reporting.statistics import curves
from adbandit.store.database import Database
from adbandit.store.keys import ad_name

MAX_CHARTED = 8


class Entrant(AdRow):
    """`chance` is of being the best rival, and null for an ad that is not one."""

    name: str
    chance: float | None


class Curve(TypedDict):
    name: str
    rates: list[float]
    density: list[float]


@dataclass(frozen=True)
class Race:
    view: SlotView
    by_revenue: bool
    entrants: list[Entrant]
    charted: list[Entrant]
    curves: list[Curve]

    @classmethod
    async def read(cls, view: SlotView, database: Database) -> Self:
        view = replace(view, contenders=_rivals(view))
        return await asyncio.to_thread(cls._of, view, await view.rows(database))

    @classmethod
    def _of(cls, view: SlotView, rows: list[AdRow]) -> Self:
        rivals = {arm.name for arm in view.contenders.members}
        by_revenue = view.contenders.narrow(view.evidence).priced
        entrants: list[Entrant] = []
        for row in rows:
            name = ad_name(row["campaign_id"], row["ad_id"])
            chance = row["p_best_value"] if by_revenue else row["p_best"]
            entrants.append({**row, "name": name, "chance": chance if name in rivals else None})
        entrants.sort(key=_standing, reverse=True)
        charted = _worth_charting(entrants)
        return cls(view, by_revenue, entrants, charted, _curves(view, charted))

    @property
    def rivals(self) -> list[Entrant]:
        return [ad for ad in self.entrants if ad["chance"] is not None]

    def matching(self, search: str) -> list[Entrant]:
        wanted = search.strip().casefold()
        return [
            ad for ad in self.entrants if wanted in f"{ad['name']} {ad['title'] or ''}".casefold()
        ]


def _rivals(view: SlotView) -> Pool:
    """Leave out fallbacks: a house ad gets no traffic to be judged by, and would block a win."""
    arms = view.bandit.arms
    serving = {arm.booking for arm, share in zip(arms, view.shares, strict=True) if share}
    lowest = min((_tier(each) for each in serving if each.campaign.share is None), default=None)
    running = {arm.booking for arm in view.contenders.members}
    return Pool.of(
        arms,
        {each.id for each in running if lowest is None or each in serving or _tier(each) >= lowest},
    )


def _tier(booking: Booking) -> tuple[int, bool]:
    # Paced campaigns step in and out by the minute, so they are ranked with the priced ones.
    return booking.campaign.priority, booking.priced or booking.paced


def _standing(ad: Entrant) -> tuple[bool, bool, float, int]:
    chance = ad["chance"]
    return not ad["removed"], chance is not None, round(chance or 0, 3), ad["impressions"]


def _worth_charting(entrants: list[Entrant]) -> list[Entrant]:
    """The likeliest winners, then the ads that have had the most traffic."""
    tried = [ad for ad in entrants if ad["chance"] is not None or ad["impressions"]]
    half = MAX_CHARTED // 2
    return tried[:half] + sorted(tried[half:], key=lambda ad: -ad["impressions"])[:half]


def _curves(view: SlotView, charted: list[Entrant]) -> list[Curve]:
    names = [ad["name"] for ad in charted if ad["chance"] is not None]
    if not names:
        return []
    rates, density = curves(view.evidence.among(view.contenders.live), view.bandit.policy)
    return [
        {"name": name, "rates": rates[index].tolist(), "density": density[index].tolist()}
        for name, index in zip(names, map(view.bandit.ads.index, names), strict=True)
    ]
