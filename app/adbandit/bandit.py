"""The service's learner and policies as a plain Python object, for one slot."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from adbandit.errors import UserError
from adbandit.inference.online import OnlineLearner, campaigns_of
from adbandit.inference.tally import Tally
from adbandit.policies import Policy, parse_policy

# A refit costs as much as hundreds of draws. In `benchmarks.library`, these lose no clicks.
GROWTH, LONGEST_BATCH = 0.06, 250


class Choice(NamedTuple):
    ad: str
    probability: float
    """The true chance that this ad had."""


class Bandit:
    """Chooses among `ads`, and learns from their clicks. Ads named `campaign/ad` have campaigns.

    `policy` is a `Policy` or its short form, such as `"ucb:c=0.3"`. `history` gives earlier
    `(impressions, clicks)` by ad. Updates reach the policy every `batch` impressions; by default
    one at a time at first, then whenever the counts have grown by 6% or by 250.

    It can be pickled. It is not safe to share between threads without a lock.
    """

    def __init__(
        self,
        ads: Iterable[str],
        policy: str | Policy = "thompson",
        seed: int | None = None,
        history: Mapping[str, tuple[int, int]] | None = None,
        batch: int | None = None,
    ) -> None:
        try:
            self.policy = parse_policy(policy) if isinstance(policy, str) else policy
        except UserError as error:
            raise ValueError(str(error)) from None
        if isinstance(ads, str):
            raise ValueError(f"ads must be a list of names, as in [{ads!r}]")
        if batch is not None and batch < 1:
            raise ValueError(f"batch must be 1 or more, not {batch}")
        self._batch, self._random = batch, Random(seed)
        self._learner = OnlineLearner(1, campaigns_of([]), self.policy.uses_model)
        self._ads: list[str] = []
        self._places: dict[str, int] = {}
        self._impressions: list[int] = []
        self._clicks: list[int] = []
        self._chances: list[float] = []
        self._bounds: list[float] = []
        self._until_refit = 0
        self._change(list(ads), history or {})

    @property
    def ads(self) -> list[str]:
        return list(self._ads)

    def select(self) -> Choice:
        """Draw an ad. Nothing is counted until `update`."""
        if self._until_refit <= 0:
            self.refit()
        if not self._ads:
            raise ValueError("there is no ad to select; add one")
        at = bisect(self._bounds, self._random.random() * self._bounds[-1])
        return Choice(self._ads[at], self._chances[at])

    def probabilities(self) -> dict[str, float]:
        """Each ad's chance in the next `select`."""
        if self._until_refit <= 0:
            self.refit()
        return dict(zip(self._ads, self._chances, strict=True))

    def update(self, ad: str, clicked: bool) -> None:
        """Count one impression, and whether it was clicked."""
        at = self._place(ad)
        if clicked not in (False, True):
            raise ValueError(f"ad {ad!r}: clicked must be True or False, not {clicked!r}")
        self._impressions[at] += 1
        self._clicks[at] += bool(clicked)
        self._until_refit -= 1

    def update_counts(self, counts: Mapping[str, tuple[int, int]]) -> None:
        """Add `(impressions, clicks)` by ad, all or none. A late click is `(0, 1)`."""
        shown, clicked = (
            self._learner.counts.total.impressions[0],
            self._learner.counts.total.clicks[0],
        )
        for ad, pair in counts.items():
            at = self._place(ad)
            unclicked = shown[at] + self._impressions[at] - clicked[at] - self._clicks[at]
            _check_counts(ad, pair, unclicked)
        for ad, (impressions, clicks) in counts.items():
            self._impressions[self._places[ad]] += impressions
            self._clicks[self._places[ad]] += clicks
        self._until_refit = 0

    def add(self, ad: str, history: tuple[int, int] = (0, 0)) -> None:
        self._change([*self._ads, ad], {ad: history})

    def remove(self, ad: str) -> None:
        """Forget an ad and its counts."""
        at = self._place(ad)
        self._change(self._ads[:at] + self._ads[at + 1 :], {})

    def refit(self) -> None:
        """Let every update so far reach the policy now."""
        if self._ads:
            self._hand_over()
            evidence = self._learner.evidence(self.policy.update)
            self._chances = self.policy.probabilities(evidence)[0].tolist()
            self._bounds = list(accumulate(self._chances))
            usual = min(GROWTH * self._learner.counts.total.impressions.sum(), LONGEST_BATCH)
            self._until_refit = self._batch or max(int(usual), 1)

    def _place(self, ad: str) -> int:
        try:
            return self._places[ad]
        except KeyError:
            raise ValueError(f"unknown ad {ad!r}") from None

    def _hand_over(self) -> None:
        fresh = np.array([[self._impressions], [self._clicks]], float)
        self._learner.add(Tally(*fresh))
        self._impressions, self._clicks = [0] * len(self._ads), [0] * len(self._ads)

    def _change(self, ads: list[str], history: Mapping[str, tuple[int, int]]) -> None:
        places: dict[str, int] = {}
        for at, ad in enumerate(ads):
            if places.setdefault(ad, at) != at:
                raise ValueError(f"ad {ad!r} is given twice")
        imported = np.zeros((2, 1, len(ads)))
        for ad, pair in history.items():
            if ad not in places:
                raise ValueError(f"history: unknown ad {ad!r}")
            _check_counts(ad, pair, unclicked=0)
            imported[:, 0, places[ad]] = pair
        self._hand_over()
        self._learner.rearrange([self._places.get(ad, -1) for ad in ads], campaigns_of(ads))
        self._learner.counts.imported += Tally(*imported)
        self._ads, self._places, self._chances, self._until_refit = ads, places, [], 0
        self._impressions, self._clicks = [0] * len(ads), [0] * len(ads)


def _check_counts(ad: str, pair: tuple[int, int], unclicked: float) -> None:
    """`unclicked` earlier impressions may still get their clicks."""
    try:
        impressions, clicks = pair
        whole = all(0 <= count <= 1e15 and count == int(count) for count in pair)
    except (TypeError, ValueError):
        whole = False
    if not whole:
        raise ValueError(f"ad {ad!r}: give (impressions, clicks) as two counts, not {pair!r}")
    if clicks > impressions + unclicked:
        raise ValueError(f"ad {ad!r} cannot have {clicks} clicks on {impressions} impressions")
