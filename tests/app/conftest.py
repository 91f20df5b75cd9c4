import os
import shutil

import pytest
from selenium import webdriver

from tests.sinks.conftest import clip, start

__all__ = ["clip", "start"]


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, which can resolve no name but this computer's."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    flags = "headless disable-gpu disable-quic disable-component-update disable-dev-shm-usage"
    for flag in [*flags.split(), "disable-background-networking", "window-size=1300,1000"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as page:
        yield page
