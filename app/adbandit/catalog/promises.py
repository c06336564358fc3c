"""Which edits ask anew how much of a paced goal can be promised."""

from math import inf

from adbandit.catalog.booking import Booking


def renews_promise(earlier: Booking | None, booking: Booking) -> bool:
    """Say whether a paced goal is being booked, moved, raised or resumed."""
    if not _claims_traffic(booking):
        return False
    if earlier is None or not _is_still_booked(earlier, booking):
        return True
    return any(new > old for new, old in zip(_limits(booking), _limits(earlier), strict=True))


def kept_promise(earlier: Booking | None, booking: Booking) -> float:
    """Return the impressions that stay promised whatever is available: a raise takes none away."""
    if earlier is None or not _is_still_booked(earlier, booking):
        return 0
    kept = min(earlier.promised, earlier.impression_goal)
    return kept if kept < inf else 0


def _claims_traffic(booking: Booking) -> bool:
    campaign = booking.campaign
    has_an_ad = any(ad.status == "active" for ad in campaign.ads)
    return booking.placed and campaign.status == "active" and has_an_ad


def _is_still_booked(earlier: Booking, booking: Booking) -> bool:
    def place_and_time(it: Booking) -> tuple[object, ...]:
        terms = it.campaign
        return it.starts, it.ends, it.targeting, set(terms.slots), terms.priority

    return _claims_traffic(earlier) and place_and_time(earlier) == place_and_time(booking)


def _limits(booking: Booking) -> tuple[float, ...]:
    """Each of these lets a campaign take more as it grows."""
    price = booking.action_price or booking.view_price
    return (
        booking.impression_goal,
        booking.budget / price if price else inf,
        booking.max_clicks,
        booking.max_daily_impressions,
        booking.campaign.max_per_page,
    )
