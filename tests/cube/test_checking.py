"""What a cube offers for checking it: its summaries against its records, and a sample of its trials."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import runner
from runner.core.measure import Outcomes, State, Variable
from runner.core.tally import Tally
from runner.cube.opening import open_stored
from runner.cube.sampling import sample
from runner.cube.storage.local import LocalStorage
from runner.cube.storage.locations import storage_at
from tests.support import HITS, assert_same_cube

COSTS = {"measure": "recovery", "seeds": 2500, "sweep": {"gap": [0, 4]}, "fixed": {"n": 12}}
SEARCH = HITS | {
    "sweep": {"k": [2, 3]},
    "seeds": 200,
    "find": {"parameter": "gap", "between": [-1.5, 30], "rate": 0.8, "precision": 0.5},
}


def stored(path="cube.zarr"):
    return open_stored(storage_at(path))


@pytest.fixture
def make(client):
    def made(kind):
        if kind == "threshold":
            return runner.threshold(SEARCH, "cube.zarr", client=client, progress=False).load()
        return runner.run(
            COSTS | {"keep": kind, "seeds": 50}, "cube.zarr", client=client, progress=False
        ).load()

    return made


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *itertools.product(["trials", "summaries"], ["cost_mean", "recovered_hi"], [0.123]),
        ("trials", "ari_trials", 7),
        ("summaries", "first_failure", 31.0),
        ("threshold", "threshold", 0.123),
        ("threshold", "outcome", "never"),
    ],
)
def test_an_edited_summary_is_never_shown_and_is_found_and_mended(make, cli, kind, name, value):
    whole = make(kind)
    zarr.open_array(f"cube.zarr/{name}")[1] = value
    assert_same_cube("cube.zarr", whole)
    (wrong,) = runner.verify("cube.zarr").summaries
    assert (wrong.name, wrong.stored, list(wrong.place.values())) == (
        name,
        value,
        [3 + (kind != "threshold")],
    )
    printed = cli("verify", "cube.zarr")
    assert printed.code == 1 and printed.out.startswith(f"wrong: {name} is {value!r} at ")
    assert cli("verify", "cube.zarr", "--repair").code == cli("verify", "cube.zarr").code == 0
    assert xr.open_zarr("cube.zarr")[name].values.tolist()[1] == pytest.approx(wrong.computed, nan_ok=True)
    assert_same_cube("cube.zarr", whole)


def test_an_edited_trial_no_longer_fits_its_summaries(make):
    make("trials")
    zarr.open_array("cube.zarr/cost")[0, 17] *= 1.0001
    assert "cost_mean" in {each.name for each in runner.verify("cube.zarr").summaries}


def test_a_search_that_was_refined_in_some_cells_is_sound_and_a_lost_chunk_is_searched_again(make, client):
    make("threshold")
    finer = SEARCH | {"sweep": {"k": [3]}, "seeds": 900, "find": SEARCH["find"] | {"precision": 0.2}}
    runner.threshold(finer, "cube.zarr", client=client, progress=False)
    assert not runner.verify("cube.zarr").files
    Path("cube.zarr/state/c.0.0").unlink()
    assert runner.verify("cube.zarr", repair=True).files == {"state/c.0.0": "missing"}
    assert (runner.open_cube("cube.zarr")["outcome"] == "").all()


def test_a_tally_has_the_same_bits_wherever_its_seeds_are_cut():
    rng, variables = np.random.default_rng(0), [Variable("x", float, ""), Variable("y", bool, "")]
    values = {"x": 1e6 + rng.lognormal(size=(3, 5000)), "y": rng.integers(2, size=(3, 5000), dtype=np.int8)}
    values["x"][rng.random((3, 5000)) < [[0], [0.3], [0.998]]] = np.nan
    outcomes = Outcomes(np.ones((3, 5000), np.int8), values, out_of_budget=rng.random((3, 5000)) < 0.5)

    def tally(cuts, rows):
        total = Tally.empty(variables, 3, resumable=True)
        for start, stop in itertools.pairwise([0, *sorted(cuts), 5000]):
            for some in rows:
                total.merge(Tally.of(variables, outcomes.part(np.s_[some, start:stop]), start), some)
            total = Tally.from_rows(variables, total.as_rows(variables))
        return total

    whole = tally([], [slice(None)])
    assert whole.moments("x")[1] == pytest.approx(np.nanmean(values["x"], axis=1), rel=1e-14)
    for count in (1, 2, 5, 40, 400):
        cuts = {1, 1024, *(1 + rng.choice(4999, count)).tolist()}
        cut = tally(cuts, [slice(0, 1), slice(1, 3)])
        assert cut.as_rows(variables).tobytes() == whole.as_rows(variables).tobytes()


def test_a_cube_of_summaries_has_the_same_bits_however_it_grew(run):
    small = COSTS | {"keep": "summaries"}
    for seeds, gaps in ((1, [4]), (3, [0, 4]), (700, [0]), (1500, [4]), (2048, [0])):
        run(small, seeds=seeds, set={"gap": gaps})
    grown, fresh = run(small), runner.run(small, "fresh.zarr", workers=1, progress=False)
    assert_same_cube(grown, fresh)
    xr.testing.assert_equal(
        *(xr.open_zarr(each)["_tally"].sortby("gap") for each in ("cube.zarr", "fresh.zarr"))
    )
    assert runner.table(grown).equals(runner.table(run(COSTS, "full.zarr")))
    run(small, "few.zarr", seeds=9)
    assert_same_cube(runner.merge(["few.zarr", "cube.zarr"], "both.zarr"), fresh)


@pytest.mark.parametrize("keep", ["trials", "summaries"])
def test_a_sample_holds_true_trials_of_every_part_and_of_early_and_late_seeds(run, keep):
    sweep = {"gap": [0, 1, 2, 4], "seeding": ["uniform", "kmeans++", "greedy"], "k": [2, 99]}
    full = run(HITS | {"sweep": sweep}, "full.zarr")
    run(HITS | {"sweep": sweep, "keep": keep})
    trials = sample(stored(), 24)
    assert len(trials) == 24 and trials == sample(stored(), 24)
    for axis in ("gap", "seeding"):
        assert {each.place[axis] for each in trials} == set(sweep[axis])
    assert {0, 39} <= {each.seed for each in trials}
    for each in trials:
        true = full.sel(each.place).sel(seed=each.seed)
        assert each.values == {name: true[name].item() for name in ("hit", "clusters_hit")}
        assert (each.state, each.cell["n"], each.cell["k"]) == (State.DONE, 30, 2)
    cube = stored()
    some = sample(cube, 4, cube.layout.users("seeding greedy"))
    assert [each.place["seeding"] for each in some] == ["greedy"] * 4
    assert len(sample(cube, 10**6)) == 12 * (40 if keep == "trials" else 5)


def test_a_sample_reads_few_chunks(run, monkeypatch):
    sweep = {"gap": {"from": 0, "to": 1, "num": 256}}
    run(
        {
            "measure": "seeding-hit",
            "seeds": 8000,
            "record": ["hit"],
            "sweep": sweep,
            "fixed": {"n": 4, "k": 2},
        }
    )
    cube, keys, get = stored(), [], LocalStorage.get
    monkeypatch.setattr(LocalStorage, "get", lambda self, key: (keys.append(key), get(self, key))[1])
    assert {each.seed for each in sample(cube, 64)} == {0, 7999}
    assert [key for key in keys if key.startswith("hit/")] == ["hit/c.0.0", "hit/c.0.7"]


def test_a_sample_of_a_search_holds_true_trials_of_its_probes(make, run):
    make("threshold")
    trials = sample(stored(), 12)
    assert {each.place["k"] for each in trials} == {2, 3} and {each.values["hit"] for each in trials} == {
        0,
        1,
    }
    fixed = {"measure": "seeding-hit", "fixed": {"n": 30}, "seeds": max(each.seed for each in trials) + 1}
    full = run(
        fixed | {"sweep": {"k": [2, 3], "gap": list({each.cell["gap"] for each in trials})}}, "full.zarr"
    )
    assert [each.values["hit"] for each in trials] == [
        full["hit"].sel(each.place)[each.seed] for each in trials
    ]
