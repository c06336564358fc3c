"""A slot's ads in the order of their contests, and the few that are worth charting."""

from dataclasses import dataclass
from typing import Self

from typing_extensions import TypedDict

from adbandit.catalog.bitsets import positions
from adbandit.reporting.contests import Contest, contests_of
from adbandit.reporting.slot import AdRow, SlotView
from adbandit.store.keys import ad_name

MAX_CHARTED = 8


class Entrant(AdRow):
    """`chance` is of being the best in its first `contest`, and null for an ad without a rival."""

    name: str
    label: str
    contest: int | None
    chance: float | None
    competing: bool


class Curve(TypedDict):
    name: str
    rates: list[float]
    density: list[float]


@dataclass(frozen=True)
class Standings:
    view: SlotView
    contests: list[Contest]
    entrants: list[Entrant]
    charted: list[Entrant]
    curves: list[Curve]

    @classmethod
    def of(cls, view: SlotView, drawn: str) -> Self:
        """The curves are those of the contest with the key `drawn`, or else of the first."""
        ads, contests = view.ads, contests_of(view)
        numbered = reversed(list(enumerate(contests)))
        contest_of = {at: number for number, each in numbered for at in positions(each.rivals)}
        entrants: list[Entrant] = []
        for at, row in enumerate(view.rows):
            is_here, number = not row["removed"], contest_of.get(at)
            if is_here and not (row["impressions"] or ads.candidates[at].has_a_size_of_the_slot):
                continue
            contest = None if number is None else contests[number]
            has_rivals = contest and contest.rivals.bit_count() > 1
            entrants.append(
                {
                    **row,
                    "name": ad_name(row["campaign_id"], row["ad_id"]),
                    "label": view.labels[at] if is_here else row["title"] or row["ad_id"],
                    "contest": number,
                    "chance": float(contest.chances[at]) if contest and has_rivals else None,
                    "competing": bool(view.slot.competing >> at & 1),
                }
            )
        entrants.sort(key=_standing)
        chosen = max(contests, key=lambda each: each.key == drawn, default=None)
        names = {each.name for each in ads.members(chosen.rivals if chosen else 0)}
        leading = [ad for ad in entrants if ad["name"] in names]
        charted = _worth_charting(leading, entrants)
        rivals = [ad["name"] for ad in charted if ad["name"] in names]
        curves = _curves(view, chosen, rivals) if chosen and view.unit else []
        return cls(view, contests, entrants, charted, curves)

    def matching(self, search: str) -> list[Entrant]:
        wanted = search.strip().casefold()
        return [ad for ad in self.entrants if wanted in f"{ad['name']} {ad['label']}".casefold()]


def _standing(ad: Entrant) -> tuple[bool, bool, int, float, float, int]:
    return (
        ad["removed"],
        ad["contest"] is None,
        ad["contest"] or 0,
        -round(ad["chance"] or 0, 3),
        -round(ad["probability"], 2),
        -ad["impressions"],
    )


def _worth_charting(leading: list[Entrant], entrants: list[Entrant]) -> list[Entrant]:
    """Take one contest's likeliest winners, and then the ads that have had the most traffic."""
    first = leading[: MAX_CHARTED // 2]
    served = sorted((ad for ad in entrants if ad["impressions"]), key=lambda ad: -ad["impressions"])
    return list({ad["name"]: ad for ad in (*first, *served, *leading)}.values())[:MAX_CHARTED]


def _curves(view: SlotView, contest: Contest, names: list[str]) -> list[Curve]:
    rates, density = view.summary.on(contest.traffic).curves()
    rates, density = rates * view.unit, density / view.unit
    return [
        {"name": name, "rates": rates[index].tolist(), "density": density[index].tolist()}
        for name, index in zip(names, map(view.ads.names.index, names), strict=True)
    ]
