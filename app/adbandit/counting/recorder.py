"""Packs a batch's decisions for the decision log, in the form that store/decisions.py describes."""

import json
from collections.abc import Iterable

from pydantic_core import to_json

from adbandit.catalog.lineup import SlotAds
from adbandit.decision.decide import Decision
from adbandit.store.decisions import DECIDED, Lineup


class Recorder:
    def __init__(self) -> None:
        self.undeclared: tuple[str, ...] = ()
        """The lineups that must go with the next batch. Empty it once that has counted."""
        self._stream_id = ""
        self._lineups: dict[SlotAds, tuple[str, int]] = {}

    def note(
        self, decisions: Iterable[Decision], stream_id: str, serial: int, now: float, day: str
    ) -> str:
        """The decisions are in the order of their serials."""
        if stream_id != self._stream_id:
            self._stream_id, self._lineups, self.undeclared = stream_id, {}, ()
        rows, known = [], self._lineups.get
        for each in decisions:
            ads, eligible = each.rivals.ads, each.rivals.bits
            lineup, all_ads = known(ads) or self._declare(ads, each.policy)
            absent = all_ads ^ eligible
            rows.append((lineup, each.index, each.segment, each.arm, each.probability, absent))
        return to_json((DECIDED, stream_id, serial, int(now * 1000), day, rows)).decode()

    def _declare(self, ads: SlotAds, policy: str) -> tuple[str, int]:
        lineup = Lineup(ads.slot_id, policy, ads.names)
        self._lineups[ads] = lineup.id, (1 << len(ads.names)) - 1
        self.undeclared += (json.dumps(lineup),)
        return self._lineups[ads]
