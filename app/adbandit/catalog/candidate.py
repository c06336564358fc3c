"""The ads that a slot may be asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import inf

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Ad
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import Slot


@dataclass(frozen=True, eq=False)
class Candidate:
    """An ad as a slot has it. The slots that have it on the same terms share one."""

    booking: Booking
    ad: Ad
    has_a_size_of_the_slot: bool
    next_width: float
    """The width at which a wider banner of its campaign takes this one's place."""

    @cached_property
    def name(self) -> str:
        return f"{self.booking.id}:{self.ad.id}"

    @cached_property
    def revision_id(self) -> str:
        return Revision.of(self.booking, self.ad).id


class Candidates:
    """Makes them for one catalog's slots, so that a campaign in many slots is worked out once."""

    def __init__(self) -> None:
        self._by_sizes: dict[tuple[str, ...] | None, dict[Booking, list[Candidate]]] = {}

    def without(self, replaced: Iterable[Booking]) -> "Candidates":
        """Give those of the next catalog, so that an edit works out only its own campaigns."""
        kept = Candidates()
        # Another thread may be adding to these meanwhile.
        kept._by_sizes = {sizes: own.copy() for sizes, own in self._by_sizes.copy().items()}
        for shared, booking in product(kept._by_sizes.values(), replaced):
            shared.pop(booking, None)
        return kept

    def of(self, slot_id: str, settings: Slot, bookings: list[Booking]) -> tuple[Candidate, ...]:
        sizes = None if settings.sizes is None else tuple(settings.sizes)
        shared, candidates = self._by_sizes.setdefault(sizes, {}), []
        for booking in bookings:
            if (own := shared.get(booking)) is None:
                own = _of_campaign(booking, slot_id, settings)
                if not any(ad.slots for ad in booking.campaign.ads):
                    shared[booking] = own
            candidates += own
        return tuple(candidates)


def _of_campaign(booking: Booking, slot_id: str, settings: Slot) -> list[Candidate]:
    ads = [ad for ad in booking.campaign.ads if ad.runs_in(slot_id)]
    widths = {ad.width for ad in ads if ad.status == "active" and settings.takes(ad)}
    return [
        Candidate(
            booking, ad, settings.takes(ad), min((w for w in widths if w > ad.width), default=inf)
        )
        for ad in ads
    ]
