"""What must hold across workers, each a process of its own."""

from collections import Counter

from tests.sites import at_once


def test_caps_and_budgets_are_exact(serve):
    service = serve(workers=4)
    service.book("house", slots=["total", "daily", "money"], priority=-1)
    service.book("total", slots=["total"], max_impressions=10)
    service.book("daily", slots=["daily"], max_daily_impressions=37)
    service.book("money", slots=["money"], cpm=2, budget=0.1)

    for slot, expected in [("total", 10), ("daily", 37), ("money", 50)]:
        answers = at_once(lambda slot=slot: service.select(slot=slot), 200, threads=50)
        winners = Counter(answer["campaign_id"] for answer in answers)
        assert winners == {slot: expected, "house": 200 - expected}
        assert service.counts(slot) == (expected, 0, 0)
    assert service.stats("money")["spend"] == 0.1


def test_fifty_clicks_at_once_count_once_and_all_redirect(serve):
    service = serve(workers=2)
    service.book()
    link = service.select()["click_url"]
    answers = at_once(lambda: service.http.get(link), 50, threads=50)
    assert {answer.headers["location"] for answer in answers} == {"https://shop.example/a"}
    assert service.counts() == (1, 0, 1)
    assert service.stats()["uncounted"] == {"click": {"duplicate": 49}}


def test_an_edit_is_obeyed_at_once_by_another_worker(open_site):
    editor, other = open_site(), open_site()
    assert other.http.get("/select?slot=top").status_code == 404
    editor.put("slots/top", {})
    assert other.select(slot="top") is None
    for name in "abc":
        editor.book(ads=[name], slots=["top"])
        assert other.select(slot="top")["ad_id"] == name
        editor.book(ads=[name], slots=["top"], status="paused")
        assert other.select(slot="top") is None


def test_a_token_counts_on_a_worker_that_has_not_seen_its_ad(open_site):
    first, second = open_site(), open_site()
    first.book()
    token = first.select()["token"]
    assert [second.click(token), first.click(token)] == ["counted", "duplicate"]


def test_edits_at_the_same_time_are_all_kept(open_site):
    sites, names = [open_site(), open_site()], iter(range(40))
    at_once(lambda: sites[(n := next(names)) % 2].book(f"c{n}"), 40)
    assert len(sites[0].get("campaigns")) == 40


def test_a_new_secret_keeps_earlier_links_working(open_site):
    old = open_site(secret="first")
    old.book()
    earlier = old.select()["token"]
    new = open_site(secret="second")
    later = new.select()["token"]
    assert earlier.split("~")[1] != later.split("~")[1]
    assert [new.click(earlier), old.click(later)] == ["counted", "counted"]
