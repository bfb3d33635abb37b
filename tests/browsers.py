"""Chromium and Firefox behind one small page object. Neither may look up a name, so both stay on this machine."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from support import needs

DESK, PHONE = (1280, 800), (390, 844)


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    needs(path, f"{names[0]} on the PATH")
    return path


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = _program("chromium", "chromium-browser", "google-chrome"), True
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-component-update", "disable-quic"):
        options.add_argument(f"--{flag}")
    # Tests follow links faster than a browser lets a page do.
    options.add_argument("--disable-ipc-flooding-protection")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = _program("firefox-esr", "firefox"), True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("dom.navigation.navigationRateLimit.count", 0)
    options.set_preference("network.proxy.type", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver"), log_output=os.devnull))


class Tab:
    def __init__(self, driver, size=DESK):
        driver.switch_to.new_window("tab")
        self._driver, self._handle, self.size = driver, driver.current_window_handle, size
        # Chromium's BiDi side may hear of the tab a moment later.
        self.until(lambda: driver.browsing_context.get_tree(root=self._handle))
        driver.browsing_context.set_viewport(self._handle, {"width": size[0], "height": size[1]})

    @property
    def driver(self):
        if self._driver.current_window_handle != self._handle:
            self._driver.switch_to.window(self._handle)
        return self._driver

    def open(self, address):
        self.driver.get(address if isinstance(address, str) else address.as_uri())
        return self

    def js(self, body, *arguments):
        """Never to leave the page: chromedriver runs a script again if the page goes before the script returns."""
        return self.driver.execute_script(body, *arguments)

    def until(self, is_so):
        """While one page gives way to the next, a question to it may fail or get no answer."""
        return WebDriverWait(self.driver, 20, 0.02, [WebDriverException]).until(lambda _: is_so())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def texts(self, selector):
        """Letter for letter, even where folded away."""
        return self.js("return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def seen(self, selector="main"):
        return " ".join((self.js("return document.querySelector(arguments[0])?.innerText", selector) or "").split())

    def shows(self, words, selector="main"):
        self.until(lambda: words in self.seen(selector))

    def click(self, selector):
        self.js("arguments[0].scrollIntoView({block: 'center'})", found := self.one(selector))
        found.click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, 0).send_keys(*keys).perform()

    def fits(self):
        return self.js("return document.documentElement.scrollWidth <= innerWidth")

    def close(self):
        self.driver.close()
        self._driver.switch_to.window(self._driver.window_handles[0])
