"""An ad as it was when it was served."""

import json
from hashlib import blake2b
from typing import NamedTuple, Self

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Ad
from adbandit.catalog.links import location


class Revision(NamedTuple):
    """An ad's link and price. Tokens name it, and it never changes."""

    campaign_id: str
    ad_id: str
    location: str
    click_price: int

    @classmethod
    def of(cls, booking: Booking, ad: Ad) -> Self:
        return cls(booking.id, ad.id, location(ad.url), booking.click_price)

    @property
    def id(self) -> str:
        return blake2b(json.dumps(self).encode(), digest_size=8).hexdigest()
