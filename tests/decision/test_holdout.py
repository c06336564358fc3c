"""A slot's holdout, and the lift that is measured against it."""

from collections import Counter

import pytest

GREEDY = "epsilon-greedy:epsilon=0"


def test_the_holdout_rotates_evenly_and_the_probability_counts_both_ways(site):
    site.put("slots/default", {"policy": GREEDY, "holdout": 0.4})
    site.book(ads=["a", "b"])
    site.book("house", priority=-1)
    site.import_history(acme__a=(10**6, 90_000), acme__b=(10**6, 10_000))
    expected = {"a": pytest.approx(0.8), "b": pytest.approx(0.2)}

    answers = [site.select() for _ in range(200)]

    drawn = Counter((each["campaign_id"], each["ad_id"], each["holdout"]) for each in answers)
    assert drawn.keys() == {("acme", "a", False), ("acme", "a", True), ("acme", "b", True)}
    assert drawn["acme", "a", False] == pytest.approx(120, abs=25)
    assert all(each["probability"] == expected[each["ad_id"]] for each in answers)
    assert site.rows()["acme/b"]["probability"] == expected["b"]


@pytest.mark.parametrize("holdout", [-0.1, 0.51, 10, "0.1", True])
def test_a_holdout_is_at_most_half(site, holdout):
    response = site.admin.put("/admin/slots/default", json={"holdout": holdout})
    assert response.status_code == 422
    assert "holdout" in response.text
