"""An ad as it was when it was served."""

import json
from hashlib import blake2b
from typing import NamedTuple, Self

from adbandit.catalog.booking import Booking
from adbandit.catalog.campaign import Ad
from adbandit.catalog.links import location


class Revision(NamedTuple):
    """An ad's link and prices. Tokens name it, and it never changes.

    A new field goes last, with a default. An ad that has that default then keeps its id.
    """

    campaign_id: str
    ad_id: str
    location: str
    click_price: int
    view_price: int = 0
    conversion_price: int = 0

    @classmethod
    def of(cls, booking: Booking, ad: Ad) -> Self:
        prices = booking.click_price, booking.view_price, booking.conversion_price
        return cls(booking.id, ad.id, location(ad.url), *prices)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(*json.loads(text)[: len(cls._fields)])

    def to_json(self) -> str:
        values, defaults = list(self), list(self._field_defaults.values())
        while defaults and values[-1] == defaults.pop():
            values.pop()
        return json.dumps(values)

    @property
    def id(self) -> str:
        return blake2b(self.to_json().encode(), digest_size=8).hexdigest()
