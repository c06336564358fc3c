"""The ads that a slot may be asked for."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Ad
from adbandit.catalog.catalog import Catalog
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import Slot


@dataclass(frozen=True, eq=False)
class Candidate:
    """An ad in one slot."""

    slot_id: str
    settings: Slot
    booking: Booking
    ad: Ad

    @cached_property
    def name(self) -> str:
        return f"{self.booking.id}:{self.ad.id}"

    @cached_property
    def revision_id(self) -> str:
        return Revision.of(self.booking, self.ad).id

    @cached_property
    def next_width(self) -> float:
        """The width at which a wider banner of its campaign takes this one's place."""
        return min(
            (
                ad.width
                for ad in self.booking.campaign.ads
                if ad.width > self.ad.width
                and ad.status == "active"
                and ad.runs_in(self.slot_id)
                and self.settings.takes(ad)
            ),
            default=inf,
        )


def candidates_of(slot_id: str, catalog: Catalog) -> tuple[Candidate, ...]:
    """In the order of campaign ids, so that a campaign's ads stand together."""
    settings = catalog.settings(slot_id)
    return tuple(
        Candidate(slot_id, settings, booking, ad)
        for booking in catalog.by_slot[slot_id]
        for ad in booking.campaign.ads
        if ad.runs_in(slot_id)
    )
