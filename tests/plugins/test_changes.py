"""Whatever changes under a plug-in, one cube never holds two kinds of result."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

import runner
from runner.cube import provenance
from runner.measures.batched import BatchedMeasure
from runner.plugins import usage
from runner.plugins.decorators import SESSION
from runner.workflows import repeating
from tests.support import HITS, assert_same_cube, write

PLUGIN = """\
import collections, functools, os
import numpy as np
import pandas as pd
import runner
import helper, library

CONSTANT = {constant}

def adder(step):
    return lambda number: number + step

class Settings(dict):
    scale = {class_state}

    def times(self, number):
        return number * self.scale * self.own

settings = Settings()
settings.own = {attribute}
closure, bound = adder({closure}), settings.times
frame = pd.DataFrame(dict(a=[{frame}], b=[1.5])).astype(dict(b=["int", "float", "float32"][{dtype} % 3]))
counts = collections.defaultdict(functools.partial(int, {factory}))

@runner.measure("total")
def total(rng):
    number = rng.random()
    total = CONSTANT + bound(closure(number)) + frame.sum().sum() + counts["a"] + helper.VALUE
    total += float(os.environ["LEVEL"]) + float(open("level.txt").read())
    if number < 0.02:  # too rare for a sample of trials to notice
        total += library.VALUE + float(open(os.environ["RARE"]).read())
    return dict(total=total + np.random.random())
"""
IN_SOURCE = ("constant", "class_state", "attribute", "closure", "frame", "dtype", "factory")
KNOBS = (*IN_SOURCE, "module", "file", "rare file", "package", "environment")


class Study:
    """A plug-in, as a file or in the running program, with all that it depends on."""

    def __init__(self, is_file, monkeypatch):
        self.is_file, self.monkeypatch, self.values = is_file, monkeypatch, dict.fromkeys(KNOBS, 1)
        self.outside = Path("outside").absolute()
        (self.outside / "site-packages").mkdir(parents=True)
        monkeypatch.syspath_prepend(self.outside / "site-packages")
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        Path("far/down/study").mkdir(parents=True)
        self.enter("far/down/study")

    def enter(self, folder):
        self.monkeypatch.chdir(folder)
        self.monkeypatch.syspath_prepend(Path.cwd())

    def write(self, restyle=lambda source: source):
        values, packages = self.values, self.outside / "site-packages"
        Path("helper.py").write_text(restyle(f"VALUE = {values['module']}\n"))
        Path("level.txt").write_text(str(values["file"]))
        (self.outside / "rare.txt").write_text(str(values["rare file"]))
        (packages / "library.py").write_text(f"VALUE = {values['package']}\n")
        (record := packages / "the_library.dist-info").mkdir(exist_ok=True)
        (record / "METADATA").write_text(f"Name: the-library\nVersion: {values['package']}.0\n")
        (record / "RECORD").write_text("library.py,,\n")
        self.monkeypatch.setenv("LEVEL", str(values["environment"]))
        self.monkeypatch.setenv("RARE", str(self.outside / "rare.txt"))
        source = restyle(PLUGIN.format(**{name: values[name] for name in IN_SOURCE}))
        Path("mine.py").write_text(source)
        self.forget_modules()
        if not self.is_file:
            exec(source, {"__name__": "__main__"})
        return {"measure": "total", "seeds": 300, "plugins": ["mine.py"] if self.is_file else None}

    def forget_modules(self):
        for name in ("helper", "library"):
            sys.modules.pop(name, None)


@pytest.fixture(params=["file", "running program"])
def study(request, monkeypatch):
    study = Study(request.param == "file", monkeypatch)
    yield study
    study.forget_modules()
    SESSION.clear()


def test_each_random_change_is_refused_or_leaves_the_results_equal(study, run, monkeypatch):
    monkeypatch.setattr(repeating, "_SECONDS", 0)
    monkeypatch.setattr("runner.workflows.recomputing._ROUNDS", 2)
    rng, before = random.Random(study.is_file), run(study.write())
    for knob in rng.sample(KNOBS, len(KNOBS)):
        study.values[knob] = rng.randrange(2, 1000) * 3
        with pytest.raises(runner.IdentityError, match="for a new cube"):
            run(study.write(), seeds=rng.choice([300, 400]))
        study.values[knob] = 1
    assert_same_cube(run(study.write()), before)


def test_comments_layout_and_paths_are_accepted(study, run):
    whole = run(study.write(), "../whole.zarr", seeds=400)
    run(study.write())
    shutil.copytree(".", "../moved")
    shutil.move(study.outside / "rare.txt", "../rare.txt")
    study.enter("../moved")

    def restyled(source):
        source = source.replace(" = ", "  =  ").replace("(rng):", "(\n    rng,\n):\n    'Words.'")
        return "# A comment\n\n" + source.replace('"a"', "'a'")

    experiment = study.write(restyled)
    os.environ["RARE"] = str(Path("../rare.txt").resolve())
    grown = run(experiment, seeds=400)
    assert json.loads(grown.attrs["runs"])[-1]["computed"] == 100
    assert_same_cube(grown, whole)


NOISY = """\
import os, time
import numpy as np
import runner

@runner.measure("noisy")
def noisy(rng):
    with open("log.txt", "a+") as log:
        log.write("once more")
    number, rounding = rng.random(), 1 + float(os.environ.get("ROUNDING", 0))
    return {
        "double": number * rounding,
        "single": np.float32(number * (1 + (rounding - 1) * 1e7)),
        "residual": rounding - 1,
        "seconds": time.perf_counter(),
        "process": os.getpid(),
        "coin": np.random.default_rng().random() < 0.5,
        "size": len(open("log.txt").read()),
    }
"""


@pytest.mark.parametrize("keep", ["trials", "summaries"])
def test_rounding_and_what_never_repeats_do_not_block_and_do_not_hide_a_change(keep, run, monkeypatch):
    Path("noisy.py").write_text(NOISY)
    experiment = {"measure": "noisy", "seeds": 10, "plugins": "noisy.py", "keep": keep}
    run(experiment)
    monkeypatch.setenv("ROUNDING", "3e-14")
    assert run(experiment, seeds=20)["trials"] == 20
    monkeypatch.setenv("ROUNDING", "1e-6")
    with pytest.raises(runner.IdentityError, match="double is stored as"):
        run(experiment, seeds=20)


def test_a_threshold_search_and_a_merge_replay_too(client, run, monkeypatch):
    Path("coin.py").write_text(
        "import os, runner\n@runner.measure('coin')\ndef coin(rng, bias=0.5):\n"
        "    return {'heads': (rng.random() < bias) != ('FLIPPED' in os.environ)}\n"
    )
    find = {"parameter": "bias", "between": [0.1, 0.9], "rate": 0.5, "precision": 0.5}
    experiment = {"measure": "coin", "seeds": 200, "plugins": "coin.py", "find": find}
    runner.threshold(experiment, "found.zarr", client=client, progress=False)
    assert runner.reproduce("found.zarr", experiment=experiment).agrees
    run(experiment, "one.zarr", set={"bias": 0.2})
    monkeypatch.setenv("FLIPPED", "")
    with pytest.raises(runner.IdentityError, match="heads is stored as"):
        runner.threshold(experiment, "found.zarr", client=client, progress=False)
    run(experiment, "other.zarr", set={"bias": 0.8})
    with pytest.raises(runner.IdentityError, match=r"one\.zarr was computed with trials"):
        runner.merge(["one.zarr", "other.zarr"], "both.zarr", experiment=experiment)


def test_built_ins_are_replayed_only_under_other_versions(run, monkeypatch):
    run(HITS)
    run(HITS, "old.zarr")
    compute, versions = BatchedMeasure.compute, provenance.versions()
    monkeypatch.setattr(
        BatchedMeasure, "compute", lambda self, cells, seeds, root: compute(self, cells, seeds, 1)
    )
    run(HITS)
    monkeypatch.setattr(provenance, "versions", lambda: versions | {"numba": "9.9"})
    with pytest.raises(runner.IdentityError, match="today's code does not repeat"):
        run(HITS)
    run(HITS, "new.zarr", set={"gap": [8]})
    monkeypatch.setattr(BatchedMeasure, "compute", compute)
    with pytest.raises(runner.IdentityError, match=r"new\.zarr was computed with trials"):
        runner.merge(["old.zarr", "new.zarr"], "both.zarr")
    assert run(HITS, seeds=50)["trials"].min() == 50


def test_the_way_forward_that_a_refusal_names_works(cli):
    Path("mine.py").write_text(
        "import runner\n@runner.seeding('mine')\ndef mine(points, k, rng):\n"
        "    return range(int(open('skip.txt').read()), len(points))[:k]\n"
    )
    write(HITS | {"plugins": "mine.py", "sweep": {"seeding": ["mine", "uniform"]}})
    Path("skip.txt").write_text("1")
    assert cli("run", "sweep.yaml").code == 0
    Path("skip.txt").write_text("2")
    refused = cli("run", "sweep.yaml")
    assert refused.code == 2 and "other contents of skip.txt" in refused.err
    assert cli(*refused.err.split("`")[1].split()[1:]).code == 0
    assert json.loads(cli("run", "sweep.yaml", "--json").out)["computed"] == 40


@pytest.mark.parametrize(
    ("path", "counts"),
    [("/dev/shm/cut.txt", True), ("/library/cut.txt", True), ("/dev/stdin", False), ("/lib64/a.so", False)],
)
def test_a_file_counts_unless_it_is_the_systems(path, counts):
    assert usage._is_input(path) == counts
