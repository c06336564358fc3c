"""Totals of requests by country, device and keywords, whether or not any campaign targets them.

The forecast's own groups tell apart only what is targeted today. These totals say how a place's
traffic would divide under any targeting. They come from a sample, weighted so that the expected
total of any set of requests is the true one.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from adbandit.catalog.catalog import Catalog
from adbandit.catalog.days import HOUR
from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.request import AdRequest
from adbandit.catalog.targeting import digest
from adbandit.catalog.week import DAY, Week

DAYS_USED = 15
# A worker looks at every one of an hour's first pages, then every second, every third, and so on.
PAGES_PER_STRIDE = 2000
# The chance that a new kind of request gets a row halves with every so many rows of a worker's day.
# A million different requests then leave about 4,400 rows.
ROWS_PER_HALVING, MOST_ROWS = 400, 6000
# A width is rounded down to that of a usual banner.
WIDTHS = (0, 120, 160, 200, 234, 250, 300, 320, 336, 468, 600, 728, 970, 1200)


class Kind(NamedTuple):
    """Requests of one place that the campaigns there cannot tell apart."""

    ads: int
    """Those that are eligible."""
    page: frozenset[str]
    """The slots that were asked for along with it, if any were."""


Mix = dict[tuple[str, str], Counter[Kind]]
"""By slot and segment."""


class Traffic(NamedTuple):
    """Each slot's kinds of request, with how many come in an average second."""

    rhythm: Week
    slots: Sequence[tuple[SlotAds, Mapping[Kind, float]]]


class Sampler:
    """One worker's part of the totals, by day since 1970 and row."""

    def __init__(self) -> None:
        self.unsaved: Counter[tuple[int, str]] = Counter()
        self._random = Random(0)
        self._rows: set[str] = set()
        self._hour = self._pages = self._skip = 0

    def next_weight(self) -> int:
        """For how many pages the next one stands: 0 if it is not in the sample."""
        if self._skip:
            self._skip -= 1
            return 0
        stride = 1 + self._pages // PAGES_PER_STRIDE
        self._skip = self._random.randrange(2 * stride - 1)
        self._pages += stride
        return stride

    def note(
        self, requests: Sequence[AdRequest], weight: int, catalog: Catalog, now: float
    ) -> None:
        hour = int(now // HOUR)
        if hour != self._hour:
            if hour // 24 != self._hour // 24:
                self._rows.clear()
            self._hour, self._pages = hour, 0
        known = [each for each in requests if each.slot_id in catalog.by_slot]
        page = sorted({digest(each.slot_id) for each in known}) if len(known) > 1 else []
        for request in known:
            self._count(_row(request, page), weight)

    def _count(self, row: str, weight: int) -> None:
        if row not in self._rows:
            odds = 1 << len(self._rows) // ROWS_PER_HALVING
            if len(self._rows) >= MOST_ROWS or self._random.randrange(odds):
                return
            self._rows.add(row)
            weight *= odds
        self.unsaved[self._hour // 24, row] += weight


def days_used(now: float) -> range:
    return range(int(now // DAY) - DAYS_USED + 1, int(now // DAY) + 1)


def _row(request: AdRequest, page: list[str]) -> str:
    """A caller's own texts are stored as digests, to be compared with a campaign's."""
    fields = (
        request.slot_id,
        digest(request.segment) if request.segment else "",
        "" if request.width is None else str(WIDTHS[bisect(WIDTHS, request.width) - 1]),
        request.country or "",
        request.device or "",
        " ".join(sorted(map(digest, request.keywords))),
        " ".join(page),
    )
    return ":".join(fields)


def mix_of(totals: Mapping[str, int], slots: Mapping[str, SlotAds]) -> Mix:
    """Set the totals against the ads of these slots."""
    texts = {digest(text): text for text in set(_texts(slots.values()))}
    mix: Mix = defaultdict(Counter)
    pages: dict[str, frozenset[str]] = {}

    def known(digests: str) -> frozenset[str]:
        return frozenset([texts[each] for each in digests.split() if each in texts])

    for row, count in totals.items():
        slot_id, segment, width, country, device, keywords, page = row.split(":")
        if ads := slots.get(slot_id):
            request = AdRequest(
                slot_id,
                named := texts.get(segment, ""),
                width=int(width) if width else None,
                keywords=known(keywords),
                country=country,
                device=device,
            )
            if page not in pages:
                pages[page] = known(page)
            kind = Kind(ads.eligible(request, ads.usable), pages[page])
            mix[slot_id, named if named in ads.rows else ""][kind] += count
    return dict(mix)


def divide(ads: SlotAds, groups: Iterable[tuple[str, str, float]], mix: Mix) -> dict[Kind, float]:
    """A slot's forecast by kind. Where the sample has nothing, the groups stand as they are."""
    kinds: dict[Kind, float] = defaultdict(float)
    levels: dict[str, float] = defaultdict(float)
    for segment, context, rate in groups:
        if (ads.slot_id, segment) in mix:
            levels[segment] += rate
        else:
            request = ads.request_in(segment, context)
            kinds[Kind(ads.eligible(request, ads.usable), frozenset())] += rate
    for segment, level in levels.items():
        seen = mix[ads.slot_id, segment]
        scale = level / seen.total()
        for kind, count in seen.items():
            kinds[kind] += scale * count
    return kinds


def _texts(slots: Iterable[SlotAds]) -> Iterator[str]:
    for ads in slots:
        yield from (ads.slot_id, *ads.segments, *ads.keywords)
        for booking in ads.bookings:
            yield from booking.targeting.segments or ()
