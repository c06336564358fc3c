"""How a campaign stands: whether it is serving and if not why, where, and how it will end."""

from collections import Counter
from collections.abc import Iterator
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.eligibility import Progress, State
from adbandit.catalog.pacing import is_behind
from adbandit.reporting.serving import SiteNow, SlotNow

NAMED_RIVALS = 3
# A campaign is outbid with less than this part of an even share, in every segment of every slot.
# Second looks alone give a losing ad up to a third of that.
NEXT_TO_NOTHING = 0.05
MAX_PLACEMENTS = 100
ORDER = "shares come first, then priority, then even pacing, then a price"
REASONS = {
    State.PAUSED: "it is paused",
    State.ARCHIVED: "it is archived",
    State.NOT_STARTED: "not started: its flight begins on {starts}",
    State.ENDED: "its flight ended on {ends}",
    State.CAPPED: "capped: it has had its max_impressions ({max_impressions:,})",
    State.BUDGET_SPENT: "its budget ({budget}) is spent",
    State.CAPPED_TODAY: "capped today: it has had its max_daily_impressions "
    "({max_daily_impressions:,}), and resumes at midnight",
    State.OFF_SCHEDULE: "this is not one of the weekdays and hours that it targets",
    State.AHEAD_OF_PACE: "ahead of pace: it resumes as its schedule catches up",
}


class Status(NamedTuple):
    state: State
    reason: str | None = None
    expected_impressions: int | None = None

    @property
    def serving(self) -> bool:
        return self.state is State.SERVING

    def without_rivals(self) -> "Status":
        """For its advertiser, who must not learn who else runs, nor that they pay more."""
        if self.state not in (State.OUTRANKED, State.OUTBID):
            return self
        return self._replace(state=State.OUTRANKED, reason="it gets next to no traffic at present")


class Placement(TypedDict):
    """`part` is of the campaign's traffic now, and `share` of the place's. `ctr` is expected."""

    slot: str
    segment: str | None
    part: float
    share: float
    ctr: float


class Placements(TypedDict):
    """`rotation_ctr` is what its ads would get, rotating evenly over all its slots' traffic."""

    placements: list[Placement]
    rotation_ctr: float | None


def status_of(site: SiteNow, campaign_id: str) -> Status:
    booking = site.catalog.bookings[campaign_id]
    return Status(*_state(site, booking), _expected_impressions(site, booking))


def placements_of(site: SiteNow, campaign_id: str) -> Placements:
    places, requests, clicks = [], 0.0, 0.0
    for slot, bits in _slots(site, site.catalog.bookings[campaign_id]):
        ads = slot.state.ads
        own = ads.mask(bits)
        rates, shares = slot.state.plan.evidence.belief.posterior.mean[:, own], slot.shares[:, own]
        requests, clicks = requests + slot.requests.sum(), clicks + slot.requests @ rates.mean(1)
        for row in np.flatnonzero(slot.requests * shares.sum(1)).tolist():
            share = shares[row].sum()
            ctr = shares[row] @ rates[row] / share
            places.append((slot.requests[row] * share, ads.slot_id, ads.segments[row], share, ctr))
    total = sum(place[0] for place in places)
    return {
        "placements": [
            {
                "slot": slot_id,
                "segment": segment or None,
                "part": rate / total,
                "share": share,
                "ctr": ctr,
            }
            for rate, slot_id, segment, share, ctr in sorted(places, reverse=True)[:MAX_PLACEMENTS]
            if rate >= 0.001 * total
        ],
        "rotation_ctr": clicks / requests if requests else None,
    }


def reason_for(state: State, progress: Progress) -> str:
    campaign = progress.booking.campaign
    if state is State.CAPPED and progress.delivery.clicks >= progress.booking.max_clicks:
        return f"capped: it has had its max_clicks ({campaign.max_clicks:,})"
    return REASONS[state].format_map(_terms(campaign))


def _state(site: SiteNow, booking: Booking) -> tuple[State, str | None]:
    campaign = booking.campaign
    if state := site.progress(booking.id).obstacle:
        return state, reason_for(state, site.progress(booking.id))
    if campaign.share == 0:
        return State.OUTRANKED, "its share is 0"
    ahead: list[SlotNow] = []
    bid_in: list[SlotNow] = []
    for slot, bits in _slots(site, booking):
        sponsors, paced, rest = slot.lineup_for(booking.targeting.audience)
        ads = slot.state.ads
        reserved = sum(each.campaign.share or 0 for each, _ in ads.by_campaign(sponsors))
        if not bits & (sponsors | (paced | rest) * (reserved < 1 - 1e-9)):
            ahead.append(slot)
        elif (
            _gets_its_due(site, booking)
            or _is_served(site, slot, booking)
            or _has_odds(slot, bits, booking.targeting.audience)
        ):
            return State.SERVING, None
        else:
            bid_in.append(slot)
    if bid_in:
        return State.OUTBID, f"outbid by {_rivals(bid_in, booking)}: it gets next to no traffic"
    if ahead:
        return State.OUTRANKED, f"outranked by {_rivals(ahead, booking)}: {ORDER}"
    if all(ad.status == "paused" for ad in campaign.ads):
        return State.NO_ADS, "all its ads are paused"
    return State.NO_ADS, "none of its active ads has a size that its slots take"


def _gets_its_due(site: SiteNow, booking: Booking) -> bool:
    """Shares and goals do. A budget for clicks has to bid where there is too little traffic."""
    if booking.placed and booking.click_price:
        return not is_behind(booking, site.progress(booking.id).delivery, site.now)
    return booking.placed or booking.campaign.share is not None


def _is_served(site: SiteNow, slot: SlotNow, booking: Booking) -> bool:
    """A campaign can lose every first slot of a page, and still get the later ones."""
    counts = [site.plan.recent.get(id, 0) for id in slot.state.ads.campaigns]
    had = site.plan.recent.get(booking.id, 0)
    return had > 1 + sum(counts) * min(1 / len(counts), 0.2) / 4


def _has_odds(slot: SlotNow, bits: int, audience: str) -> bool:
    _, paced, rest = slot.lineup_for(audience)
    ads, shares = slot.state.ads, slot.shares_for(audience) if audience else slot.shares
    even = min(bits.bit_count() / (paced | rest).bit_count(), 0.2)
    return bool(shares[:, ads.mask(bits)].sum(1).max() >= NEXT_TO_NOTHING * even)


def _rivals(slots: list[SlotNow], booking: Booking) -> str:
    """Those that get its traffic, the largest first."""
    shares: Counter[str] = Counter()
    for slot in slots:
        for candidate, share in zip(slot.state.ads.candidates, slot.mix @ slot.shares, strict=True):
            shares[candidate.booking.id] += share * (candidate.booking.id != booking.id)
    most = max(shares.values())
    rivals = [id for id, share in shares.most_common() if share > NEXT_TO_NOTHING * most]
    more = f" and {len(rivals) - NAMED_RIVALS} more" if len(rivals) > NAMED_RIVALS else ""
    return ", ".join(rivals[:NAMED_RIVALS]) + more


def _expected_impressions(site: SiteNow, booking: Booking) -> int | None:
    """None without an end, or while the site's traffic is unknown.

    Unless the plan places it, it goes by what it gets now, and is None before its flight.
    """
    progress = site.progress(booking.id)
    had, seconds = progress.delivery, booking.ends - site.now
    if seconds == inf or progress.obstacle in (State.PAUSED, State.ARCHIVED):
        return None
    if progress.obstacle in (State.ENDED, State.CAPPED, State.BUDGET_SPENT):
        return had.impressions
    if booking.placed:
        expected = site.plan.expected.get(booking.id)
        return (
            None
            if expected is None
            else round(min(max(expected, had.impressions), booking.max_impressions))
        )
    if progress.obstacle in (State.NOT_STARTED, State.OFF_SCHEDULE):
        return None
    slots = list(_slots(site, booking))
    if not any(slot.requests.any() for slot, _ in slots):
        return None
    rate = sum(
        slot.requests @ slot.shares[:, slot.state.ads.mask(bits)].sum(1) for slot, bits in slots
    )
    more = min(
        rate * booking.open_seconds(site.now, booking.ends),
        booking.max_daily_impressions * ceil(seconds / 86_400),
    )
    bought = booking.budget / had.spend * had.impressions if had.spend else inf
    clicked = booking.max_clicks / had.clicks * had.impressions if had.clicks else inf
    return round(min(had.impressions + more, booking.max_impressions, bought, clicked))


def _slots(site: SiteNow, booking: Booking) -> Iterator[tuple[SlotNow, int]]:
    """Those where it has an ad that could be served, and those ads."""
    for slot in map(site.slot, booking.campaign.slots):
        if bits := slot.state.ads.campaigns.get(booking.id, 0) & slot.state.ads.usable:
            yield slot, bits


def _terms(campaign: Campaign) -> dict[str, object]:
    budget = f"{campaign.budget or 0:,.6f}"
    return campaign.model_dump(mode="json", exclude={"ads"}) | {
        "budget": budget[:-4] + budget[-4:].rstrip("0")
    }
