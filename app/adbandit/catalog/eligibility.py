"""The table of rules that say which of a slot's ads may fill a request.

Serving and "why not here" apply this whole table, so a new rule needs only an entry. The forecast
tells requests apart by the rules of targeting and width, in `SlotAds.context_of`.

A set of ads is an integer, with a bit for each of the slot's candidates. A rule looks at a slot's
ads once, and returns a *filter*, which takes a set of them and a request and returns those that
pass. A rule that does not depend on the request returns the set of ads that it stops instead, so
0 means that it has nothing to do in this slot.
"""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

from adbandit.catalog.booking import Booking
from adbandit.catalog.candidate import Candidate
from adbandit.catalog.request import AdRequest
from adbandit.words import listed

Filter = Callable[[int, AdRequest], int]
NAMED_VALUES = 8
IN_EVERY_MAIL_CLIENT = ".png", ".jpg", ".gif"


class Ads(NamedTuple):
    """A slot's ads, as the rules are given them."""

    candidates: Sequence[Candidate]
    by_name: Mapping[str, int]
    """This gives the position of each `Candidate.name`."""
    by_campaign: Mapping[Booking, int]
    targeted: Mapping[Booking, int]
    """These of the campaigns ask something of a request."""
    competitors: Mapping[str, int]
    """This gives the ads here that compete with each of the site's campaigns, if any do."""
    in_email: bool
    widths: Sequence[int]
    """These are the widths of its banners, from 0 up."""

    def where(self, test: Callable[[Candidate], object]) -> int:
        return sum([1 << at for at, each in enumerate(self.candidates) if test(each)])

    def named(self, name: str) -> int:
        return 1 << self.by_name[name] if name in self.by_name else 0


class Rule(NamedTuple):
    prepare: Callable[[Ads], Filter | int]
    reason: str
    """This says why a campaign is stopped. `{}` stands for its targeting list of the same name."""


def _paused(ads: Ads) -> int:
    return ads.where(lambda each: each.ad.status != "active")


def _size(ads: Ads) -> int:
    return ads.where(lambda each: not each.has_a_size_of_the_slot)


def _email_price(ads: Ads) -> int:
    """Opens and clicks in mail cannot be verified, so nothing is billed by them."""
    campaigns = ads.by_campaign.items() if ads.in_email else ()
    return sum([own for b, own in campaigns if b.impression_price or b.view_price or b.click_price])


def _email_format(ads: Ads) -> int:
    """A mail proxy may not follow a redirect, so a banner is sent from its upload."""

    def is_unfit(each: Candidate) -> object:
        image = each.ad.upload or ""
        return each.ad.html or (each.ad.size and not image.endswith(IN_EVERY_MAIL_CLIENT))

    return ads.where(is_unfit) if ads.in_email else 0


def _send(ads: Ads) -> Filter | int:
    @cache
    def fitting(size: str | None, takes_cards: bool) -> int:
        return ads.where(lambda it: size in (None, it.ad.size) if it.ad.size else takes_cards)

    def passing(eligible: int, request: AdRequest) -> int:
        size, name, takes_cards = request.page.mail
        return eligible & (ads.named(name) if name else fitting(size, takes_cards))

    return passing if ads.in_email else 0


def _width(ads: Ads) -> Filter | int:
    """Each campaign offers the widest of its banners that fit. A card always fits."""
    widths = ads.widths
    if len(widths) == 1:
        return 0

    @cache
    def fitting(narrower: int) -> int:
        width = widths[narrower - 1]
        return ads.where(lambda it: not it.ad.size or it.ad.width <= width < it.next_width)

    def passing(eligible: int, request: AdRequest) -> int:
        return eligible & fitting(bisect(widths, inf if request.width is None else request.width))

    return passing


def _exclude(ads: Ads) -> Filter:
    campaigns = {booking.id: bits for booking, bits in ads.by_campaign.items()}

    def passing(eligible: int, request: AdRequest) -> int:
        for name in request.page.exclude:
            eligible &= ~(campaigns.get(name) or ads.named(name.replace("/", ":")))
        return eligible

    return passing


def _max_per_page(ads: Ads) -> Filter:
    """A campaign that appears again shows another ad, if it has one.

    A share holds in each of its slots, so such a sponsor may appear in all of them.
    """
    campaigns = {booking.id: (booking.campaign, bits) for booking, bits in ads.by_campaign.items()}

    def passing(eligible: int, request: AdRequest) -> int:
        for campaign_id in request.shown:
            if campaign_id in campaigns:
                campaign, own = campaigns[campaign_id]
                appearances = request.shown.count(campaign_id)
                if campaign.share is None and appearances >= campaign.max_per_page:
                    eligible &= ~own
                    continue
                for name in request.shown_ads:
                    if others := eligible & own & ~ads.named(name):
                        eligible = eligible & ~own | others
        return eligible

    return passing


def _category(ads: Ads) -> Filter | int:
    def passing(eligible: int, request: AdRequest) -> int:
        for campaign_id in request.shown:
            eligible &= ~ads.competitors.get(campaign_id, 0)
        return eligible

    return passing if ads.competitors else 0


def _uncounted(ads: Ads) -> Filter | int:
    """An impression that is not counted could take a campaign past its cap or budget."""
    limited = sum([bits for booking, bits in ads.by_campaign.items() if booking.limited])

    def passing(eligible: int, request: AdRequest) -> int:
        return eligible if request.page.counted else eligible & ~limited

    return passing if limited else 0


def _targeting(name: str, field: str) -> Callable[[Ads], Filter | int]:
    """A list must hold one of the page's values for `field`, and a `not_` list none of them."""
    read, is_avoided = attrgetter(field), name.startswith("not_")

    def prepare(ads: Ads) -> Filter | int:
        listing: dict[str | None, int] = {}
        having_a_list = 0
        for booking, bits in ads.targeted.items():
            for value in booking.targeting.compared(name):
                listing[value] = listing.get(value, 0) | bits
                having_a_list |= bits

        def by_one_value(eligible: int, request: AdRequest) -> int:
            return eligible & passed.get(read(request.page), passed_by_others)

        def by_keywords(eligible: int, request: AdRequest) -> int:
            listed = 0
            for value in request.page.keywords:
                listed |= listing.get(value, 0)
            return eligible & ~(listed if is_avoided else having_a_list ^ listed)

        passed_by_others = -1 if is_avoided else ~having_a_list
        passed = {value: passed_by_others ^ bits for value, bits in listing.items()}
        return 0 if not listing else by_keywords if field == "keywords" else by_one_value

    return prepare


TARGETING = {
    "segments": Rule(_targeting("segments", "segment"), "it is only for the segments {}"),
    "keywords": Rule(_targeting("keywords", "keywords"), "it needs one of the keywords {}"),
    "not_keywords": Rule(_targeting("not_keywords", "keywords"), "it avoids the keywords {}"),
    "countries": Rule(_targeting("countries", "country"), "it is only for the countries {}"),
    "not_countries": Rule(_targeting("not_countries", "country"), "it avoids the countries {}"),
    "devices": Rule(_targeting("devices", "device"), "it is only for {} devices"),
}

RULES = {
    "ad_paused": Rule(_paused, "its ads here are paused"),
    "size": Rule(_size, "the slot takes none of its sizes"),
    "email_price": Rule(_email_price, "a price by impression, view or click does not run in email"),
    "email_format": Rule(_email_format, "in email, a banner must be an uploaded PNG, JPEG or GIF"),
    "send": Rule(_send, "in email, a card runs only in a fixed send"),
    "width": Rule(_width, "none of its banners fits the width"),
    "exclude": Rule(_exclude, "the request excludes it"),
    "max_per_page": Rule(_max_per_page, "the page already shows it as often as it may"),
    "category": Rule(_category, "the page already shows a competitor of its category"),
    "uncounted": Rule(_uncounted, "it has a cap or a budget, and the request is not counted"),
    **TARGETING,
}


def reason_against(booking: Booking, rule: str) -> str:
    """Put into words why one of the `RULES` stops a campaign."""
    return RULES[rule].reason.format(listed(getattr(booking.targeting, rule, []), NAMED_VALUES))
