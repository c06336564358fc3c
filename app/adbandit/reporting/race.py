"""A slot's ads in order of their chance to win, the few worth charting, and the verdict."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from typing_extensions import TypedDict

from adbandit.reporting.slot import AdRow, SlotView
from adbandit.reporting.statistics import MIN_CLICKS
from adbandit.store.keys import ad_name

CONVINCING = 0.95
MAX_CHARTED = 8
MAX_WIDTHS = 16
FEATS = {
    "clicks": "has the best click rate",
    "conversions": "brings the most conversions",
    "value": "brings the most value",
}


class Entrant(AdRow):
    """`chance` is of being the best rival, and null for an ad that is not one."""

    name: str
    chance: float | None
    competing: bool


class Curve(TypedDict):
    name: str
    rates: list[float]
    density: list[float]


class Verdict(TypedDict):
    state: Literal["empty", "stopped", "alone", "early", "open", "winner"]
    sentence: str


@dataclass(frozen=True)
class Race:
    view: SlotView
    by_revenue: bool
    within: str | None
    """The rivals in words, where other ads are served beside them."""
    entrants: list[Entrant]
    charted: list[Entrant]
    curves: list[Curve]

    @classmethod
    def of(cls, view: SlotView) -> Self:
        ads, pool = view.ads, _rivals(view)
        live, (per_click, fixed) = ads.mask(pool), view.prices
        by_revenue = len(set(zip(per_click[live], fixed[live], strict=True))) > 1
        by_revenue |= ads.learns_conversions and bool(per_click[live].any())
        chances = view.ranking.chance_to_earn_most(live, per_click, fixed)
        rivals = {ads.names[index]: float(chances[index]) for index in np.flatnonzero(live)}
        unfit = {each.name for each in ads.candidates if not ads.settings.takes(each.ad)}
        competing = {each.name for each in ads.members(view.slot.competing)}
        entrants: list[Entrant] = []
        for row in view.rows:
            name = ad_name(row["campaign_id"], row["ad_id"])
            if row["impressions"] or name not in unfit:
                entrants.append(
                    {
                        **row,
                        "name": name,
                        "chance": rivals.get(name),
                        "competing": name in competing,
                    }
                )
        entrants.sort(key=_standing, reverse=True)
        charted = _worth_charting(entrants)
        within = _describe(view, pool)
        return cls(view, by_revenue, within, entrants, charted, _curves(view, charted))

    @property
    def rivals(self) -> list[Entrant]:
        return [ad for ad in self.entrants if ad["chance"] is not None]

    def matching(self, search: str) -> list[Entrant]:
        wanted = search.strip().casefold()
        return [
            ad for ad in self.entrants if wanted in f"{ad['name']} {ad['title'] or ''}".casefold()
        ]


def judge(race: Race) -> Verdict:
    rivals = race.rivals
    if not rivals and race.view.ads.names:
        return {"state": "stopped", "sentence": "Nothing is running in this slot now."}
    if not rivals:
        return {"state": "empty", "sentence": "No campaign runs in this slot yet."}
    title, chance = f"“{rivals[0]['title']}”", rivals[0]["chance"] or 0
    if len(rivals) == 1:
        sentence = f"{title} has no rival here. Add another ad to find out which does better."
        return {"state": "alone", "sentence": sentence}
    count, events = _events(race)
    if count < MIN_CLICKS:
        sentence = (
            f"Too early to name a winner: there are fewer than {MIN_CLICKS} {events} to go by."
        )
        return {"state": "early", "sentence": sentence}
    feat = "earns the most" if race.by_revenue else FEATS[race.view.ads.settings.goal]
    claim = f"The chance that it {feat} is {_in_words(chance)}."
    among = f" among {race.within}" if race.within else ""
    if chance >= CONVINCING:
        return {"state": "winner", "sentence": f"{title} is the winner{among}. {claim}"}
    return {"state": "open", "sentence": f"No winner yet, but {title} leads{among}. {claim}"}


def _events(race: Race) -> tuple[float, str]:
    """How many events the rivals are judged by, and of what kinds."""
    ads = race.view.ads
    by_goal = ads.settings.goal != "clicks"
    converts = ads.whose("conversion_price") | (by_goal & ~ads.whose("click_price"))
    converting = {name for name, own in zip(ads.names, converts, strict=True) if own}
    counts: dict[str, float] = defaultdict(float)
    for ad in race.rivals:
        if ad["name"] in converting:
            counts["conversions"] += ad["conversions"]
        else:
            counts["clicks"] += ad["evidence"]["clicks"]
    return sum(counts.values()), " and ".join(sorted(counts))


def _in_words(chance: float) -> str:
    """Rounding never hides a doubt, nor makes 94.9% the 95% of a winner."""
    if chance > 0.99:
        return "over 99%"
    if chance < CONVINCING <= round(chance, 2):
        return f"just under {CONVINCING:.0%}"
    return f"{chance:.0%}" if chance >= 0.01 else "under 1%"


def _rivals(view: SlotView) -> int:
    """The ads that really take traffic from one another.

    A sponsor or a paced campaign gets its traffic whatever the others do, so only its own ads are
    its rivals, and targeting can give several priorities traffic of their own. Of all these
    contests, one between priced ads comes first, then the busiest. Banners meet only those that
    are served at the same width.
    """
    ads = view.ads

    def interest(pool: int) -> tuple[int, bool, float]:
        first, _ = next(ads.by_campaign(pool))
        bids = first.priced and not first.paced and first.campaign.share is None
        return min(pool.bit_count(), 2), bids, view.shares[ads.mask(pool)].sum()

    fitting = [ads.fitting(width) & view.slot.competing for width in ads.widths[::-1][:MAX_WIDTHS]]
    contests = (pool & fit for pool in ads.pools() for fit in fitting)
    return max(filter(None, contests), key=interest, default=0)


def _describe(view: SlotView, rivals: int) -> str | None:
    """Such as "the 728x90 ads of Acme", with as much as sets them apart from the slot's others."""
    ads, members = view.ads, view.ads.members(rivals)
    if rivals == view.slot.competing:
        return None
    owners, sizes = {each.booking for each in members}, {each.ad.size for each in members}
    left_out = view.slot.competing & ~rivals & ads.of_campaigns({each.id for each in owners})
    size = next(iter(sizes)) if left_out and len(sizes) == 1 else None
    words = f"the {size} ads" if size else "the ads"
    if len(owners) == 1:
        return f"{words} of {members[0].booking.campaign.name or members[0].booking.id}"
    return words if size else None


def _standing(ad: Entrant) -> tuple[bool, bool, float, float, int]:
    chance = ad["chance"]
    return (
        not ad["removed"],
        chance is not None,
        round(chance or 0, 3),
        round(ad["probability"], 2),
        ad["impressions"],
    )


def _worth_charting(entrants: list[Entrant]) -> list[Entrant]:
    """The likeliest winners, then the ads that have had the most traffic."""
    tried = [ad for ad in entrants if ad["chance"] is not None or ad["impressions"]]
    half = MAX_CHARTED // 2
    return tried[:half] + sorted(tried[half:], key=lambda ad: -ad["impressions"])[:half]


def _curves(view: SlotView, charted: list[Entrant]) -> list[Curve]:
    names = [ad["name"] for ad in charted if ad["chance"] is not None]
    if not names or not view.unit:
        return []
    rates, density = view.summary.curves()
    rates, density = rates * view.unit, density / view.unit
    return [
        {"name": name, "rates": rates[index].tolist(), "density": density[index].tolist()}
        for name, index in zip(names, map(view.ads.names.index, names), strict=True)
    ]
