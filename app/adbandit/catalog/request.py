"""What a page asks for. It describes the page, and nothing that tells one visitor from another."""

from typing import NamedTuple


class AdRequest(NamedTuple):
    """One slot to fill."""

    slot_id: str
    segment: str | None = None
    exclude: frozenset[str] = frozenset()
    shown: tuple[str, ...] = ()
    """The campaigns already on the page, once for each appearance."""
    width: int | None = None
    """The CSS pixels available."""
    counted: bool = True
    shown_ads: tuple[str, ...] = ()
    """Those of `shown` whose ad is known, by `Candidate.name`."""
    keywords: frozenset[str] = frozenset()
    country: str | None = None
    device: str | None = None
    matched: int | None = None
    """For one that stands for a group of requests: the ads whose targeting they all match."""
