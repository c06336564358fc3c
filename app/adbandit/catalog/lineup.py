"""A slot's ads: which are eligible for a request, and in what order they claim it.

A set of ads is an integer, with a bit for each of the slot's candidates.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Set
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from adbandit.catalog.audiences import Audiences
from adbandit.catalog.booking import Booking
from adbandit.catalog.candidate import Candidate
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.eligibility import RULES, has_room_on_the_page
from adbandit.catalog.request import AdRequest
from adbandit.inference.tally import Floats, Indices, Mask

MAX_REMEMBERED = 256
# Requests of any further mix of targeting are forecast as though they matched none.
MAX_CONTEXTS = 256

T = TypeVar("T")


class Lineup(NamedTuple):
    """Sponsors take their shares. Paced campaigns take what their goals need of what is left."""

    sponsors: int
    paced: int
    rest: int
    """Those that fill the remainder: of the highest priority, and priced if any are."""


class SlotAds:
    def __init__(self, slot_id: str, catalog: Catalog) -> None:
        self.slot_id = slot_id
        self.bookings = catalog.by_slot[slot_id]
        self.settings = catalog.settings(slot_id)
        self.history = catalog.histories.get(slot_id)
        self.candidates = catalog.candidates(slot_id)
        self.names = tuple([each.name for each in self.candidates])
        self.segments, self.rows = _numbered(("", *self.settings.segments))
        self.campaigns: dict[str, int] = {}
        self._tiers: dict[tuple[int, bool], int] = {}
        self._paced: dict[int, int] = {}
        self._audiences: dict[str, int] = {}
        self._sponsors = 0
        self._bits = dict(zip(self.names, map(_bit, range(len(self.names))), strict=True))
        alike: dict[object, list[Candidate]] = {}
        for each, bit in zip(self.candidates, self._bits.values(), strict=True):
            earlier = self.campaigns.get(each.booking.id)
            self.campaigns[each.booking.id] = earlier | bit if earlier else bit
            alike.setdefault(each.terms, []).append(each)
        for group in alike.values():
            self._enter(group[0].booking, self._bits_of(group))
        self._widths = _numbered(tuple(sorted({c.ad.width for c in self.candidates} | {0})))[0]
        self._by_width: list[int | None] = [None] * (len(self._widths) + 1)
        self.targeted = any(self._audiences)
        self._by_audiences: dict[frozenset[str], int] = {}
        self._contexts: dict[int, str] = {}
        self._order = [
            (self._tiers[tier], sum(bits for at, bits in self._paced.items() if at >= tier[0]))
            for tier in sorted(self._tiers, reverse=True)
        ]
        self.all_paced = sum(self._paced.values())
        self.usable = self._passing(AdRequest(slot_id), "slot_id")
        """Those that some request could get."""

    def is_as_in(self, catalog: Catalog) -> bool:
        return (self.bookings, self.settings, self.history) == (
            catalog.by_slot.get(self.slot_id),
            catalog.settings(self.slot_id),
            catalog.histories.get(self.slot_id),
        )

    def eligible(self, request: AdRequest, running: int) -> int:
        """Those of the `running` ads that pass every rule, by what it remembers of each."""
        width = 0 if request.width is None else bisect(self._widths, request.width)
        fitting = self._by_width[width]
        if fitting is None:
            fitting = self.usable & self._passing(request, "width")
            self._by_width[width] = fitting
        ads, campaigns = running & fitting, self.campaigns
        if self.targeted:
            ads &= self._matching(request)
        if not request.counted:
            ads &= self._served_uncounted
        for campaign_id in request.exclude:
            ads &= ~campaigns.get(campaign_id, 0)
        for campaign_id in request.shown:
            if own := ads & campaigns.get(campaign_id, 0):
                if not has_room_on_the_page(self.candidates[own.bit_length() - 1], request):
                    ads ^= own
                    continue
                # A campaign that appears again shows another ad, if it has one.
                for name in request.shown_ads:
                    if others := ads & own & ~self._bits.get(name, 0):
                        ads = ads & ~own | others
        return ads

    def line_up(self, eligible: int) -> Lineup:
        return Lineup(*self.turns(eligible))

    def turns(self, eligible: int) -> tuple[int, int, int]:
        """A `Lineup` as a plain tuple, which takes a third as long to make."""
        for tier, paced in self._order:
            if tier & eligible:
                return eligible & self._sponsors, eligible & paced, eligible & tier
        return eligible & self._sponsors, eligible & self.all_paced, 0

    def pools(self) -> Iterator[int]:
        """Each set of ads that a policy chooses among: a tier, a sponsor or a paced campaign."""
        yield from self._tiers.values()
        yield from (bits for _, bits in self.by_campaign(self._sponsors | self.all_paced))

    def pool_of(self, ads: int) -> int:
        """The usable ads of the one pool that these are in."""
        for tier, _ in self._order:
            if tier & ads:
                return tier & self.usable
        return self.campaigns[self.candidates[ads.bit_length() - 1].booking.id] & self.usable

    @cached_property
    def paced_campaigns(self) -> dict[str, int]:
        return {booking.id: bits for booking, bits in self.by_campaign(self.all_paced)}

    @cached_property
    def campaign_numbers(self) -> Indices:
        return np.unique([each.booking.id for each in self.candidates], return_inverse=True)[1]

    def prices(self, view_rate: float) -> tuple[Floats, Floats]:
        """What each ad pays for a click or a conversion, and is expected to for an impression."""
        per_click, per_impression, per_view = self._prices
        return per_click, per_impression + view_rate * per_view

    @cached_property
    def _prices(self) -> Floats:
        bookings = (each.booking for each in self.candidates)
        prices = [(each.action_price, each.impression_price, each.view_price) for each in bookings]
        return np.array(prices, dtype=float).reshape(-1, 3).T

    @cached_property
    def learns_conversions(self) -> bool:
        return self.settings.goal != "clicks" or any(b.conversion_price for b in self.bookings)

    def whose(self, term: str) -> Mask:
        """The ads whose `Booking` has this attribute set."""
        return np.array([getattr(each.booking, term) for each in self.candidates], dtype=bool)

    def context_of(self, request: AdRequest) -> str:
        """A name for all the requests that the slot's own ads cannot tell apart.

        It holds the widest banner that fits and each targeting that matches, as in `w728+5f1c09ab`.
        """
        context = ""
        if request.width is not None and len(self._widths) > 1:
            context = f"w{self._widths[bisect(self._widths, request.width) - 1]}"
        if self.targeted:
            context += self._audiences_among(self._matching(request))
        return context

    def request_in(self, segment: str, context: str) -> AdRequest:
        width, *audiences = context.split("+")
        pixels = int(width[1:]) if width else None
        return AdRequest(self.slot_id, segment, width=pixels, matched=frozenset(["", *audiences]))

    def sure_to_match(self, audience: str) -> int:
        """The ads whose targeting matches whenever this one does."""
        return self._audiences.get("", 0) | self._audiences.get(audience, 0)

    def of_campaigns(self, campaign_ids: Set[str]) -> int:
        return sum(bits for id, bits in self.campaigns.items() if id in campaign_ids)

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

    def _enter(self, booking: Booking, bits: int) -> None:
        audience, priority = booking.targeting.audience, booking.campaign.priority
        self._audiences[audience] = self._audiences.get(audience, 0) | bits
        if booking.campaign.share is not None:
            self._sponsors |= bits
        elif booking.paced:
            self._paced[priority] = self._paced.get(priority, 0) | bits
        else:
            tier = priority, booking.priced
            self._tiers[tier] = self._tiers.get(tier, 0) | bits

    def _matching(self, request: AdRequest) -> int:
        """The ads whose targeting it matches."""
        matched = request.matched or self._own_audiences.of(request)
        ads = self._by_audiences.get(matched)
        if ads is None:
            if len(self._by_audiences) >= MAX_REMEMBERED:
                self._by_audiences.popitem()
            ads = sum([bits for name, bits in self._audiences.items() if name in matched])
            self._by_audiences[matched] = ads
        return ads

    @cached_property
    def _own_audiences(self) -> Audiences:
        return Audiences(self.bookings)

    @property
    def audiences(self) -> frozenset[str]:
        """All that its campaigns target."""
        return frozenset(self._audiences)

    @property
    def keywords(self) -> frozenset[str]:
        """Those that its campaigns name."""
        return self._own_audiences.keywords

    @cached_property
    def _served_uncounted(self) -> int:
        return self._passing(AdRequest(self.slot_id, counted=False), "counted")

    def _audiences_among(self, matched: int) -> str:
        names = self._contexts.get(matched)
        if names is None and len(self._contexts) < MAX_CONTEXTS:
            audiences = sorted(name for name, bits in self._audiences.items() if bits & matched)
            names = self._contexts[matched] = "".join(f"+{name}" for name in audiences if name)
        return names or ""

    def _passing(self, request: AdRequest, field: str) -> int:
        candidates: Iterable[Candidate] = self.candidates
        for rule in RULES.values():
            if rule.reads == field:
                candidates = [each for each in candidates if rule.passes(each, request)]
        return self._bits_of(candidates)

    def _bits_of(self, candidates: Iterable[Candidate]) -> int:
        return sum([self._bits[each.name] for each in candidates])


@cache
def _bit(index: int) -> int:
    """A high bit takes hundreds of bytes, so all slots share it."""
    return 1 << index


@lru_cache(maxsize=256)
def _numbered(names: tuple[T, ...]) -> tuple[tuple[T, ...], dict[T, int]]:
    """Slots share these, which keeps them in the processor's cache."""
    return names, {name: number for number, name in enumerate(names)}
