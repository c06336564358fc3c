"""What an advertiser books."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from adbandit.catalog.fields import Count, Id, Model, Moment, refuse_repeats
from adbandit.catalog.links import Link
from adbandit.catalog.money import Budget, Cpc, Cpm

DEFAULT_SLOT = "default"
MAX_ADS_PER_SLOT = 2000
MAX_SLOTS_PER_CAMPAIGN = 500
CARD = "card"

Size = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,3}x[1-9][0-9]{0,3}$")]


class Ad(Model):
    """One creative. Learning follows the id, so a new creative takes a new one."""

    id: Id
    title: Annotated[str, StringConstraints(min_length=1, max_length=300)]
    url: Link
    body: Annotated[str, StringConstraints(max_length=2000)] | None = None
    image_url: Link | None = None
    size: Size | None = Field(None, description="Makes it a banner, drawn as its image alone.")
    slots: list[Id] | None = Field(None, description="Unset: all the slots of its campaign.")
    status: Literal["active", "paused"] = "active"

    @property
    def width(self) -> int:
        """0 for a card, which fits any width."""
        return int(self.size.partition("x")[0]) if self.size else 0

    def runs_in(self, slot_id: str) -> bool:
        return self.slots is None or slot_id in self.slots

    @field_validator("title")
    @classmethod
    def _not_blank(cls, title: str) -> str:
        if title.isspace():
            raise ValueError("must not be blank")
        return title


class Campaign(Model):
    """Ads, where and when they run, how often at most, and at what price."""

    name: Annotated[str, StringConstraints(max_length=200)] | None = None
    slots: list[Id] = Field([DEFAULT_SLOT], min_length=1, max_length=MAX_SLOTS_PER_CAMPAIGN)
    status: Literal["active", "paused", "archived"] = "active"
    ads: list[Ad] = Field(min_length=1, max_length=MAX_ADS_PER_SLOT)
    priority: int = Field(
        0, ge=-1_000_000, le=1_000_000, strict=True, description="Only the highest present serves."
    )
    share: float | None = Field(
        None, ge=0, le=1, strict=True, description="The part of each slot reserved for a sponsor."
    )
    cpc: Cpc | None = Field(None, description="The price of a click.")
    cpm: Cpm | None = Field(None, description="The price of 1,000 impressions.")
    vcpm: Cpm | None = Field(None, description="The price of 1,000 views.")
    budget: Budget | None = Field(None, description="The most it is charged in its life.")
    starts: Moment | None = Field(None, description="Its first local day, or an instant.")
    ends: Moment | None = Field(None, description="Its last local day, or an instant.")
    max_impressions: Count | None = None
    max_daily_impressions: Count | None = None
    max_per_page: int = Field(1, ge=1, le=20, strict=True, description="Unless it has a share.")
    pacing: Literal["asap", "even"] = "asap"

    @field_validator("slots")
    @classmethod
    def _distinct_slots(cls, slots: list[str]) -> list[str]:
        refuse_repeats(slots)
        return slots

    @field_validator("ads")
    @classmethod
    def _distinct_ads(cls, ads: list[Ad]) -> list[Ad]:
        refuse_repeats(ad.id for ad in ads)
        return ads

    @model_validator(mode="after")
    def _terms_fit_together(self) -> Self:
        if self.cpc is not None and self.cpm is not None:
            raise ValueError("cpm: give cpc or cpm, not both")
        if self.budget is not None and not (self.cpc or self.cpm or self.vcpm):
            raise ValueError("budget: needs a price, cpc or cpm")
        if self.pacing == "even" and self.ends is None:
            raise ValueError("pacing: even pacing needs `ends`")
        if self.pacing == "even" and self.budget is None and self.max_impressions is None:
            raise ValueError("pacing: even pacing needs a goal, max_impressions or budget")
        return self
