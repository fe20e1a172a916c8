"""A real `dask scheduler` and its workers, as commands."""

import contextlib
import os
from pathlib import Path

from tests.engine.forking import DASK, forked
from tests.support import free_port

NAPPING = "tests.engine.napping"
LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


@contextlib.contextmanager
def starter(tmp_path_factory):
    """Return a function that starts a scheduler or a worker in another folder. As root, ours is hidden."""
    elsewhere, hide = tmp_path_factory.mktemp("elsewhere"), Path.cwd() if os.geteuid() == 0 else None
    with contextlib.ExitStack() as stack:

        def started(role, *words, **env):
            more = ("--no-nanny", "--nthreads=1", f"--preload={NAPPING}") if role == "worker" else ()
            options = {"log": f"{role}.txt", "cwd": elsewhere, "env": env, "hide": hide}
            return stack.enter_context(forked(DASK, role, *words, *LOOPBACK, *more, **options))

        started.folder = elsewhere
        yield started


def scheduler(start, *words, protocol="tcp"):
    port = free_port()
    return start(
        "scheduler", f"--port={port}", f"--protocol={protocol}", *words
    ), f"{protocol}://127.0.0.1:{port}"
