"""Whether an ad may fill a request, as tables of named predicates.

`LIMITS` stop a whole campaign, whatever is asked. `RULES` and `TARGETING` set an ad against one
request. `SlotAds.eligible` and `Audiences.of` apply those, from answers that they remember.
"""

from collections.abc import Callable
from enum import StrEnum
from math import inf
from typing import NamedTuple

from adbandit.catalog.booking import Booking, Delivery
from adbandit.catalog.candidate import Candidate
from adbandit.catalog.pacing import Allowance
from adbandit.catalog.request import AdRequest
from adbandit.catalog.targeting import Targeting


class State(StrEnum):
    SERVING = "serving"
    PAUSED = "paused"
    ARCHIVED = "archived"
    NOT_STARTED = "not_started"
    ENDED = "ended"
    CAPPED = "capped"
    BUDGET_SPENT = "budget_spent"
    CAPPED_TODAY = "capped_today"
    OFF_SCHEDULE = "off_schedule"
    AHEAD_OF_PACE = "ahead_of_pace"
    NO_ADS = "no_ads"
    OUTRANKED = "outranked"
    OUTBID = "outbid"


class Progress(NamedTuple):
    """A campaign at one moment."""

    booking: Booking
    delivery: Delivery
    pace: Allowance
    now: float

    @property
    def obstacle(self) -> State | None:
        """What keeps it from competing."""
        return next((state for state, stops in LIMITS.items() if stops(self)), None)


# The most lasting cause comes first.
LIMITS: dict[State, Callable[[Progress], bool]] = {
    State.ARCHIVED: lambda it: it.booking.campaign.status == "archived",
    State.PAUSED: lambda it: it.booking.campaign.status == "paused",
    State.ENDED: lambda it: it.now >= it.booking.ends,
    State.NOT_STARTED: lambda it: it.now < it.booking.starts,
    State.CAPPED: lambda it: (
        it.delivery.impressions >= it.booking.max_impressions
        or it.delivery.clicks >= it.booking.max_clicks
    ),
    State.BUDGET_SPENT: lambda it: it.delivery.spend >= it.booking.budget,
    State.CAPPED_TODAY: lambda it: (
        it.delivery.impressions_today >= it.booking.max_daily_impressions
    ),
    State.OFF_SCHEDULE: lambda it: not it.booking.is_open(it.now),
    State.AHEAD_OF_PACE: lambda it: room(it.booking, it.delivery, it.pace) <= 0,
}


def room(booking: Booking, delivery: Delivery, pace: Allowance) -> float:
    """How many more impressions its limits allow. commit.lua enforces the same rule in Redis."""
    money = min(booking.budget, pace.spend) - delivery.spend
    if money <= 0 or delivery.clicks >= booking.max_clicks:
        return 0
    price = booking.impression_price
    return min(
        min(booking.max_impressions, pace.impressions) - delivery.impressions,
        booking.max_daily_impressions - delivery.impressions_today,
        -(-money // price) if price and money < inf else inf,
    )


def is_active(candidate: Candidate, _: AdRequest) -> bool:
    return candidate.ad.status == "active"


def has_a_size_of_the_slot(candidate: Candidate, _: AdRequest) -> bool:
    return candidate.has_a_size_of_the_slot


def is_widest_that_fits(candidate: Candidate, request: AdRequest) -> bool:
    """Among its campaign's banners. A card always fits."""
    if not candidate.ad.size:
        return True
    if request.width is None:
        return candidate.next_width == inf
    return candidate.ad.width <= request.width < candidate.next_width


def is_not_excluded(candidate: Candidate, request: AdRequest) -> bool:
    return candidate.booking.id not in request.exclude


def has_room_on_the_page(candidate: Candidate, request: AdRequest) -> bool:
    """A share holds in each of its slots, so such a sponsor may appear in all of them."""
    booking = candidate.booking
    campaign = booking.campaign
    return campaign.share is not None or request.shown.count(booking.id) < campaign.max_per_page


def can_be_counted_or_is_unlimited(candidate: Candidate, request: AdRequest) -> bool:
    return request.counted or not candidate.booking.limited


class Rule(NamedTuple):
    passes: Callable[[Candidate, AdRequest], bool]
    reads: str
    """The one field of the request that it depends on."""


RULES = {
    "ad_paused": Rule(is_active, "slot_id"),
    "size": Rule(has_a_size_of_the_slot, "slot_id"),
    "width": Rule(is_widest_that_fits, "width"),
    "exclude": Rule(is_not_excluded, "exclude"),
    "max_per_page": Rule(has_room_on_the_page, "shown"),
    "uncounted": Rule(can_be_counted_or_is_unlimited, "counted"),
}


# The field of a request that each list in `Targeting` is about.
TARGETED_FIELDS = {
    "segments": "segment",
    "keywords": "keywords",
    "not_keywords": "keywords",
    "countries": "country",
    "not_countries": "country",
    "devices": "device",
}


def matches(targeting: Targeting, name: str, request: AdRequest) -> bool:
    """Whether one of its lists holds a value of the request, or for a `not_` list holds none."""
    listed, value = getattr(targeting, name), getattr(request, TARGETED_FIELDS[name])
    if listed is None:
        return True
    is_listed = not value.isdisjoint(listed) if isinstance(value, frozenset) else value in listed
    return is_listed != name.startswith("not_")


def _targeting(name: str) -> Rule:
    return Rule(lambda ad, request: matches(ad.booking.targeting, name, request), "matched")


TARGETING = {name: _targeting(name) for name in TARGETED_FIELDS}
