"""A cube is the same however it came about, and old and new results never mix."""

import errno
import itertools
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import runner
from runner.core.errors import AxiomsweepError, CubeLockedError, IdentityError, InputError
from runner.cube.storage.local import LocalStorage
from tests.cube.killing import kills, resumed
from tests.support import HITS, assert_same_cube

KEPT = {
    "measure": "preservation",
    "seeds": 30,
    "sweep": {"lambda": [0.2, 0.8], "k": [2, 50]},
    "fixed": {"n": 40, "gap": 0},
}


def computed(cube):
    return json.loads(cube.attrs["runs"])[-1]["computed"]


def test_plain_xarray_opens_it_without_a_warning_and_agrees_with_the_summaries(run):
    run(KEPT)
    with warnings.catch_warnings(action="error"):
        cube = xr.open_zarr("cube.zarr").load()
    assert cube["preserved"].dims == ("shrink", "k", "seed")
    assert (cube["rerun"], cube["dim"]) == ("same-seed", 2)
    cell = cube.sel(shrink=0.2, k=2)
    exact = stats.binomtest(int(cell["preserved"].sum()), 30).proportion_ci()
    assert [cell[f"preserved_{each}"] for each in ("rate", "lo", "hi")] == pytest.approx(
        [float(cell["preserved"].mean()), *exact]
    )
    student = stats.ttest_1samp(cell["cost_ratio"].values, 0).confidence_interval()
    assert cell["cost_ratio_mean"] == pytest.approx(float(cell["cost_ratio"].mean()))
    assert student.low - 3.7 / 30 < cell["cost_ratio_lo"] < student.low < student.high < cell["cost_ratio_hi"]
    impossible = cube.sel(k=50)
    assert (impossible["state"] == 2).all()
    assert impossible["preserved"].isnull().all()
    assert impossible["preserved_rate"].isnull().all()
    assert "leaves a cluster empty" in cube.attrs["infeasible_reasons"]


@pytest.mark.parametrize("experiment", [HITS, KEPT])
def test_one_worker_two_workers_and_the_lazy_graph_agree_to_the_bit(experiment, run):
    cube = run(experiment, seeds=1500)
    assert_same_cube(runner.run(experiment, "one.zarr", seeds=1500, workers=1), cube)
    assert_same_cube(runner.lazy(experiment, seeds=1500), cube)


def test_a_cube_grown_in_steps_equals_a_fresh_one(run):
    run(KEPT, seeds=10, set={"lambda": [0.8], "k": [50, 2]})
    run(KEPT, seeds=2100, set={"lambda": [0.8, 0.2]})
    assert computed(run(KEPT, seeds=2100)) == 0
    grown = run(KEPT, seeds=2100, set={"lambda": [0.5, 0.2, 0.8]})
    assert computed(grown) == 2100
    assert_same_cube(grown, run(KEPT, "fresh.zarr", seeds=2100, set={"lambda": [0.2, 0.5, 0.8]}))
    assert run(KEPT, seeds=5).sizes == grown.sizes


def test_ten_seeds_grow_to_a_million_in_as_few_files_as_a_fresh_run_has(run):
    tiny = {"measure": "seeding-hit", "seeds": 10, "fixed": {"n": 8, "k": 2}}
    run(tiny)
    assert_same_cube(run(tiny, seeds=10**6), run(tiny, "fresh.zarr", seeds=10**6))
    assert len(list(Path("cube.zarr").rglob("*"))) == len(list(Path("fresh.zarr").rglob("*"))) < 150


def test_refining_a_range_reuses_its_old_values(run):
    run(KEPT, set={"k": [2], "lambda": {"from": 0.1, "to": 1, "num": 10}})
    cube = run(KEPT, set={"k": [2], "lambda": {"from": 0.1, "to": 1, "num": 19}})
    assert computed(cube) == 9 * 30
    assert cube.sel(shrink=slice(0.1, 0.3))["shrink"].values.tolist() == [0.1, 0.15, 0.2, 0.25, 0.3]


def test_a_group_can_be_added_and_not_edited(run):
    def with_groups(**groups):
        return {"measure": "seeding-hit", "seeds": 9, "sweep": {"case": groups}}

    long = "Łódź データ " * 30
    run(with_groups(a={"n": 10}))
    cube = run(with_groups(**{long: {"n": 20, "k": 3}}))
    assert (cube["case"].values.tolist(), cube["k"].values.tolist(), cube["trials"].values.tolist()) == (
        ["a", long],
        [4, 3],
        [9, 9],
    )
    with pytest.raises(IdentityError, match="n=10 for case=a, and this experiment has n=11"):
        run(with_groups(a={"n": 11}))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"dim": 8}, "dim=2, and this experiment has dim=8"),
        ({"root_seed": 1}, "root_seed"),
        ({"k": [2, 3]}, "the axes"),
        ({"record": ["hit"]}, "record"),
    ],
)
def test_another_experiment_is_refused_and_changes_nothing(change, named, run):
    before = run(HITS)
    with pytest.raises(IdentityError, match=f"(?s){named}.*discard 160 trials"):
        run(HITS, set=change)
    assert_same_cube(before, "cube.zarr")
    assert_same_cube(run(HITS, set=change, overwrite=True), run(HITS, "fresh.zarr", set=change))


def test_a_changed_data_file_is_refused(run):
    experiment = {"measure": "seeding-hit", "seeds": 5, "fixed": {"data": "mine.csv", "labels": "kind"}}
    Path("mine.csv").write_text("x,kind\n0.5,a\n1,a\n3,b\n4,b\n")
    run(experiment)
    Path("mine.csv").write_text("x,kind\n0.5,a\n1,a\n3,b\n5,b\n")
    with pytest.raises(IdentityError, match=r"what mine\.csv held then"):
        run(experiment)


def test_a_folder_that_is_no_cube_is_left_alone(run):
    Path("thesis").mkdir()
    Path("thesis/chapter.tex").write_text("years")
    for out in ("thesis", "thesis/chapter.tex"):
        with pytest.raises(InputError, match="left alone"):
            run(HITS, out, overwrite=True)
    assert [(path.name, path.read_text()) for path in Path("thesis").iterdir()] == [("chapter.tex", "years")]


def test_a_second_writer_is_refused(run):
    run(HITS)
    with (
        LocalStorage(Path("cube.zarr")).lock(),
        pytest.raises(CubeLockedError, match=f"process {os.getpid()}"),
    ):
        run(HITS, seeds=50)


def test_a_rate_counts_only_the_trials_that_ran(run):
    run(HITS, set={"gap": [1e6], "k": 10})
    run(HITS, seeds=80, set={"gap": [1], "k": 10})
    far = runner.open_cube("cube.zarr").sel(gap=1e6)
    assert far["hit_rate"].values.tolist() == far["hit"].mean("seed").values.tolist() == [0, 1]


@pytest.mark.parametrize("job", ["create", "extend", "overwrite"])
def test_a_kill_at_every_write_point_leaves_a_cube_that_resumes_exactly(job, run):
    small = {"measure": "seeding-miss", "seeds": 6, "sweep": {"gap": [1, 2]}, "fixed": {"n": 12}}
    whole = run(small, "whole.zarr")
    if job != "create":
        run(small, "start.zarr", seeds=3, set={"gap": [2], "root_seed": int(job == "overwrite")})

    points = kills(lambda: run(small, overwrite=job == "overwrite"), 5 if job == "overwrite" else 1)
    for point in points:  # noqa: B007
        if job != "overwrite" and Path("cube.zarr/zarr.json").exists():
            with warnings.catch_warnings(action="error"):
                torn = xr.open_zarr("cube.zarr", chunks=None)
            true = whole["miss"].sel(gap=torn["gap"].values, seed=torn["seed"].values).values
            done = torn["state"].values == 1
            np.testing.assert_array_equal(torn["miss"].values[done], true[done])
        assert_same_cube(resumed(small, overwrite=job == "overwrite"), whole)
    assert point > 30


def test_a_full_disk_stops_the_run_cleanly(run, monkeypatch):
    run(HITS)
    syncs = itertools.count()

    def sync(_):
        if next(syncs) > 14:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(AxiomsweepError, match=r"No space left.*resume"):
        patch.setattr(os, "fsync", sync)
        run(HITS, seeds=80)
    assert_same_cube(run(HITS, seeds=80), run(HITS, "fresh.zarr", seeds=80))


def test_a_run_that_would_not_fit_is_refused_before_anything_is_written():
    huge = {"measure": "recovery", "seeds": 10**8, "sweep": {"gap": {"from": 0, "to": 1, "num": 10_000}}}
    with pytest.raises(InputError, match="would grow by"):
        runner.run(huge, "cube.zarr")
    with pytest.raises(InputError, match="of memory is free"):
        runner.run(HITS, "cube.zarr", set={"n": 10**8, "dim": 10}, workers=1000)
    assert not Path("cube.zarr").exists()
