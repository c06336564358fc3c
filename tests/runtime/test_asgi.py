"""`adbandit.asgi:app` under a user's own uvicorn."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from adbandit.runtime.throwaway import environment
from tests.servers import free_port, is_listening, wait_until
from tests.sites import Site

UVICORN = [sys.executable, "-m", "uvicorn", "adbandit.asgi:app", "--log-level", "warning"]


@pytest.fixture
def uvicorn(defaults):
    with ExitStack() as stack:

        def start(*options, **settings):
            port = free_port()
            command, env = [*UVICORN, "--port", str(port), *options], defaults | settings
            process = stack.enter_context(subprocess.Popen(command, env=environment(**env)))
            stack.callback(process.terminate)
            site = Site(f"http://127.0.0.1:{port}", keep_alive=False)
            stack.callback(site.close)
            wait_until(lambda: is_listening(port), timeout=120)
            return site, process

        yield start


def test_its_workers_share_a_private_redis_that_stops_with_them(uvicorn, defaults):
    site, process = uvicorn("--workers", "2", redis_url=None)
    wait_until(site.health, timeout=120)
    site.book()
    assert [site.click(site.select()["token"]) for _ in range(10)] == ["counted"] * 10
    assert site.counts() == (10, 0, 10)
    process.terminate()
    process.wait()
    assert not (defaults["data_dir"] / "redis" / "redis.sock").exists()


def test_under_a_root_path_links_carry_it_and_a_dropped_body_bills_nothing(uvicorn):
    site, _ = uvicorn("--root-path", "/ads")
    site.book()
    assert site.select()["click_url"].startswith(f"{site.url}/ads/click/")
    assert site.http.get("/docs/swagger-ui.css").status_code == 200
    offer = {"connection": "Upgrade", "upgrade": "h2c"}
    refusal = site.http.post("/select", json={"slot": "other"}, headers=offer)
    assert (refusal.status_code, site.counts()) == (400, (1, 0, 0))
    assert "--http h11" in refusal.json()["detail"]
    assert site.http.get("/select", headers=offer).json()["counted"]


def test_with_h11_a_request_that_offers_an_upgrade_keeps_its_body(uvicorn):
    site, _ = uvicorn("--http", "h11")
    site.book(slots=["top"])
    offer = {"connection": "Upgrade", "upgrade": "h2c"}
    assert site.http.post("/select", json={"slot": "top"}, headers=offer).json()["slot"] == "top"


def test_without_lifespan_events_it_says_that_it_needs_them(uvicorn):
    site, _ = uvicorn("--lifespan", "off")
    assert "--lifespan on" in site.http.get("/select").json()["detail"]


def test_a_wrong_setting_is_named_without_a_traceback(defaults):
    env = environment(**defaults, timezone="Mars/Olympus")
    result = subprocess.run([*UVICORN, "--port", "0"], env=env, capture_output=True, text=True)
    assert result.returncode != 0
    assert "ADBANDIT_TIMEZONE" in result.stderr
    assert "Traceback" not in result.stderr
