"""A policy with the counts that the service would keep for it."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from adbandit.evaluation.clicks import Clicks, Integers
from adbandit.evaluation.schedule import Schedule
from adbandit.inference.delay import ENDS
from adbandit.inference.learner import Learner
from adbandit.inference.model import Cells
from adbandit.inference.tally import Indices
from adbandit.policies import (
    DELAY_BUCKETS,
    MEMORY_HOURS,
    Mask,
    Policy,
    Record,
    Review,
    Tally,
    review,
)

REVIEWS = 350
"""About how many reviews a run gets. The service has time for more: one a minute."""


class Player(Protocol):
    """Whatever chooses ads in a simulation. Arrays are (runs, ads)."""

    def choose(self, live: Mask, count: int) -> Integers:
        """Share `count` impressions among the live ads of each run."""

    def record(self, impressions: Integers, clicks: Clicks, step: float) -> None:
        """Note the impressions served around `step` and the clicks that came meanwhile."""

    def update(self, live: Mask, step: int) -> None:
        """Let what has been recorded reach the policy."""


class Ledger:
    """One scope's counts, as the store keeps them, for many runs."""

    def __init__(self, shape: tuple[int, int], schedule: Schedule, by_hour: bool = True) -> None:
        runs, ads = shape
        self.schedule, self.by_hour = schedule, by_hour
        self.total = self.imported = Tally.zeros(shape)
        self.delays = np.zeros((runs, DELAY_BUCKETS))
        hours = min(schedule.hour(schedule.steps) + 1, 2 * MEMORY_HOURS) if by_hour else 0
        self.hourly = Tally.zeros((runs, hours, ads))
        self.first_hour = 0
        self.review: Review | None = None
        self.review_due = 0.0

    def add(self, impressions: Integers, clicks: Clicks, step: float) -> None:
        arrived = np.zeros(impressions.shape)
        np.add.at(arrived, (clicks.run, clicks.ad), clicks.count)
        self.total += Tally(impressions.astype(float), arrived)
        if not self.by_hour:
            return
        seconds = self.schedule.seconds_per_step
        buckets = np.searchsorted(ENDS[:-1], clicks.delay * seconds, side="right")
        np.add.at(self.delays, (clicks.run, buckets), clicks.count)
        self.hourly.impressions[:, self._row(step)] += impressions
        rows = (clicks.served_at * seconds // 3600).astype(int) - self.first_hour
        kept = rows >= 0
        np.add.at(self.hourly.clicks, (clicks.run, rows * kept, clicks.ad), clicks.count * kept)

    def read(self, step: int) -> tuple[Record, Review | None]:
        """The record at `step`, with a review that is renewed when it is due."""
        if self.by_hour and step >= self.review_due:
            end = self._row(step) + 1
            hourly = self.hourly[:, max(end - MEMORY_HOURS, 0) : end]
            now = step * self.schedule.seconds_per_step
            self.review = review(self.total, hourly, now, self.delays)
            self.review_due = step + self.schedule.steps / REVIEWS
        return Record(self.total, self.imported, self.delays), self.review

    def _row(self, step: float) -> int:
        """The row of the hour that holds `step`. Old hours expire to make room for it."""
        row = self.schedule.hour(step) - self.first_hour
        if row < self.hourly.clicks.shape[1]:
            return row
        expired = row - (MEMORY_HOURS - 1)
        for counts in (self.hourly.impressions, self.hourly.clicks):
            kept = counts[:, expired:].copy()
            counts[:] = 0
            counts[:, : kept.shape[1]] = kept
        self.first_hour += expired
        return row - expired


class PolicyPlayer:
    """Plays one of the service's policies."""

    def __init__(
        self, policy: Policy, shape: tuple[int, int], schedule: Schedule, rng: np.random.Generator
    ) -> None:
        self.policy, self.schedule, self.rng = policy, schedule, rng
        self.campaigns: Indices | None = None
        self.ledger = Ledger(shape, schedule, by_hour=policy.uses_model)
        self.learner = Learner(Cells.of_runs(shape))
        [self.evidence] = self.learner.learn([self.ledger.read(0)], now=0)

    def choose(self, live: Mask, count: int) -> Integers:
        evidence = replace(self.evidence, campaigns=self.campaigns).among(live)
        return self.policy.allot(evidence, count, self.rng)

    def record(self, impressions: Integers, clicks: Clicks, step: float) -> None:
        self.ledger.add(impressions, clicks, step)

    def update(self, live: Mask, step: int) -> None:
        if self.policy.uses_model:
            now = step * self.schedule.seconds_per_step
            [after] = self.learner.learn([self.ledger.read(step)], now)
        else:
            after = replace(self.evidence, lifetime=self.ledger.total)
        self.evidence = after.with_preferences(self.policy.update(self.evidence, after.among(live)))
