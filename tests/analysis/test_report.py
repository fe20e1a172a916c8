"""The report, in a real browser."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select

import runner
from tests.analysis.conftest import NASTY
from tests.support import until

OFFLINE = (
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,1400",
)


@pytest.fixture(scope="module")
def browser(need):
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in OFFLINE:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def points(browser):
    found = browser.find_elements("css selector", ".mark-symbol.role-mark path")
    return sorted(found, key=lambda point: point.location["x"])


def opened(browser, cube):
    browser.get(runner.report(cube, "page.html").absolute().as_uri())
    until(lambda: points(browser), 30)
    assert [each for each in browser.get_log("browser") if each["level"] == "SEVERE"] == []
    return browser.find_element("tag name", "body").text


def hovered(browser, point):
    webdriver.ActionChains(browser).move_to_element(point).perform()
    return until(lambda: browser.find_element("id", "vg-tooltip-element").text, 10)


def test_a_reader_picks_axes_and_slices_and_hovers_for_values(browser, cubes):
    text = opened(browser, cubes["hits"])
    assert all(
        part in text
        for part in ("leaves a cluster empty", "bound_uniform_published", "Clopper–Pearson", "numba")
    )
    assert len(points(browser)) == 9
    for menu, choice in {
        "along": "size_ratio",
        "colour": "none",
        "slice2": "2",
        "slice3": "kmeans++",
    }.items():
        Select(browser.find_element("name", menu)).select_by_visible_text(choice)
    until(lambda: len(points(browser)) == 2, 10)
    rate = runner.open_cube(cubes["hits"])["hit_rate"].sel(n=60, size_ratio=10, gap=2, seeding="kmeans++")
    assert f"estimate {float(rate):.5g}" in hovered(browser, points(browser)[1])


def test_labels_stay_text(browser, cubes):
    text = opened(browser, cubes["nasty"])  # an alert would make the driver raise
    assert all(label in text for label in [*NASTY[1:], "</title><script>alert(2)</script>"])
    Select(browser.find_element("name", "colour")).select_by_visible_text("none")
    Select(browser.find_element("name", "along")).select_by_visible_text("case")
    until(lambda: len(points(browser)) == 5, 10)
    assert NASTY[0] in hovered(browser, points(browser)[0])
    assert len(browser.find_elements("tag name", "script")) == 2


def test_control_is_drawn_and_a_single_cell_works(browser, cubes):
    assert "control" in opened(browser, cubes["kept"]).partition("Hover")[0]
    opened(browser, runner.open_cube(cubes["kept"]).isel(gap=0, shrink=0))
    assert len(points(browser)) == 1
