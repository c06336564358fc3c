"""The journey in the system's own Firefox and WebKit, which Playwright cannot drive."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.servers import wait_until
from tests.sites import KEY
from tests.web.publisher import png, slot
from tests.web.tools import require


@contextmanager
def firefox(request):
    options = webdriver.FirefoxOptions()
    options.binary_location = require(request, "firefox-esr", "firefox")
    options.add_argument("-headless")
    # Loopback only: no name but localhost.
    options.set_preference("network.dns.disabled", True)
    service = webdriver.FirefoxService(require(request, "geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit(request):
    program = require(request, "WebKitWebDriver")
    with _display(require(request, "Xvfb")) as display:
        environment = os.environ | {"DISPLAY": display, "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        service = webdriver.WebKitGTKService(program, env=environment)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
            yield driver


@contextmanager
def _display(xvfb):
    """WebKit has no headless mode."""
    command = [xvfb, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x1024x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


@pytest.fixture(params=[firefox, webkit])
def driver(request, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with request.param(request) as driver:
        driver.implicitly_wait(30)
        yield driver


# Selenium's own WebKit driver makes a call that Selenium has deprecated.
@pytest.mark.filterwarnings("ignore:setting remote_server_addr")
def test_a_banner_is_uploaded_seen_clicked_and_counted(driver, site, publisher, tmp_path):
    def find(selector):
        return driver.find_element(By.CSS_SELECTOR, selector)

    def displayed(path):
        element = driver.find_element(By.XPATH, path)
        wait_until(element.is_displayed)
        return element

    def field(label):
        return displayed(f"//*[@id = //label[. = '{label}']/@for]")

    def press(name):
        displayed(f"//*[self::a or self::button][. = '{name}']").click()

    file = tmp_path / "spring.png"
    file.write_bytes(png("728x90"))
    driver.get(f"{site.url}/dashboard")
    field("Admin key").send_keys(KEY, Keys.ENTER)
    press("Create your first campaign")
    for label, text in (("Name", "Acme"), ("Title", "Sale"), ("Link", f"{publisher.url}/spring")):
        field(label).send_keys(text)
    find("[type=file]").send_keys(str(file))
    find(".preview .adbandit-banner")
    press("Create campaign")
    displayed("//*[contains(text(), 'Ready to serve.')]")

    driver.get(publisher.publish('<p class="fold"></p>', slot(content="Own content")))
    below = find("[data-adbandit-slot]")
    wait_until(lambda: driver.execute_script("return Boolean(window.adbandit)"))
    assert site.counts() == (0, 0, 0)
    driver.execute_script("arguments[0].scrollIntoView()", below)
    banner = find(".adbandit-banner")
    driver.execute_script("arguments[0].scrollIntoView()", banner)
    wait_until(lambda: site.counts() == (1, 1, 0))
    for element in (banner, find(".adbandit-image")):
        assert (element.rect["width"], element.rect["height"]) == (728, 90)
    assert "Own content" not in driver.execute_script("return document.body.innerText")
    banner.click()
    wait_until(lambda: driver.current_url == f"{publisher.url}/spring")
    assert site.counts() == (1, 1, 1)
