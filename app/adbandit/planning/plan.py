"""The plan: all that a worker needs to know of the counts, and its form in Redis."""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from math import inf
from sys import intern
from typing import Self

import numpy as np

from adbandit.catalog.lineup import SlotAds
from adbandit.catalog.week import HOURS
from adbandit.inference.evidence import Evidence, Prices
from adbandit.inference.funnel import Conversions
from adbandit.inference.learner import Record, gather
from adbandit.inference.tally import Floats, Tally
from adbandit.planning.counts import FIRST_VIEW_RATE, imported, with_whole_slot_first

BY_CLICKS = Prices(np.ones(()), np.zeros(()))


@dataclass(frozen=True)
class SlotPlan:
    """Arrays are (segments, ads), or (segments, paced campaigns)."""

    segments: tuple[str, ...]
    names: tuple[str, ...]
    history: str
    """A digest of the imported counts behind the evidence."""
    total: Tally
    evidence: Evidence
    view_rate: float
    traffic: list[tuple[str, str, float]]
    """Each segment and context, with its requests in an average second."""
    paced: tuple[str, ...]
    scores: Floats
    """The log odds of each paced campaign against whatever else would fill the slot."""
    even_scores: list[float]
    """The same under even rotation, for every segment."""
    conversions: Conversions | None = None
    """Only where a goal or a price needs them."""

    @classmethod
    def empty(cls) -> Self:
        none = Tally.zeros((0, 0))
        evidence = gather(Record(none, none, np.zeros(0)), None, 0)
        return cls((), (), "", none, evidence, FIRST_VIEW_RATE, [], (), none.clicks, [])

    def widened(self) -> Self:
        """In double precision."""

        def wide(*tables: Floats) -> list[Floats]:
            return [np.asarray(table, float) for table in tables]

        conversions = self.conversions and Conversions.from_tables(wide(*self.conversions.tables()))
        return replace(
            self,
            total=Tally(*wide(self.total.impressions, self.total.clicks)),
            evidence=Evidence.from_tables(wide(*self.evidence.tables())),
            scores=np.asarray(self.scores, float),
            conversions=conversions,
        )

    def ranked_by(self, ads: SlotAds) -> Evidence:
        return ranked_by(ads, self.evidence, self.conversions)

    def fitted_to(self, ads: SlotAds) -> "SlotPlan":
        """For a slot that was edited since. Until the next plan, it learns from its own totals."""
        if (self.segments, self.names, self.history) == (ads.segments, ads.names, digest(ads)):
            return self
        rows, columns = _positions(ads.segments, self.segments), _positions(ads.names, self.names)

        def moved(table: Floats) -> Floats:
            return np.pad(table.astype(float), (0, 1))[np.ix_(rows, columns)]

        total = Tally(moved(self.total.impressions), moved(self.total.clicks))
        alone = Record(with_whole_slot_first(total), imported(ads), np.zeros(0))
        clicks = gather(alone, None, 0).with_preferences(moved(self.evidence.preferences))
        conversions = None
        if self.conversions and (known_ads := self.widened().conversions):
            known = moved(np.ones(self.total.clicks.shape)) > 0
            pairs = zip(known_ads.tables(), known_ads.newcomer(), strict=True)
            conversions = Conversions.from_tables([np.where(known, moved(a), b) for a, b in pairs])
        return SlotPlan(
            ads.segments,
            ads.names,
            digest(ads),
            total,
            clicks,
            self.view_rate,
            self.traffic,
            self.paced,
            np.vstack([self.scores, self.even_scores])[rows],
            self.even_scores,
            conversions,
        )

    def pack(self) -> str:
        clicks = [self.total.impressions, self.total.clicks, *self.evidence.tables()]
        tables = [*clicks, *(self.conversions.tables() if self.conversions else ())]
        head = [self.segments, self.names, self.history, self.view_rate, self.traffic]
        text = json.dumps([*head, self.paced, self.even_scores, len(clicks), len(tables)]).encode()
        body = np.hstack([*tables, self.scores]).T.astype("<f4").tobytes()
        return b64encode(zlib.compress(text + b"\n" + body, 1)).decode()

    @classmethod
    def unpack(cls, packed: str) -> Self:
        """In single precision, as every worker holds all slots'. Compute with it `widened`."""
        text, _, body = zlib.decompress(b64decode(packed)).partition(b"\n")
        segments, names, history, view_rate, traffic, paced, even_scores, split, count = json.loads(
            text
        )
        joined = np.frombuffer(body, "<f4").reshape(-1, len(segments)).T
        *tables, scores = np.hsplit(joined, len(names) * np.arange(1, count + 1))
        total, evidence = Tally(*tables[:2]), Evidence.from_tables(tables[2:split])
        evidence = replace(evidence, prices=BY_CLICKS)
        # Unlike lists, such tuples cost the garbage collector nothing.
        traffic = [(intern(segment), intern(context), rate) for segment, context, rate in traffic]
        return cls(
            *(tuple(segments), tuple(names), history, total, evidence, view_rate, traffic),
            *(tuple(paced), scores, even_scores),
            Conversions.from_tables(tables[split:]) if count > split else None,
        )


@dataclass(frozen=True)
class Plan:
    slots: dict[str, SlotPlan] = field(default_factory=dict)
    made_at: float = -inf
    late_at: float = -inf
    """From then on its scores no longer hold paced campaigns back."""
    expected: dict[str, float] = field(default_factory=dict)
    """The impressions that each paced campaign should have by its end."""
    shortfalls: dict[str, float] = field(default_factory=dict)
    """The part of its goal that it would then lack, if any."""
    early: dict[str, float] = field(default_factory=dict)
    """The part of its line that it should soon have, if it must run ahead."""
    rhythm: list[float] = field(default_factory=lambda: [1] * HOURS)
    history: tuple[float, float] = 0, 0
    """The seconds and the requests that the forecast rests on."""
    catalog_version: str = ""
    recent: dict[str, int] = field(default_factory=dict)
    """Each campaign's part of the last few thousand impressions, since the last edit."""


def ranked_by(ads: SlotAds, clicks: Evidence, conversions: Conversions | None) -> Evidence:
    """For each ad, the evidence of the action that it pays for, or else of the slot's goal."""
    if not ads.learns_conversions:
        return clicks
    conversions, goal = conversions or Conversions.unseen(clicks), ads.settings.goal
    aimed = clicks if goal == "clicks" else conversions.toward(goal)
    aimed = clicks.where(ads.whose("click_price"), aimed)
    charged = conversions.charged().where(ads.whose("conversion_price"), aimed)
    return charged.with_preferences(clicks.preferences)


def digest(ads: SlotAds) -> str:
    rows = [(row.name, row.impressions, row.clicks) for row in ads.history or ()]
    return blake2b(json.dumps(rows).encode(), digest_size=8).hexdigest()


def _positions(wanted: tuple[str, ...], held: tuple[str, ...]) -> list[int]:
    """Where each name stands in `held`, and -1 for a new one."""
    positions = {name: position for position, name in enumerate(held)}
    return [positions.get(name, -1) for name in wanted]
