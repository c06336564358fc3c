"""Makes the files beside it with the last build of format 1.

git worktree add CHECKOUT 024684f  # and install it in CHECKOUT/.venv
python -m tests.store.format1.make CHECKOUT
"""

import json
import sys
import time
from pathlib import Path

from tests.sites import GOOGLEBOT, ad
from tests.store.releases import released_site

HERE = Path(__file__).parent


def serve_some_of_everything(site):
    site.put("slots/top", {"segments": ["sports"], "policy": "gradient"})
    site.book("acme", [ad("a", title="Café 🎉"), "b"], slots=["top"], cpc=0.4, budget=50)
    site.book("capped", slots=["side"], cpm=2.5, max_impressions=9, ends="2999-01-01")
    site.book("mover", slots=["gone"])
    site.import_history("top", acme=(100, 3))
    links = []
    for number in range(6):
        for served in site.page("top", "side", "gone", segment="sports" if number % 2 else None):
            events = ["view", "click"][: number % 3]
            for event in events:
                site.feedback(served["token"], event=event).raise_for_status()
            links.append({"token": served["token"], "url": served["url"], "events": events})
    site.select(slot="top", user_agent=GOOGLEBOT)
    site.book("acme", [ad("a", url="https://shop.example/new")], slots=["top"], cpc=0.5, budget=50)
    site.book("mover")
    return links


def main(checkout):
    with released_site(checkout, HERE / "site.backup") as (site, made):
        made["links"] = serve_some_of_everything(site)
        made |= {"report": site.get("report", by="day,ad,slot,segment"), "time": time.time()}
    made["read_changes.lua"] = (checkout / "app/store/lua/read_changes.lua").read_text()
    (HERE / "site.json").write_text(json.dumps(made, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
