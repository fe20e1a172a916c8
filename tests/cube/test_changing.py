"""A change of mind keeps what is still valid."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import runner
from runner.core.errors import IdentityError
from tests.cube.killing import kills, resumed
from tests.support import HITS, assert_same_cube

PLUGIN = """\
import runner

@runner.seeding("mine")
def mine(points, k, rng, *, skip={skip}):
    return skip + rng.choice(len(points) - {end}, k, replace=False)
"""
MINE = HITS | {"plugins": "mine.py", "sweep": {"gap": [0.5, 2], "seeding": ["mine", "kmeans++"]}}
FEW = {"measure": "recovery", "seeds": 6, "sweep": {"gap": [1, 2]}, "fixed": {"n": 12}, "record": ["ari"]}


def assert_no_false_value(name, whole):
    torn = runner.open_cube("cube.zarr").load()
    true = whole[name].sel({axis: torn[axis] for axis in torn[name].dims})
    np.testing.assert_array_equal(torn[name].fillna(true), true)
    np.testing.assert_array_equal(torn[f"{name}_trials"], (torn["state"] == 1).sum("seed"))


@pytest.mark.parametrize("keep", ["trials", "summaries"])
def test_the_refusals_own_command_lets_a_mended_plug_in_run_beside_the_baselines(keep, run, cli):
    experiment = MINE | {"keep": keep}
    Path("mine.py").write_text(PLUGIN.format(skip=0, end=20))
    run(experiment)
    Path("mine.py").write_text(PLUGIN.format(skip=1, end=1))
    with pytest.raises(IdentityError) as refusal:
        run(experiment)
    command = shlex.split(re.search("`axiomsweep (drop .*)`", str(refusal.value))[1])
    assert cli(*command).out.startswith("2 cells dropped")
    assert not runner.verify("cube.zarr").files
    assert runner.plan(experiment, "cube.zarr").left == 80
    assert_same_cube(run(experiment), run(experiment, "fresh.zarr"))


def test_a_plug_in_cannot_change_while_any_of_its_cells_is_kept(run):
    Path("mine.py").write_text(PLUGIN.format(skip=0, end=20))
    run(MINE)
    assert runner.drop("cube.zarr", {"seeding": "mine", "gap": 2}) == 1
    Path("mine.py").write_text(PLUGIN.format(skip=0, end=1))
    with pytest.raises(IdentityError, match="seeding mine"):
        run(MINE)


def test_a_dropped_group_can_be_given_other_values(run):
    def groups(k):
        return HITS | {"sweep": {"case": {"a": {"k": 2}, "b": {"k": k}}}}

    run(groups(3))
    with pytest.raises(IdentityError, match=r"drop cube.zarr --sel case=b"):
        run(groups(5))
    runner.drop("cube.zarr", ["case=b"])
    assert_same_cube(run(groups(5)), run(groups(5), "fresh.zarr"))


def test_a_search_can_drop_a_cell(client):
    find = {"parameter": "gap", "between": [0.1, 8], "rate": 0.5, "precision": 0.5}
    experiment = HITS | {"sweep": {"k": [2, 3]}, "find": find, "seeds": 200}
    whole = runner.threshold(experiment, "t.zarr", client=client, progress=False).load()
    runner.drop("t.zarr", {"k": 3})
    part = runner.open_cube("t.zarr")
    assert part["state"].any("step").values.tolist() == [True, False]
    assert part["outcome"].values.tolist() == [whole["outcome"].values[0], ""]
    assert_same_cube(runner.threshold(experiment, "t.zarr", client=client, progress=False), whole)


def test_a_changed_fixed_value_is_pointed_to_merge_and_a_lost_variable_to_record(run):
    run(FEW | {"record": ["ari", "cost"]})
    with pytest.raises(IdentityError, match="Keep cost under `record`"):
        run(FEW)
    with pytest.raises(IdentityError, match=r"axiomsweep merge cube.zarr NEW.*n becomes an axis"):
        run(FEW | {"record": ["ari", "cost"]}, set={"n": 13})


def test_a_kill_at_any_write_of_a_drop_loses_no_other_cell(run):
    whole = run(FEW, "start.zarr")
    for _ in kills(lambda: runner.drop("cube.zarr", {"gap": 1}), step=2):
        assert_no_false_value("ari", whole)
        assert runner.open_cube("cube.zarr")["trials"].sel(gap=2) == 6
        assert_same_cube(resumed(FEW), whole)


def test_a_kill_at_any_write_of_a_gain_loses_no_stored_value(run):
    more = FEW | {"record": ["ari", "cost"]}
    whole, _ = run(more, "whole.zarr"), run(FEW, "start.zarr")
    for _ in kills(lambda: run(more), step=3):
        np.testing.assert_array_equal((torn := runner.open_cube("cube.zarr"))["ari"], whole["ari"])
        if "cost" in torn:
            is_whole = (torn["state"] == 1).all("seed").values
            assert runner.table(torn)["status"].tolist() == np.where(is_whole, "done", "partial").tolist()
        assert_same_cube(resumed(more), whole)
    assert_same_cube("cube.zarr", whole)


def test_a_kill_at_any_write_of_a_new_grid_loses_no_stored_value(run):
    wide = FEW | {"sweep": {"gap": {"from": 1, "to": 20, "step": 1}}}
    whole, _ = run(wide, "whole.zarr"), run(wide, "start.zarr", set={"gap": [1]})
    for _ in kills(lambda: run(wide), step=3):
        assert_no_false_value("ari", whole)
        assert runner.open_cube("cube.zarr")["trials"].sel(gap=1) == 6
        assert_same_cube(resumed(wide), whole)
    assert Path("cube.zarr/state/0.0").exists()


def test_cpu_time_is_kept_for_each_cell_through_growing_merging_and_dropping(run):
    run(HITS, set={"gap": [2]})
    first = runner.cpu_time("cube.zarr")
    run(HITS | {"exclude": [{"gap": 0.5, "seeding": "uniform"}]})
    grown = runner.cpu_time("cube.zarr")
    assert (grown > 0).transpose("gap", "seeding").values.tolist() == [[False, True], [True, True]]
    np.testing.assert_array_equal(grown.sel(gap=[2]), first)
    runner.merge(["cube.zarr"], "merged.zarr")
    np.testing.assert_array_equal(runner.cpu_time("merged.zarr"), grown)
    runner.drop("cube.zarr", {"gap": 2})
    assert runner.cpu_time("cube.zarr").count() == 1
