"""Where tasks run."""

import contextlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client

_QUIET_WORKERS = {
    # Dask's profiler and monitors would take the GIL from the kernels' callers a hundred times a second.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.gil.enabled": False,
}


def local_cores() -> int:
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)


@contextlib.contextmanager
def local_client(workers: int | None, *, processes: bool) -> Iterator["Client"]:
    """Start a cluster on this machine's cores that listens on loopback alone.

    Kernels release the GIL, so threads suit them and start at once. Others' Python code needs processes.
    """
    import dask
    from distributed import Client, LocalCluster

    cores = workers or local_cores()
    with (
        dask.config.set(_QUIET_WORKERS),
        LocalCluster(
            n_workers=cores if processes else 1,
            threads_per_worker=1 if processes else cores,
            processes=processes,
            memory_limit=0,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
