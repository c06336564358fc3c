"""Who competes for a request, among the eligible campaigns of a slot."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from adbandit.catalog.booking import Booking


class Sponsor(NamedTuple):
    campaign_id: str
    share: float


class Lineup(NamedTuple):
    """Sponsors take their shares. The rest goes to the first tier that is not wholly excluded."""

    sponsors: tuple[Sponsor, ...] = ()
    tiers: tuple[frozenset[str], ...] = ()

    @property
    def unreserved(self) -> float:
        return max(round(1 - sum(sponsor.share for sponsor in self.sponsors), 9), 0)

    @property
    def parts(self) -> list[tuple[frozenset[str], float]]:
        """The groups of campaigns that get traffic when none is excluded, and how much."""
        parts = [(frozenset([campaign_id]), share) for campaign_id, share in self.sponsors]
        parts += [(tier, self.unreserved) for tier in self.tiers[:1]]
        return [(campaigns, share) for campaigns, share in parts if share > 0]


def line_up(eligible: Iterable[Booking]) -> Lineup:
    sponsors = []
    tiers = defaultdict(set)
    for booking in eligible:
        if booking.campaign.share is None:
            tiers[rank(booking)].add(booking.id)
        else:
            sponsors.append(Sponsor(booking.id, booking.campaign.share))
    ranked = sorted(tiers, reverse=True)
    return Lineup(tuple(sponsors), tuple(frozenset(tiers[tier]) for tier in ranked))


def rank(booking: Booking) -> tuple[int, int]:
    """By priority; within it, paced campaigns, then priced ones, then the rest."""
    return booking.campaign.priority, 2 if booking.paced else 1 if booking.priced else 0
