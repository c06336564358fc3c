from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.sites import BROWSER, ad

READER = {"user-agent": BROWSER}


def banner(size):
    return ad(size, size=size, image_url=f"https://cdn.example/{size}.png")


def test_macros_are_filled_in_the_answer_and_at_the_click(site, clock):
    clock.set("2026-03-01T12:00Z")
    site.put("slots/top", {"segments": ["sports"]})
    query = (
        "c={campaign_id}&a={ad_id}&s={slot}&g={segment}&k={token}&t={timestamp}&u=[timestamp]"
        "&r={random}&b=%%CACHEBUSTER%%&other={keyword}{}&twice={slot}"
    )
    site.book(ads=[ad("a", url=f"https://shop.example/?{query}")], slots=["top"])
    answer = site.select(slot="top", segment="sports")
    clock.advance(5)
    clicked = site.http.get(answer["click_url"], headers=READER).headers["location"]

    numbers = set()
    for url, now in (answer["url"], "1772366400"), (clicked, "1772366405"):
        values = dict(parse_qsl(urlsplit(url).query))
        numbers |= {int(values.pop("r")), int(values.pop("b"))}
        assert values == {
            "c": "acme",
            "a": "a",
            "s": "top",
            "g": "sports",
            "k": answer["token"],
            "t": now,
            "u": now,
            "other": "{keyword}{}",
            "twice": "top",
        }
    assert len(numbers) == 2
    assert "&g=&" in site.select(slot="top", segment="undeclared")["url"]


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("mailto:a@b.example?subject=Re {ad_id}: é", "mailto:a@b.example?subject=Re%20a:%20%C3%A9"),
        ("tel:+1-555-0100", "tel:+1-555-0100"),
        ("tel:+49 (30) 1234 5678", "tel:+49%20(30)%201234%205678"),
    ],
)
def test_a_click_can_write_an_email_or_make_a_call(site, url, location):
    site.book(ads=[ad("a", url=url)])
    # httpx fails on a redirect that is not to the web, even one that it does not follow.
    with closing(HTTPConnection(urlsplit(site.url).netloc)) as connection:
        connection.request("GET", f"/click/{site.select()['token']}", headers=READER)
        assert connection.getresponse().headers["location"] == location
    assert site.counts() == (1, 0, 1)


def test_what_was_appended_to_a_click_link_is_ignored(site):
    site.book()
    endings = ["/", ".", "...", "&utm_source=x", "/?utm_source=x", ").", "%20", "%22%3E", "_"]
    for ending in endings:
        response = site.http.get(site.select()["click_url"] + ending, headers=READER)
        assert response.headers["location"] == "https://shop.example/a"
    assert site.counts() == (len(endings), 0, len(endings))


def test_a_script_that_opens_a_link_is_redirected_and_not_billed(site):
    site.book()
    link = site.select()["click_url"]
    headless = "Mozilla/5.0 (X11; Linux x86_64) HeadlessChrome/140.0.0.0 Safari/537.36"
    for agent in ("python-requests/2.32.3", "Wget/1.21.4", "", headless):
        assert site.http.get(link, headers={"user-agent": agent}).status_code == 302
    assert site.counts() == (1, 0, 0)
    site.http.get(link, headers=READER)
    assert site.counts() == (1, 0, 1)


def test_a_link_that_was_cut_short_gets_a_page_for_a_reader(site):
    site.book()
    link = site.select()["click_url"]
    for cut in (link[:-1], link[:-40], "/click/", "/click/<script>"):
        response = site.http.get(cut, headers=READER)
        assert (response.status_code, response.headers["content-type"][:9]) == (400, "text/html")
        assert "<h1>This link is incomplete</h1>" in response.text
        assert "script" not in response.text
    assert "token" in site.http.get(link[:-1], headers={"accept": "application/json"}).text
    assert site.counts() == (1, 0, 0)


def test_cache_busters_are_ignored(site):
    site.book(slots=["top"])
    for query in ("cb=1&slot=top", "slot=top&_=17&ord=%%CACHEBUSTER%%?", "ord&slot=top&cb=1&cb=2"):
        assert site.http.get(f"/select?{query}").json()["slot"] == "top"
    assert site.http.post("/select?cb=1", json={"slot": "top"}).is_success
    assert site.http.get("/select?slot=top&word=1").status_code == 422


def test_an_ads_text_and_data_reach_the_page_as_they_were_saved(site):
    fields = {"title": 'A "%s" \\ {0} </script> \u2028', "data": {"p": [1.5, None, True], "é": {}}}
    site.book(ads=[ad("a", url='https://shop.example/"{slot}\\', **fields)])
    [answer] = site.page("default")
    assert answer == answer | fields | {"url": 'https://shop.example/"default\\'}
    site.book(ads=[ad("a", data=0)])
    assert (site.select()["data"], site.select()["title"]) == (0, "Title a")


def test_each_slot_of_a_page_has_its_own_width(site):
    site.book(ads=[banner("728x90"), banner("320x50")], max_per_page=9)
    entries = [{"slot": "default", "width": width} for width in (360, 727.9, 728, 100)]
    ads = site.page(*entries, "default", {"slot": "default"}, width=400)
    sizes = [each and each["size"] for each in ads]
    assert sizes == ["320x50", "320x50", "728x90", None, "320x50", "320x50"]
    assert site.select(width="359.5")["size"] == "320x50"


@pytest.mark.parametrize(
    ("entry", "field"),
    [
        ({"slot": "a", "width": -1}, "slots.0.width"),
        ({"slot": "a", "height": 1}, "slots.0.height"),
        ({"width": 1}, "slots.0.slot"),
        (3, "slots.0"),
    ],
)
def test_a_bad_entry_of_a_page_is_named(site, entry, field):
    response = site.http.post("/select/page", json={"slots": [entry]})
    assert response.json()["problems"][0]["field"] == field
