import pytest

from tests.servers import wait_until
from tests.sites import adbandit


def signing_key(site):
    return site.select()["token"].split("~")[1]


@pytest.mark.parametrize("secret", [None, "a secret of the operator's own"])
def test_links_in_flight_outlive_their_key(secret, open_site, defaults):
    site = open_site(secret=secret)
    site.book()
    token, old = site.select()["token"], signing_key(site)
    result = adbandit("rotate-secret", secret=secret, **defaults)
    new = signing_key(site)
    assert new != old
    assert result.stdout.startswith(f"Key {new} signs")
    assert ("ADBANDIT_SECRET" in result.stdout) == bool(secret)

    restarted = open_site(secret=secret)
    assert signing_key(restarted) == new
    assert [restarted.click(token), site.click(token)] == ["counted", "duplicate"]


def test_a_restore_does_not_bring_a_retired_key_back(site, defaults, tmp_path):
    site.book()
    adbandit("backup", tmp_path / "site.backup", **defaults).check_returncode()
    adbandit("rotate-secret", **defaults).check_returncode()
    new = signing_key(site)
    adbandit("restore", tmp_path / "site.backup", "--replace", **defaults).check_returncode()
    wait_until(lambda: site.select()["counted"])
    assert signing_key(site) == new


def test_a_mistyped_namespace_does_not_pass_for_a_rotation(defaults):
    result = adbandit("rotate-secret", **defaults)
    assert result.returncode == 1
    assert "check ADBANDIT_NAMESPACE" in result.stderr
