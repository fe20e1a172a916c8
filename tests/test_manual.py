"""The manual's commands and code run, its tables are current, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from runner.core.registry import BUILT_IN
from runner.spec.experiment import load_sweep
from tests.reference_pages import refreshed
from tests.support import HITS, ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("results/*.md")),
    *sorted(ROOT.glob("docs/*.md")),
]
_BLOCK = re.compile(r"^```(yaml|python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    return [
        (language, text)
        for language, text in _BLOCK.findall(page.read_text("utf-8"))
        if re.match(r"# \w+\.(yaml|py)\n|axiomsweep |import runner", text)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, cli):
    for language, text in examples(page):
        if named := re.match(r"# (\S+)\n", text):
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(text, {})
        else:
            for line in text.splitlines():
                printed = cli(*shlex.split(line)[1:])
                assert printed.code == 0, f"{line}\n{printed.err}"


def test_the_contributors_example_adds_a_method(monkeypatch):
    load_sweep(HITS)
    monkeypatch.setattr(BUILT_IN, "methods", dict(BUILT_IN.methods))
    exec(_BLOCK.search((ROOT / "CONTRIBUTING.md").read_text("utf-8"))[2], {})
    sweep = load_sweep(HITS, {"seeding": "leftmost", "gap": 2})
    assert (sweep.measure.compute(list(sweep.cells([0])), range(3), 0).values["clusters_hit"] == 1).all()


@pytest.mark.parametrize(("page", "sample"), [("methods.md", "| `kmeans++` |"), ("api.md", "- `run(")])
def test_the_reference_pages_are_current(page, sample):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert sample in text
    assert refreshed(text) == text, "run python -m tests.reference_pages"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-")
                for each in re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            ]
