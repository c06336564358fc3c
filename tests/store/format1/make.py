"""Makes the files beside it with the last build of format 1.

git worktree add CHECKOUT 024684f  # and install it in CHECKOUT/.venv
python -m tests.store.format1.make CHECKOUT
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import redis

from tests.servers import RedisServer, free_port, wait_until
from tests.sites import GOOGLEBOT, KEY, Site, ad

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


def dump(url):
    keys = {}
    with redis.from_url(url) as client:
        for key in sorted(client.keys()):
            kind = client.type(key).decode()
            if kind == "hash":
                value = {k.decode(): v.decode() for k, v in sorted(client.hgetall(key).items())}
            elif kind == "string":
                value = client.get(key).hex()
            else:
                members = client.smembers(key) if kind == "set" else client.lrange(key, 0, -1)
                value = [member.decode() for member in members]
            keys[key.decode()] = {"type": kind, "ttl": client.ttl(key), "value": value}
    return keys


def main(checkout):
    command, port = checkout / ".venv/bin/adbandit", free_port()
    with tempfile.TemporaryDirectory() as directory, RedisServer(Path(directory)) as server:
        env = {"ADBANDIT_REDIS_URL": server.url, "ADBANDIT_ADMIN_KEY": KEY}
        site = Site(f"http://127.0.0.1:{port}")
        with subprocess.Popen([command, "serve", "--port", str(port)], env=env) as service:
            try:
                wait_until(site.health)
                links = serve_some_of_everything(site)
                report = site.get("report", by="day,ad,slot,segment")
            finally:
                service.terminate()
        subprocess.run([command, "backup", HERE / "site.backup"], env=env, check=True)
        made = {"time": time.time(), "links": links, "report": report, "redis": dump(server.url)}
    made["read_changes.lua"] = (checkout / "app/store/lua/read_changes.lua").read_text()
    (HERE / "site.json").write_text(json.dumps(made, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
