"""The report, opened from its file in a real browser that has no network."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

import runner
from runner.analysis.pictures.series import MARKS
from runner.core.measure import State
from runner.cube.reading import with_manifest
from tests.analysis.conftest import NASTY
from tests.support import AXIOMSWEEP, HITS, until

OFFLINE = (
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1200,1400",
)
ONE_PANEL = "#x=gap&hue=seeding&at.n=60&at.size_ratio=10"
HELD = {"n": 60, "size_ratio": 10}


@pytest.fixture(scope="module")
def browser(need):
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in OFFLINE:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    """Return a function that shows a view. Loading is slow, so an open page only changes its address."""
    folder, pages = tmp_path_factory.mktemp("pages"), {}

    def show(cube, address="", **options):
        if id(cube) not in pages:
            pages[id(cube)] = Page(
                browser, cube, runner.report(cube, folder / f"{len(pages)}.html", **options)
            )
        page = pages[id(cube)]
        browser.get(page.path.as_uri() + (address or "#start"))
        page.wait()
        return page

    return show


class Page:
    def __init__(self, browser, cube, path):
        self.browser, self.cube, self.path, self.js = browser, cube, path, browser.execute_script

    def wait(self):
        is_drawn = """const chart = byId("chart");
            return chart.dataset.address === location.hash
                && byId("plot").layout.width === chart.clientWidth"""
        until(lambda: self.js(is_drawn) or self.assert_no_error(), 60)
        self.assert_no_error()

    def assert_no_error(self):
        assert [each for each in self.browser.get_log("browser") if each["level"] == "SEVERE"] == []

    def tick(self, name):
        self.browser.find_element("name", name).click()
        self.wait()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def point(self, x):
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **self.place(x)})
        return until(lambda: self.find("#readout").text, 10)

    def download(self, format, variable="hit"):
        behaviour = {"behavior": "allow", "downloadPath": str(Path.cwd())}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.js("byId(arguments[0]).click()", format)
        path = Path(f"{variable}.{format}")
        until(lambda: path.exists() and path.stat().st_size, 60)
        return path.rename(f"saved.{format}")

    def records(self):
        header, *rows = self.rows()
        return [dict(zip(header, row, strict=True)) for row in rows]

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def menu(self, name):
        return Select(self.browser.find_element("name", name))

    def choose(self, name, value):
        self.menu(name).select_by_value(value)
        self.wait()

    def traces(self, meta):
        return self.js("return byId('plot').data.filter((each) => each.meta === arguments[0])", meta)

    def axis(self, name):
        return self.js("return byId('plot').layout[arguments[0]]", name)

    def rows(self, table="numbers"):
        return self.js(
            "return [...byId(arguments[0]).rows].map((row) => [...row.cells].map((td) => td.textContent))",
            table,
        )

    def place(self, x):
        """Return where a length along x lies in the window, halfway up the first panel."""
        return self.js(
            """const chart = byId("plot"), { xaxis, yaxis } = chart._fullLayout;
            chart.scrollIntoView();
            const box = chart.getBoundingClientRect();
            return { x: box.left + xaxis._offset + xaxis.d2p(arguments[0]),
                     y: box.top + yaxis._offset + yaxis._length / 2 }""",
            x,
        )

    def assert_shows(self, held, variable="hit"):
        """The menus, the caption, the table and the curves all give what `show` does of one slice."""
        for name, label in held.items():
            assert self.menu(f"at.{name}").first_selected_option.text == str(label)
            assert f"{name} = {label}" in self.find("#caption").text
        header, *rows = self.rows()
        theirs, *printed = shown(self.cube, held, variable)
        assert [[row[header.index(title)] for title in theirs] for row in rows] == printed
        exact = json.loads(runner.show(self.cube, "json", sel=held))
        column = f"{variable}_rate" if f"{variable}_rate" in exact[0] else f"{variable}_mean"
        drawn = [
            (round(10**x, 9), y)
            for each in self.traces("estimate")
            for x, y in zip(each["x"], each["y"], strict=True)
        ]
        assert sorted(drawn) == sorted((row["gap"], row[column]) for row in exact)

    def assert_reads_out(self, held, gap):
        text = until(lambda: self.find("#readout").text, 10)
        assert text.startswith(f"gap = {gap}\n")
        for seeding, rate, interval, _ in shown(self.cube, held | {"gap": gap})[1:]:
            assert f"seeding = {seeding} hit rate: {rate} {interval}" in text


def shown(cube, sel, variable="hit"):
    lines = runner.show(cube, "markdown", sel=sel, variables=[variable]).replace("\\", "").splitlines()
    header, _, *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("| "))
    return [header, *rows]


def read(text):
    return [
        {name: float(each) if each[:1].isdigit() else each for name, each in row.items()}
        for row in csv.DictReader(io.StringIO(text))
    ]


def test_the_address_holds_the_view_through_back_and_reload(browser, visit, cubes):
    page = visit(cubes["hits"], ONE_PANEL)
    page.assert_shows(HELD)
    page.choose("at.size_ratio", "1")
    page.choose("variable", "clusters_hit")
    other = HELD | {"size_ratio": 1}
    for step in (lambda: None, browser.refresh, lambda: (browser.get("about:blank"), browser.back())):
        step()
        page.wait()
        page.assert_shows(other, "clusters_hit")
    for held in (other, HELD):
        browser.back()
        page.wait()
        page.assert_shows(held)


def test_the_keyboard_works_the_menus_and_reads_every_curve(browser, visit, cubes):
    page = visit(cubes["hits"], ONE_PANEL)

    def tab_to(name):
        until(
            lambda: (
                page.press(Keys.TAB)
                or page.js("let { name, id } = document.activeElement; return name || id") == name
            ),
            20,
        )

    page.find("h1").click()
    tab_to("at.size_ratio")
    page.press(Keys.UP)
    page.wait()
    assert browser.switch_to.active_element.get_attribute("name") == "at.size_ratio"
    tab_to("chart")
    held = HELD | {"size_ratio": 1}
    for key, gap in (Keys.RIGHT, 0.5), (Keys.RIGHT, 2), (Keys.END, 8), (Keys.LEFT, 2):
        page.press(key)
        page.assert_reads_out(held, gap)
    page.assert_shows(held)


def test_a_tap_reads_values_on_a_phone(browser, visit, cubes):
    phone = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    try:
        page = visit(cubes["hits"], ONE_PANEL)
        for gap in (2, 8):
            for kind, points in ("touchStart", [page.place(np.log10(gap))]), ("touchEnd", []):
                browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            until(lambda gap=gap: f"gap = {gap}" in page.find("#readout").text, 10)
            page.assert_reads_out(HELD, gap)
        page.assert_shows(HELD)
        assert page.js("return byId('numbers').scrollWidth <= byId('numbers').parentElement.clientWidth")
        page.choose("col", "size_ratio")
        assert page.js("return document.documentElement.scrollWidth") == 390
        assert page.axis("xaxis")["domain"] == page.axis("xaxis2")["domain"]  # one panel under the other
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})


def test_the_figure_and_the_numbers_download(visit, cubes):
    page = visit(cubes["hits"], ONE_PANEL)
    expected = read(runner.show(page.cube, "csv", sel=HELD, variables=["hit"]))
    rows = read(page.download("csv").read_text())
    assert [{name: row[name] for name in expected[0]} for row in rows] == expected
    assert "size_ratio = 10" in " ".join(ElementTree.parse(page.download("svg")).getroot().itertext())
    assert page.download("png").read_bytes().startswith(b"\x89PNG")
    page.assert_shows(HELD)


def test_one_minus_the_rate_is_read_out_tabled_and_saved_as_it_is_drawn(visit, cubes):
    page = visit(cubes["hits"], ONE_PANEL)
    page.tick("miss")
    cells = runner.table(page.cube, sel=HELD)
    saved = read(page.download("csv").read_text())
    assert [row["1-hit_rate"] for row in saved] == (1 - cells["hit_rate"]).tolist()
    assert [row["1-hit_hi"] for row in saved] == (1 - cells["hit_hi"]).tolist()
    assert saved[-2]["1-bound_ball"] == 1 - cells["bound_ball"].iloc[-2]
    tabled = [row["1 − hit rate"] for row in page.records()]
    assert list(map(float, tabled)) == pytest.approx((1 - cells["hit_rate"]).tolist(), abs=0.001)
    assert page.traces("estimate")[0]["y"] == (1 - cells["hit_rate"][::3]).tolist()
    assert f"seeding = uniform 1 − hit rate: {tabled[0]} [" in page.point(np.log10(0.5))


@pytest.mark.parametrize("options", [{"bounds": True}, {"bounds": False}, {"miss": True}])
def test_the_value_axis_is_that_of_the_figure(options, visit, cubes):
    held = HELD | {"seeding": "kmeans++"}
    address = {"x": "gap"} | {f"at.{name}": each for name, each in held.items()}
    page = visit(
        cubes["hits"], "#" + urlencode(address | {name: int(each) for name, each in options.items()})
    )
    limits = runner.plot(page.cube, sel=held, ax=Figure().subplots(), **options).axes[0].get_ylim()
    assert page.axis("yaxis")["range"] == pytest.approx(np.log10(limits) if "miss" in options else limits)


def test_a_heat_map_marks_the_zeros_that_its_colours_cannot_show(visit, cubes):
    page = visit(cubes["hits"], "#x=gap&y=seeding&at.n=60&at.size_ratio=1&miss=1")
    rates = runner.open_cube(page.cube)["hit_rate"].sel(n=60, size_ratio=1).transpose("seeding", "gap").values
    shades = np.array(page.traces("estimate")[0]["z"], float)
    np.testing.assert_allclose(10**shades, np.where(rates == 1, np.nan, 1 - rates))
    assert page.traces("marks")[0]["text"] == ["▽"] * (rates == 1).sum() != []
    assert "▽ ≤ 0" in page.find("#chart .legend").text


def test_every_cell_has_its_verdicts_and_those_that_refute_can_be_listed(visit, cubes):
    page = visit(cubes["hits"])
    assert all(part in page.find("body").text for part in ("leaves a cluster empty", "numba"))
    verdicts = runner.check(page.cube)["bound_uniform_published"].to_series()
    page.choose("rows", "cells that refute a bound")
    expected = [
        [str(n), f"{ratio:g}", f"{gap:g}", name]
        for n, ratio, gap, name in verdicts[verdicts == "refuted"].index
    ]
    assert expected and [row[:4] for row in page.rows()[1:]] == expected
    assert all(any(text.endswith(" refuted") for text in row) for row in page.rows()[1:])
    page.choose("rows", "every cell")
    saved = read(page.download("csv").read_text())
    assert [row["bound_uniform_published_verdict"] for row in saved] == verdicts.tolist()


def test_methods_follow_the_variable_and_each_method_is_paired_with_the_leader(visit, cubes):
    page = visit(cubes["hits"], "#x=gap&hue=seeding&at.n=60&at.size_ratio=1")
    assert "Clopper–Pearson" in page.find("#methods").text
    gain = runner.difference(page.cube, "seeding", "greedy", "kmeans++", sel={"n": 60, "size_ratio": 1})
    behind = [row["behind the leading seeding"] for row in page.records()]
    assert behind[1::3] == [f"{row[1]} {row[2]}" for row in shown(gain, {}, "difference")[1:]]
    assert behind[2::3] == ["0 (best)"] * 3
    page.choose("variable", "clusters_hit")
    methods = page.find("#methods").text
    assert "mean clusters_hit" in methods and "Hoeffding" in methods and "Clopper" not in methods


def test_a_mark_that_all_curves_share_is_drawn_once_and_without_a_bound(visit, cubes):
    page = visit(cubes["hits"], "#x=gap&hue=seeding&at.n=3&at.size_ratio=1&log.gap=0")
    assert [each["x"] for each in page.traces("marks")] == [[0.5, 2, 8]]
    assert page.find("#chart .legend").text.splitlines()[3:] == ["⊘ infeasible"]


def test_each_status_has_a_mark_outside_the_scale_that_pointing_leaves_in_place(visit, unfinished, searched):
    assert len({each.glyph for each in MARKS.values()}) == len(MARKS)
    for cube, words, strips in (
        (unfinished, ["pending", "partial", "failed", "infeasible", "excluded"], 1),
        (searched, ["never", "always"], 2),
    ):
        page = visit(cube)
        picture = page.js("return byId('plot').innerHTML")
        page.point(1)
        page.find("#chart").click()
        page.press(Keys.END)
        assert page.find("#readout").text.startswith(("n = 50", "case = usual"))
        assert page.js("return byId('plot').innerHTML") == picture
        assert all(MARKS[word].glyph in page.find("#chart .cartesianlayer").text for word in words)
        assert all(f"{MARKS[word].glyph} {word}" in page.find("#chart .legend").text for word in words)
        assert {row["status"] for row in page.records()} >= set(words)
        bottom, top = page.axis("yaxis")["domain"]
        assert [each["y1"] <= bottom or each["y0"] >= top for each in page.axis("shapes")] == [True] * strips
    assert "Searched for gap from 0.5 to 16" in page.find("#caption").text


def test_a_caption_gives_only_the_held_groups_parameters_and_the_words_are_defined(visit, cubes):
    page = visit(cubes["sets"], "#x=shrink&at.dataset=iris")
    caption = page.find("#caption").text
    assert "data = sklearn:iris, k = 3" in caption and not any(
        f"{each} = " in caption for each in (" n", "dim", "gap")
    )
    page.choose("at.dataset", "blobs")
    assert "n = 60, k = 3, dim = 2, gap = 0," in page.find("#caption").text
    page.choose("hue", "dataset")
    assert "n = 60 (blobs), k = 3, dim = 2 (blobs)" in page.find("#caption").text
    assert "control" in page.find("#chart .legend").text
    assert runner.open_cube(page.cube)["control"].attrs["long_name"] in page.find("#words").text
    assert not any("behind" in title for title in page.rows()[0])  # data sets do not compete


def test_axes_are_to_scale_and_tiny_chances_stand_apart(visit, run):
    sweep = {"gap": [30000, 10, 20, 40]}
    cube = run({"measure": "seeding-miss", "seeds": 50, "sweep": sweep, "fixed": {"n": 20}})
    page = visit(cube)
    assert page.traces("estimate")[0]["x"] == pytest.approx(np.log10([10, 20, 40, 30000]))
    assert page.axis("xaxis")["ticktext"] == ["10", "20", "40", "30000"]
    assert page.axis("yaxis")["type"] == "log" and len(page.axis("yaxis")["tickvals"]) > 3
    assert page.axis("yaxis")["range"][0] < np.log10(cube["miss_mean"].min()) < -7
    page.tick("log.gap")
    assert page.traces("estimate")[0]["x"] == [10, 20, 40, 30000]


@pytest.fixture(scope="module")
def large(run, tmp_path_factory):
    """Its 24 cells at gap = 1 have failed, each with an error of its own."""
    sweep = {"case": {"all": {"n": list(range(20, 32))}}, "gap": list(range(1, 11)), "k": [2, 3]}
    figure = {"x": "n", "y": "gap", "variable": "clusters_hit"}
    experiment = {"measure": "seeding-hit", "seeds": 5, "sweep": sweep, "figure": figure}
    cube = run(experiment | {"exclude": [{"gap": 2, "k": 3}]}, tmp_path_factory.mktemp("large") / "cube.zarr")
    cube["state"].loc[{"gap": 1}] = State.FAILED
    cube["hit"].loc[{"gap": 1}] = cube["clusters_hit"].loc[{"gap": 1}] = np.nan
    cases = zip(cube["case"].values, range(20, 32), strict=True)
    return with_manifest(
        cube, failed_reasons={(case, 1, k): f"=Error {n}, {k}" for case, n in cases for k in (2, 3)}
    )


def test_the_experiments_view_and_many_curves(visit, large):
    page = visit(large)
    expected = large["clusters_hit"].mean("seed").transpose("k", "gap", "case")
    np.testing.assert_allclose(np.array([each["z"] for each in page.traces("estimate")], float), expected)
    lines = page.js("return byId('plot').data.filter((each) => each.type === 'contour')")
    assert lines[-1]["line"]["color"] == "black"  # on yellow
    page.choose("hue", "gap")
    assert len({each["line"]["color"] for each in page.traces("estimate")}) == 10


def test_each_cell_has_its_own_reason_in_the_readout_the_table_and_the_csv(visit, large):
    page = visit(large, "#x=gap&at.case=" + large["case"].values[4] + "&at.k=3&variable=hit")
    assert page.point(1).endswith("status: failed; reason: =Error 24, 3")
    assert [row["reason"] for row in page.records()[:3]] == [
        "=Error 24, 3",
        "the experiment's `exclude` covers it",
        "",
    ]
    page.choose("rows", "cells without a full result")
    saved = [row for row in read(page.download("csv").read_text()) if row["status"] == "failed"]
    assert [row["status_reason"] for row in saved] == [
        f"'=Error {n}, {k}" for n in range(20, 32) for k in (2, 3)
    ]


def test_with_many_panels_the_cursor_and_the_focus_stay_in_view_and_the_csv_has_all_pages(visit, large):
    page = visit(large, "#x=k&col=n&row=gap&page=5&variable=hit")
    assert "Page 5 of 5" in page.find("#caption").text and len(page.traces("estimate")) == 24
    assert len(read(page.download("csv").read_text())) == 240
    page.js("byId('chart').focus()")
    for key, place in (Keys.END, "gap = 10, n = 31, k = 3"), (Keys.HOME, "gap = 9, n = 20, k = 2"):
        page.press(key)
        assert page.find("#readout").text.startswith(place)
        assert page.js(
            """const [cursor, readout] = ["cursor", "readout"].map((id) => byId(id).getBoundingClientRect());
            return document.activeElement.id === "chart"
                && 0 <= cursor.top && cursor.bottom <= readout.top && readout.bottom <= innerHeight + 1"""
        )


def test_labels_stay_text(browser, visit, cubes):
    page = visit(cubes["nasty"], "#x=case&at.gap=1")  # an alert would make the driver raise
    assert "</title><script>alert(2)</script>" in page.find("h1").text
    assert [row["case"] for row in page.records()] == NASTY
    assert all(label in page.find("#chart").text for label in NASTY[1:])
    assert NASTY[0] in page.point(0)
    assert len(browser.find_elements("tag name", "script")) == 3


def test_a_condition_a_quantile_and_a_single_cell(visit, cubes):
    cell = runner.open_cube(cubes["kept"]).isel(gap=0, shrink=0)
    options = {"where": "ari < 1", "quantiles": [0.5]}
    page = visit(cell, "#variable=ari_q50", **options)
    assert page.traces("estimate")[0]["y"] == runner.table(cell, **options)["ari_q50"].tolist()
    assert "Only trials where ari < 1" in page.find("#caption").text


def test_a_report_is_written_under_a_limit_on_address_space(run):
    run(HITS)
    limited = ["bash", "-c", 'ulimit -v 8000000 && exec "$@"', "-", *AXIOMSWEEP]
    subprocess.run([*limited, "report", "cube.zarr", "-o", "a.html"], check=True, capture_output=True)
    assert Path("a.html").exists()
