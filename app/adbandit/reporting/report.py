"""Counts and spend over a range of local days, in any grouping."""

import asyncio
from collections.abc import AsyncIterator, Collection
from datetime import date
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import end_of
from adbandit.catalog.money import from_micros
from adbandit.errors import UserError
from adbandit.reporting.extent import Extent
from adbandit.settings import Settings
from adbandit.store.database import Database
from adbandit.store.keys import Metric

MAX_ROWS = 100_000
ROWS_PER_TURN = 1000
# A click just inside its window may still be on its way, perhaps from a host with a slow clock.
SETTLING_SECONDS = 60
METRICS = Metric.IMPRESSIONS, Metric.VIEWS, Metric.CLICKS, Metric.SPEND

Group = Literal["day", "campaign", "ad", "slot", "segment"]


class Row(TypedDict):
    """`ctr` is null without impressions. No late click can change a row that is `final`."""

    day: NotRequired[str]
    campaign_id: NotRequired[str]
    campaign_name: NotRequired[str | None]
    ad_id: NotRequired[str]
    ad_title: NotRequired[str | None]
    slot: NotRequired[str]
    segment: NotRequired[str | None]
    impressions: int
    views: int
    clicks: int
    ctr: float | None
    spend: float
    final: bool


class Report:
    """Every grouping sums the same counters, so the totals agree across all of them."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        extent: Extent,
        by: Collection[Group],
        now: float,
    ) -> None:
        self.extent = extent
        # An ad's id means something only within its campaign.
        self.by = {*by, "campaign"} if "ad" in by else set(by)
        self._catalog = catalog
        self._zone = settings.zone
        self._settled_until = now - settings.click_window - SETTLING_SECONDS
        self._sums: dict[str, dict[tuple[str, str, str, str], list[int]]] = {}
        self._total = [0] * len(METRICS)
        self._titles: dict[str, dict[str, str]] = {}

    async def read(self, database: Database) -> None:
        by = self.by
        async for day, places in self.extent.days(database):
            sums = self._sums.setdefault(day if "day" in by else "", {})
            for index, ((slot_id, segment, campaign_id, ad_id), counts) in enumerate(
                places.items()
            ):
                if index % ROWS_PER_TURN == 0:
                    await asyncio.sleep(0)
                if Metric.IMPRESSIONS not in counts:
                    continue
                key = (
                    campaign_id if "campaign" in by else "",
                    ad_id if "ad" in by else "",
                    slot_id if "slot" in by else "",
                    segment if "segment" in by else "",
                )
                row = sums.setdefault(key, [0] * len(METRICS))
                for column, metric in enumerate(METRICS):
                    row[column] += counts.get(metric, 0)
                    self._total[column] += counts.get(metric, 0)
            if sum(map(len, self._sums.values())) > MAX_ROWS:
                raise UserError(f"by: over {MAX_ROWS:,} rows; use fewer groups or a shorter range")

    @property
    def columns(self) -> list[str]:
        return [*self._labels("", "", "", "", ""), *self.total]

    @property
    def total(self) -> Row:
        return self._figures(self._total, self._is_final(self.extent.last))

    async def pages(self) -> AsyncIterator[list[Row]]:
        """The rows in order, with a turn for other requests between pages."""
        for day, sums in self._sums.items():
            final = self._is_final(date.fromisoformat(day) if day else self.extent.last)
            keys = sorted(sums)
            for start in range(0, len(keys), ROWS_PER_TURN):
                yield [
                    self._labels(day, *key) | self._figures(sums[key], final)  # type: ignore[misc]
                    for key in keys[start : start + ROWS_PER_TURN]
                ]
                await asyncio.sleep(0)

    def _is_final(self, last_day: date) -> bool:
        return last_day < date.max and end_of(last_day, self._zone) < self._settled_until

    def _labels(
        self, day: str, campaign_id: str, ad_id: str, slot_id: str, segment: str
    ) -> dict[str, str | None]:
        booking = self._catalog.bookings.get(campaign_id)
        labels: dict[str, str | None] = {}
        if "day" in self.by:
            labels["day"] = day
        if "campaign" in self.by:
            labels |= {
                "campaign_id": campaign_id,
                "campaign_name": booking.campaign.name if booking else None,
            }
        if "ad" in self.by:
            if booking and campaign_id not in self._titles:
                self._titles[campaign_id] = {ad.id: ad.title for ad in booking.campaign.ads}
            labels |= {"ad_id": ad_id, "ad_title": self._titles.get(campaign_id, {}).get(ad_id)}
        if "slot" in self.by:
            labels["slot"] = slot_id
        if "segment" in self.by:
            labels["segment"] = segment or None
        return labels

    @staticmethod
    def _figures(sums: list[int], final: bool) -> Row:
        impressions, views, clicks, spend = sums
        return {
            "impressions": impressions,
            "views": views,
            "clicks": clicks,
            "ctr": clicks / impressions if impressions else None,
            "spend": from_micros(spend),
            "final": final,
        }
