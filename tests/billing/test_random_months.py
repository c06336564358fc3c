"""Months of random bookings, edits, renewals, credits and refunds, against a plain ledger."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import count
from random import Random

import pytest

from tests.counting.test_conversions import convert, refund
from tests.sites import ad

MONTHS = [f"2026-{number:02}" for number in range(7, 13)] + [f"2027-{n:02}" for n in range(1, 10)]


def cents(amount):
    return round(100 * amount)


class Publisher:
    """It owes nothing to the service's code: `owed` is what each campaign's terms say, in cents."""

    def __init__(self, site, clock, seed):
        self.site, self.clock, self.rng, self._numbers = site, clock, Random(seed), count()
        self.terms, self.served, self.owed, self.credited = {}, set(), Counter(), Counter()
        self.names = {"a": "Acme", "b": "Bolt", "c": "Crow"}
        self.owners, self.moved = {}, set()
        self.tokens, self.orders, self.finals = [], [], {}
        self.refusals = 0

    @property
    def today(self):
        return datetime.fromtimestamp(self.clock(), UTC).date()

    def flight(self):
        starts = self.today + timedelta(self.rng.randint(-45, 10))
        return {"starts": str(starts), "ends": str(starts + timedelta(self.rng.randint(25, 70)))}

    def price(self):
        field = self.rng.choice(["cpc", "cpm", "cpa"])
        return {field: self.rng.randint(1, 900) * (1000 if field == "cpm" else 1) / 100}

    def book(self):
        id, owner = f"c{next(self._numbers)}", self.rng.choice("abc")
        fee = {"fee": self.rng.randint(100, 200_000) / 100, "share": 1, **self.flight()}
        terms = fee if self.rng.random() < 0.5 else self.price()
        name = self.rng.choice([str, str.upper, str.lower])(self.names[owner])
        self.terms[id] = self.site.book(id, [ad("a")], slots=[id], advertiser=name, **terms)
        self.owners[id] = owner

    def edit(self):
        id = self.rng.choice(list(self.terms))
        if self.terms[id]["fee"]:
            flight = self.flight()
            edits = [
                flight,
                {"ends": flight["ends"]},
                {"fee": self.rng.randint(100, 200_000) / 100},
            ]
        else:
            edits = [dict.fromkeys(["cpc", "cpm", "cpa"]) | self.price()]
        edits += (
            {"status": self.rng.choice(["active", "active", "paused"])},
            {"name": str(self.today)},
        )
        answer = self.site.admin.patch(f"/admin/campaigns/{id}", json=self.rng.choice(edits))
        assert answer.status_code in (200, 422)
        self.refusals += "renew" in answer.text and answer.status_code == 422
        self.terms[id] = self.site.get(f"campaigns/{id}")

    def move(self):
        id, owner = self.rng.choice(list(self.terms)), self.rng.choice("abc")
        body = {"advertiser": self.names[owner]}
        self.site.admin.patch(f"/admin/campaigns/{id}", json=body).raise_for_status()
        self.moved |= {id} if owner != self.owners[id] else set()
        self.owners[id] = owner

    def rename(self):
        owner, name = self.rng.choice("abc"), f"Firm {next(self._numbers)}"
        path = f"/admin/advertisers/{self.names[owner]}"
        self.site.admin.patch(path, json={"name": name}).raise_for_status()
        self.names[owner] = name

    def renew(self):
        old, id = self.rng.choice(list(self.terms)), f"c{next(self._numbers)}"
        body = {"id": id, "slots": [id], **self.flight()}
        answer = self.site.admin.post(f"/admin/campaigns/{old}/renew", json=body)
        self.terms[id], self.owners[id] = answer.raise_for_status().json(), self.owners[old]

    def credit(self):
        id, amount = self.rng.choice(list(self.terms)), self.rng.randint(1, 5000)
        body = {"id": f"n{next(self._numbers)}", "campaign_id": id, "amount": amount / 100}
        for _ in range(2):
            self.site.admin.post(
                "/admin/credits", json=body | {"reason": "Sorry"}
            ).raise_for_status()
        self.credited[id] += amount

    def visit(self):
        slots = self.rng.sample(list(self.terms), min(len(self.terms), 8))
        for served in filter(None, self.site.page(*slots)):
            id = served["campaign_id"]
            self.served.add(id)
            self.owed[id] += cents((self.terms[id]["cpm"] or 0) / 1000)
            self.tokens.append((served["token"], id, self.terms[id]))

    def click(self):
        for token, id, terms in self.tokens[-4:]:
            if self.site.feedback(token).json().get("status") == "counted":
                self.owed[id] += cents(terms["cpc"] or 0)

    def order(self):
        for token, id, terms in [each for each in self.tokens if each[2]["cpa"]][-12::3]:
            if convert(self.site, token, id=(order := next(self._numbers)), value=9).is_success:
                self.owed[id] += cents(terms["cpa"])
                self.orders.append((token, order, id, cents(terms["cpa"])))

    def refund(self):
        for token, order, id, charge in self.rng.sample(self.orders, min(len(self.orders), 2)):
            if refund(self.site, token, order).json().get("status") == "counted":
                self.owed[id] -= charge

    def read(self):
        """An advertiser's new name is all that may change in a final statement."""
        owners = {name.lower(): owner for owner, name in self.names.items()}
        statements = {}
        for month in (each for each in MONTHS if date.fromisoformat(f"{each}-01") <= self.today):
            statement = self.site.get("statement", month=month)
            lines = [
                line | {"advertiser": owners[line["advertiser"].lower()]}
                for line in statement["lines"]
            ]
            lines.sort(key=lambda line: line["advertiser"])
            statements[month] = kept = statement | {"lines": lines, "subtotals": None}
            if statement["final"] or month in self.finals:
                assert self.finals.setdefault(month, kept) == kept
        return statements


@pytest.mark.parametrize("seed", range(3))
def test_final_statements_stay_and_add_up_to_the_terms(site, clock, seed, monkeypatch):
    site.app.server.planning.enabled = False
    monkeypatch.setattr("adbandit.decision.feed.LONGEST_WAIT", 0)
    clock.set("2026-10-20T00:00Z")
    publisher = Publisher(site, clock, seed)
    for _ in range(12):
        publisher.book()
    weights = {"book": 2, "edit": 8, "move": 0.5, "rename": 1, "renew": 2, "credit": 1, "visit": 8}
    weights |= {"click": 4, "order": 4, "refund": 3, "read": 1}
    for action in publisher.rng.choices([*weights], [*weights.values()], k=260):
        getattr(publisher, action)()
        clock.advance(publisher.rng.expovariate(1 / 40_000))
    clock.set("2027-09-20T00:00Z")

    lines = [line for each in publisher.read().values() for line in each["lines"]]
    billed, to_owner = Counter(), Counter()
    for line in lines:
        billed[line["campaign_id"]] += cents(line["spend"])
        to_owner[line["campaign_id"], line["advertiser"]] += cents(line["spend"])
    reported = {row["campaign_id"]: cents(row["spend"]) for row in site.get("report")["rows"]}
    for id, terms in publisher.terms.items():
        owed = publisher.owed[id] + cents(terms["fee"] or 0) * (id in publisher.served)
        assert (billed[id], reported.get(id, 0)) == (owed - publisher.credited[id], owed), id
        assert id in publisher.moved or to_owner[id, publisher.owners[id]] == billed[id]
    for owner, name in publisher.names.items():
        totals = [site.get("statement", advertiser=name, month=m)["total"]["spend"] for m in MONTHS]
        own = (line["spend"] for line in lines if line["advertiser"] == owner)
        assert sum(map(cents, totals)) == sum(map(cents, own))
    assert publisher.refusals
    assert any(line["for_month"] for line in lines)
