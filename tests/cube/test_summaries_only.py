"""`keep: summaries`, against the cube that keeps every trial."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import runner
from runner.kernels.randomness import Draws
from tests.engine.forking import AXIOMSWEEP, forked
from tests.support import HITS, stored_trials, until, write

FULL = {"measure": "recovery", "seeds": 3000, "sweep": {"gap": [0, 4], "k": [2, 3, 50]}, "fixed": {"n": 20}}
SMALL = FULL | {"keep": "summaries"}


def assert_agree(summaries, full):
    pd.testing.assert_frame_equal(
        runner.table(summaries), runner.table(full), check_exact=False, rtol=1e-12, atol=0
    )


def test_it_holds_what_a_full_cube_says_and_no_trials(run):
    full, small = run(FULL, "full.zarr"), run(SMALL)
    assert_agree(small, full)
    assert "seed" not in small.dims
    missed = full["recovered"] == 0
    xr.testing.assert_equal(small["first_failure"], missed.argmax("seed").where(missed.any("seed")))
    assert_agree(xr.open_zarr("cube.zarr"), full)
    assert not runner.verify("cube.zarr").files
    with pytest.raises(runner.InputError, match="keep: summaries"):
        runner.difference(small, "gap", 0, 4)
    with pytest.raises(runner.InputError, match="keep=summaries, and this experiment has keep=trials"):
        run(FULL)


def test_it_grows_and_merges(run):
    run(SMALL, seeds=700, set={"gap": [4]})
    assert_agree(run(SMALL), full := run(FULL, "full.zarr"))
    assert runner.open_cube("cube.zarr").attrs["runs"].count('"computed": 10600') == 1
    run(SMALL, "few.zarr", seeds=50)
    for gap in (0, 4):
        run(SMALL, f"{gap}.zarr", set={"gap": [gap]})
    assert_agree(runner.merge(["4.zarr", "few.zarr", "0.zarr"], "all.zarr"), full)
    with pytest.raises(runner.InputError, match="keep="):
        runner.merge(["full.zarr", "few.zarr"], "mixed.zarr")


def test_it_stops_where_a_full_cube_does(run):
    for half_width in (0.05, 0.02, 0.02):
        stop = {"stop": {"half_width": half_width}}
        assert_agree(run(SMALL | stop), full := run(FULL | stop, "full.zarr"))
    assert len(np.unique(full["trials"])) > 2


def test_it_resumes_after_a_kill(run):
    experiment = {"measure": "recovery", "seeds": 10**12, "keep": "summaries", "sweep": {"gap": [0, 4]}}
    experiment |= {"fixed": {"n": 400}, "record": ["recovered", "cost"]}
    with forked(AXIOMSWEEP, "run", write(experiment), "--out", "cube.zarr", "--workers", 1) as driver:
        until(lambda: stored_trials("cube.zarr"))
        driver.send_signal(signal.SIGKILL)
    seeds = int(runner.open_cube("cube.zarr")["trials"].max()) + 100
    resumed = runner.table(run(experiment, seeds=seeds)).drop(columns="status")
    full = runner.table(run(experiment | {"keep": "trials"}, "full.zarr", seeds=seeds)).drop(columns="status")
    pd.testing.assert_frame_equal(resumed, full, check_exact=False, rtol=1e-12, atol=0)


def test_every_reader_takes_it(run, cli):
    full, small = run(HITS, "full.zarr"), run(HITS | {"keep": "summaries"})
    xr.testing.assert_equal(runner.check(small), runner.check(full))
    assert runner.show(small) == runner.show(full)
    assert (
        cli("plot", "cube.zarr", "-o", "a.png").code == cli("report", "cube.zarr", "-o", "a.html").code == 0
    )
    ours, theirs = (runner.replay(each, {"gap": 2}, first_failure=True) for each in (small, full))
    assert (ours.cell, ours.seed, ours.values) == (theirs.cell, theirs.seed, theirs.values)
    assert runner.replay(small, ours.cell, 39).values == runner.replay(full, ours.cell, 39).values
    with pytest.raises(runner.InputError, match="not computed"):
        runner.replay(small, ours.cell, 40)
    assert cli("status", "cube.zarr").out.startswith("finished: 160 of 160")


def test_a_damaged_tally_is_named_and_computed_again(run):
    whole = run(SMALL)
    next(Path("cube.zarr/_tally").glob("c.*")).unlink()
    assert list(runner.verify("cube.zarr", repair=True).files.values()) == ["missing"]
    assert_agree(run(SMALL), whole)


def test_plan_suggests_it_and_the_limit_on_seeds_names_it(cli):
    assert "keep: summaries" not in cli("plan", write(FULL)).out
    assert "keep: summaries" in cli("plan", write(FULL), "--seeds", 10**8).out
    assert "keep: summaries" in cli("plan", write(FULL), "--seeds", 10**9).err
    assert cli("plan", write(SMALL), "--seeds", 10**12).code == 0


def test_large_seeds_draw_numbers_of_their_own():
    seeds = np.array([5, 5 + 2**32, 5 + 2**33, 10**12 - 1, (10**12 - 1) % 2**32])
    numbers = np.concatenate([Draws(0, 0, seeds, restart).uniform(4) for restart in (0, 1, 999_999)])
    assert len(np.unique(numbers)) == numbers.size
