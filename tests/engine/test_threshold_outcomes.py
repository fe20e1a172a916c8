"""What a threshold search stores and says about how it ended."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import runner
from runner.core.sweep import Find
from runner.core.threshold_search import Probe, Search

SEARCH = {
    "measure": "seeding-hit",
    "fixed": {"n": 12, "k": 2},
    "seeds": 500,
    "find": {"parameter": "gap", "between": [-1.5, 100], "rate": 0.9, "precision": 0.5},
}


def search(client, find=(), **changes):
    experiment = SEARCH | changes | {"find": SEARCH["find"] | dict(find)}
    return runner.threshold(experiment, "lone.zarr", client=client)


@pytest.mark.parametrize(
    ("between", "outcome"), [([-1.5, 100], "found"), ([50, 100], "always"), ([-1.5, -1], "never")]
)
def test_a_search_with_no_other_axis_stores_the_whole_word(between, outcome, client):
    assert search(client, {"between": between})["outcome"].item() == outcome
    assert xr.open_zarr("lone.zarr")["outcome"].values.item() == outcome


@pytest.fixture(scope="module")
def lone(client, tmp_path_factory):
    runner.threshold(SEARCH, path := tmp_path_factory.mktemp("lone") / "lone.zarr", client=client)
    return path


@pytest.mark.parametrize("word", ["found", "failed", "never", "always", "undecided", "infeasible", ""])
def test_the_lone_letter_of_an_earlier_cube_is_read_as_its_word(word, lone):
    shutil.copytree(lone, "lone.zarr")
    root = json.loads(Path("lone.zarr/zarr.json").read_text())
    attributes = root["attributes"]
    del attributes["meanings"], attributes["summaries_checksum"]
    attributes |= {"format_version": 1, "variables": json.dumps(json.loads(attributes["variables"])[:-1])}
    del root["consolidated_metadata"]["metadata"]["probe_sample"]
    Path("lone.zarr/zarr.json").write_text(json.dumps(root))
    with zarr.config.set({"array.write_empty_chunks": True}):
        zarr.open_array("lone.zarr/outcome")[...] = word[:1]
        zarr.open_array("lone.zarr/threshold")[...] = 1.0 if word == "found" else np.nan
    assert runner.open_cube("lone.zarr")["outcome"].item() == word


def test_a_search_says_how_many_trials_it_left_out(client, capsys):
    Path("shy.py").write_text(
        "import runner\n"
        "@runner.measure('shy')\n"
        "def shy(rng, level=0.0):\n"
        "    return None if rng.random() < 0.25 else {'above': level > 3}\n"
    )
    find = {"parameter": "level", "between": [0, 10]}
    cube = search(client, find, measure="shy", plugins=["shy.py"], fixed={}, seeds=200)
    left_out = int((cube["probe_seeds"] - cube["probe_trials"]).sum())
    assert left_out > 0 and f"{left_out:,} of the probes'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("between", "rate", "outcome"),
    [
        ((-1, 32), lambda gap: 0.81 if 0 < gap < 0.6 else 0.4, "several"),
        ((0.1, 100), lambda gap: 0.1 if 3 < gap < 6 else 0.9, "several"),
        ((0.1, 100), lambda gap: 0.9 if 1 < gap < 2 or gap > 20 else 0.3, "several"),
        ((0.1, 100), lambda gap: 0.6 if 3 < gap < 6 else 0.1, "undecided"),
        ((0.1, 100), lambda gap: 0.55 if 3 < gap < 6 else 0.1, "never"),
    ],
)
def test_a_search_looks_at_the_whole_range(between, rate, outcome):
    rule, rng, probes = Search(Find("gap", between, 0.6, 0.2), 0.95, 20_000), np.random.default_rng(0), []
    while isinstance(step := rule.advance(probes), Probe):
        probes.append(step._replace(trials=step.seeds, successes=rng.binomial(step.seeds, rate(step.value))))
    assert step.outcome == outcome
    assert all((rate(low) > 0.6) != (rate(high) > 0.6) for low, high in rule.crossings(probes))


def test_two_crossings_of_the_first_recorded_rate_are_reported(client, capsys):
    find = {"between": [-1, 32], "rate": 0.6}
    fixed = {"seeding": "uniform", "n": 100}
    cube = search(client, find, measure="recovery", record=["located", "recovered"], fixed=fixed, seeds=2000)
    assert cube.attrs["headline"] == "located" and cube["outcome"].item() in ("found", "several")
    cube = runner.threshold(
        SEARCH | {"measure": "recovery", "fixed": fixed, "seeds": 2000, "find": SEARCH["find"] | find},
        "b.zarr",
        client=client,
    )
    assert cube["outcome"].item() == "several" and "more than once" in capsys.readouterr().err
    assert "several crossings" in runner.show(cube) and not runner.verify("b.zarr").files
