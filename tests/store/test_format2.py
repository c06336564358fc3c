"""Redis data, a backup and links that the last build of format 2 made."""

import json
from datetime import UTC, datetime
from math import inf
from pathlib import Path

import pytest

from tests.servers import wait_until
from tests.sites import adbandit
from tests.store.releases import load, unexpired

FILES = Path(__file__).parent / "format2"
OLD = json.loads((FILES / "site.json").read_text())


@pytest.fixture(params=["redis", "backup"])
def upgraded(request, shared_redis, defaults, clock, open_site, tmp_path):
    clock.set(datetime.fromtimestamp(OLD["time"] + 60, UTC).isoformat())
    if request.param == "redis":
        load(shared_redis, OLD["redis"], defaults["namespace"])
    else:
        restored = adbandit("restore", unexpired(FILES / "site.backup", tmp_path), **defaults)
        assert restored.returncode == 0, restored.stderr
    return open_site()


def assert_kept(new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        for name in old:
            assert_kept(new[name], old[name])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_kept(*pair)
    else:
        assert new == old


def test_it_opens_whole(upgraded):
    site = upgraded
    assert_kept(site.get("report", by="day,ad,slot,segment"), OLD["report"])
    assert_kept(site.get("catalog"), OLD["catalog"])
    for old in OLD["statements"]:
        assert_kept(site.get("statement", advertiser=old["advertiser"], month=old["month"]), old)
    log = site.admin.get("/admin/decisions?format=jsonl").text.splitlines()
    expected = [row | {"page": None, "position": None} for row in OLD["decisions"]]
    assert list(map(json.loads, log)) == expected

    tracker = {"Authorization": f"Bearer {OLD['keys']['tracker']}"}
    for link in OLD["links"]:
        for event in "view", "click":
            status = site.feedback(link["token"], event=event).json()["status"]
            assert status == ("duplicate" if event in link["events"] else "counted")
        assert site.http.get(f"/click/{link['token']}").headers["location"] == link["url"]
        if link["order"]:
            body = {"token": link["token"], "event": "conversion", "id": link["order"]}
            answer = site.http.post("/feedback", json=body, headers=tracker).json()
            assert answer == {"status": "duplicate"}

    wait_until(lambda: site.get("inventory")["history"]["requests"] == len(OLD["links"]))
    assert site.app.server.replica.catalog.bookings["deal"].promised == inf
    assert all(each["counted"] for each in site.page("top", "side", "foot"))
