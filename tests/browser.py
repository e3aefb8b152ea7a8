"""The `browser` fixture: headless Chromium, in which an error on the console fails the test.

    browser.get(url); browser.text("#cost"); browser.texts("td"); browser.wait_until(lambda: ...)

`browser.driver` is Selenium's.
"""

import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

PATIENCE = 60  # seconds; it only ends a test that hangs
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars
    --window-size=1280,900""".split()


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.get = driver.get

    def texts(self, selector):
        """In one step, as a live page may replace a node between two."""
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def errors(self):
        """Those since the last call."""
        return [line for line in self.driver.get_log("browser") if line["level"] == "SEVERE"]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, (self.errors(), self.text("body"))
            time.sleep(0.05)
        return value


@pytest.fixture(scope="session")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    """Name it after `weir`, so that the page closes before its server does."""
    page = Browser(chromium)
    yield page
    page.get("about:blank")
    assert page.errors() == []
