"""How a campaign stands: whether it is serving and if not why, where, and how it will end."""

from collections.abc import Callable, Iterator
from math import ceil, inf
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

import numpy as np
from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Campaign
from adbandit.catalog.eligibility import Progress, State
from adbandit.catalog.pacing import is_behind
from adbandit.inference.tally import Floats, Indices, sum_by
from adbandit.reporting.serving import SiteNow, SlotNow

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

NAMED_RIVALS = 3
# A campaign is outbid with less than this part of an even share, in every segment of every slot.
# Second looks alone give a losing ad up to a third of that.
NEXT_TO_NOTHING = 0.05
MAX_PLACEMENTS = 100
# A campaign is judged by its busiest slots, up to this many ads in all: 50 ms of work or so.
MAX_ADS_LOOKED_AT = 20_000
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


def _once(method: Callable[["Statuses", *Ts], T]) -> Callable[["Statuses", *Ts], T]:
    """Unlike a cache of the bound method, this makes no cycle that keeps old plans in memory."""

    def remembering(self: "Statuses", *arguments: *Ts) -> T:
        if (key := (method, *arguments)) not in self.known:
            self.known[key] = method(self, *arguments)
        result: T = self.known[key]
        return result

    return remembering


class Statuses:
    """What it works out about a slot for one campaign, it keeps for the next."""

    def __init__(self, site: SiteNow) -> None:
        self._site = site
        self._ids = sorted(site.catalog.bookings)
        self._numbers = {id: number for number, id in enumerate(self._ids)}
        self.known: dict[tuple[object, ...], Any] = {}

    def of(self, campaign_id: str) -> Status:
        booking = self._site.catalog.bookings[campaign_id]
        return Status(*self._state(booking), _expected_impressions(self._site, booking))

    def _state(self, booking: Booking) -> tuple[State, str | None]:
        site, campaign, audience = self._site, booking.campaign, booking.targeting.audience
        if state := site.progress(booking.id).obstacle:
            return state, reason_for(state, site.progress(booking.id))
        if campaign.share == 0:
            return State.OUTRANKED, "its share is 0"
        if all(ad.status == "paused" for ad in campaign.ads):
            return State.NO_ADS, "all its ads are paused"
        ahead: list[SlotNow] = []
        bid_in: list[SlotNow] = []
        for slot, bits in _slots(site, booking):
            if not bits & self._open_ads(slot, audience):
                ahead.append(slot)
            elif (
                _gets_its_due(site, booking)
                or site.plan.recent.get(booking.id, 0) > self._fewest_impressions(slot)
                or self._has_odds(slot, booking, bits)
            ):
                return State.SERVING, None
            else:
                bid_in.append(slot)
        if not ahead and not bid_in:
            return State.NO_ADS, "none of its active ads has a size that its slots take"
        rivals, seen = self._rivals(bid_in or ahead, booking), ahead + bid_in
        if _is_a_sample(seen, booking):
            rivals += f" in its {len(seen)} busiest slots"
        if bid_in:
            return State.OUTBID, f"outbid by {rivals}: it gets next to no traffic"
        return State.OUTRANKED, f"outranked by {rivals}: {ORDER}"

    def _has_odds(self, slot: SlotNow, booking: Booking, bits: int) -> bool:
        _, paced, rest = slot.lineup_for(audience := booking.targeting.audience)
        even = min(bits.bit_count() / (paced | rest).bit_count(), 0.2)
        best = self._shares_at_best(slot, audience)[self._numbers[booking.id]]
        return bool(best >= NEXT_TO_NOTHING * even)

    def _rivals(self, slots: list[SlotNow], booking: Booking) -> str:
        """Those that get its traffic, the largest first."""
        shares = np.sum([self._shares_of_traffic(slot) for slot in slots], 0)
        shares[self._numbers[booking.id]] = 0
        rivals = np.flatnonzero(shares > NEXT_TO_NOTHING * shares.max())
        named = rivals[np.argsort(-shares[rivals], kind="stable")[:NAMED_RIVALS]]
        more = f" and {len(rivals) - NAMED_RIVALS} more" if len(rivals) > NAMED_RIVALS else ""
        return ", ".join(self._ids[number] for number in named) + more

    @_once
    def _open_ads(self, slot: SlotNow, audience: str) -> int:
        """Those that nothing outranks."""
        sponsors, paced, rest = slot.lineup_for(audience)
        reserved = sum(each.campaign.share or 0 for each, _ in slot.state.ads.by_campaign(sponsors))
        return sponsors | (paced | rest) * (reserved < 1 - 1e-9)

    @_once
    def _fewest_impressions(self, slot: SlotNow) -> float:
        """A campaign can lose every first slot of a page, and still get the later ones."""
        counts = [self._site.plan.recent.get(id, 0) for id in slot.state.ads.campaigns]
        return 1 + sum(counts) * min(1 / len(counts), 0.2) / 4

    @_once
    def _shares_at_best(self, slot: SlotNow, audience: str) -> Floats:
        shares = slot.shares_for(audience) if audience else slot.shares
        best: Floats = np.max([self._by_campaign(slot, row) for row in shares], 0)
        return best

    @_once
    def _shares_of_traffic(self, slot: SlotNow) -> Floats:
        return self._by_campaign(slot, slot.mix @ slot.shares)

    def _by_campaign(self, slot: SlotNow, shares: Floats) -> Floats:
        return sum_by(self._campaign_numbers(slot), shares, len(self._ids))

    @_once
    def _campaign_numbers(self, slot: SlotNow) -> Indices:
        return np.array([self._numbers[each.booking.id] for each in slot.state.ads.candidates])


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


def _gets_its_due(site: SiteNow, booking: Booking) -> bool:
    """Shares and goals do. A budget for clicks has to bid where there is too little traffic."""
    if booking.placed and booking.click_price:
        return not is_behind(booking, site.progress(booking.id).delivery, site.now)
    return booking.placed or booking.campaign.share is not None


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
    if _is_a_sample([slot for slot, _ in slots], booking):
        everywhere = sum(map(site.requests.__getitem__, booking.campaign.slots))
        rate *= everywhere / sum(slot.requests.sum() for slot, _ in slots)
    more = min(
        rate * booking.open_seconds(site.now, booking.ends),
        booking.max_daily_impressions * ceil(seconds / 86_400),
    )
    bought = booking.budget / had.spend * had.impressions if had.spend else inf
    clicked = booking.max_clicks / had.clicks * had.impressions if had.clicks else inf
    return round(min(had.impressions + more, booking.max_impressions, bought, clicked))


def _slots(site: SiteNow, booking: Booking) -> Iterator[tuple[SlotNow, int]]:
    """Those where it has an ad that could be served, and those ads."""
    looked_at, active = 0, [ad for ad in booking.campaign.ads if ad.status == "active"]
    for slot_id in site.busiest_first(booking.campaign.slots):
        # This is known without preparing all the slot's ads.
        settings = site.catalog.settings(slot_id)
        if not any(settings.takes(ad) and ad.runs_in(slot_id) for ad in active):
            continue
        slot = site.slot(slot_id)
        ads = slot.state.ads
        if bits := ads.campaigns.get(booking.id, 0) & ads.usable:
            yield slot, bits
            if (looked_at := looked_at + len(ads.names)) >= MAX_ADS_LOOKED_AT:
                return


def _is_a_sample(slots: list[SlotNow], booking: Booking) -> bool:
    looked_at = sum(len(slot.state.ads.names) for slot in slots)
    return looked_at >= MAX_ADS_LOOKED_AT and len(slots) < len(booking.campaign.slots)


def _terms(campaign: Campaign) -> dict[str, object]:
    budget = f"{campaign.budget or 0:,.6f}"
    return campaign.model_dump(mode="json", exclude={"ads"}) | {
        "budget": budget[:-4] + budget[-4:].rstrip("0")
    }
