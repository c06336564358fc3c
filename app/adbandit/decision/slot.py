"""One slot as a worker serves it: which of its ads are eligible, and at what odds."""

from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np

from adbandit.catalog.candidate import Candidate
from adbandit.catalog.eligibility import RULES
from adbandit.catalog.lineup import line_up
from adbandit.catalog.request import AdRequest
from adbandit.decision.bandit import Bandit, Pool
from adbandit.decision.odds import Odds

MAX_REMEMBERED = 256
FIELDS = [AdRequest._fields.index(rule.reads) for rule in RULES]


class Rivals(NamedTuple):
    """Some of a slot's candidates: those whose bit is set."""

    candidates: tuple[Candidate, ...]
    bits: int

    def members(self) -> Iterator[Candidate]:
        return (each for index, each in enumerate(self.candidates) if self.bits >> index & 1)


class SlotState:
    def __init__(self, bandit: Bandit) -> None:
        self.bandit = bandit
        self.candidates = bandit.arms
        self.policy = bandit.policy
        self.running = 0
        self.checked_from = self.checked_until = 0.0
        self._passed: list[dict[object, int]] = [{} for _ in RULES]
        self._bits = {each.name: 1 << index for index, each in enumerate(self.candidates)}
        self._campaigns: dict[str, int] = {}
        for each in self.candidates:
            held = self._campaigns.get(each.booking.id, 0)
            self._campaigns[each.booking.id] = held | self._bits[each.name]

    def set_running(self, campaign_ids: Set[str]) -> None:
        self.running = sum(bits for id, bits in self._campaigns.items() if id in campaign_ids)

    def segment_of(self, request: AdRequest) -> str:
        return request.segment if request.segment in self.bandit.settings.segments else ""

    def eligible(self, request: AdRequest) -> Rivals:
        bits = self.running
        for rule, field, passed in zip(RULES, FIELDS, self._passed, strict=True):
            known = passed.get(request[field])
            if known is None:
                if len(passed) >= MAX_REMEMBERED:
                    passed.popitem()
                known = passed[request[field]] = sum(
                    self._bits[each.name] for each in self.candidates if rule.passes(each, request)
                )
            bits &= known
        for name in request.shown_ads:
            repeat = self._bits.get(name, 0)
            if bits & self._campaigns.get(name.partition(":")[0], 0) & ~repeat:
                bits &= ~repeat
        return Rivals(self.candidates, bits)

    def odds(self, rivals: Rivals, segment: str) -> Odds:
        learner = self.bandit.learner(segment)
        if rivals.bits not in learner.drawn_from:
            members = list(rivals.members())
            shares = np.zeros(len(self.candidates))
            for ids, part in line_up({each.booking: None for each in members}).parts:
                pool = Pool(self.candidates, {each for each in members if each.booking.id in ids})
                shares += part * learner.shares(pool, self.policy)
            learner.drawn_from[rivals.bits] = Odds(shares)
        learner.patience -= 1
        return learner.drawn_from[rivals.bits]
