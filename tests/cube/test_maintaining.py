from pathlib import Path

import pytest

import runner
from runner.core.errors import AxiomsweepError, IdentityError, InputError
from runner.cube.opening import open_stored
from runner.cube.storage.locations import storage_at
from tests.cube.killing import resumed
from tests.support import HITS, assert_same_cube


def test_merging_values_and_seeds_gives_the_sorted_whole(run):
    run(HITS, "a.zarr", set={"gap": [2]})
    run(HITS, "b.zarr", set={"gap": [2, 0.5]}, seeds=20)
    run(HITS, "c.zarr", set={"gap": [0.5]})
    assert_same_cube(runner.merge(["a.zarr", "b.zarr", "c.zarr"], "all.zarr"), run(HITS))
    assert_same_cube(run(HITS, "all.zarr", seeds=50), run(HITS, seeds=50))


def test_fixed_values_that_differ_become_an_axis(run, cli):
    for dim in (3, 2):
        run(HITS, f"{dim}.zarr", set={"dim": dim})
    assert cli("merge", "3.zarr", "2.zarr", "-o", "all.zarr").code == 0
    assert_same_cube("all.zarr", run(HITS, set={"dim": [2, 3]}))


def test_conflicting_results_are_refused_and_nothing_is_written(run):
    run(HITS, "a.zarr")
    run(HITS, "b.zarr")
    stored = open_stored(storage_at("b.zarr"))
    (region,) = stored.seed_regions(next(stored.cell_regions()), 40)
    outcomes = stored.read_chunk(region)
    outcomes.values["hit"][1, 7] ^= 1
    with stored.storage.lock():
        stored.write_chunk(region, outcomes)
    with pytest.raises(IdentityError, match=r"gap=0\.5, seeding=kmeans\+\+, seed 7"):
        runner.merge(["a.zarr", "b.zarr"], "all.zarr")
    with pytest.raises(AxiomsweepError, match="the replay gives"):
        runner.replay("b.zarr", {"gap": 0.5, "seeding": "kmeans++"}, 7)
    run(HITS, "c.zarr", set={"root_seed": 1})
    with pytest.raises(IdentityError, match="root_seed"):
        runner.merge(["a.zarr", "c.zarr"], "all.zarr")
    with pytest.raises(InputError, match="one of the cubes"):
        runner.merge(["a.zarr", "b.zarr"], "a.zarr", overwrite=True)
    assert not Path("all.zarr").exists()


@pytest.mark.parametrize(
    "key",
    [
        "hit/c.0.0.0",
        "state/c.0.0.0",
        "hit_rate/c.0.0",
        "bound_ball/c.0.0",
        "seeds_wanted/c.0.0",
        "hit/zarr.json",
    ],
)
@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_verify_finds_a_fault_and_repair_lets_a_run_mend_it(key, fault, cube, cli):
    path = Path("cube.zarr", key)
    assert cli("verify", "cube.zarr").code == 0
    if fault == "missing":
        path.unlink()
    else:
        content = bytearray(path.read_bytes())
        content[0] ^= 1
        path.write_bytes(content)
    printed = cli("verify", "cube.zarr")
    assert (printed.code, printed.out.splitlines()[0]) == (1, f"{fault}: {key}")
    assert cli("verify", "cube.zarr", "--repair").code == cli("verify", "cube.zarr").code == 0
    assert_same_cube(resumed(HITS), cube)
