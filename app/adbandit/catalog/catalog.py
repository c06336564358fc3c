"""All of a site's campaigns and slots."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from operator import attrgetter

from adbandit.catalog.access import Key
from adbandit.catalog.advertisers import Advertiser, Advertisers
from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import DEFAULT_SLOT, Ad
from adbandit.catalog.candidate import Candidate, Candidates
from adbandit.catalog.credits import SavedCredit
from adbandit.catalog.fees import FeeSchedule
from adbandit.catalog.links import uploaded_image
from adbandit.catalog.months import ClosedMonth, first_day, next_month
from adbandit.catalog.profile import SavedProfile
from adbandit.catalog.reservations import Ranges
from adbandit.catalog.revision import Revision
from adbandit.catalog.sends import Send
from adbandit.catalog.slot import GoalChange, HistoryRow, Slot

NO_SETTINGS = Slot()
# Past this many changed campaigns, it is quicker to list every slot's campaigns afresh.
MOST_RELISTED = 20

_id = attrgetter("id")


@dataclass
class Catalog:
    """A snapshot, or a set of changes to one: `catalog | changes` is the next snapshot.

    Nothing changes one once it has been built.
    """

    bookings: dict[str, Booking] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)
    histories: dict[str, list[HistoryRow]] = field(default_factory=dict)
    revisions: dict[str, Revision] = field(default_factory=dict)
    titles: dict[str, dict[str, str]] = field(default_factory=dict)
    """What removed ads were called, by campaign and ad."""
    goal_changes: dict[str, GoalChange] = field(default_factory=dict)
    """This is each slot's last change of goal, if it had served under another."""
    saved_advertisers: dict[str, Advertiser] = field(default_factory=dict)
    saved_profile: SavedProfile | None = None
    credits: dict[str, SavedCredit] = field(default_factory=dict)
    closed: dict[str, ClosedMonth] = field(default_factory=dict)
    """These months' statements are stored. Every earlier month is closed too."""
    reservations: dict[str, Ranges] | None = None
    """An edit replaces all of these, or none."""
    sends: dict[str, Send] = field(default_factory=dict)

    def __or__(self, changes: "Catalog") -> "Catalog":
        titles = {id: self.titles.get(id, {}) | added for id, added in changes.titles.items()}
        after = Catalog(
            self.bookings | changes.bookings,
            self.slots | changes.slots,
            self.histories | changes.histories,
            self.revisions | changes.revisions,
            self.titles | titles,
            self.goal_changes | changes.goal_changes,
            self.saved_advertisers | changes.saved_advertisers,
            changes.saved_profile or self.saved_profile,
            self.credits | changes.credits,
            self.closed | changes.closed,
            self.reservations if changes.reservations is None else changes.reservations,
            self.sends | changes.sends,
        )
        if "by_slot" in vars(self) and len(changes.bookings) <= MOST_RELISTED:
            gone = [self.bookings[id] for id in changes.bookings if id in self.bookings]
            vars(after)["by_slot"] = self._relisted(gone, changes.bookings.values(), after)
            vars(after)["_candidates"] = self._candidates.without(gone)
        return after

    @cached_property
    def by_slot(self) -> dict[str, list[Booking]]:
        """Every slot that exists, with the campaigns in it that are not archived."""
        listed: dict[str, list[Booking]] = defaultdict(list)
        for _, booking in sorted(self.bookings.items()):
            is_listed = not booking.is_archived
            for slot_id in booking.campaign.slots:
                bookings = listed[slot_id]
                if is_listed:
                    bookings.append(booking)
        return {slot_id: [] for slot_id in self._declared_slots} | listed

    def _relisted(
        self, gone: list[Booking], come: Collection[Booking], after: "Catalog"
    ) -> dict[str, list[Booking]]:
        """The `by_slot` of the next snapshot. It shares the lists that stay the same."""
        touched = {id: None for each in (*gone, *come) for id in each.campaign.slots}
        lists = {id: list(self.by_slot.get(id, ())) for id in touched}
        for booking in gone:
            for slot_id in () if booking.is_archived else booking.campaign.slots:
                del lists[slot_id][bisect_left(lists[slot_id], booking.id, key=_id)]
        for booking in come:
            for slot_id in () if booking.is_archived else booking.campaign.slots:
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
        listed = self.unarchived()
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
    def by_category(self) -> dict[str, list[Booking]]:
        listed = defaultdict(list)
        for booking in self.bookings.values():
            if booking.category:
                listed[booking.category].append(booking)
        return dict(listed)

    @cached_property
    def targets_countries(self) -> bool:
        return any(b.targeting.countries or b.targeting.not_countries for b in self.unarchived())

    @cached_property
    def targets_devices(self) -> bool:
        return any(each.targeting.devices for each in self.unarchived())

    def unarchived(self) -> list[Booking]:
        return [each for each in self.bookings.values() if not each.is_archived]

    def settings(self, slot_id: str) -> Slot:
        return self.slots.get(slot_id, NO_SETTINGS)

    @property
    def profile(self) -> SavedProfile:
        return self.saved_profile or SavedProfile()

    @cached_property
    def advertisers(self) -> Advertisers:
        """One that was never saved by itself is spelt as its earliest campaign has it."""
        latest_first = sorted(self.bookings.values(), key=lambda b: (b.booked_at, b.id))[::-1]
        named = {
            id: Advertiser(name=name)
            for each in latest_first
            if (id := each.account.advertiser_id) and id not in self.saved_advertisers
            if (name := each.campaign.advertiser)
        }
        return Advertisers(named | self.saved_advertisers)

    def of_advertiser(self, advertiser_id: str) -> dict[str, Booking]:
        bookings = self.bookings.items()
        return {id: each for id, each in bookings if each.account.advertiser_id == advertiser_id}

    def readable_by(self, key: Key) -> dict[str, Booking]:
        return self.of_advertiser(key.limited_to) if key.limited_to else self.bookings

    def advertiser_of(self, key: Key) -> str | None:
        """Give the present name of the advertiser that a key is for."""
        return self.advertisers.name_of(key.limited_to) or key.advertiser

    def names_in_format_2(self, campaign_id: str) -> list[str]:
        """Format 2 hashed the orders of this campaign, and of its advertiser, under these names."""
        if (booking := self.bookings.get(campaign_id)) is None:
            return []
        account = booking.account
        names = {account.name_in_format_2, *self._names_in_format_2.get(account.advertiser_id, ())}
        return sorted(name for name in names if name is not None)

    @cached_property
    def _names_in_format_2(self) -> dict[str | None, set[str]]:
        names: dict[str | None, set[str]] = {}
        for account in (booking.account for booking in self.bookings.values()):
            if account.advertiser_id and account.name_in_format_2:
                names.setdefault(account.advertiser_id, set()).add(account.name_in_format_2)
        return names

    @cached_property
    def last_closed(self) -> str:
        """This is "" until a month has been closed."""
        return max(self.closed, default="")

    @cached_property
    def closed_fees(self) -> dict[str, set[str]]:
        """Stored statements hold each campaign's fee for these months."""
        months = defaultdict(set)
        for closed in self.closed.values():
            for campaign_id, month in closed.fees:
                months[campaign_id].add(month)
        return dict(months)

    def fee_open_from(self, campaign_id: str) -> date:
        """From this day on, a campaign's fee is on no stored statement."""
        months = self.closed_fees.get(campaign_id)
        return first_day(next_month(max(months))) if months else date.min

    def fees_owed(self, booking: Booking, days_served: Iterable[date]) -> FeeSchedule:
        """A fee is owed once its campaign has served. Format 2 billed it before, and that stays."""
        if booking.fees.first_served(days_served):
            return booking.fees
        return booking.fees.before(self.fee_open_from(booking.id))

    def ad_titles(self, campaign_id: str) -> dict[str, str]:
        """By ad id, for the campaign's present and removed ads."""
        ads = self.bookings[campaign_id].campaign.ads if campaign_id in self.bookings else []
        return self.titles.get(campaign_id, {}) | {ad.id: ad.title for ad in ads}

    def revisions_of(self, booking: Booking) -> list[Revision]:
        """Give those of its ads, and those that its sends keep, all at its present prices."""
        ads = *booking.campaign.ads, *self._default_ads.get(booking.id, ())
        return [Revision.of(booking, ad) for ad in ads]

    def unsaved_revisions(self, bookings: Iterable[Booking]) -> "Catalog":
        """Give the changes that would save the revisions which these campaigns lack."""
        revisions = (each for booking in bookings for each in self.revisions_of(booking))
        return Catalog(revisions={id: r for r in revisions if (id := r.id) not in self.revisions})

    @cached_property
    def _default_ads(self) -> dict[str, list[Ad]]:
        ads = defaultdict(list)
        for send in self.sends.values():
            ads[send.campaign_id].append(send.ad)
        return dict(ads)

    def image_users(self) -> dict[str, set[str]]:
        """Give the campaigns that show each uploaded image, also as a send's default ad."""
        users: dict[str, set[str]] = {}
        for booking in self.bookings.values():
            for ad in booking.campaign.ads:
                if name := uploaded_image(ad.image_url):
                    users.setdefault(name, set()).add(booking.id)
        for send in self.sends.values():
            if send.ad.size and (name := uploaded_image(send.ad.image_url)):
                users.setdefault(name, set()).add(send.campaign_id)
        return users
