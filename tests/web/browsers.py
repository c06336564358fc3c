"""Firefox and WebKit as the system has them, which Playwright cannot drive, through WebDriver."""

import os
import subprocess
from contextlib import contextmanager

from selenium import webdriver

from tests.web.tools import require


@contextmanager
def firefox(request):
    options = webdriver.FirefoxOptions()
    options.binary_location = require(request, "firefox-esr", "firefox")
    options.add_argument("-headless")
    # Loopback only: no proxy, and no name but localhost.
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.disabled", True)
    service = webdriver.FirefoxService(require(request, "geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@contextmanager
def webkit(request):
    program = require(request, "WebKitWebDriver")
    with _display(require(request, "Xvfb")) as display:
        environment = os.environ | {
            "DISPLAY": display,
            "no_proxy": "*",
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        }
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
