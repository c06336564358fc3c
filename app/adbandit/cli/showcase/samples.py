"""Invented shops, and how often the simulated visitors click each of their ads."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from adbandit_loadtest.audience import Ad, Audience


class Sample(NamedTuple):
    id: str
    rate: float
    title: str
    body: str


CONTESTS = ["top", "sidebar", "article"]
"""The slots where ads compete on equal terms, so that even rotation is a fair comparison."""
CAPPED, CAP = "tidewater", 600

# Priced campaigns outrank the others, so a slot's rivals are all priced or all unpriced.
TERMS: dict[str, dict[str, Any]] = {
    "fernway": {"name": "Fernway Outfitters", "slots": ["top"], "cpc": 0.40, "budget": 2_500},
    "lumen": {"name": "Lumen & Larch", "slots": ["top"], "cpc": 0.45},
    "kettle": {"name": "Kettle & Crumb", "slots": ["sidebar"], "cpc": 0.30},
    "pedal": {"name": "Pedalworth Cycles", "slots": ["sidebar"], "cpc": 0.25, "budget": 400},
    "inkwell": {"name": "Inkwell Harbour Books", "slots": ["article"]},
    "sprout": {"name": "Sproutery", "slots": ["article"], "max_impressions": 100_000},
    CAPPED: {"name": "Tidewater Ferries", "slots": ["default"], "cpm": 12, "max_impressions": CAP},
    "orchard": {"name": "Orchard Fair", "slots": ["top"], "share": 0.25},
    "house": {"name": "House ads", "slots": ["default", *CONTESTS], "priority": -1},
}
RIVALS = {"fernway", "lumen", "kettle", "pedal", "inkwell", "sprout"}
"""The shops in the contests. The demo service has a picture for each."""

ADS = {
    "fernway": [
        Sample("boots", 0.090, "Boots for the long way round", "Resoled free, for life."),
        Sample("spring", 0.020, "The spring range is here", "Light layers for changeable days."),
    ],
    "lumen": [
        Sample("reading", 0.030, "A lamp for one more chapter", "Warm light, turned from larch."),
        Sample("showroom", 0.010, "Visit our showroom", "Open daily, down by the old mill."),
    ],
    "kettle": [
        Sample("beans", 0.025, "Roasted Monday, yours Tuesday", "Small batches, by post."),
        Sample("first-bag", 0.100, "Your first bag is on us", "Pick a roast. We pay the postage."),
    ],
    "pedal": [
        Sample("service", 0.015, "Book a spring service", "Brakes, gears and tyres in a day."),
        Sample("test-ride", 0.040, "Borrow an e-bike for a week", "Meet your hill on equal terms."),
    ],
    "inkwell": [
        Sample("club", 0.020, "Join the book club", "One novel a month, and good company."),
        Sample("signed", 0.010, "Signed first editions", "New arrivals every Friday."),
    ],
    "sprout": [
        Sample("hardy", 0.080, "Five plants you cannot kill", "Delivered potted and watered."),
        Sample("seeds", 0.025, "Herbs for a windowsill", "Six packets, one tidy tin."),
    ],
    CAPPED: [Sample("islands", 0.030, "Three islands, one ticket", "Sailings every hour.")],
    "orchard": [Sample("tickets", 0.040, "The Orchard Fair is back", "Children come free.")],
    "house": [
        Sample("newsletter", 0.040, "The best of the week, by email", "One letter every Sunday."),
        Sample("podcast", 0.010, "Hear the story behind the story", "A new episode each week."),
    ],
}

SAMPLES = {Ad(shop, sample.id): sample for shop, samples in ADS.items() for sample in samples}


def catalog(url: str) -> dict[str, Any]:
    """The campaigns, whose pictures and landing pages are those of the demo service at `url`."""
    campaigns = {
        shop: terms | {"ads": [_ad(url, shop, sample) for sample in ADS[shop]]}
        for shop, terms in TERMS.items()
    }
    today = datetime.now(UTC).date()
    for shop, first, last in (("fernway", 0, 29), ("orchard", 7, 13)):
        campaigns[shop]["starts"] = str(today + timedelta(first))
        campaigns[shop]["ends"] = str(today + timedelta(last))
    return {"campaigns": campaigns}


def audiences() -> list[Audience]:
    """Those of the contests, and last that of the slot where a cap hands over to house ads."""
    contests = [_audience(slot, RIVALS) for slot in CONTESTS]
    return [*contests, _audience("default", {CAPPED, "house"})]


def _audience(slot: str, shops: set[str]) -> Audience:
    here = {shop for shop in shops if slot in TERMS[shop]["slots"]}
    return Audience(slot, [(0, ad, s.rate) for ad, s in SAMPLES.items() if ad.campaign_id in here])


def _ad(url: str, shop: str, sample: Sample) -> dict[str, str | None]:
    return {
        "id": sample.id,
        "title": sample.title,
        "body": sample.body,
        "url": f"{url}/demo/landing?ad={sample.id}",
        "image_url": f"{url}/demo/{shop}.svg" if shop in RIVALS else None,
    }
