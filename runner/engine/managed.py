"""Clusters that a run starts, sizes and stops by itself: SLURM's, or those of any Dask cluster class."""

import contextlib
import importlib
import importlib.util
import math
import re
import time
from collections.abc import Iterator
from typing import Any

from dask.utils import parse_timedelta
from distributed import Client

from runner.core.errors import AxiomsweepError, InputError
from runner.core.profile import ClusterProfile
from runner.engine import slurm
from runner.engine.clusters import Pool, dashboard_link, security

_TENDING_SECONDS = 3
_WORTH_A_WORKER = 60
"""An adaptive cluster has one worker or job for each so many seconds of its work."""
_CUSTOM_PATIENCE = 3600
_FALSE_STARTS = 3
"""How many times over every job may end without connecting, before the run gives up."""


@contextlib.contextmanager
def managed_pool(profile: ClusterProfile) -> Iterator[Pool]:
    if profile.kind == "slurm":
        slurm.require("sbatch")
    cluster_class, options = _class_of(profile), _options(profile)
    with _named_mistakes(profile):
        cluster = cluster_class(**options)
    with cluster, Client(cluster, set_as_default=False) as client:
        keeper = _Keeper(cluster, profile)
        patience = profile.timeout or (None if profile.kind == "slurm" else _CUSTOM_PATIENCE)
        yield Pool(client, patience, keeper.tend, dashboard_link(client))


def job_script(profile: ClusterProfile) -> str | None:
    """Return the script of a worker job, if the profile's class submits such. Nothing is started."""
    job_class = getattr(_class_of(profile), "job_cls", None)
    if job_class is None:
        return None
    options = _options(profile)
    for key in ("scheduler_options", "n_workers", "silence_logs", "security", "shared_temp_directory"):
        options.pop(key, None)
    with _named_mistakes(profile):
        script: str = job_class("SCHEDULER", "NAME", **options).job_script()
    return re.sub(r"(?i)(\w*(?:secret|token|password|key)\w*=)\S+", r"\1…", script)


@contextlib.contextmanager
def _named_mistakes(profile: ClusterProfile) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0][:300]
        raise InputError(
            f"The profile {profile.name}: {profile.cluster_class} refused its options: {cause}"
        ) from None


def _class_of(profile: ClusterProfile) -> Any:
    module, _, name = profile.cluster_class.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        advice = (
            " Install axiomsweep[jobqueue]."
            if module == "dask_jobqueue" and isinstance(error, ImportError)
            else ""
        )
        raise InputError(
            f"The profile {profile.name}: {profile.cluster_class} cannot be imported: {error}.{advice}"
        ) from None


def _options(profile: ClusterProfile) -> dict[str, Any]:
    """Return the user's options over ours, which keep dashboards on loopback and workers within walltime."""
    options, cluster_class = dict(profile.options), _class_of(profile)
    if profile.tls:
        options["security"] = security(profile)
    if cluster_class.__name__ == "LocalCluster":
        return {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "n_workers": 0,
            "threads_per_worker": 1,
        } | options
    if not hasattr(cluster_class, "job_cls"):
        return options
    with_dashboard = importlib.util.find_spec("bokeh") is not None
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": with_dashboard}
    options["scheduler_options"] = scheduler | options.get("scheduler_options", {})
    options.setdefault("processes", options.get("cores"))  # plug-ins hold the GIL
    extra = [str(word) for word in options.get("worker_extra_args", ())]
    given = " ".join(extra)
    if "dashboard" not in given:
        extra += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    if "--lifetime" not in given:
        with _named_mistakes(profile):
            walltime = _seconds(str(options.setdefault("walltime", "00:30:00")))
        margin = min(walltime / 10, 300)
        extra += ["--lifetime", f"{walltime - 1.5 * margin:.0f}s", "--lifetime-stagger", f"{margin / 2:.0f}s"]
    return options | {"worker_extra_args": extra}


def _seconds(walltime: str) -> float:
    """Read M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, as SLURM does."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", walltime):
        raise ValueError(f'the walltime "{walltime}" is not of the form 02:00:00')
    days, _, rest = walltime.rpartition("-")
    parts = rest.split(":")
    units = "hms" if days or len(parts) == 3 else "ms"
    return float(
        sum(
            parse_timedelta(part + unit)
            for part, unit in zip([days or "0", *parts], f"d{units}", strict=False)
        )
    )


class _Keeper:
    """Keeps the wanted number of workers or jobs. Dask by itself does not replace a job that has ended."""

    def __init__(self, cluster: Any, profile: ClusterProfile) -> None:
        self._cluster, self._profile = cluster, profile
        self._tended, self._size, self._false_starts = -math.inf, -1, 0
        self._connected: set[str] = set()

    def tend(self, seconds_left: float) -> None:
        if time.monotonic() - self._tended < _TENDING_SECONDS:
            return
        cluster, size = self._cluster, self._wanted(seconds_left)
        try:
            if not hasattr(cluster, "job_cls"):
                if size != self._size:
                    cluster.scale(size)
            else:
                if ended := self._ended_jobs():
                    cluster.sync(cluster.scale_down, ended)
                cluster.scale(jobs=size)
                cluster.sync(cluster._correct_state)  # the only way to hear of a refused submission
        except RuntimeError as error:
            raise AxiomsweepError(
                f"A worker job could not be submitted: {str(error).rpartition('stderr:')[2].strip()}"
            ) from None
        self._tended, self._size = time.monotonic(), size

    def _wanted(self, seconds_left: float) -> int:
        most, fewest = self._profile.size or 1, self._profile.fewest
        if fewest is None:
            return most
        enough = math.ceil(seconds_left / _WORTH_A_WORKER / self._profile.options.get("cores", 1))
        return min(max(enough, fewest, 1), most)

    def _ended_jobs(self) -> list[str]:
        jobs = dict(self._cluster.workers)
        names = {str(each["name"]) for each in list(self._cluster.scheduler_info["workers"].values())}
        serving = {
            job
            for job in jobs
            if names & {job, *(f"{job}{end}" for end in self._cluster.new_spec.get("group", ()))}
        }
        self._connected |= serving
        idle = [job for job in jobs if job not in serving]
        if self._profile.kind != "slurm":
            return [job for job in idle if job in self._connected]
        queued = slurm.queued_jobs() if idle else None
        ended = [
            job
            for job in idle
            if queued is not None and jobs[job].job_id and str(jobs[job].job_id) not in queued
        ]
        self._false_starts += sum(job not in self._connected for job in ended)
        if not self._connected and self._false_starts >= _FALSE_STARTS * (self._profile.size or 1):
            raise AxiomsweepError(
                f"{self._false_starts} worker jobs ended without connecting. Their logs, such as "
                f"slurm-{jobs[ended[-1]].job_id}.out, say why."
            )
        return ended
