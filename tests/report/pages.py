"""Drives the page in headless Chromium."""
import os
import shutil

import pytest

from reports import square

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
waiting = pytest.importorskip("selenium.webdriver.support.wait")
Keys = webdriver.Keys


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *words, view="findings"):
        file = words[-1].with_name("page.html")
        square("-s", "-o", file, *words)
        self.browser.get("about:blank")  # a file of the same name would not be read again
        self.browser.get(f"{file.as_uri()}#{view}")
        return file

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return " ".join(self.find(selector).text.split())

    def rows(self, tree):
        return dict(
            self.browser.execute_script(
                "return [...document.querySelectorAll(arguments[0])].map((row) => "
                "[row.querySelector('.label').textContent, row.querySelector('.value').textContent])",
                f"#{tree}-tree .row",
            )
        )

    def click(self, tree, label, part="label"):
        self.browser.find_element(
            "xpath", f"//*[@id='{tree}-tree']//*[span='{label}']/span[contains(@class, '{part}')]"
        ).click()

    def go(self, action):
        """Does something that changes the address, and returns when the page has followed."""
        self.browser.execute_script(
            "window.followed = new Promise((done) => addEventListener('hashchange', () => done(), {once: true}))"
        )
        action()
        self.browser.execute_async_script("followed.then(arguments[0])")

    def until(self, condition):
        """For what happens outside the document, and so has no event to wait for."""
        return waiting.WebDriverWait(self.browser, 60, poll_frequency=0.02).until(lambda _: condition())

    def visit(self, address):
        self.go(lambda: self.browser.execute_script("location.hash = arguments[0]", address))

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        return self.browser.execute_script(script, selector)

    def selected(self, part="label"):
        """Of the selected rows in sight, from the metric tree on."""
        return self.texts(f".row[aria-selected=true] .{part}")

    def hover(self, selector, x, y):
        webdriver.ActionChains(self.browser, duration=0).move_to_element_with_offset(
            self.find(selector), x, y
        ).perform()
        return self.text("#tooltip")


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-sync",
        "disable-component-update",
        "disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton",  # half of a start
        "window-size=1300,900",
        *["no-sandbox"] * (os.geteuid() == 0),
    ):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(shutil.which("chromedriver")), options=options)
