"""What the public calls take and return."""

from functools import cached_property
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from adbandit.catalog.campaign import DEFAULT_SLOT
from adbandit.catalog.fields import Id, Model, split_at_commas
from adbandit.catalog.request import AdRequest
from adbandit.counting.uncounted import Reason

MAX_EXCLUDED = 100
MAX_SLOTS_PER_PAGE = 20
EXAMPLE_TOKEN = "1~5f1c09ab~7be2d0c41a9e3f65~1772359200000~2026-03-01~41~c0a1d3e5f7092b4d~..."

Width = Annotated[float, Field(ge=0, le=100_000, allow_inf_nan=False)]
Label = Annotated[str, Field(max_length=256)]


class FromVisitor(Model):
    user_agent: Annotated[str, Field(max_length=4096)] | None = Field(
        None, description="The visitor's, when a server calls. It is used to spot crawlers only."
    )


class Wanted(FromVisitor):
    segment: Label | None = Field(None, description="Served as none unless the slot declares it.")
    exclude: Annotated[list[Id], BeforeValidator(split_at_commas)] = Field(
        [], max_length=MAX_EXCLUDED, description="Campaigns to leave out."
    )
    shown: Annotated[list[Id], BeforeValidator(split_at_commas)] = Field(
        [], max_length=MAX_EXCLUDED, description="Campaigns already on this page."
    )
    width: Width | None = Field(None, description="The CSS pixels available.")

    def request(self, slot_id: str, width: float | None = None) -> AdRequest:
        exclude, shown = frozenset(self.exclude), tuple(self.shown)
        width = self.width if width is None else width
        pixels = None if width is None else int(width)
        return AdRequest(slot_id, self.segment, exclude, shown, pixels)


class SelectRequest(Wanted):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"slot": "sidebar", "segment": "sports"}]}
    )

    slot: Id = DEFAULT_SLOT

    @cached_property
    def requests(self) -> list[AdRequest]:
        return [self.request(self.slot)]


@with_config(extra="forbid")
class PageSlot(TypedDict):
    # Not `Id`: one mistyped slot must not cost the page its other ads.
    slot: Label
    width: NotRequired[Width | None]


def _named_slot(entry: object) -> object:
    return {"slot": entry} if isinstance(entry, str) else entry


class PageRequest(Wanted):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"slots": [{"slot": "top", "width": 360}, "sidebar"]}]}
    )

    slots: list[
        Annotated[PageSlot, BeforeValidator(_named_slot, json_schema_input_type=Label | PageSlot)]
    ] = Field(max_length=MAX_SLOTS_PER_PAGE)

    @cached_property
    def requests(self) -> list[AdRequest]:
        return [self.request(entry["slot"], entry.get("width")) for entry in self.slots]


class FeedbackRequest(FromVisitor):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"token": EXAMPLE_TOKEN, "event": "click"}]}
    )

    token: str
    event: Literal["click", "view"] = "click"


@with_config(
    json_schema_extra={
        "examples": [
            {
                "slot": "sidebar",
                "segment": "sports",
                "campaign_id": "acme",
                "ad_id": "spring",
                "title": "Spring sale",
                "body": None,
                "image_url": None,
                "size": None,
                "data": None,
                "url": "https://acme.example/spring",
                "click_url": f"https://ads.example/click/{EXAMPLE_TOKEN}",
                "token": EXAMPLE_TOKEN,
                "policy": "thompson",
                "probability": 0.83,
                "counted": True,
            }
        ]
    }
)
class ServedAd(TypedDict):
    """`probability` is the chance of this draw. If `counted` is false, the token counts nothing."""

    slot: str
    segment: str | None
    campaign_id: str
    ad_id: str
    title: str
    body: str | None
    image_url: str | None
    size: str | None
    data: Any
    url: str
    click_url: str
    token: str
    policy: str
    probability: float
    counted: bool


class ServedPage(TypedDict):
    """An ad or null for each slot, in the order asked."""

    ads: list[ServedAd | None]


@with_config(json_schema_extra={"examples": [{"status": "counted"}]})
class FeedbackAnswer(TypedDict):
    status: Literal["counted", "duplicate", "ignored"]
    reason: NotRequired[Reason]
