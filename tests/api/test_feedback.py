import pytest

from tests.sites import BROWSER, GOOGLEBOT, ad


@pytest.fixture
def token(site):
    site.book()
    return site.select()["token"]


def test_a_repeated_click_counts_once(site, token):
    assert [site.click(token), site.click(token)] == ["counted", "duplicate"]
    assert site.counts() == (1, 0, 1)


def test_a_view_and_a_click_are_counted_apart(site, token):
    answers = [site.view(token), site.click(token), site.view(token)]
    assert answers == ["counted", "counted", "duplicate"]
    assert site.counts() == (1, 1, 1)


def test_clicks_never_pass_impressions(site):
    site.book()
    tokens = [site.select()["token"] for _ in range(3)]
    for token in tokens * 10:
        site.click(token)
    made_up = [site.feedback(f"{tokens[0][:-2]}{n:02}x") for n in range(20)]

    assert {response.status_code for response in made_up} == {400}
    assert site.counts() == (3, 0, 3)
    assert site.get("stats")["uncounted"] == {"click": {"duplicate": 27, "forged": 20}}


def test_a_beacon_is_json_though_sent_as_text(site, token):
    beacon = f'{{"token": "{token}", "event": "view"}}'
    response = site.http.post("/feedback", content=beacon, headers={"content-type": "text/plain"})
    assert response.json() == {"status": "counted"}


@pytest.mark.parametrize("fields", [{"clicked": False}, {"event": "skip"}, {"event": None}])
def test_anything_else_is_never_taken_for_a_click(site, token, fields):
    response = site.feedback(token, **fields)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{next(iter(fields))}: ")
    assert site.counts() == (1, 0, 0)


def test_a_token_expires_with_the_click_window_but_its_link_works(site, clock):
    clock.set("2026-03-01T12:00Z")
    site.book()
    in_time, late = site.select(), site.select()

    clock.advance(86_400)
    assert site.click(in_time["token"]) == "counted"
    clock.advance(1)
    assert site.feedback(late["token"]).status_code == 410
    assert site.http.get(late["click_url"]).headers["location"] == late["url"]
    assert site.counts() == (2, 0, 1)


def test_another_sites_token_is_forged(open_site, token):
    other = open_site(namespace="other")
    other.book()
    assert other.feedback(token).status_code == 400


def test_scanners_do_not_use_up_a_link(site, token):
    link = f"/click/{token}"
    assert site.http.head(link).status_code == 302
    assert site.http.get(link, headers={"sec-purpose": "prefetch;prerender"}).status_code == 503
    assert site.http.get(link, headers={"user-agent": GOOGLEBOT}).status_code == 302
    assert site.feedback(token, user_agent=GOOGLEBOT).json() == {
        "status": "ignored",
        "reason": "crawler",
    }
    assert site.counts() == (1, 0, 0)

    assert site.http.get(link, headers={"user-agent": BROWSER}).status_code == 302
    assert site.counts() == (1, 0, 1)
    assert site.stats()["uncounted"] == {"click": {"crawler": 2, "head": 1, "prefetch": 1}}


def test_a_link_opens_the_ad_as_it_was_served(site, open_site, token):
    site.book(ads=["replacement"])
    response = open_site().http.get(f"/click/{token}?url=https://elsewhere.example")
    assert (response.status_code, response.headers["location"]) == (302, "https://shop.example/a")
    removed = site.rows()["acme/a"]
    assert (removed["clicks"], removed["removed"], removed["probability"]) == (1, True, 0)


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("https://shop.example/p?a=1&a=2&e=&q=x%20y+z#top",) * 2,
        ("https://Shop.example",) * 2,
        ("https://bücher.example/ä", "https://xn--bcher-kva.example/%C3%A4"),
        ("https://shop.example/a b?c=é", "https://shop.example/a%20b?c=%C3%A9"),
    ],
)
def test_a_link_survives_being_read_and_saved(site, url, location):
    site.book(ads=[ad("a", url=url, title="夏季特卖 🎉")])
    for _ in range(3):
        site.put("campaigns/acme", site.get("campaigns/acme"))
    answer = site.select()
    assert (answer["url"], answer["title"]) == (url, "夏季特卖 🎉")
    assert site.http.get(answer["click_url"]).headers["location"] == location
