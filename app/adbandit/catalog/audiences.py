"""Which targeting a request matches. That is the same for every slot of a page."""

from collections.abc import Iterable

from adbandit.catalog.booking import Booking
from adbandit.catalog.eligibility import TARGETED_FIELDS, matches
from adbandit.catalog.request import AdRequest

MAX_REMEMBERED = 1024


class Audiences:
    """Those of some campaigns. Within it, a set of them is an integer with a bit for each."""

    def __init__(self, bookings: Iterable[Booking]) -> None:
        self._targeting = {each.targeting.audience: each.targeting for each in bookings}
        targeting = self._targeting.values()
        self.keywords = frozenset(word for each in targeting for word in each.named_keywords)
        lists: dict[str, list[str]] = {}
        for name, field in TARGETED_FIELDS.items():
            if field != "keywords" and any(getattr(each, name) for each in targeting):
                lists.setdefault(field, []).append(name)
        self._by_field: list[tuple[int, list[str], dict[object, int]]] = [
            (AdRequest._fields.index(field), names, {}) for field, names in lists.items()
        ]
        self._needing_no_keyword = self._passing(AdRequest(""), ["keywords"])
        self._by_keyword: dict[str, tuple[int, int]] = {}
        self._named: dict[int, frozenset[str]] = {}

    def of(self, request: AdRequest) -> frozenset[str]:
        """By `Targeting.audience`."""
        # One keyword is enough to be wanted, and enough to be avoided.
        wanted, allowed = self._needing_no_keyword, -1
        for word in request.keywords:
            if word in self.keywords:
                wanting, allowing = self._by_keyword.get(word) or self._look_up(word)
                wanted, allowed = wanted | wanting, allowed & allowing
        for position, names, passed in self._by_field:
            bits = passed.get(request[position])
            if bits is None:
                _make_room(passed)
                bits = passed[request[position]] = self._passing(request, names)
            allowed &= bits
        return self._named.get(wanted & allowed) or self._name(wanted & allowed)

    def _look_up(self, keyword: str) -> tuple[int, int]:
        request = AdRequest("", keywords=frozenset([keyword]))
        found = self._passing(request, ["keywords"]), self._passing(request, ["not_keywords"])
        self._by_keyword[keyword] = found
        return found

    def _passing(self, request: AdRequest, names: list[str]) -> int:
        return sum(
            1 << at
            for at, targeting in enumerate(self._targeting.values())
            if all(matches(targeting, name, request) for name in names)
        )

    def _name(self, bits: int) -> frozenset[str]:
        _make_room(self._named)
        names = [name for at, name in enumerate(self._targeting) if bits >> at & 1]
        self._named[bits] = named = frozenset(["", *names])
        return named


def _make_room(cache: dict[object, int] | dict[int, frozenset[str]]) -> None:
    """The newest entry goes, so the usual ones stay."""
    if len(cache) >= MAX_REMEMBERED:
        cache.popitem()
