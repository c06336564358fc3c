"""Packs a batch's decisions for the decision log, in the form that store/decisions.py describes."""

import json
from collections.abc import Iterable

from pydantic_core import to_json

from adbandit.catalog.slot_ads import SlotAds
from adbandit.counting.jobs import Filled
from adbandit.decision.page import Decision
from adbandit.store.decisions import DECIDED, Lineup


class Recorder:
    def __init__(self) -> None:
        self.undeclared: tuple[str, ...] = ()
        """The lineups that must go with the next batch. Empty it once that has counted."""
        self._stream_id = ""
        self._lineups: dict[SlotAds, tuple[str, int]] = {}

    def note(
        self, pages: Iterable[Filled], stream_id: str, serial: int, now: float, day: str
    ) -> str:
        """The pages are in the order of their serials."""
        if stream_id != self._stream_id:
            self._stream_id, self._lineups, self.undeclared = stream_id, {}, ()
        rows, known = [], self._lineups.get
        for selection, page_id, answers in pages:
            for place, each in enumerate(() if selection.uncounted else answers, 1):
                if type(each) is Decision:
                    ads, rivals, ad, _, segment, policy, chance, arm = each
                    lineup, all_ads = known(ads) or self._declare(ads, policy)
                    rows.append(
                        (lineup, ad, segment, arm, chance, all_ads ^ rivals, page_id, place)
                    )
                    page_id = ""
        return to_json((DECIDED, stream_id, serial, int(now * 1000), day, rows)).decode()

    def _declare(self, ads: SlotAds, policy: str) -> tuple[str, int]:
        lineup = Lineup(ads.slot_id, policy, ads.names)
        self._lineups[ads] = lineup.id, (1 << len(ads.names)) - 1
        self.undeclared += (json.dumps(lineup),)
        return self._lineups[ads]
