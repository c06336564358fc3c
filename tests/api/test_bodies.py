import json
import threading
import tracemalloc

import pytest

from adbandit.api.admin import access
from tests.sites import ad

APPLY = "POST", "/admin/apply"


def campaigns(count, ads):
    return {"campaigns": {f"c{n}": {"ads": ads} for n in range(count)}}


def fields(count):
    return {f"k{n}": 0 for n in range(count)}


BODIES = {
    "6 MB of empty ads": (APPLY, lambda: campaigns(1000, [{}] * 2000), "too many values"),
    "fewer empty ads": (APPLY, lambda: campaigns(100, [{}] * 2000), "c0.ads.0.id: is required"),
    "unknown fields": (APPLY, lambda: campaigns(1, [fields(50)] * 2000), "ads.0.k0: there is no"),
    "bad lists": (APPLY, lambda: campaigns(1, [{"slots": [0] * 400}] * 2000), "slots.0: use up"),
    "too many campaigns": (APPLY, lambda: {"campaigns": fields(50_000)}, "2,000 entries"),
    "a long policy": (APPLY, lambda: {"slots": {"a": {"policy": "x" * 4 * 10**6}}}, "policy"),
    "a wide policy": (APPLY, lambda: {"slots": {"a": {"policy": fields(50_000)}}}, "policy"),
    "wide data": (APPLY, lambda: campaigns(1, [ad("a", data=[0] * 500_000)]), "ads.0.data"),
    "a patch": (("PATCH", "/admin/campaigns/acme"), lambda: {"ads": fields(50_000)}, "entries"),
    "history": (("PUT", "/admin/slots/default/history"), lambda: [{}] * 200_000, "entries"),
}


@pytest.mark.parametrize(("call", "make", "cause"), BODIES.values(), ids=BODIES)
def test_a_body_full_of_faults_gets_a_short_refusal_in_little_memory(site, call, make, cause):
    site.book()
    body = json.dumps(make(), separators=(",", ":")).encode()
    tracemalloc.start()
    try:
        response = site.admin.request(*call, content=body)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert len(response.content) < 20_000
    assert peak < 50 * 2**20


def test_ads_are_served_while_a_body_is_being_checked(site, monkeypatch):
    site.book()
    checking, served = threading.Event(), threading.Event()

    def slowly(body):
        checking.set()
        served.wait(20)
        return json.loads(body)

    monkeypatch.setattr(access, "parse_json", slowly)
    saving = threading.Thread(target=site.book, args=["other"])
    saving.start()
    assert checking.wait(20)
    assert site.select()["counted"]
    assert [each["id"] for each in site.get("campaigns")] == ["acme"]
    served.set()
    saving.join()
