"""Invented shops, and how often the simulated visitors click each of their ads."""

from typing import Any, NamedTuple

from loadtest.audience import Ad, Audience


class Sample(NamedTuple):
    id: str
    rate: float
    title: str
    body: str


SLOTS = ["top", "sidebar", "article"]

# Priced campaigns outrank the others, so they have a slot to themselves.
TERMS: dict[str, dict[str, Any]] = {
    "fernway": {
        "name": "Fernway Outfitters",
        "slots": ["top"],
        "cpc": 0.40,
        "budget": 25_000,
        "max_impressions": 500_000,
    },
    "lumen": {"name": "Lumen & Larch", "slots": ["top"], "cpc": 0.45},
    "kettle": {"name": "Kettle & Crumb", "slots": ["sidebar"]},
    "pedal": {"name": "Pedalworth Cycles", "slots": ["sidebar"]},
    "inkwell": {"name": "Inkwell Harbour Books", "slots": ["article"]},
    "sprout": {"name": "Sproutery", "slots": ["article"]},
}

ADS = {
    "fernway": [
        Sample("boots", 0.070, "Boots for the long way round", "Resoled free, for life."),
        Sample("spring", 0.020, "The spring range is here", "Light layers for changeable days."),
    ],
    "lumen": [
        Sample("reading", 0.030, "A lamp for one more chapter", "Warm light, turned from larch."),
        Sample("showroom", 0.010, "Visit our showroom", "Open daily, down by the old mill."),
    ],
    "kettle": [
        Sample("beans", 0.025, "Roasted Monday, yours Tuesday", "Small batches, by post."),
        Sample("first-bag", 0.080, "Your first bag is on us", "Pick a roast. We pay the postage."),
    ],
    "pedal": [
        Sample("service", 0.015, "Book a spring service", "Brakes, gears and tyres in a day."),
        Sample("test-ride", 0.035, "Borrow an e-bike for a week", "Meet your hill on equal terms."),
    ],
    "inkwell": [
        Sample("club", 0.020, "Join the book club", "One novel a month, and good company."),
        Sample("signed", 0.010, "Signed first editions", "New arrivals every Friday."),
    ],
    "sprout": [
        Sample("hardy", 0.060, "Five plants you cannot kill", "Delivered potted and watered."),
        Sample("seeds", 0.025, "Herbs for a windowsill", "Six packets, one tidy tin."),
    ],
}

HOUSE = {
    "name": "House ad",
    "slots": ["default", *SLOTS],
    "priority": -1,
    "ads": [
        {
            "id": "newsletter",
            "title": "The best of the week, by email",
            "body": "One letter every Sunday.",
            "url": "https://gazette.example/newsletter",
        }
    ],
}

SAMPLES = {Ad(shop, sample.id): sample for shop, samples in ADS.items() for sample in samples}


def catalog() -> dict[str, Any]:
    campaigns = {
        shop: terms | {"ads": [_ad(shop, sample) for sample in ADS[shop]]}
        for shop, terms in TERMS.items()
    }
    return {"slots": {slot: {} for slot in SLOTS}, "campaigns": campaigns | {"house": HOUSE}}


def audiences() -> list[Audience]:
    return [
        Audience(
            slot,
            [
                (0, ad, sample.rate)
                for ad, sample in SAMPLES.items()
                if slot in TERMS[ad.campaign_id]["slots"]
            ],
        )
        for slot in SLOTS
    ]


def _ad(shop: str, sample: Sample) -> dict[str, str]:
    url = f"https://{shop}.example/{sample.id}"
    return {"id": sample.id, "title": sample.title, "body": sample.body, "url": url}
