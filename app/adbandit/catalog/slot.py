"""A place on a site, and the evidence imported for it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from adbandit.catalog.campaign import CARD, MAX_ADS_PER_SLOT, Ad, Size
from adbandit.catalog.fields import Count, Id, Model, refuse_repeats
from adbandit.errors import UserError
from adbandit.policies import AnyPolicy, parse_policy

MAX_SEGMENTS = 64


class Slot(Model):
    """How one slot chooses among its ads."""

    policy: AnyPolicy | None = Field(None, description="Unset: the one in ADBANDIT_POLICY.")
    segments: list[Id] = Field(
        [], max_length=MAX_SEGMENTS, description="Page contexts that each learn for themselves."
    )
    sizes: list[Size | Literal["card"]] | None = Field(None, description="Unset: it takes any.")

    def takes(self, ad: Ad) -> bool:
        return self.sizes is None or (ad.size or CARD) in self.sizes

    @field_validator("policy", mode="before")
    @classmethod
    def _short_form(cls, policy: object) -> object:
        try:
            return parse_policy(policy) if isinstance(policy, str) else policy
        except UserError as error:
            raise ValueError(str(error)) from None

    @field_validator("segments")
    @classmethod
    def _distinct_segments(cls, segments: list[str]) -> list[str]:
        refuse_repeats(segments)
        return segments


class HistoryRow(Model):
    """Counts from another tool. Policies learn from them; reports and caps ignore them."""

    campaign_id: Id
    ad_id: Id
    impressions: Count
    clicks: Count

    @property
    def name(self) -> str:
        return f"{self.campaign_id}/{self.ad_id}"

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.clicks > self.impressions:
            raise ValueError(
                f"clicks: ad {self.name} has {self.clicks} clicks on {self.impressions} impressions"
            )
        return self


def _distinct_ads(rows: list[HistoryRow]) -> list[HistoryRow]:
    refuse_repeats(row.name for row in rows)
    return rows


History = Annotated[
    list[HistoryRow], Field(max_length=MAX_ADS_PER_SLOT), AfterValidator(_distinct_ads)
]
