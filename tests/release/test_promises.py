"""Cubes of earlier releases open whole, and say if a revision has outdated them."""

import json
import re
import shutil
import warnings
from pathlib import Path

import pytest
import xarray as xr

import runner
from runner.cube.reading import manifest_of
from tests.release import cubes, pins

PINNED = json.loads(pins.PINS.read_text("utf-8"))
CUBES = sorted(path for path in Path(__file__).parent.glob("*/*.zip") if path.parent.name != "corrected")


def test_a_method_whose_values_change_gets_a_new_revision():
    present = pins.values()
    assert {key.partition(",")[0] for key in PINNED} == {key.partition(",")[0] for key in present}
    for key, checksum in present.items():
        assert checksum == pytest.approx(PINNED[key], rel=1e-8), key


def test_this_release_has_a_stored_cube_of_every_measure_and_kind():
    stored = {path.stem for path in CUBES if path.parent.name == runner.__version__}
    assert stored == cubes.experiments().keys(), "run python -m tests.release.cubes"


@pytest.fixture(scope="module", params=CUBES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def released(request, tmp_path_factory):
    """Return a stored cube's path, and what plain xarray and what we read of it."""
    shutil.unpack_archive(request.param, folder := tmp_path_factory.mktemp("released"))
    with warnings.catch_warnings(action="error"):
        plain = xr.open_zarr(folder, chunks=None).load()
    return request.param, plain, runner.open_cube(folder).load()


def test_a_stored_cube_opens_whole_and_extends_unless_it_is_outdated(released):
    path, _, old = released
    shutil.unpack_archive(path, "old.zarr")
    assert not runner.verify("old.zarr").files
    assert "infeasible" in (shown := " ".join(runner.show(old).split()))
    experiment, command = (
        json.loads(old.attrs["experiment"]),
        runner.threshold if path.stem == "threshold" else runner.run,
    )
    more = {
        "workers": 1,
        "set": {"k": [2, 3, 20]},
        "seeds": experiment["seeds"] + 2 * (command is runner.run),
    }
    sentences = json.loads(old.attrs.get("outdated", "[]"))
    assert all(each in shown for each in sentences)
    fresh = command(experiment, "fresh.zarr", **more).load()
    stored, present = (json.loads(each.attrs["identity"])["settings"].keys() for each in (old, fresh))
    if sentences or stored != present:
        with pytest.raises(runner.InputError, match=re.escape(sentences[0] if sentences else "no parameter")):
            command(experiment, "old.zarr", **more)
        xr.testing.assert_identical(runner.open_cube("old.zarr").load(), old)
    else:
        grown = command(experiment, "old.zarr", **more).load().drop_vars("probe_sample", errors="ignore")
        xr.testing.assert_allclose(grown, fresh[list(grown.data_vars)], rtol=1e-9)


def test_a_stored_cube_gives_what_plain_xarray_reads_and_is_whole_after_a_change(released):
    path, plain, old = released
    shutil.unpack_archive(path, "old.zarr")
    for name in plain.data_vars.keys() - {"_tally", "outcome"}:
        variable, _, part = name.rpartition("_")
        has_room = any(each.name == variable and each.meaning.unseen for each in manifest_of(old).variables)
        if part not in ("lo", "hi", "doubtful") or not (
            has_room or path.parent.name == "format-1"
        ):  # corrected
            xr.testing.assert_allclose(old[name].variable, plain[name].variable, rtol=1e-12)
    runner.drop("old.zarr", {"k": 20})
    assert not runner.verify("old.zarr").files
    for changed in (runner.open_cube("old.zarr"), xr.open_zarr("old.zarr", chunks=None)):
        assert changed.attrs["format_version"] == 3
        xr.testing.assert_equal(
            *(each[list(old)].isel(k=0).reset_coords(drop=True) for each in (changed, old))
        )


def _unpacked(name):
    shutil.unpack_archive(Path(__file__).parent / "corrected" / f"{name}.zip", "old.zarr")
    return json.loads(runner.open_cube("old.zarr").attrs["experiment"])


@pytest.mark.parametrize(("name", "correction"), [("declined", "declines"), ("hidden", "no longer hides")])
def test_a_cube_that_a_correction_changes_opens_says_so_and_is_refused(run, name, correction):
    experiment = _unpacked(name)
    assert correction in " ".join(runner.show("old.zarr").split())
    with pytest.raises(runner.InputError, match=correction):
        run(experiment, "old.zarr", seeds=40)
    run(experiment, "new.zarr")
    with pytest.raises(runner.InputError, match="revision"):
        runner.merge(["old.zarr", "new.zarr"], "both.zarr")


def test_an_old_cube_gains_the_range_of_its_unfinished_trials(run):
    experiment = _unpacked("unfinished")
    fresh = run(experiment, "fresh.zarr", seeds=40)
    for old in ("old.zarr", runner.open_cube("old.zarr").load()):
        assert runner.table(old).equals(runner.table(fresh.isel(seed=slice(30))))
        assert "both ways" in runner.show(old)
