"""What a page asks for. It describes the page, and nothing that tells one visitor from another."""

from typing import NamedTuple


class AdRequest(NamedTuple):
    """One slot to fill."""

    slot_id: str
    segment: str | None = None
    exclude: frozenset[str] = frozenset()
    width: int | None = None
    """The CSS pixels available."""
    counted: bool = True
    keywords: frozenset[str] = frozenset()
    country: str | None = None
    device: str | None = None
    matched: frozenset[str] | None = None
    """The audiences that it is in, once those are known. They then stand for its other fields."""
    shown: tuple[str, ...] = ()
    """The campaigns already on the page, once for each appearance."""
    shown_ads: tuple[str, ...] = ()
    """Those of `shown` whose ad is known, by `Candidate.name`."""

    def on_page(
        self, matched: frozenset[str] | None, shown: tuple[str, ...], shown_ads: tuple[str, ...]
    ) -> "AdRequest":
        """With these shown too. `_replace` would take three times as long."""
        return tuple.__new__(AdRequest, self[:-3] + (matched, self.shown + shown, shown_ads))  # noqa: RUF005
