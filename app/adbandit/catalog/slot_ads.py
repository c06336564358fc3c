"""A slot's ads: which are eligible for a request, and in what order they claim it.

A set of ads is an integer, with a bit for each of the slot's candidates.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from adbandit.catalog.bitsets import positions
from adbandit.catalog.booking import Booking
from adbandit.catalog.candidate import Candidate
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.eligibility import RULES, TARGETING, Ads, Filter
from adbandit.catalog.request import AdRequest, Page
from adbandit.inference.tally import Floats, Indices, Mask

MAX_CONTEXTS = 256
"""Requests with any further mix of targeting are counted as though they matched none."""


class SlotAds:
    def __init__(self, slot_id: str, catalog: Catalog) -> None:
        self.slot_id = slot_id
        self.bookings = catalog.by_slot[slot_id]
        self.settings = catalog.settings(slot_id)
        self.in_email = self.settings.medium == "email"
        self.history = catalog.histories.get(slot_id)
        self.candidates = catalog.candidates(slot_id)
        self.names = tuple([each.name for each in self.candidates])
        self.widths = sorted({0, *(each.ad.width for each in self.candidates)})
        """These are the widths of its banners, from 0 up."""
        self.segments = ("", *self.settings.segments)
        self.rows = {segment: row for row, segment in enumerate(self.segments)}
        by_campaign = dict(_by_campaign(self.candidates))
        self.campaigns = {booking.id: bits for booking, bits in by_campaign.items()}

        self._categories = sorted({each.category for each in by_campaign} - {""})
        self._neighbours = self._neighbours_in(catalog)
        self._competitors = _competitors(by_campaign, self._neighbours[0])

        by_name = {name: at for at, name in enumerate(self.names)}
        targeted = {each: bits for each, bits in by_campaign.items() if each.targeting.audience}
        ads = Ads(
            self.candidates,
            by_name,
            by_campaign,
            targeted,
            self._competitors,
            self.in_email,
            self.widths,
        )
        self._rules = {name: rule.prepare(ads) for name, rule in RULES.items()}
        self._filters = [each for each in self._rules.values() if callable(each)]
        self.usable = (1 << len(self.names)) - 1
        """These are the ads that some request could get."""
        for stopped in self._rules.values():
            if isinstance(stopped, int):
                self.usable &= ~stopped

        self.sponsors = self.takeovers = self.paced = 0
        self._audiences: dict[str, int] = {}
        paced: dict[int, int] = {}
        tiers: dict[tuple[int, bool], int] = {}
        for booking, bits in by_campaign.items():
            audience, priority = booking.targeting.audience, booking.campaign.priority
            self._audiences[audience] = self._audiences.get(audience, 0) | bits
            if booking.campaign.share is not None:
                self.sponsors |= bits
                self.takeovers |= bits * booking.campaign.takeover
            elif booking.paced:
                self.paced |= bits
                paced[priority] = paced.get(priority, 0) | bits
            else:
                tiers[priority, booking.priced] = tiers.get((priority, booking.priced), 0) | bits
        self.reserved = self.takeovers | self.of_campaigns(self._neighbours[1])
        """These ads are shown only on the pages that are reserved for them."""
        # Each tier of unpaced ads, from the highest, with the paced ads that it does not outrank.
        self._tiers = [
            (tiers[tier], sum(bits for priority, bits in paced.items() if priority >= tier[0]))
            for tier in sorted(tiers, reverse=True)
        ]
        self._after: dict[str, int] = {}
        self._contexts: dict[int, str] = {}
        self._eligible_in: dict[str, int] = {}

    def is_as_in(self, catalog: Catalog) -> bool:
        return (self.bookings, self.settings, self.history, self._neighbours) == (
            catalog.by_slot.get(self.slot_id),
            catalog.settings(self.slot_id),
            catalog.histories.get(self.slot_id),
            self._neighbours_in(catalog),
        )

    def _neighbours_in(self, catalog: Catalog) -> tuple[list[Booking], set[str]]:
        """Give the site's campaigns of the slot's categories, and its own with a reservation."""
        alike = [each for name in self._categories for each in catalog.by_category.get(name, ())]
        return alike, self.campaigns.keys() & (catalog.reservations or {}).keys()

    def competitors_of(self, booking: Booking) -> int:
        return self._competitors.get(booking.id, 0)

    def competitors_after(self, booking: Booking) -> int:
        """Give the ads of those of its competitors that have a lower `Booking.precedence`."""
        if booking.id not in self._after:
            found = self.by_campaign(self.competitors_of(booking))
            self._after[booking.id] = sum(
                bits for b, bits in found if b.precedence < booking.precedence
            )
        return self._after[booking.id]

    def segment_of(self, page: Page) -> str:
        """Give the page's segment, or "" unless the slot declares it."""
        return page.segment if page.segment and page.segment in self.rows else ""

    def eligible(self, request: AdRequest, running: int) -> int:
        """Return those of the `running` ads that pass every rule."""
        ads = running & self.usable
        for passing in self._filters:
            ads = passing(ads, request)
        return ads

    def rule_against(self, ads: int, request: AdRequest) -> str | None:
        """Name the rule that stops the last of these ads, unless one of them is eligible."""
        for name, rule in self._rules.items():
            if not (ads := ads & ~rule if isinstance(rule, int) else rule(ads, request)):
                return name
        return None

    def precedence(self, eligible: int) -> tuple[int, int, int]:
        """Split the ads that nothing outranks into those of sponsors, paced ones, and fillers.

        Sponsors take their shares. Paced campaigns take what their goals need of what is left.
        The *fillers* take the remainder: they are the unpaced ads of the highest priority, and
        the priced ones if there are any.
        """
        for tier, paced in self._tiers:
            if tier & eligible:
                return eligible & self.sponsors, eligible & paced, eligible & tier
        return eligible & self.sponsors, eligible & self.paced, 0

    def pools(self) -> Iterator[int]:
        """Yield each set of ads that a policy chooses among: a tier, or one campaign's."""
        yield from (tier for tier, _ in self._tiers)
        yield from (bits for _, bits in self.by_campaign(self.sponsors | self.paced))

    def pool_of(self, ads: int) -> int:
        """Return the usable ads of the one pool that these are in."""
        return self._pool_of_ad[ads.bit_length() - 1]

    def context_of(self, request: AdRequest) -> str:
        """Name the requests that the slot's ads cannot tell apart from this one.

        The name holds the widest banner that fits and each audience that the page is in, as in
        `w728+5f1c09ab`. It keeps its meaning when other campaigns come and go.
        """
        matching = (1 << len(self.names)) - 1
        for passing in self._targeting:
            matching = passing(matching, request)
        audiences = self._contexts.get(matching, "")
        if not audiences and len(self._contexts) < MAX_CONTEXTS:
            names = sorted(name for name, bits in self._audiences.items() if bits & matching)
            audiences = self._contexts[matching] = "".join(f"+{name}" for name in names if name)
        if request.width is None or len(self.widths) == 1:
            return audiences
        return f"w{self.widths[bisect(self.widths, request.width) - 1]}{audiences}"

    def eligible_in(self, context: str) -> int:
        """Return the ads that are eligible for the requests of a context, on an empty page."""
        if context not in self._eligible_in:
            width, *audiences = context.split("+")
            fitting = self.fitting(int(width[1:]) if width else None)
            self._eligible_in[context] = fitting & self.for_audiences(*audiences)
        return self._eligible_in[context]

    def fitting(self, width: int | None) -> int:
        """Return the usable ads that are offered at a width."""
        rule = self._rules["width"]
        return rule(self.usable, AdRequest(Page(()), width)) if callable(rule) else self.usable

    def for_audiences(self, *audiences: str) -> int:
        """Return the ads whose targeting is sure to match a page that is in these audiences."""
        return sum([self._audiences.get(name, 0) for name in {"", *audiences}])

    @cached_property
    def paced_campaigns(self) -> dict[str, int]:
        return {booking.id: bits for booking, bits in self.by_campaign(self.paced)}

    @cached_property
    def campaign_numbers(self) -> Indices:
        return np.unique([each.booking.id for each in self.candidates], return_inverse=True)[1]

    def prices(self, view_rate: float) -> tuple[Floats, Floats]:
        """Return what each ad pays for a click or conversion, and on average for an impression."""
        per_click, per_impression, per_view = self._prices
        return per_click, per_impression + view_rate * per_view

    @cached_property
    def learns_conversions(self) -> bool:
        return self.settings.goal != "clicks" or any(b.conversion_price for b in self.bookings)

    def whose(self, term: str) -> Mask:
        """Mark the ads whose `Booking` has this attribute set."""
        return np.array([getattr(each.booking, term) for each in self.candidates], dtype=bool)

    def shares_campaigns_with(self, other: "SlotAds") -> bool:
        return not self.campaigns.keys().isdisjoint(other.campaigns)

    def of_campaigns(self, campaign_ids: Set[str]) -> int:
        return sum([self.campaigns[id] for id in self.campaigns.keys() & campaign_ids])

    def by_campaign(self, bits: int) -> Iterator[tuple[Booking, int]]:
        while bits:
            booking = self.candidates[(bits & -bits).bit_length() - 1].booking
            own = bits & self.campaigns[booking.id]
            yield booking, own
            bits ^= own

    def members(self, bits: int) -> list[Candidate]:
        return [self.candidates[index] for index in np.flatnonzero(self.mask(bits)).tolist()]

    def mask(self, bits: int) -> Mask:
        count = len(self.names)
        packed = np.frombuffer(bits.to_bytes(-(-count // 8), "little"), np.uint8)
        return np.unpackbits(packed, count=count, bitorder="little").view(bool)

    @cached_property
    def _pool_of_ad(self) -> list[int]:
        by_ad = [0] * len(self.names)
        for pool in self.pools():
            usable = pool & self.usable
            for at in positions(pool):
                by_ad[at] = usable
        return by_ad

    @cached_property
    def _prices(self) -> Floats:
        bookings = (each.booking for each in self.candidates)
        prices = [(each.action_price, each.impression_price, each.view_price) for each in bookings]
        return np.array(prices, dtype=float).reshape(-1, 3).T

    @cached_property
    def _targeting(self) -> list[Filter]:
        return [rule for name in TARGETING if callable(rule := self._rules[name])]


def _competitors(by_campaign: Mapping[Booking, int], others: list[Booking]) -> dict[str, int]:
    """Give the ads that compete with each of the `others`, where there are any."""
    by_category, by_owner = Counter[str](), Counter[object]()
    for booking, bits in by_campaign.items() if others else ():
        by_category[booking.category] += bits
        by_owner[booking.category, booking.owner] += bits
    found = ((b.id, by_category[b.category] - by_owner[b.category, b.owner]) for b in others)
    return {id: bits for id, bits in found if bits}


def _by_campaign(candidates: tuple[Candidate, ...]) -> Iterator[tuple[Booking, int]]:
    first = 0
    for booking, own in groupby(candidates, attrgetter("booking")):
        count = len(list(own))
        yield booking, ((1 << count) - 1) << first
        first += count
