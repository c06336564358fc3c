"""Other bandit libraries, each wrapped to play one run of the simulator."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from mabwiser.mab import MAB, LearningPolicy
from river import bandit, proba
from vowpalwabbit import Workspace

from adbandit.evaluation.clicks import Clicks, Integers
from adbandit.evaluation.schedule import Schedule
from adbandit.policies import Mask
from adbandit.policies.classic_thompson import DRAWS


class Library(Protocol):
    def choose(self, ads: list[int], draws: int) -> list[int]: ...

    def learn(self, ads: list[int], rewards: list[int]) -> None: ...


class River:
    def __init__(self, seed: int) -> None:
        self.policy = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=seed)

    def choose(self, ads: list[int], draws: int) -> list[int]:
        return [self.policy.pull(ads) for _ in range(draws)]

    def learn(self, ads: list[int], rewards: list[int]) -> None:
        for ad, reward in zip(ads, rewards, strict=True):
            self.policy.update(ad, bool(reward))


class MabWiser:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.model: MAB | None = None

    def choose(self, ads: list[int], draws: int) -> list[int]:
        if self.model is None:
            self.model = MAB(list(ads), LearningPolicy.ThompsonSampling(), seed=self.seed)
            self.model.fit([], [])
        for ad in set(ads) - set(self.model.arms):
            self.model.add_arm(ad)
        for ad in set(self.model.arms) - set(ads):
            self.model.remove_arm(ad)
        return [self.model.predict() for _ in range(draws)]

    def learn(self, ads: list[int], rewards: list[int]) -> None:
        assert self.model is not None
        self.model.partial_fit(np.array(ads), np.array(rewards))


class SquareCb:
    """Vowpal Wabbit, with each ad's id as its only feature and a cost of -1 for a click."""

    def __init__(self, seed: int, options: str = "") -> None:
        self.model = Workspace(
            f"--cb_explore_adf --squarecb --quiet --random_seed {seed} {options}"
        )
        self.rng = np.random.default_rng(seed)
        self.ads: list[int] = []
        self.served: set[int] = set()
        self.examples: dict[tuple[int, int], object] = {}

    def choose(self, ads: list[int], draws: int) -> list[int]:
        if not set(ads) <= set(self.ads):
            self.ads, self.examples = sorted({*ads, *self.served}), {}
        shares = np.array(self.model.predict([f"|ad id{ad}" for ad in ads]))
        chosen: list[int] = self.rng.choice(ads, draws, p=shares / shares.sum()).tolist()
        self.served.update(chosen)
        return chosen

    def learn(self, ads: list[int], rewards: list[int]) -> None:
        # SquareCB ignores the logged probability, so one parsed example for each ad and reward
        # serves for every such impression.
        for served, reward in set(zip(ads, rewards, strict=True)) - self.examples.keys():
            lines = [f"0:{-reward}:1 " * (ad == served) + f"|ad id{ad}" for ad in self.ads]
            self.examples[served, reward] = self.model.parse(lines)
        for event in zip(ads, rewards, strict=True):
            self.model.learn(self.examples[event])
        self.served.clear()


class LibraryPlayer:
    """Gives each run its own instance of a library, and every impression's outcome in turn."""

    def __init__(
        self,
        new_library: Callable[[int], Library],
        shape: tuple[int, int],
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        self.libraries = [new_library(int(seed)) for seed in rng.integers(2**31, size=shape[0])]
        self.rng = rng
        self.impressions, self.clicks = np.zeros((2, *shape), dtype=np.int64)

    def choose(self, live: Mask, count: int) -> Integers:
        draws = min(count, DRAWS)
        sizes = count // draws + (np.arange(draws) < count % draws)
        impressions = np.zeros_like(self.impressions)
        for run, library in enumerate(self.libraries):
            chosen = library.choose(np.flatnonzero(live[run]).tolist(), draws)
            np.add.at(impressions[run], chosen, sizes)
        return impressions

    def record(self, impressions: Integers, clicks: Clicks, step: float) -> None:
        self.impressions += impressions
        np.add.at(self.clicks, (clicks.run, clicks.ad), clicks.count)

    def update(self, live: Mask, step: int) -> None:
        for library, impressions, clicks in zip(
            self.libraries, self.impressions, self.clicks, strict=True
        ):
            outcomes = np.column_stack([impressions - clicks, clicks]).ravel()
            events = self.rng.permutation(np.repeat(np.arange(len(outcomes)), outcomes))
            library.learn((events // 2).tolist(), (events % 2).tolist())
        self.impressions[:], self.clicks[:] = 0, 0
