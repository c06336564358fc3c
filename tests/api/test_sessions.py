import pytest

from tests.sites import KEY, ad

CAMPAIGN = {"ads": [ad("a")]}


def sign_in(site, key=KEY, **headers):
    return site.http.post(
        "/admin/session", json={"key": key}, headers={"origin": site.url} | headers
    )


def status(site, session):
    headers = {"cookie": f"adbandit_session={session}"}
    return site.http.get("/admin/campaigns", headers=headers).status_code


def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_does_not_hold_the_key(site):
    cookie = sign_in(site).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert KEY not in cookie
    assert "Secure" not in cookie
    behind_tls = {"origin": "https://ads.example", "sec-fetch-site": "same-origin"}
    assert "Secure" in sign_in(site, **behind_tls).headers["set-cookie"]


@pytest.mark.parametrize("key", ["", "wrong", "ключ"])
def test_a_wrong_key_gets_no_cookie(site, key):
    answer = sign_in(site, key)
    assert (answer.status_code, "set-cookie" in answer.headers) == (401, False)


def test_a_session_holds_on_every_worker_until_it_expires(site, open_site, clock):
    session = sign_in(site).cookies["adbandit_session"]
    other = open_site()
    assert status(other, session) == 200
    clock.advance(12 * 3600 + 1)
    expiry, signature = session.split(".")
    for refused in (session, f"{int(expiry) + 3600}.{signature}", "", "1.2"):
        assert status(other, refused) == 401


def test_signing_out_ends_that_session_on_every_worker_and_no_other(site, open_site):
    other = open_site()
    colleague = sign_in(other).cookies["adbandit_session"]
    session = sign_in(site).cookies["adbandit_session"]
    assert site.http.get("/admin/session").status_code == 204

    for _ in range(2):
        assert site.http.delete("/admin/session", headers={"origin": site.url}).status_code == 204

    assert [status(site, session), status(other, session)] == [401, 401]
    assert site.http.get("/admin/session").status_code == 401
    assert status(site, colleague) == 200


def test_signing_in_again_ends_the_session_that_the_browser_drops(site):
    first, second = (sign_in(site).cookies["adbandit_session"] for _ in range(2))
    assert [status(site, first), status(site, second)] == [401, 200]


@pytest.mark.parametrize("changed", [{"admin_key": "new-key"}, {"namespace": "another-site"}])
def test_a_session_belongs_to_one_key_and_one_site(site, open_site, changed):
    assert status(open_site(**changed), sign_in(site).cookies["adbandit_session"]) == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"origin": "null"},
        {"origin": "https://elsewhere.example"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_a_write_from_anywhere_but_the_dashboard_is_refused(site, headers):
    sign_in(site)
    answers = [
        site.http.put("/admin/campaigns/acme", json=CAMPAIGN, headers=headers),
        site.http.post("/admin/apply", json={"campaigns": {"a": CAMPAIGN}}, headers=headers),
        site.http.post("/admin/session", json={"key": KEY}, headers=headers),
        site.http.delete("/admin/session", headers=headers),
    ]
    assert [answer.status_code for answer in answers] == [403] * 4
    assert site.get("campaigns") == []
    assert site.http.put(
        "/admin/campaigns/a", json=CAMPAIGN, headers={"origin": site.url}
    ).is_success
