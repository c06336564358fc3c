"""All of a site's campaigns and slots, and the rules that span several of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import DEFAULT_SLOT, MAX_ADS_PER_SLOT
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import HistoryRow, Slot
from adbandit.errors import UserError

NO_SETTINGS = Slot()


@dataclass(frozen=True)
class Catalog:
    """A snapshot, or a set of changes to one: `catalog | changes` is the next snapshot."""

    bookings: dict[str, Booking] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)
    histories: dict[str, list[HistoryRow]] = field(default_factory=dict)
    revisions: dict[str, Revision] = field(default_factory=dict)

    def __or__(self, changes: "Catalog") -> "Catalog":
        return Catalog(
            self.bookings | changes.bookings,
            self.slots | changes.slots,
            self.histories | changes.histories,
            self.revisions | changes.revisions,
        )

    @cached_property
    def by_slot(self) -> dict[str, list[Booking]]:
        """Every slot that exists, with the campaigns in it that are not archived."""
        listed: dict[str, list[Booking]] = defaultdict(list)
        for _, booking in sorted(self.bookings.items()):
            for slot_id in booking.campaign.slots:
                bookings = listed[slot_id]
                if booking.campaign.status != "archived":
                    bookings.append(booking)
        return {slot_id: [] for slot_id in (DEFAULT_SLOT, *self.slots, *self.histories)} | listed

    def settings(self, slot_id: str) -> Slot:
        return self.slots.get(slot_id, NO_SETTINGS)

    def check(self, changed: Iterable[Booking], now: float) -> None:
        """Raise UserError unless the changed campaigns fit in with the others."""
        slots = set()
        for booking in changed:
            if booking.starts >= booking.ends:
                raise UserError(f"ends: campaign {booking.id} must end after it starts")
            slots.update(booking.campaign.slots)
        for slot_id in sorted(slots):
            _check_size(slot_id, self.by_slot[slot_id])
            _check_shares(slot_id, self.by_slot[slot_id], now)


def _check_size(slot_id: str, bookings: list[Booking]) -> None:
    ads = sum(len(booking.campaign.ads) for booking in bookings)
    if ads > MAX_ADS_PER_SLOT:
        raise UserError(
            f"ads: slot {slot_id} would hold {ads} ads and the limit is {MAX_ADS_PER_SLOT}; "
            "archive campaigns that are over"
        )


def _check_shares(slot_id: str, bookings: list[Booking], now: float) -> None:
    """The reserved part of a slot peaks when some sponsor starts, so those times are enough."""
    sponsors = [
        (now if booking.starts == -inf else booking.starts, booking)
        for booking in bookings
        if booking.campaign.share and booking.campaign.status == "active"
    ]
    for moment in {start for start, _ in sponsors}:
        together = [booking for start, booking in sponsors if start <= moment < booking.ends]
        reserved = round(sum(booking.campaign.share or 0 for booking in together), 9)
        if reserved > 1:
            names = ", ".join(booking.id for booking in together)
            raise UserError(
                f"share: {names} would reserve {reserved:g} of slot {slot_id} at one time, "
                "and shares may add up to 1 at most"
            )
