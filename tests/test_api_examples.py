"""Every public name has an entry in docs/api.md, and an example in its docstring that gives what it shows."""

import doctest
import re
import shutil

import pytest

import runner
from runner.plugins.decorators import SESSION
from tests.support import ROOT

PAGE = (ROOT / "docs/api.md").read_text("utf-8")


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    """The experiment at the top of the page, and its cube."""
    folder = tmp_path_factory.mktemp("api")
    (folder / "hits.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    run(folder / "hits.yaml", folder / "results/hits.zarr")
    yield folder
    SESSION.clear()


@pytest.mark.parametrize("name", runner.__all__)
def test_the_example_gives_what_it_shows(name, folder):
    assert re.search(rf"\n- `{name}\b", PAGE), (
        "name it in docs/api.md, and run python -m tests.reference_pages"
    )
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    names = {"runner": runner, "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(getattr(runner, name).__doc__, names, name, None, 0)
    assert any(each.want for each in example.examples), "its docstring needs an example with a result"
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(
        example, out=report.append
    )
    assert not report, "".join(report)
