"""The demo's site: four invented sponsors, and how often its readers click each of their ads."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from adbandit.catalog.slot import Slot
from adbandit.evaluation.scenarios import daily_swings
from adbandit.importers.sites import SiteWorld
from adbandit_loadtest.audience import Ad, Audience


class Creative(NamedTuple):
    """One message, which is booked in every size."""

    id: str
    rate: float
    title: str
    body: str


class Shop(NamedTuple):
    name: str
    creatives: list[Creative]
    section: str | None = None
    """Where its ads do best. The house ads have no such place."""
    cpm: float | None = None


REQUESTS, DAYS, DAYS_PAST = 9_000_000, 60, 28
"""The deals run for `DAYS`, and the demo opens once `DAYS_PAST` whole days of them are over."""
GOAL, HOLDOUT = REQUESTS // 5, 0.05
SECTIONS = ["outdoors", "food", "books", "garden"]
SIZES = {"top": ["728x90", "320x50"], "sidebar": ["300x250"], "article": ["card"]}
SLOT_APPEAL = {"top": 0.75, "sidebar": 0.5, "article": 1.0}
SECTION_APPEAL, DAILY_SWING = 1.7, 0.2

SHOPS = {
    "fernway": Shop(
        "Fernway Outfitters",
        [
            Creative("boots", 0.003, "Boots for the long way round", "Resoled free, for life."),
            Creative("spring", 0.0019, "The spring range is here", "Layers for changeable days."),
        ],
        section="outdoors",
        cpm=12,
    ),
    "kettle": Shop(
        "Kettle & Crumb",
        [
            Creative("beans", 0.0016, "Roasted Monday, yours Tuesday", "Small batches, by post."),
            Creative("first-bag", 0.0028, "Your first bag is on us", "We pay the postage too."),
        ],
        section="food",
        cpm=9,
    ),
    "inkwell": Shop(
        "Inkwell Harbour Books",
        [
            Creative("club", 0.002, "Join the book club", "One novel a month, and good company."),
            Creative("signed", 0.002, "Signed first editions", "New arrivals every Friday."),
        ],
        section="books",
        cpm=8,
    ),
    "sprout": Shop(
        "Sproutery",
        [
            Creative(
                "hardy", 0.0024, "Five plants you cannot kill", "Delivered potted and watered."
            ),
            Creative("seeds", 0.002, "Herbs for a windowsill", "Six packets, one tidy tin."),
        ],
        section="garden",
        cpm=10,
    ),
    "house": Shop(
        "The Weekend Gazette",
        [Creative("letter", 0.0012, "The best of the week, by email", "One letter every Sunday.")],
    ),
}
SPONSORS = [id_ for id_, shop in SHOPS.items() if shop.cpm]


def world() -> SiteWorld:
    """Give two months in which each sponsor has bought a fifth of the site."""
    deal = {"max_impressions": GOAL, "pacing": "even", "starts": 0, "ends": DAYS}
    rng = np.random.default_rng(0)
    house = {"priority": -1, "max_per_page": len(SIZES)}
    return SiteWorld.model_validate(
        {
            "requests": REQUESTS,
            "days": DAYS,
            "traffic": {
                slot: dict.fromkeys(SECTIONS, 1 / len(SIZES) / len(SECTIONS)) for slot in SIZES
            },
            "campaigns": {
                id_: {"name": shop.name, "slots": list(SIZES)}
                | {"ads": [ad for ad, *_ in formats(shop)]}
                | ({"advertiser": shop.name, "cpm": shop.cpm, **deal} if shop.cpm else house)
                for id_, shop in SHOPS.items()
            },
            "rates": {
                f"{id_}/{ad}": {
                    slot: {section: _rate(shop, creative, slot, section) for section in SECTIONS}
                    for slot in SIZES
                }
                for id_, shop in SHOPS.items()
                for ad, creative, _, _ in formats(shop)
            },
            "swings": {slot: daily_swings(rng, DAYS, DAILY_SWING).tolist() for slot in SIZES},
        }
    )


def slots() -> dict[str, Slot]:
    return {
        slot: Slot(segments=SECTIONS, sizes=sizes, holdout=HOLDOUT) for slot, sizes in SIZES.items()
    }


def formats(shop: Shop) -> Iterator[tuple[str, Creative, str, str]]:
    """Each of a shop's ads: its id, its message, its slot and its size."""
    for creative in shop.creatives:
        for slot, sizes in SIZES.items():
            for size in sizes:
                yield f"{creative.id}-{size}", creative, slot, size


def ads(shop_id: str, url: str, banners: Mapping[Ad, Mapping[str, str]]) -> list[dict[str, Any]]:
    """A shop's ads on the demo service at `url`, given each banner's `image_url` and `size`."""
    picture = {"image_url": f"{url}/demo/{shop_id}.svg"} if shop_id in SPONSORS else {}
    return [
        {"id": id_, "title": creative.title, "url": f"{url}/demo/landing?ad={creative.id}"}
        | dict(banners.get(Ad(shop_id, id_)) or {"body": creative.body, **picture})
        for id_, creative, _, _ in formats(SHOPS[shop_id])
    ]


def audiences() -> list[Audience]:
    return [
        Audience(slot, _rates(slot, section), section, weight=1)
        for slot in SIZES
        for section in SECTIONS
    ]


def _rates(slot: str, section: str) -> Iterator[tuple[int, Ad, float]]:
    for shop_id, shop in SHOPS.items():
        for id_, creative, own_slot, _ in formats(shop):
            if own_slot == slot:
                yield 0, Ad(shop_id, id_), _rate(shop, creative, slot, section)


def _rate(shop: Shop, creative: Creative, slot: str, section: str) -> float:
    return creative.rate * SLOT_APPEAL[slot] * (SECTION_APPEAL if section == shop.section else 1)
