"""All of a site's campaigns and slots."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from adbandit.catalog.access import Key
from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import DEFAULT_SLOT
from adbandit.catalog.candidate import Candidate, Candidates
from adbandit.catalog.links import uploaded_image
from adbandit.catalog.revision import Revision
from adbandit.catalog.slot import GoalChange, HistoryRow, Slot
from adbandit.catalog.targeting import Targeting

NO_SETTINGS = Slot()
# Past this many changed campaigns, it is quicker to list every slot's campaigns afresh.
MOST_RELISTED = 20

_id = attrgetter("id")


@dataclass(frozen=True)
class Catalog:
    """A snapshot, or a set of changes to one: `catalog | changes` is the next snapshot."""

    bookings: dict[str, Booking] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)
    histories: dict[str, list[HistoryRow]] = field(default_factory=dict)
    revisions: dict[str, Revision] = field(default_factory=dict)
    titles: dict[str, dict[str, str]] = field(default_factory=dict)
    """What removed ads were called, by campaign and ad."""
    goal_changes: dict[str, GoalChange] = field(default_factory=dict)
    """This is each slot's last change of goal, if it had served under another."""

    def __or__(self, changes: "Catalog") -> "Catalog":
        titles = {id: self.titles.get(id, {}) | added for id, added in changes.titles.items()}
        after = Catalog(
            self.bookings | changes.bookings,
            self.slots | changes.slots,
            self.histories | changes.histories,
            self.revisions | changes.revisions,
            self.titles | titles,
            self.goal_changes | changes.goal_changes,
        )
        if "by_slot" in vars(self) and len(changes.bookings) <= MOST_RELISTED:
            vars(after)["by_slot"] = self._relisted(changes, after)
        return after

    @cached_property
    def by_slot(self) -> dict[str, list[Booking]]:
        """Every slot that exists, with the campaigns in it that are not archived."""
        listed: dict[str, list[Booking]] = defaultdict(list)
        for _, booking in sorted(self.bookings.items()):
            is_listed = booking.campaign.status != "archived"
            for slot_id in booking.campaign.slots:
                bookings = listed[slot_id]
                if is_listed:
                    bookings.append(booking)
        return {slot_id: [] for slot_id in self._declared_slots} | listed

    def _relisted(self, changes: "Catalog", after: "Catalog") -> dict[str, list[Booking]]:
        """The `by_slot` of the next snapshot. It shares the lists that stay the same."""
        gone = [self.bookings[id] for id in changes.bookings if id in self.bookings]
        come = changes.bookings.values()
        touched = {id: None for each in (*gone, *come) for id in each.campaign.slots}
        lists = {id: list(self.by_slot.get(id, ())) for id in touched}
        for booking in gone:
            for slot_id in booking.campaign.slots if booking.campaign.status != "archived" else ():
                del lists[slot_id][bisect_left(lists[slot_id], booking.id, key=_id)]
        for booking in come:
            for slot_id in booking.campaign.slots if booking.campaign.status != "archived" else ():
                insort(lists[slot_id], booking, key=_id)
        declared: dict[str, list[Booking]] = {id: [] for id in after._declared_slots}
        unnamed = {id for id, bookings in lists.items() if not bookings and id not in declared}
        for booking in after.bookings.values() if unnamed else ():
            unnamed.difference_update(booking.campaign.slots)
        return {
            id: own for id, own in (declared | self.by_slot | lists).items() if id not in unnamed
        }

    @property
    def _declared_slots(self) -> tuple[str, ...]:
        return DEFAULT_SLOT, *self.slots, *self.histories

    @cached_property
    def ad_counts(self) -> dict[str, int]:
        """This gives the number of ads in each slot."""
        listed = [each for each in self.bookings.values() if each.campaign.status != "archived"]
        everywhere = {each: sum(ad.slots is None for ad in each.campaign.ads) for each in listed}
        only_in = Counter(id for b in listed for ad in b.campaign.ads for id in ad.slots or ())
        return {
            slot_id: sum(map(everywhere.__getitem__, bookings)) + only_in[slot_id]
            for slot_id, bookings in self.by_slot.items()
        }

    @cached_property
    def cells(self) -> int:
        """A cell is one ad in one segment of a slot. The work of planning grows with them."""
        return sum(n * (1 + len(self.settings(id).segments)) for id, n in self.ad_counts.items())

    def candidates(self, slot_id: str) -> tuple[Candidate, ...]:
        """In the order of campaign ids, so that a campaign's ads stand together."""
        return self._candidates.of(slot_id, self.settings(slot_id), self.by_slot[slot_id])

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates()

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
