"""The campaigns of one slot, one for each kind of price, and what their bills must be."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil, inf

SHARE = 0.25
CLICKS_PER_IMPRESSION = 0.15
# At these prices, each of the events costs 1.
PRICES = {
    "impressions": {"cpm": 1000},
    "views": {"vcpm": 1000},
    "clicks": {"cpc": 1},
    "conversions": {"cpa": 1},
}

Totals = Mapping[str, float]


@dataclass(frozen=True)
class Deal:
    """With a cap or a budget, it is a sponsor. Without, it is the house ad."""

    pays_for: str
    cap: int | None = None
    budget: int | None = None

    def terms(self) -> dict[str, object]:
        limits = {"max_impressions": self.cap, "budget": self.budget, "share": SHARE}
        return {**PRICES[self.pays_for], **(limits if self.cap or self.budget else {})}

    def over_cap(self, totals: Totals) -> int:
        """A budget for impressions is a cap too."""
        cap = self.budget if self.pays_for == "impressions" else self.cap
        return round(max(totals["impressions"] - (cap or inf), 0))

    def over_budget(self, totals: Totals) -> int:
        return ceil(max(totals["spend"] - (self.budget or inf), 0))

    def check(self, totals: Totals, uncounted: int) -> Iterator[str]:
        """What is wrong, as the ends of sentences about the campaign."""
        if totals["spend"] != (owed := min(totals[self.pays_for], self.budget or inf)):
            yield f"was billed {totals['spend']:,}, and owes {owed:,}"
        if uncounted and (self.cap or self.budget):
            yield f"was served uncounted {uncounted:,} times"
        if totals["impressions"] < (self.cap or 0) or totals["spend"] < (self.budget or 0):
            yield "never reached its limit, so that was not tested"


def deals_for(visits: int) -> dict[str, Deal]:
    """The sponsors run out about halfway."""
    half = max(round(visits * SHARE / 2), 1)
    return {
        "capped": Deal("conversions", cap=half),
        "budgeted": Deal("impressions", budget=half),
        "clicked": Deal("clicks", budget=max(int(half * CLICKS_PER_IMPRESSION / 2), 1)),
        "house": Deal("views"),
    }
