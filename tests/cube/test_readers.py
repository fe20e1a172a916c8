"""A cube from someone else: zipped, cut down by xarray, damaged or hostile."""

import contextlib
import json
import pickle
import random
import resource
import shutil
import time
import warnings
from pathlib import Path

import psutil
import pytest
import xarray as xr

import runner
from runner.core.errors import AxiomsweepError, InputError
from runner.cube.stored import DamagedCubeError
from tests.support import HITS, assert_same_cube, write

CASES = 60
COMMANDS = (
    "show",
    "check",
    "status",
    "verify",
    "plot -o a.png",
    "report -o a.html",
    "replay --first-failure",
)


def test_ordinary_xarray_works_also_after_growth(run):
    run(HITS | {"sweep": {"gap": [1, 3, 5], "seeding": ["uniform"]}})
    whole = run(HITS)
    cube = runner.open_cube("cube.zarr")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        cube.to_zarr("copy.zarr")
    cube.to_netcdf("cube.nc")
    xr.open_zarr("cube.zarr").to_netcdf("plain.nc")
    for copy in (
        xr.open_zarr("copy.zarr"),
        xr.load_dataset("cube.nc"),
        xr.load_dataset("plain.nc").sortby("gap"),
    ):
        assert runner.table(copy).equals(runner.table(whole))
    assert cube["hit_rate"].idxmax("seeding").sel(gap=2) == "kmeans++"


@pytest.mark.parametrize("form", ["zip", "zip of the folder", "subset 2", "subset 3", "zipped subset"])
def test_every_command_takes_a_deposited_cube(run, cli, form):
    whole = expected = run(HITS)
    path = "cube.zarr"
    if "subset" in form:
        path, expected = "part.zarr", run(HITS, "expected.zarr", seeds=30, set={"gap": [2]})
        with warnings.catch_warnings(action="ignore"):
            runner.open_cube("cube.zarr").sel(gap=[2], seed=slice(29)).to_zarr(
                path, zarr_format=2 if "2" in form else 3
            )
    if "zip" in form:
        path = shutil.make_archive("deposit", "zip", *((".", path) if "folder" in form else (path,)))
    assert runner.table(path).equals(runner.table(expected))
    for words in COMMANDS:
        assert cli(*words.split(), path).code == 0, words
    assert runner.table(runner.merge([path], "alone.zarr")).equals(runner.table(expected))
    assert_same_cube(runner.merge(["cube.zarr", path], "both.zarr"), whole)
    assert cli("run", write(HITS), "--out", path, "--overwrite").code == 2


class _Touch:
    def __reduce__(self):
        return open, ("ran", "w")


@pytest.mark.parametrize("form", ["ours", "beside ours", "subset"])
def test_no_codec_runs_code(cube, cli, form):
    array = {"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|O", "order": "C", "fill_value": None}
    array |= {"compressor": None, "filters": [{"id": "pickle"}]}
    root = json.loads(Path("cube.zarr/zarr.json").read_text())
    if form == "ours":
        root["consolidated_metadata"]["metadata"]["gap"] = array
        Path("cube.zarr/zarr.json").write_text(json.dumps(root))
    else:
        Path("cube.zarr/.zgroup").write_text('{"zarr_format": 2}')
        Path("cube.zarr/.zattrs").write_text(json.dumps(root["attributes"]))
        Path("cube.zarr/gap/.zarray").write_text(json.dumps(array))
        Path("cube.zarr/gap/.zattrs").write_text('{"_ARRAY_DIMENSIONS": ["gap"]}')
        if form == "subset":
            Path("cube.zarr/zarr.json").unlink()
    Path("cube.zarr/gap/0").write_bytes(pickle.dumps(_Touch()))
    printed = cli("show", "cube.zarr")
    assert (printed.code == 0) if form == "beside ours" else ("codec 'pickle'" in printed.err)
    assert not Path("ran").exists()


@pytest.mark.parametrize("key", ["hit/c.0.0.0", "state/c.0.0.0", "hit_rate/c.0.0", "n/c"])
def test_readers_and_run_name_a_lost_chunk(run, cube, key):
    Path("cube.zarr", key).unlink()
    for use in (
        lambda: runner.show("cube.zarr"),
        lambda: run(HITS),
        lambda: runner.merge(["cube.zarr"], "m.zarr"),
    ):
        with pytest.raises(AxiomsweepError, match=key):
            use()


def test_an_open_cube_never_reads_another_in_its_place(run):
    run(HITS)
    opened = runner.open_cube("cube.zarr")
    run(HITS, overwrite=True, set={"root_seed": 1})
    with pytest.raises(AxiomsweepError, match="replaced"):
        opened["hit"].load()


def test_a_cube_that_grows_wide_gets_the_chunks_of_a_fresh_one(run):
    wide = HITS | {"sweep": {"gap": {"from": 1, "to": 200, "step": 1}}}
    first = run(wide, set={"gap": [7]})
    opened = runner.open_cube("cube.zarr")
    assert_same_cube(run(wide), run(wide, "fresh.zarr"))
    grown, fresh = (
        sum(each.is_file() for each in Path(name).rglob("*")) for name in ("cube.zarr", "fresh.zarr")
    )
    assert grown == fresh
    assert_same_cube(opened, first)
    assert_same_cube(xr.open_zarr("cube.zarr").sortby("gap"), "fresh.zarr")
    assert not runner.verify("cube.zarr").files


_STRANGE = (
    None,
    True,
    -1,
    0,
    1,
    3,
    2**40,
    0.5,
    "",
    "x",
    "../..",
    "\x1b[2J",
    [],
    [0],
    [[]],
    {},
    {"name": "x"},
)


def _changed(value, rng):
    """Return a document with one value replaced or removed, which may lie in JSON within a text."""
    if isinstance(value, str) and value[:1] in ("[", "{") and rng.random() < 0.9:
        return json.dumps(_changed(json.loads(value), rng))
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.07:
            del copy[key]
        else:
            copy[key] = _changed(value[key], rng)
        return copy
    return rng.choice(_STRANGE)


@contextlib.contextmanager
def _within(more_bytes):
    """Make it a MemoryError to hold so much more than now."""
    before, used = resource.getrlimit(resource.RLIMIT_DATA), psutil.Process().memory_info()
    resource.setrlimit(resource.RLIMIT_DATA, (getattr(used, "data", used.vms) + more_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@pytest.mark.parametrize("part", ["attributes", "consolidated_metadata"])
def test_changed_metadata_are_read_rightly_or_refused(run, part):
    whole = run(HITS | {"sweep": {"gap": [0.5, 2], "k": [2, 99]}})
    root, rng, read = json.loads(Path("cube.zarr/zarr.json").read_text()), random.Random(0), 0
    runner.show(whole)
    for case in range(CASES):
        changed = root | {part: _changed(root[part], rng)}
        Path("cube.zarr/zarr.json").write_text(json.dumps(changed))
        started = time.process_time()
        try:
            with warnings.catch_warnings(action="ignore"), _within(200 * 10**6):
                if not (cube := runner.open_cube("cube.zarr").load()).identical(whole):
                    runner.show(cube)
                runner.status("cube.zarr")
        except (InputError, DamagedCubeError):
            pass
        else:
            read += 1
            for name in ("hit", "hit_rate", "trials", "gap", "k"):
                assert cube[name].variable.equals(whole[name].variable), (case, name)
        assert time.process_time() - started < 30, case
    assert 0 < read < CASES
