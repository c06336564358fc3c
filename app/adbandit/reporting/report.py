"""Counts and spend over a range of local days, in any grouping."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from datetime import date
from functools import cache
from heapq import merge
from itertools import islice, product
from math import inf
from operator import add
from typing import cast

from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import end_of, local_day
from adbandit.catalog.money import from_micros
from adbandit.catalog.months import SETTLING_SECONDS
from adbandit.errors import FieldError
from adbandit.reporting.dimensions import DIMENSIONS, NOWHERE, Source
from adbandit.reporting.extent import Extent
from adbandit.reporting.groups import Groups
from adbandit.reporting.hours import split_by_hour
from adbandit.settings import Settings
from adbandit.store.batch import AdPlace
from adbandit.store.counts import FIGURES, read_days_served
from adbandit.store.database import Database
from adbandit.store.days import ROWS_PER_TURN, DayRows, work_on
from adbandit.store.keys import Metric

MAX_ROWS = 100_000
ROWS_PER_SORT = 5000
ANYWHERE = AdPlace("", "", "", "")

Counted = tuple[Source, dict[str, int]]


class Figures(TypedDict):
    impressions: int
    views: int
    clicks: int
    ctr: float | None
    spend: float
    final: bool
    conversions: int
    value: float


class Labels(TypedDict, total=False):
    day: str
    campaign_id: str
    campaign_name: str | None
    ad_id: str | None
    ad_title: str | None
    slot: str | None
    segment: str | None
    advertiser: str | None
    month: str
    hour: str | None


class Row(Labels, Figures):
    """`ctr` is null without impressions. No late event can add to a `final` row's spend."""


class Report:
    """Every grouping sums the same counters, so the totals agree across all of them."""

    def __init__(
        self, catalog: Catalog, settings: Settings, extent: Extent, by: Collection[str], now: float
    ) -> None:
        wanted = {*by, *(DIMENSIONS[name].within for name in by)}
        self.by = {name: each for name, each in DIMENSIONS.items() if name in wanted}
        self.extent = extent
        # A campaign's advertiser can differ from month to month.
        self._by_account = "advertiser" in self.by or bool(extent.advertiser_id)
        self._names = cache(lambda name, within: DIMENSIONS[name].names(catalog, within))
        self._catalog, self._zone, self._now = catalog, settings.zone, now
        # A `cpa` can be charged for much longer, so the rows that have one settle later.
        self._windows = (
            settings.click_window,
            max(settings.click_window, settings.conversion_window),
        )
        self._with_cpa = {r.campaign_id for r in catalog.revisions.values() if r.conversion_price}
        self._rows_with_cpa: set[tuple[str, ...]] = set()
        # By the last day that the rows cover.
        self._sums: dict[date, dict[tuple[str, ...], list[int]]] = {}
        self._total, self._rows = [0] * len(FIGURES), 0

    async def read(self, database: Database) -> None:
        reader = self.extent.reader(database)
        days = reader.read(self.extent.counted_days, self._likely_places())
        groups = Groups(reader.places, self._row_of)
        if "hour" in self.by:
            await self._add_hours(database, groups, days)
        else:
            await self._add_days(groups, days)
        bookings = self._catalog.bookings.values()
        with_fees = [b for b in bookings if b.fees.spreads and self.extent.covers_fee_of(b.id)]
        served = await read_days_served(database, [each.id for each in with_fees])
        await self._add(self._fees(with_fees, served))

    @property
    def columns(self) -> list[str]:
        return [*self._labels(("",) * len(self.by)), *self.total]

    @property
    def total(self) -> Row:
        settled = self._settles_at(self.extent.last, bool(self._rows_with_cpa))
        return self._row((), self._total, settled < self._now)

    async def pages(self) -> AsyncIterator[list[Row]]:
        """The rows in order, with a turn for other requests between pages."""
        for last_day, sums in sorted(self._sums.items()):
            final = [self._settles_at(last_day, cpa) < self._now for cpa in (False, True)]
            keys = await work_on(len(sums), _in_order, list(sums))
            while page := list(islice(keys, ROWS_PER_TURN)):
                yield [self._row(key, sums[key], final[key in self._rows_with_cpa]) for key in page]
                await asyncio.sleep(0)

    def _likely_places(self) -> Iterator[AdPlace]:
        """Where the campaigns that it is limited to run now."""
        catalog = self._catalog
        for id in catalog.bookings.keys() & (self.extent.campaign_ids or ()):
            ad_ids = catalog.ad_titles(id)
            for slot_id in catalog.bookings[id].campaign.slots:
                for segment, ad_id in product(("", *catalog.settings(slot_id).segments), ad_ids):
                    yield AdPlace(slot_id, segment, id, ad_id)

    async def _add_days(self, groups: Groups, days: AsyncIterator[DayRows]) -> None:
        """The days and places that share a row are summed first."""
        began, period = "", None
        async for rows in days:
            month = rows.day[:7] if self._by_account else ""
            if (ends := (self._last_day(self._source(rows.day, "", ANYWHERE)), month)) != period:
                await self._add(self._sources(began, "", groups.take()))
                began, period = rows.day, ends
            await work_on(len(rows.places), groups.add, rows)
        await self._add(self._sources(began, "", groups.take()))

    async def _add_hours(
        self, database: Database, groups: Groups, days: AsyncIterator[DayRows]
    ) -> None:
        async for whole in days:
            async for hour, rows in split_by_hour(database, whole, groups.places, self._zone):
                await work_on(len(rows.places), groups.add, rows)
                await self._add(self._sources(rows.day, hour, groups.take()))

    def _row_of(self, place: AdPlace) -> tuple[object, ...]:
        source, id = self._source("", "", place), place.campaign_id
        values = [of.value(source) for of in self.by.values()]
        return id in self._with_cpa, self._by_account and id, *values

    def _source(self, day: str, hour: str, place: AdPlace) -> Source:
        booking = self._catalog.bookings.get(place.campaign_id)
        advertiser_id = booking.account.advertiser_in(day[:7]) if booking else None
        return Source(day, hour, self._catalog.advertisers.name_of(advertiser_id) or "", place)

    def _sources(
        self, day: str, hour: str, places: Iterable[tuple[AdPlace, dict[str, int]]]
    ) -> Iterator[Counted]:
        return ((self._source(day, hour, place), counts) for place, counts in places)

    def _fees(
        self, bookings: list[Booking], served: Mapping[str, Iterable[date]]
    ) -> Iterator[Counted]:
        last = min(self.extent.last, local_day(self._now, self._zone))
        for booking in bookings:
            fees = self._catalog.fees_owed(booking, served.get(booking.id, ()))
            place = AdPlace(NOWHERE, NOWHERE, booking.id, NOWHERE)
            for day, amount in fees.daily(self.extent.first, last):
                yield self._source(day.isoformat(), "", place), {Metric.SPEND: amount}

    async def _add(self, counted: Iterator[Counted]) -> None:
        values, metrics = [each.value for each in self.by.values()], list(FIGURES.values())
        day = None
        for index, (source, counts) in enumerate(counted):
            if index % ROWS_PER_TURN == 0:
                await asyncio.sleep(0)
            if source.day != day:
                day, sums = source.day, self._sums.setdefault(self._last_day(source), {})
            figures = [counts.get(metric, 0) for metric in metrics]
            if any(figures) and self._is_readable(source):
                key = tuple([value(source) for value in values])
                self._rows += key not in sums
                if source.place.campaign_id in self._with_cpa:
                    self._rows_with_cpa.add(key)
                sums[key] = list(map(add, sums[key], figures)) if key in sums else figures
                self._total = list(map(add, self._total, figures))
            if self._rows > MAX_ROWS:
                raise FieldError(
                    "by", f"gives over {MAX_ROWS:,} rows; use fewer groups or a shorter range"
                )

    def _is_readable(self, source: Source) -> bool:
        if (reader := self.extent.advertiser_id) is None:
            return True
        account = self._catalog.bookings[source.place.campaign_id].account
        return account.billed_for(source.day[:7]) == reader

    def _last_day(self, source: Source) -> date:
        ends = [each.last_day(each.value(source)) for each in self.by.values() if each.last_day]
        return min([self.extent.last, *ends])

    def _settles_at(self, last_day: date, has_cpa: bool) -> float:
        end = end_of(last_day, self._zone) if last_day < date.max else inf
        return end + self._windows[has_cpa] + SETTLING_SECONDS

    def _labels(self, key: tuple[str, ...]) -> dict[str, str | None]:
        values, labels = dict(zip(self.by, key, strict=False)), {}
        for name, value in values.items():
            dimension = self.by[name]
            labels[dimension.column] = None if value in ("", NOWHERE) else value
            if dimension.label:
                within = values[dimension.within] if dimension.within else ""
                labels[dimension.label] = self._names(name, within).get(value)
        return labels

    def _row(self, key: tuple[str, ...], sums: list[int], final: bool) -> Row:
        figures = dict(zip(FIGURES, sums, strict=True))
        impressions, clicks = figures["impressions"], figures["clicks"]
        first = {name: figures.pop(name) for name in ("impressions", "views", "clicks")}
        middle = {
            "ctr": clicks / impressions if impressions else None,
            "spend": from_micros(figures.pop("spend")),
            "final": final,
        }
        value = {"value": from_micros(figures["value"])}
        # Programs read the columns by position, so those of any further events come last.
        return cast(Row, {**self._labels(key), **first, **middle, **figures, **value})


def _in_order(keys: list[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """One long sort would stop every thread until it was done."""
    starts = range(0, len(keys), ROWS_PER_SORT)
    return iter(merge(*[sorted(keys[at : at + ROWS_PER_SORT]) for at in starts]))
