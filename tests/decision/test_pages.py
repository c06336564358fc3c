"""A page is the unit of decision: it has one draw for the holdout, and one id in the log."""

import json

import pytest

from adbandit.decision.page import Decision

GREEDY = "epsilon-greedy:epsilon=0"


def held_out_site(site, **holdouts):
    for slot, holdout in holdouts.items():
        site.put(f"slots/{slot}", {"policy": GREEDY, "holdout": holdout})
        site.book(slot, ads=["good", "poor"], slots=[slot])
        history = {f"{slot}__good": (10**6, 90_000), f"{slot}__poor": (10**6, 10_000)}
        site.import_history(slot, **history)


def log(site):
    return list(map(json.loads, site.admin.get("/admin/decisions?format=jsonl").text.splitlines()))


def test_a_slot_is_held_out_when_the_pages_one_draw_is_below_its_holdout(site):
    held_out_site(site, top=0.5, side=0.5, foot=0.2)
    arms = {tuple(each["holdout"] for each in site.page("top", "side", "foot")) for _ in range(60)}
    assert arms == {(False, False, False), (True, True, False), (True, True, True)}


def test_the_calls_of_one_page_view_agree_on_every_worker(open_site):
    first, second = open_site(), open_site()
    held_out_site(first, top=0.5, side=0.5)
    views = [f"view{number}" for number in range(60)]
    top = [first.select(slot="top", page=view)["holdout"] for view in views]
    side = [second.page("side", page=view, shown=["top"])[0]["holdout"] for view in views]
    assert top == side
    assert 15 < sum(top) < 45


def test_another_site_draws_otherwise_for_the_same_page_views(open_site):
    def arms(site):
        held_out_site(site, top=0.5)
        return [site.select(slot="top", page=str(number))["holdout"] for number in range(40)]

    assert arms(open_site()) != arms(open_site(namespace="another-site"))


def test_only_a_pages_first_ad_counts_both_arms_in_its_probability(site):
    held_out_site(site, top=0.4, side=0.4)
    for number in range(30):
        first, later = site.page("top", "side")
        apart = site.select(slot="side", page=str(number), shown="top")
        alone = site.select(slot="side", shown="top")
        for each in first, alone:
            assert each["probability"] == pytest.approx(0.8 if each["ad_id"] == "good" else 0.2)
        for each in later, apart:
            assert each["probability"] == (0.5 if each["holdout"] else 1)


def test_an_ad_after_a_slot_that_was_drawn_empty_has_its_chance_given_the_pages_draw(site):
    held_out_site(site, side=0.4)
    site.put("slots/top", {"holdout": 0.4})
    site.book("sponsor", share=0.5, slots=["top"])
    pages = [site.page("top", "side") for _ in range(30)]
    after_none = {(ad["holdout"], ad["probability"]) for first, ad in pages if first is None}
    assert after_none == {(True, 0.5), (False, 1)}


def test_the_log_gives_a_pages_decisions_one_id_and_their_positions(site):
    site.book(slots=["top", "side"], max_per_page=9)
    site.page("nowhere", "top", "side", page="a secret value")
    site.page("top", "side")
    site.select(slot="side", page="a secret value")
    site.select(slot="side")
    rows = log(site)
    assert [row["position"] for row in rows] == [2, 3, 1, 2, 1, 1]
    ids = [row["page"] for row in rows]
    assert [ids.index(each) for each in ids] == [0, 0, 2, 2, 0, 5]
    assert "secret" not in str(rows)


def test_a_page_has_at_most_64_characters(site):
    site.book()
    assert site.select(page="é" * 64)
    response = site.http.get("/select", params={"page": "x" * 65})
    assert (response.status_code, response.json()["detail"][:4]) == (422, "page")


def test_one_ad_can_be_excluded(site):
    site.book(ads=["a", "b"])
    assert {site.select(exclude="acme/a,other/b")["ad_id"] for _ in range(10)} == {"b"}
    assert site.select(exclude="acme/a,acme/b") is None
    assert site.http.get("/select?exclude=acme/a/b").status_code == 422


def test_a_decision_cannot_be_changed():
    decision = Decision(*[None] * len(Decision.__annotations__))
    with pytest.raises(AttributeError):
        decision.probability = 1
