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


def visit(browser, path, width, height=740):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get(path.as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


def box(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)


# Text that runs out of its own box or off the screen, other than inside something that scrolls.
CUT_OFF = """return [...document.querySelectorAll('main *, body > *')].filter(one =>
    !one.closest('.scroll, nav, svg') && (one.getBoundingClientRect().right > innerWidth + 1
    || (one.clientWidth && one.scrollWidth > one.clientWidth + 1))).map(one => one.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_fits_and_loads_offline(browser, demo, width):
    visit(browser, demo.paths["html"], width)
    assert browser.execute_script(CUT_OFF) == []
    images = browser.execute_script(
        "return [...document.images].map(image => [image.naturalWidth, image.alt, image.width])"
    )
    assert len(images) > 10 and all(natural and alt and shown > 300 for natural, alt, shown in images)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    dead = "return [...document.links].filter(link => link.hash && !document.querySelector(link.hash)).map(String)"
    assert browser.execute_script(dead) == []


@pytest.mark.parametrize("width", [1280, 360])
def test_each_finding_and_tile_leads_to_its_evidence(browser, demo, width):
    visit(browser, demo.paths["html"], width)
    reached = {}
    for link in browser.find_elements("css selector", "#summary .finding a, #summary .tile a"):
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
        link.click()
        assert 0 <= box(browser, ":target > h3")["top"] < 150
        assert browser.find_elements("css selector", ":target figure")
        reached[link.text.rstrip(".")] = browser.execute_script("return location.hash")
    assert reached == {
        "Delinquency in channel broker": "#causes",
        "Calibration of champion": "#calibration",
        "Drift in Debt to income": "#stability",
        "Champion against challenger": "#challengers",
        "Overrides": "#overrides",
        "Approval rate": "#rates",
        "Booked amount": "#rates",
        "Delinquency rate": "#delinquency",
        "Forecast delinquency rate": "#forecast",
        "Today’s book, 30+ days late": "#book",
        "Newest vintage, early arrears": "#vintages",
        "AUROC, approved loans": "#ranking",
    }


def test_a_phone_opens_on_the_verdict_and_the_worst_finding(browser, demo):
    visit(browser, demo.paths["html"], 360)
    assert box(browser, ".verdict")["bottom"] < box(browser, ".finding")["bottom"] <= 740


@pytest.mark.parametrize("scrolled", [0, 9999])
def test_on_a_phone_tables_keep_their_first_column_and_status_in_view(browser, demo, scrolled):
    visit(browser, demo.paths["html"], 360)
    kept = browser.execute_script(
        """document.querySelectorAll('.scroll').forEach(one => one.scrollLeft = arguments[0]);
        return [...document.querySelectorAll('.scroll td:first-child, .scroll td:has(.status)')]
            .map(cell => cell.getBoundingClientRect()).map(box => box.left >= 0 && box.right <= innerWidth)""",
        scrolled,
    )
    assert len(kept) > 100 and all(kept)


def test_the_index_works_on_a_phone(browser, demo):
    visit(browser, demo.paths["html"].parent.parent / "index.html", 360)
    assert browser.execute_script(CUT_OFF) == [] and box(browser, "a")["bottom"] < 300
    assert "Delinquency in channel broker" in browser.find_element("css selector", ".period").text
    browser.find_element("css selector", "a").click()
    assert browser.current_url == demo.paths["html"].as_uri()
