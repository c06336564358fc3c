"""All of a site's campaigns and slots."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from adbandit.catalog.access import Key
from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import DEFAULT_SLOT
from adbandit.catalog.links import uploaded_image
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import HistoryRow, Slot
from adbandit.catalog.targeting import Targeting

NO_SETTINGS = Slot()


@dataclass(frozen=True)
class Catalog:
    """A snapshot, or a set of changes to one: `catalog | changes` is the next snapshot."""

    bookings: dict[str, Booking] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)
    histories: dict[str, list[HistoryRow]] = field(default_factory=dict)
    revisions: dict[str, Revision] = field(default_factory=dict)
    titles: dict[str, dict[str, str]] = field(default_factory=dict)
    """What removed ads were called, by campaign and ad."""

    def __or__(self, changes: "Catalog") -> "Catalog":
        titles = {id: self.titles.get(id, {}) | added for id, added in changes.titles.items()}
        return Catalog(
            self.bookings | changes.bookings,
            self.slots | changes.slots,
            self.histories | changes.histories,
            self.revisions | changes.revisions,
            self.titles | titles,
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

    @cached_property
    def targets_countries(self) -> bool:
        return any(each.countries or each.not_countries for each in self._targeting_in_use)

    @cached_property
    def targets_devices(self) -> bool:
        return any(each.devices for each in self._targeting_in_use)

    @property
    def _targeting_in_use(self) -> list[Targeting]:
        return [b.targeting for b in self.bookings.values() if b.campaign.status != "archived"]

    def settings(self, slot_id: str) -> Slot:
        return self.slots.get(slot_id, NO_SETTINGS)

    def of_advertiser(self, advertiser: str) -> dict[str, Booking]:
        return {id: b for id, b in self.bookings.items() if b.campaign.advertiser == advertiser}

    def readable_by(self, key: Key) -> dict[str, Booking]:
        return self.of_advertiser(key.advertiser) if key.advertiser else self.bookings

    def ad_titles(self, campaign_id: str) -> dict[str, str]:
        """By ad id, for the campaign's present and removed ads."""
        ads = self.bookings[campaign_id].campaign.ads if campaign_id in self.bookings else []
        return self.titles.get(campaign_id, {}) | {ad.id: ad.title for ad in ads}

    def image_users(self) -> dict[str, set[str]]:
        """The campaigns that show each uploaded image."""
        users: dict[str, set[str]] = {}
        for booking in self.bookings.values():
            for ad in booking.campaign.ads:
                if name := uploaded_image(ad.image_url):
                    users.setdefault(name, set()).add(booking.id)
        return users
