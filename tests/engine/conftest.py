from pathlib import Path

import pytest

import runner
from tests.engine.servers import starter
from tests.support import SLOW_PLUGIN, write


@pytest.fixture(scope="session")
def run(client):
    """Here even the shortest run goes through Dask."""
    return lambda experiment, out="cube.zarr", **options: runner.run(
        experiment, out, client=client, progress=False, **options
    ).load()


def _with_data(rows, **sections):
    Path("points.csv").write_text(
        "x,kind\n" + "".join(f"{row**2 / 7},{'abc'[3 * row // rows]}\n" for row in range(rows))
    )
    return write({"measure": "seeding-hit", "fixed": {"data": "points.csv", "labels": "kind"}, **sections})


@pytest.fixture
def travelling(run):
    """Write an experiment that needs a plug-in and a data file, and return the laptop's cube of it.

    With NAP set on the workers it takes long enough to be disturbed.
    """
    Path("slow.py").write_text(SLOW_PLUGIN)
    return run(
        _with_data(12, seeds=1000, plugins="slow.py", sweep={"seeding": ["slow", "greedy"]}), "laptop.zarr"
    )


@pytest.fixture
def long(run):
    """The same without the plug-in, whose processes are slow to start. NAP needs the preload `napping`."""
    return run(_with_data(6000, seeds=12_000, sweep={"seeding": ["uniform", "greedy"]}), "laptop.zarr")


@pytest.fixture
def start(tmp_path_factory):
    with starter(tmp_path_factory) as started:
        yield started
