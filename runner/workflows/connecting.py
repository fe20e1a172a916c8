"""From the user's choice of where to run to a way of reaching the workers."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from runner.core.errors import InputError
from runner.core.profile import ClusterProfile
from runner.engine.clusters.local import local_cores, local_pool
from runner.engine.clusters.pool import Pool, hush
from runner.engine.clusters.scheduler import scheduler_pool
from runner.spec.profiles import load_profile

if TYPE_CHECKING:
    from distributed import Client

ClusterFile = str | os.PathLike[str] | None
_THREAD_OPTIONS = ("threads_per_worker", "worker_cores", "cores", "nthreads")
"""What Dask's cluster classes call the threads of a worker."""
_USUAL_FILE = Path("cluster.yaml")


@dataclass(frozen=True)
class Placement:
    """Where the trials run: on a given client's cluster, or else as the profile says."""

    profile: ClusterProfile = field(default_factory=ClusterProfile)
    client: "Client | None" = None
    kept: Callable[[], Pool] | None = None

    @property
    def is_local(self) -> bool:
        return self.client is None and self.profile.kind == "local"

    @property
    def own_threads(self) -> int:
        return (self.cores or 0) if self.is_local and not self.profile.dashboard else 0

    @property
    def cores(self) -> int | None:
        """The most cores that the run will have, if that is known beforehand."""
        if self.is_local:
            return self.profile.size or local_cores()
        if self.client is not None or self.profile.kind == "scheduler":
            return None
        from runner.engine.clusters.options import cores_per_job, job_count, submits_jobs

        if not submits_jobs(self.profile):
            options = self.profile.options
            threads = next((options[name] for name in _THREAD_OPTIONS if name in options), 1)
            workers = self.profile.size or options.get("n_workers") or 1
            return workers * threads if isinstance(workers, int) and isinstance(threads, int) else None
        cores = cores_per_job(self.profile)
        return cores and cores * job_count(self.profile)

    @contextlib.contextmanager
    def shared(self) -> Iterator["Placement"]:
        """Yield a placement whose runs all use one cluster, which starts when the first of them needs it."""
        with contextlib.ExitStack() as stack:
            yield replace(self, kept=functools.cache(lambda: stack.enter_context(self.connect())))

    @contextlib.contextmanager
    def connect(self) -> Iterator[Pool]:
        """Reach the workers, starting them if need be."""
        if self.kept is not None:
            yield self.kept()
        elif self.client is not None:
            yield Pool(self.client, patience=None)
        else:
            with self._own_pool() as pool:
                hush(pool.client)
                yield pool

    def _own_pool(self) -> contextlib.AbstractContextManager[Pool]:
        if self.is_local:
            return local_pool(self.profile)
        if self.profile.kind == "scheduler":
            return scheduler_pool(self.profile)
        from runner.engine.clusters.managed import managed_pool

        return managed_pool(self.profile)


def place(
    client: "Client | None" = None,
    cluster: ClusterFile = None,
    profile: str | None = None,
    workers: int | None = None,
) -> Placement:
    """Take the first that is given: a client, a file or profile, a number of local cores, the variable
    DASK_SCHEDULER_ADDRESS, ./cluster.yaml, all local cores. With a profile, `workers` replaces its size.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers: {workers} is out of range. It needs at least 1.")
    if client is not None:
        if cluster or profile or workers:
            raise InputError("A client already says where to run. Leave out cluster, profile and workers.")
        return Placement(client=client)
    if cluster is None and profile is None:
        if workers is None and (address := os.environ.get("DASK_SCHEDULER_ADDRESS")):
            return Placement(ClusterProfile("scheduler", address=address))
        if workers is not None or not _USUAL_FILE.exists():
            return Placement(ClusterProfile(size=workers))
    found = load_profile(Path(cluster or _USUAL_FILE).expanduser(), profile)
    if workers is not None and found.kind == "scheduler":
        raise InputError(f"workers: the profile {found.name} uses a scheduler's workers as they are.")
    return Placement(found if workers is None else replace(found, size=workers, fewest=None))
