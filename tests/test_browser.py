"""The HTML report in a real Chromium, on a desktop and on a phone."""

import importlib.util
import os
import shutil

import pytest
from helpers import require


@pytest.fixture(scope="module")
def browser():
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    require(all(programs) and importlib.util.find_spec("selenium"), "Chromium, its driver and selenium")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "disable-background-networking",
        "disable-component-update",
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_fits_loads_offline_and_can_be_navigated(browser, demo, width):
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    )
    browser.get(demo.paths["html"].as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    images = browser.execute_script(
        "return [...document.images].map(image => [image.naturalWidth, image.alt, image.width])"
    )
    assert len(images) > 10 and all(natural and alt and shown > 300 for natural, alt, shown in images)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return [...document.links].every(link => document.querySelector(link.hash))")
    browser.find_element("css selector", "nav a[href='#findings']").click()
    assert (
        -1 <= browser.execute_script("return document.querySelector('#findings h2').getBoundingClientRect().top") < 150
    )
