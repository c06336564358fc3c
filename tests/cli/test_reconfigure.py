from tests.sites import adbandit


def test_a_host_that_differs_is_refused_until_the_site_is_reconfigured(site, open_site, defaults):
    site.book()
    token = site.select()["token"]
    changed = {"timezone": "Europe/Paris", "click_window": 3600}
    refused = adbandit("serve", "--port", 0, **defaults | changed)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "ADBANDIT_TIMEZONE is Europe/Paris here, but this site uses UTC" in refused.stderr
    assert "adbandit reconfigure" in refused.stderr

    assert adbandit("reconfigure", **defaults | changed).stdout.splitlines()[:2] == [
        "ADBANDIT_TIMEZONE: UTC -> Europe/Paris",
        "ADBANDIT_CLICK_WINDOW: 86400 -> 3600",
    ]
    paris = open_site(**changed)
    assert (paris.click(token), paris.counts()) == ("counted", (1, 0, 1))
