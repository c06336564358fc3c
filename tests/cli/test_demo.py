import os
import pty
import re
import signal
import socket
from functools import partial
from subprocess import PIPE

import httpx

from adbandit.cli.showcase.samples import DAYS_PAST, GOAL, SECTIONS, SHOPS, SPONSORS
from tests.cli.commands import running
from tests.servers import wait_until
from tests.sites import adbandit, environment


def read_until(terminal, words):
    seen = b""
    while words.encode() not in seen:
        seen += os.read(terminal, 65_536)
    return re.sub(r"\x1b\[[\d;?]*\w", "", seen.decode())


def test_in_a_pipe_it_ends_with_each_sponsor_where_it_does_best(own_redis, tmp_path):
    result = adbandit("demo", "--port", 0, redis_url=own_redis.url, data_dir=tmp_path / "data")
    assert (result.returncode, result.stderr) == (0, "")
    for shop in map(SHOPS.get, SPONSORS):
        line = re.search(rf"{shop.name}.*", result.stdout)[0]
        delivered, *sections, _, _ = map(float, re.findall(r"([\d.]+)%", line))
        assert 0 < delivered <= 100
        assert sections.index(max(sections)) == SECTIONS.index(shop.section)
    assert own_redis.call("DBSIZE") == 0
    assert not (tmp_path / "data").exists()


def test_in_a_terminal_its_links_work_until_ctrl_c_and_nothing_is_left(tmp_path):
    terminal, screen = pty.openpty()
    settings = environment() | {"TMPDIR": str(tmp_path), "TERM": "xterm"}
    with running("demo", "--port", 0, env=settings, stdout=screen, stderr=PIPE) as demo:
        os.close(screen)
        shown = read_until(terminal, "Ctrl-C")
        dashboard, page, docs = re.findall(r"http://\S+", shown)
        key = re.search(r"with the key (\w+)", shown)[1]
        with httpx.Client(base_url=page.removesuffix("/demo"), trust_env=False) as http:
            admin = {"authorization": f"Bearer {key}"}
            booked = http.get("/admin/campaigns", headers=admin)
            deal = partial(http.get, "/admin/campaigns/fernway", headers=admin)
            wait_until(lambda: deal().json()["expected_impressions"] == GOAL)
            report = partial(http.get, "/admin/report?by=day", headers=admin)
            month = report().json()
            assert len(month["rows"]) > DAYS_PAST
            assert 0.001 < month["total"]["ctr"] < 0.004
            wait_until(lambda: report().json()["total"]["views"] > month["total"]["views"])
            assert http.get("/admin/at-risk", headers=admin).json() == []
            ads = [ad for campaign in booked.json() for ad in campaign["ads"]]
            links = {ad[field] for ad in ads for field in ("url", "image_url")} - {None}
            assert {ad["size"] for ad in ads} == {"728x90", "320x50", "300x250", None}
            assert all(campaign["serving"] for campaign in booked.json() if campaign["cpm"])
            for link in dashboard, page, docs, *links:
                assert http.get(link, follow_redirects=True).status_code == 200, link
        demo.send_signal(signal.SIGINT)
        assert (demo.communicate()[1], demo.returncode) == ("", 0)
    os.close(terminal)
    assert not list(tmp_path.iterdir())


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = adbandit("demo", "--port", taken.getsockname()[1])
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "address already in use" in result.stderr
