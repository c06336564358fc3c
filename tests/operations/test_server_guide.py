"""The Caddyfile and the systemd unit of docs/server.md, with the real Caddy and systemd-analyze."""

import re
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.servers import free_port, wait_until
from tests.sites import BROWSER, GOOGLEBOT, KEY, ad
from tests.web.tools import ROOT, require

EXAMPLES = ROOT / "examples"
LOOPBACK_OPTIONS = """admin off
    default_bind 127.0.0.1
    local_certs
    skip_install_trust
    auto_https disable_redirects
    servers {
        protocols h1 h2  # HTTP/3 would need the UDP port, which free_port holds.
    }"""


def replaced(text, changes):
    for old, new in changes.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


class Caddy:
    """The example's Caddy, on loopback, with a certificate from its own authority."""

    def __init__(self, program, folder, stack):
        self.url = f"https://localhost:{free_port()}"
        self.authority = folder / "caddy/pki/authorities/local/root.crt"
        self.log = folder / "caddy.log"
        self._program, self._folder, self._stack = program, folder, stack

    def start(self, service, proxy_option):
        changes = {
            "admin off": LOOPBACK_OPTIONS,
            "partners.example.com": self.url,
            "127.0.0.1:8000": service.url.removeprefix("http://"),
            # A busy test machine may take longer to restart the service.
            "lb_try_duration 10s": f"lb_try_duration 50s\n{proxy_option}",
        }
        config = self._folder / "Caddyfile"
        config.write_text(replaced((EXAMPLES / "Caddyfile").read_text(), changes))
        folders = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self._folder))
        with self.log.open("w") as log:
            process = subprocess.Popen(
                [self._program, "run", "--config", config], env=folders, stdout=log, stderr=log
            )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)

        def answers():
            assert process.poll() is None, self.log.read_text()
            with suppress(OSError, httpx.TransportError), self._client("127.0.0.1") as client:
                return client.get("/readyz").is_success
            return False

        wait_until(answers)

    def visitor(self, address="127.0.0.2"):
        return self._stack.enter_context(self._client(address))

    def _client(self, address):
        trust = ssl.create_default_context(cafile=self.authority)
        return httpx.Client(
            base_url=self.url,
            transport=httpx.HTTPTransport(verify=trust, local_address=address),
            headers={"User-Agent": BROWSER},
            timeout=60,
        )


@pytest.fixture
def caddy(request, tmp_path):
    with ExitStack() as stack:
        yield Caddy(require(request, "caddy"), tmp_path, stack)


@pytest.fixture
def behind_caddy(caddy, open_site):
    """Start a service that trusts only Caddy, so other loopback addresses are visitors."""

    def start(proxy_option="", launch=open_site, **settings):
        service = launch(**{"public_url": caddy.url, "trusted_networks": "127.0.0.1"} | settings)
        service.book()
        caddy.start(service, proxy_option)
        return service

    return start


def click(visitor, forwarded_for=None):
    headers = (
        dict.fromkeys(["X-Forwarded-For", "X-Real-IP"], forwarded_for) if forwarded_for else {}
    )
    token = visitor.get("/select").json()["token"]
    return visitor.post("/feedback", json={"token": token}, headers=headers).status_code


def test_each_visitor_has_a_limit_that_no_header_of_theirs_lifts(caddy, behind_caddy):
    behind_caddy(clicks_per_hour=1)
    first, second = caddy.visitor("127.0.0.2"), caddy.visitor("127.0.0.3")
    assert [click(first), click(first), click(second)] == [200, 429, 200]
    assert click(first, forwarded_for="127.0.0.4") == 429


def test_a_declared_cdn_passes_on_its_visitors_addresses(caddy, behind_caddy):
    behind_caddy(
        "trusted_proxies 127.0.0.9", trusted_networks="127.0.0.1,127.0.0.9", clicks_per_hour=1
    )
    cdn = caddy.visitor("127.0.0.9")
    assert [click(cdn, f"127.0.0.{number}") for number in (2, 2, 3)] == [200, 429, 200]


def test_the_user_agent_gets_through(caddy, behind_caddy):
    behind_caddy()
    visitor = caddy.visitor()
    answers = [
        visitor.get("/select", headers={"User-Agent": each}) for each in (BROWSER, GOOGLEBOT)
    ]
    assert [answer.json()["counted"] for answer in answers] == [True, False]


@pytest.mark.parametrize("settings", [{}, {"public_url": None}], ids=["public URL", "forwarded"])
def test_a_click_link_is_https_and_counts(caddy, behind_caddy, settings):
    service, visitor = behind_caddy(**settings), caddy.visitor()
    link = visitor.get("/select").json()["click_url"]
    assert link.startswith(f"{caddy.url}/click/")
    assert visitor.get(link).headers["location"] == "https://shop.example/a"
    assert service.counts() == (1, 0, 1)


def test_the_dashboards_sign_in_gives_a_secure_session_that_can_write(caddy, behind_caddy):
    service, browser = behind_caddy(), caddy.visitor()
    browser.headers["Origin"] = caddy.url
    assert browser.get("/dashboard", follow_redirects=True).url.scheme == "https"
    assert browser.get("/admin/campaigns").status_code == 401

    cookie = browser.post("/admin/session", json={"key": KEY}).headers["set-cookie"]

    assert "Secure" in cookie.split("; ")
    assert browser.put("/admin/campaigns/new", json={"ads": [ad("a")]}).is_success
    assert {campaign["id"] for campaign in service.get("campaigns")} == {"acme", "new"}


@pytest.mark.parametrize(
    ("proxy_option", "faults"),
    [
        ("", []),
        ("header_up -X-Forwarded-For", ["A proxy drops the visitor's address"]),
        ("header_up User-Agent Proxy", ["A proxy replaces the visitor's user agent with 'Proxy'"]),
    ],
)
def test_the_doctor_passes_the_caddyfile_until_it_is_spoiled(
    caddy, behind_caddy, serve, monkeypatch, proxy_option, faults
):
    service = behind_caddy(proxy_option, serve, redis_url=None)
    monkeypatch.setenv("SSL_CERT_FILE", str(caddy.authority))
    done = service.run("doctor")
    assert re.findall(r"^FAULT +([^,]*)", done.stdout, re.MULTILINE) == faults
    assert done.returncode == len(faults), done.stderr


def test_caddy_logs_a_failed_request_without_its_visitor(caddy, behind_caddy, serve):
    service = behind_caddy(launch=serve)
    service.stop()
    # Caddy waits for a closed port, but fails at once if the connection is dropped.
    with (
        socket.create_server(("127.0.0.1", httpx.URL(service.url).port)) as port,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(caddy.visitor().post, "/feedback?page=private")
        port.accept()[0].close()
        assert answer.result().status_code == 502

    wait_until(lambda: '"status":502' in caddy.log.read_text())
    assert [
        each for each in ("127.0.0.2", "private", BROWSER) if each in caddy.log.read_text()
    ] == []


def test_a_request_waits_while_the_service_restarts(caddy, behind_caddy, serve):
    service = behind_caddy(launch=serve)
    service.stop()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(caddy.visitor().get, "/select")
        service.start()
        assert answer.result().json()["campaign_id"] == "acme"


def test_systemd_finds_no_fault_in_the_unit(request, tmp_path):
    unit = tmp_path / "adbandit.service"
    installed = {"/opt/adbandit/bin": str(Path(sys.executable).parent)}
    unit.write_text(replaced((EXAMPLES / unit.name).read_text(), installed))

    done = subprocess.run(
        [require(request, "systemd-analyze"), "verify", unit], capture_output=True, text=True
    )

    # A misspelled setting is only a warning, and the machine's own units may have some.
    assert [line for line in done.stderr.splitlines() if unit.name in line] == []
    assert done.returncode == 0, done.stderr
