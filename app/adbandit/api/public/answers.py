"""A served ad as JSON. What is the same for every request is written once for each ad."""

from collections.abc import Callable
from random import randrange
from typing import NamedTuple
from weakref import finalize

from pydantic_core import to_json

from adbandit.catalog.campaign import Ad
from adbandit.catalog.links import IMAGES_PATH, MACRO, fill_macros
from adbandit.counting.jobs import Served


class _Creative(NamedTuple):
    fields: str
    """The members of the JSON object that never change."""
    upload: str | None
    """The path of its image, if that needs the origin before it."""
    has_macros: bool


# By identity: a model's own hash would read all its fields.
_creatives: dict[int, _Creative] = {}


def served_json(served: Served, origin: str, clock: Callable[[], float]) -> str:
    """A `ServedAd`. Ids, tokens and origins hold nothing that JSON would escape."""
    decision, token, counted = served.decision, served.token, served.counted
    candidate, segment = decision.candidate, decision.segment
    ad, slot_id, campaign_id = candidate.ad, decision.ads.slot_id, candidate.booking.id
    fields, upload, has_macros = _creatives.get(id(ad)) or _prepare(ad)
    if upload:
        fields = f'{fields},"image_url":"{origin}{upload}"'
    if has_macros:
        url = landing_url(ad.url, campaign_id, ad.id, slot_id, segment, token, clock())
        fields = f'{fields},"url":{to_json(url).decode()}'
    segment = f'"{segment}"' if segment else "null"
    return (
        f'{{"slot":"{slot_id}","segment":{segment},"campaign_id":"{campaign_id}",{fields},'
        f'"click_url":"{origin}/click/{token}","token":"{token}","policy":"{decision.policy}",'
        f'"holdout":{"true" if decision.arm and decision.holdout else "false"},'
        f'"probability":{decision.probability},"counted":{"true" if counted else "false"}}}'
    )


def landing_url(
    url: str, campaign_id: str, ad_id: str, slot_id: str, segment: str, token: str, now: float
) -> str:
    if not MACRO.search(url):
        return url
    values = {
        "campaign_id": campaign_id,
        "ad_id": ad_id,
        "slot": slot_id,
        "segment": segment,
        "token": token,
        "timestamp": int(now),
        "random": randrange(10**9, 10**10),
    }
    return fill_macros(url, values)


def _prepare(ad: Ad) -> _Creative:
    upload = ad.image_url if ad.image_url and ad.image_url.startswith(IMAGES_PATH) else None
    has_macros = MACRO.search(ad.url) is not None
    fields = {"ad_id": ad.id, "title": ad.title, "body": ad.body, "size": ad.size, "data": ad.data}
    if not upload:
        fields["image_url"] = ad.image_url
    if not has_macros:
        fields["url"] = ad.url
    creative = _creatives[id(ad)] = _Creative(to_json(fields)[1:-1].decode(), upload, has_macros)
    finalize(ad, _creatives.pop, id(ad), None)
    return creative
