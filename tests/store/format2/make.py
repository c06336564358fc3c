"""Makes the files beside it with the last build of format 2.

git worktree add CHECKOUT 5801c45  # and install it in CHECKOUT/.venv
python -m tests.store.format2.make CHECKOUT
"""

import json
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.servers import wait_until
from tests.sites import ad
from tests.store.releases import released_site

HERE = Path(__file__).parent
TODAY = datetime.now(UTC).date()
MONTHS = sorted({f"{TODAY - timedelta(days):%Y-%m}" for days in range(0, 80, 10)})


def serve_some_of_everything(site):
    flight = {"starts": str(TODAY - timedelta(70)), "ends": str(TODAY + timedelta(29))}
    site.put("slots/top", {"segments": ["sports"], "holdout": 0.3})
    site.put("slots/side", {"policy": "gradient", "goal": "conversions"})
    site.book("acme", [ad("a", title="Café 🎉"), "b"], slots=["top"], cpc=0.4, advertiser="Acme")
    site.book("flat", slots=["top"], fee=1000, share=0.25, advertiser="ACME", **flight)
    site.book("shop", ["a", "b"], slots=["side"], cpa=3, budget=300, advertiser="Shop")
    site.book("unnamed", slots=["foot"], cpa=2)
    deal = {"pacing": "even", "max_impressions": 10**6, "targeting": {"keywords": ["golf"]}}
    site.book("deal", slots=["side"], cpm=5, advertiser="Shop", **deal | flight)
    keys = {
        role: site.admin.post("/admin/keys", json={"name": role, "role": role} | more).json()["key"]
        for role, more in {"tracker": {}, "advertiser": {"advertiser": "Shop"}}.items()
    }
    links = []
    for number in range(24):
        context = {"segment": "sports", "keywords": ["golf"]} if number % 2 else {}
        for served in site.page("top", "side", "foot", **context):
            events, order = ["view", "click"][: number % 3], None
            for event in events:
                site.feedback(served["token"], event=event).raise_for_status()
            if served["campaign_id"] in ("shop", "unnamed") and number % 6 == 2:
                order = f"{served['slot']}-{number}"
                body = {"token": served["token"], "event": "conversion", "id": order, "value": 20}
                site.admin.post("/feedback", json=body).raise_for_status()
            links.append({"token": served["token"], "url": served["url"], "events": events})
            links[-1]["order"] = order
    wait_until(lambda: site.get("inventory")["history"]["requests"] == len(links))
    return {"keys": keys, "links": links}


def read_everything(site):
    decisions = site.admin.get("/admin/decisions?format=jsonl").text.splitlines()
    return {
        "report": site.get("report", by="day,ad,slot,segment"),
        "catalog": site.get("catalog"),
        "decisions": list(map(json.loads, decisions)),
        "statements": [
            site.get("statement", advertiser=name, month=month)
            for name in ("Acme", "ACME", "Shop")
            for month in MONTHS
        ],
    }


def main(checkout):
    with released_site(checkout, HERE / "site.backup") as (site, made):
        made |= serve_some_of_everything(site) | read_everything(site) | {"time": time.time()}
    (HERE / "site.json").write_text(json.dumps(made, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
