"""Whether a campaign may serve now, and how many more times."""

from enum import StrEnum
from math import inf

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.pacing import Allowance


class State(StrEnum):
    SERVING = "serving"
    PAUSED = "paused"
    ARCHIVED = "archived"
    NOT_STARTED = "not_started"
    ENDED = "ended"
    CAPPED = "capped"
    BUDGET_SPENT = "budget_spent"
    CAPPED_TODAY = "capped_today"
    AHEAD_OF_PACE = "ahead_of_pace"
    OUTRANKED = "outranked"


def obstacle(booking: Booking, delivery: Delivery, pace: Allowance, now: float) -> State | None:
    """What keeps the campaign from competing, the most lasting cause first."""
    if booking.campaign.status != "active":
        return State(booking.campaign.status)
    if now >= booking.ends:
        return State.ENDED
    if now < booking.starts:
        return State.NOT_STARTED
    if delivery.impressions >= booking.max_impressions:
        return State.CAPPED
    if delivery.spend >= booking.budget:
        return State.BUDGET_SPENT
    if delivery.impressions_today >= booking.max_daily_impressions:
        return State.CAPPED_TODAY
    if room(booking, delivery, pace) <= 0:
        return State.AHEAD_OF_PACE
    return None


def room(booking: Booking, delivery: Delivery, pace: Allowance) -> float:
    """How many more impressions its limits allow. commit.lua enforces the same rule in Redis."""
    money = min(booking.budget, pace.spend) - delivery.spend
    if money <= 0:
        return 0
    price = booking.impression_price
    return min(
        min(booking.max_impressions, pace.impressions) - delivery.impressions,
        booking.max_daily_impressions - delivery.impressions_today,
        -(-money // price) if price and money < inf else inf,
    )
