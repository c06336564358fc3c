"""What an advertiser books."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from adbandit.catalog.fields import Count, Id, Model, Moment, refuse_repeats
from adbandit.catalog.links import Link
from adbandit.catalog.money import Budget, Cpc, Cpm

DEFAULT_SLOT = "default"
MAX_ADS_PER_SLOT = 2000
MAX_SLOTS_PER_CAMPAIGN = 500


class Ad(Model):
    """One creative. Learning follows the id, so a new creative takes a new one."""

    id: Id
    title: Annotated[str, StringConstraints(min_length=1, max_length=300)]
    url: Link
    body: Annotated[str, StringConstraints(max_length=2000)] | None = None
    image_url: Link | None = None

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
    budget: Budget | None = Field(None, description="The most it is charged in its life.")
    starts: Moment | None = Field(None, description="Its first local day, or an instant.")
    ends: Moment | None = Field(None, description="Its last local day, or an instant.")
    max_impressions: Count | None = None
    max_daily_impressions: Count | None = None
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
        if self.budget is not None and self.cpc is None and self.cpm is None:
            raise ValueError("budget: needs a price, cpc or cpm")
        if self.pacing == "even" and self.ends is None:
            raise ValueError("pacing: even pacing needs `ends`")
        if self.pacing == "even" and self.budget is None and self.max_impressions is None:
            raise ValueError("pacing: even pacing needs a goal, max_impressions or budget")
        return self
