"""For one request: each campaign's chance, or the rule that stops it."""

from typing_extensions import TypedDict

from adbandit.catalog.booking import Booking
from adbandit.catalog.eligibility import RULES, TARGETING, State
from adbandit.catalog.request import AdRequest
from adbandit.reporting.serving import SiteNow
from adbandit.reporting.status import ORDER, reason_for

NEXT_TO_NOTHING = 0.0005
NAMED_VALUES = 8
REASONS = {
    "ad_paused": "its ads here are paused",
    "size": "the slot takes none of its sizes",
    "width": "none of its banners fits the width",
    "exclude": "the request excludes it",
    "max_per_page": "the page already shows it as often as it may",
    "segments": "it is only for the segments {}",
    "keywords": "it needs one of the keywords {}",
    "not_keywords": "it avoids the keywords {}",
    "countries": "it is only for the countries {}",
    "not_countries": "it avoids the countries {}",
    "devices": "it is only for {} devices",
}


class Explanation(TypedDict):
    """`rule` and `reason` are null for a campaign that has a fair chance."""

    campaign_id: str
    name: str | None
    chance: float
    rule: str | None
    reason: str | None


def explain(site: SiteNow, request: AdRequest) -> list[Explanation]:
    """The likeliest first."""
    slot = site.slot(request.slot_id).state
    ads, rivals = slot.ads, slot.eligible(request)
    shares = slot.odds(rivals, slot.segment_of(request)).shares()
    chances = {id: float(shares[ads.mask(bits)].sum()) for id, bits in ads.campaigns.items()}
    sponsors, paced, rest = ads.line_up(rivals.bits)
    reserved = sum(each.campaign.share or 0 for each, _ in ads.by_campaign(sponsors))
    competing = sponsors | (paced | rest) * (reserved < 1 - 1e-9)
    leader = max(chances, key=chances.__getitem__, default="")

    def obstacle(booking: Booking) -> tuple[str, str] | tuple[None, None]:
        own = ads.campaigns.get(booking.id, 0)
        if chances.get(booking.id, 0) >= NEXT_TO_NOTHING:
            return None, None
        if state := site.progress(booking.id).obstacle:
            return state, reason_for(state, site.progress(booking.id))
        if not own:
            return State.NO_ADS, "none of its ads runs in this slot"
        left = ads.members(own)
        for name, rule in (RULES | TARGETING).items():
            if not (left := [each for each in left if rule.passes(each, request)]):
                return name, REASONS[name].format(_listed(getattr(booking.targeting, name, [])))
        if booking.campaign.share is not None:
            return State.OUTRANKED, f"its share is {booking.campaign.share:g}"
        if not own & competing:
            return State.OUTRANKED, f"outranked by {leader}: {ORDER}"
        if booking.paced:
            return "plan", "the plan delivers its goal in other places, or later"
        return State.OUTBID, f"outbid by {leader}: it gets next to no traffic"

    rows: list[Explanation] = [
        {
            "campaign_id": booking.id,
            "name": booking.campaign.name,
            "chance": chances.get(booking.id, 0.0),
            "rule": rule,
            "reason": reason,
        }
        for booking in ads.bookings
        for rule, reason in [obstacle(booking)]
    ]
    return sorted(rows, key=lambda row: -row["chance"])


def _listed(values: list[str]) -> str:
    more = f" and {len(values) - NAMED_VALUES} more" if len(values) > NAMED_VALUES else ""
    return ", ".join(values[:NAMED_VALUES]) + more
