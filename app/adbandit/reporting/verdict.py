"""Whether a slot has a winner yet, in a plain sentence."""

from typing import Literal

from typing_extensions import TypedDict

from adbandit.reporting.race import Race
from adbandit.reporting.statistics import MIN_CLICKS

CONVINCING = 0.95


class Verdict(TypedDict):
    state: Literal["empty", "alone", "early", "open", "winner"]
    sentence: str


def judge(race: Race) -> Verdict:
    rivals = race.rivals
    if not rivals:
        return {"state": "empty", "sentence": "No campaign runs in this slot yet."}
    title, chance = f"“{rivals[0]['title']}”", rivals[0]["chance"] or 0
    if len(rivals) == 1:
        sentence = f"{title} has no rival here. Add another ad to find out which does better."
        return {"state": "alone", "sentence": sentence}
    if sum(ad["evidence"]["clicks"] for ad in rivals) < MIN_CLICKS:
        sentence = f"Too early to name a winner: there are fewer than {MIN_CLICKS} clicks to go by."
        return {"state": "early", "sentence": sentence}
    feat = "earns the most" if race.by_revenue else "has the best click rate"
    claim = f"The chance that it {feat} is {_in_words(chance)}."
    if chance >= CONVINCING:
        return {"state": "winner", "sentence": f"{title} is the winner. {claim}"}
    return {"state": "open", "sentence": f"No winner yet, but {title} leads. {claim}"}


def _in_words(chance: float) -> str:
    """Rounding never hides a doubt, nor makes 94.9% the 95% of a winner."""
    if chance > 0.99:
        return "over 99%"
    if chance < CONVINCING <= round(chance, 2):
        return f"just under {CONVINCING:.0%}"
    return f"{chance:.0%}" if chance >= 0.01 else "under 1%"
