import contextlib
import gc
import os
import shutil
import signal
import sys
from typing import NamedTuple

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import runner
from runner.engine.clusters.pool import Pool
from runner.kernels.randomness import Draws, Stream
from runner.plugins import forkserver
from runner.workflows import connecting

_IN_MEMORY = "/dev/shm"


def pytest_configure():
    # The tests fill the cores already, and the idle threads of a BLAS spin on them.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    gc.set_threshold(100_000)
    # Only a power cut could show the difference. The commands that tests start do wait for the disk.
    os.fsync = lambda _: None
    forkserver._MODULE = "tests.fork_server"
    with contextlib.suppress(OSError):  # the tests write some hundred thousand small files
        memory = os.statvfs(_IN_MEMORY)
        if memory.f_bavail * memory.f_frsize > 2**32 and not memory.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _IN_MEMORY)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search all that has been imported


class Printed(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_works():
    """A shell starts a background job with Ctrl-C ignored, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Keep each test away from the checkout's results/ and cluster.yaml, and from the user's services."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("AWS_", "DASK_SCHEDULER", "SLURM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def draws():
    """Return a function that gives the random numbers of seeds 0 to trials − 1."""
    return lambda trials, stream=Stream.ALGORITHM: Draws(0, stream, np.arange(trials))


@pytest.fixture(scope="session")
def client():
    from runner.core.profile import ClusterProfile
    from runner.engine.clusters.local import local_pool

    with local_pool(ClusterProfile(size=2)) as pool:
        yield pool.client


@pytest.fixture(scope="session")
def run(client):
    """Return `runner.run` on two cores, quiet, with the cube in memory. Those that need Dask share one."""

    def call(experiment, out="cube.zarr", **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(connecting, "local_pool", lambda _: contextlib.nullcontext(Pool(client)))
            return runner.run(experiment, out, workers=2, progress=False, **options).load()

    return call


@pytest.fixture
def cli(capsys, monkeypatch):
    """Return a function that runs a command in this process."""
    from runner.cli import main

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["axiomsweep", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        return Printed(exit_.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def need():
    """Return a function that skips a test for want of a program, or fails it where all are required."""

    def require(*programs, root=False):
        missing = [name for name in programs if not shutil.which(name)] + ["root"] * (
            root and os.geteuid() != 0
        )
        if missing:
            (pytest.fail if os.environ.get("AXIOMSWEEP_REQUIRE_TOOLS") else pytest.skip)(
                f"needs {', '.join(missing)}"
            )

    return require
