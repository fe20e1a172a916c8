"""Programs and cubes of earlier releases keep working."""

import json
import shutil
import warnings
from pathlib import Path

import pytest
import xarray as xr

import runner
from runner.measures.catalogue import built_in
from tests.release import pins

PINNED = json.loads(pins.PINS.read_text("utf-8"))
CUBES = sorted(Path(__file__).parent.glob("format-*/*.zip"))


@pytest.mark.parametrize("section", ["python", "flags", "defaults"])
def test_no_name_argument_flag_or_default_is_lost(section):
    present = pins.SECTIONS[section]()
    assert present.keys() == PINNED[section].keys()
    for name, items in PINNED[section].items():
        assert [each for each in items if each not in present[name]] == [], name
        assert section != "defaults" or items[0] == present[name][0], name


def test_a_method_whose_values_change_gets_a_new_revision():
    present = pins.values()
    assert {key.partition(",")[0] for key in PINNED["values"]} == {key.partition(",")[0] for key in present}
    for key, checksum in present.items():
        assert checksum == pytest.approx(PINNED["values"][key], rel=1e-8), key


def test_there_is_a_stored_cube_of_every_measure():
    assert {path.stem for path in CUBES} == {*built_in().names("measure"), "threshold"}


@pytest.mark.parametrize("path", CUBES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_cube_opens_whole_and_extends(path, client):
    shutil.unpack_archive(path, "old.zarr")
    with warnings.catch_warnings(action="error"):
        xr.open_zarr("old.zarr").load()
    assert not runner.verify("old.zarr").files
    old = runner.open_cube("old.zarr").load()
    assert "infeasible" in runner.show(old)
    experiment, command = (
        json.loads(old.attrs["experiment"]),
        runner.threshold if path.stem == "threshold" else runner.run,
    )
    more = {
        "client": client,
        "set": {"k": [2, 3, 20]},
        "seeds": experiment["seeds"] + 2 * (command is runner.run),
    }
    grown, fresh = (command(experiment, out, **more).load() for out in ("old.zarr", "fresh.zarr"))
    xr.testing.assert_allclose(grown, fresh, rtol=1e-9)
    if command is runner.run:
        assert (
            json.loads(grown.attrs["runs"])[-1]["computed"] == fresh["trials"].sum() - old["trials"].sum() > 0
        )
