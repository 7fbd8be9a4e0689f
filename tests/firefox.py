"""Firefox's tabs, with the little of Playwright's interface that the labelling tests use.

Playwright drives only its own build of Firefox, so this speaks Marionette.
"""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

KEYS = {"Backspace": "\ue003", "Enter": "\ue007"}


@contextmanager
def two_tabs(profile):
    if not (firefox := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("needs Firefox")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"marionette.port": port, "browser.download.folderList": 2}
    settings |= {"browser.download.dir": str(profile), "browser.download.alwaysOpenPanel": False}
    # It would look for updates and the like.
    settings |= {"network.dns.disabled": True, "network.proxy.type": 0}
    profile.mkdir()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in settings.items())
    (profile / "user.js").write_text("".join(lines))
    command = [firefox, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = marionette.Marionette("127.0.0.1", port=port)
            driver.start_session()
            yield [Tab(driver, driver.open("tab")["handle"], profile) for _ in range(2)]
        finally:
            process.kill()


class Tab:
    def __init__(self, driver, handle, downloads):
        self._driver, self._handle, self._downloads, self.keyboard = driver, handle, downloads, self

    @property
    def driver(self):
        self._driver.switch_to_window(self._handle)
        return self._driver

    def goto(self, address):
        self.driver.navigate(address)

    def reload(self):
        self.driver.refresh()

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text).perform()

    def press(self, key):
        self.type(KEYS.get(key, key))

    def download(self, selector, file):
        self.click(selector)
        saved, deadline = self._downloads / "labels.csv", time.monotonic() + 60
        while not (saved.exists() and saved.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.05)
        return saved.replace(file)
