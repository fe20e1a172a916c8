"""How a cube's run is doing, and how to end it."""

import contextlib
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil

from runner.core.errors import AxiomsweepError, CubeLockedError, InputError
from runner.core.options import option
from runner.cube import provenance
from runner.cube.layout import ROOT
from runner.cube.manifest import Run, Submitted
from runner.cube.opening import open_stored, read_root
from runner.cube.storage import WRITE_FAILED, Holder, Location, Storage
from runner.cube.storage.local import LocalStorage
from runner.cube.storage.locations import storage_at
from runner.cube.subsets import is_subset
from runner.engine.clusters import slurm
from runner.engine.clusters.backoff import Backoff
from runner.engine.clusters.queues import Job

_CANCEL_SECONDS = 60


@dataclass(frozen=True)
class Status:
    """How the latest run of a cube is doing, as `status` and `cancel` tell it.

    >>> now = runner.status("results/hits.zarr")
    >>> f"{now.done} of {now.wanted} {now.unit}"
    '6000 of 6000 trials'
    """

    state: str
    """queued, running, finished, failed, interrupted, or dead: the driver ended without recording why."""
    done: int
    wanted: int
    failed: int
    unit: str
    """What `done`, `wanted` and `failed` count: trials, or in a threshold search cells."""
    detail: str
    log: str | None
    workers: int | None = None
    rate: float | None = None
    """Trials a second. Like `workers` and `seconds_left`, it is as of a running driver's last commit."""
    seconds_left: float | None = None


def status(cube: Location) -> Status:
    """Tell how the latest run of a cube is doing. This needs only read access, from any machine.

    >>> runner.status("results/hits.zarr").state
    'finished'
    """
    storage = storage_at(cube)
    if is_subset(storage):
        return _of_subset(cube)
    before = open_stored(storage).manifest
    # In this order a driver that starts or ends meanwhile is never taken for dead.
    (alive, job), holder = _driver(before.submission), storage.holder()
    stored = open_stored(storage)
    runs, submission = stored.manifest.runs, stored.manifest.submission
    awaited = submission.runs == len(runs)
    reason = job.explanation if job else ""
    requeued = job is not None and _will_resume(job, before.runs, runs)
    if holder:
        state, detail = "running", f"The writer is {holder}."
    elif stored.manifest.merging and not awaited:
        state, detail = (
            "interrupted",
            f"Its merge is unfinished. Merge again, with {option('overwrite', True)}.",
        )
    elif awaited and submission.cancelled:
        state, detail = "interrupted", "It was cancelled before it started."
    elif awaited and alive is not False:
        unsure = "" if alive else " Only the machine that took it can tell that it is still there."
        state, detail = (
            "queued",
            f"{submission.driver} was submitted at {submission.submitted}.{unsure} {reason}".strip(),
        )
    elif requeued:
        state, detail = "queued", f"{submission.driver} was requeued, and will resume. {reason}".strip()
    elif not awaited and runs and runs[-1].status != "running":
        state, detail = (
            runs[-1].status,
            f"It ended at {runs[-1].ended}. {runs[-1].error}".strip(),
        )
    elif not awaited and len(runs) > len(before.runs):
        state, detail = "running", "It has just started."
    elif storage.get(WRITE_FAILED) is not None:
        state, detail = "failed", "Its driver could write no more, as on a full disk. Run again to resume."
    else:
        state, detail = "dead", "Its driver is gone. What it stored is safe; run or submit again to resume."
    has_log = submission.driver and (alive or len(runs) <= submission.runs + 1) and log_of(storage).exists()
    log, pace = str(log_of(storage)) if has_log else None, provenance.read_pace(storage) if holder else ()
    return Status(state, *stored.progress(), stored.unit, detail, log, *pace)


def log_of(storage: Storage) -> Path:
    """Return where a submitted driver writes its log: beside the cube, or for one on S3 under results/."""
    beside = Path("results", Path(str(storage)).name) if "://" in str(storage) else Path(str(storage))
    return beside.with_name(f"{beside.name.removesuffix('.zarr')}.log").absolute()


def cubes_in(folder: Location) -> list[str]:
    """Return the cubes that lie directly in a folder, or none if it is a cube itself."""
    storage = storage_at(folder)
    if read_root(storage) is not None or is_subset(storage):
        return []
    if isinstance(storage, LocalStorage) and storage.folder.is_dir():
        names = {path.name for path in storage.folder.iterdir() if path.is_dir()}
    else:
        names = {key.partition("/")[0] for key in storage.keys() if key.partition("/")[2] == ROOT}  # noqa: SIM118
    places = [f"{str(folder).rstrip('/')}/{name}" for name in sorted(names)]
    return [place for place in places if read_root(storage_at(place)) is not None]


def cancel(cube: Location) -> Status:
    """End a cube's run as Ctrl-C would, wait until it has stored its work, and return its status.

    >>> submitted = runner.submit("hits.yaml", "long.zarr", seeds=10**7, workers=1)
    >>> runner.cancel("long.zarr").state
    'interrupted'
    """
    storage = storage_at(cube)
    submission, holder = open_stored(storage).manifest.submission, storage.holder()
    alive = _is_alive(submission)
    if alive and submission.job_name:
        slurm.cancel_named(submission.job_name, submission.cluster)
    elif alive or (holder and holder.is_here):
        try:
            psutil.Process(submission.pid if alive or holder is None else holder.pid).terminate()
        except psutil.Error as error:
            raise AxiomsweepError(f"The run of {storage} could not be ended: {error}.") from None
    elif holder or status(cube).state == "queued":
        raise AxiomsweepError(
            f"{storage} belongs to {holder or submission.driver}. Cancel it from that machine."
        )
    else:
        return status(cube)
    _await_end(storage, submission)
    if alive and len(open_stored(storage).manifest.runs) == submission.runs:
        with storage.lock():
            open_stored(storage).update(submission=replace(submission, cancelled=True))
    return status(cube)


def _of_subset(cube: Location) -> Status:
    from runner.analysis.selecting import selected

    dataset = selected(cube)
    done, abstained, failed = (
        int(np.nansum(dataset.get(name, 0))) for name in ("trials", "abstained", "failed")
    )
    detail = "It is a copy that xarray has saved, which no run writes."
    return Status("finished", done + abstained, done + abstained + failed, failed, "trials", detail, None)


def _will_resume(job: Job, before: tuple[Run, ...], runs: tuple[Run, ...]) -> bool:
    """Tell whether a driver that has run, and holds no lock, waits or is starting again."""
    if job.state == "COMPLETING" or not runs or runs != before:
        return False
    return job.state == "PENDING" or runs[-1].status in ("interrupted", "running")


def _await_end(storage: Storage, submission: Submitted) -> None:
    deadline = time.monotonic() + _CANCEL_SECONDS
    asking = Backoff(0.5, 30)
    while time.monotonic() < deadline:
        if asking.is_due and not storage.holder():
            if not _is_alive(submission):
                return
            asking.postpone()
        time.sleep(0.2)


def refuse_if_queued(storage: Storage) -> None:
    try:
        submission = open_stored(storage).manifest.submission
    except InputError:  # there is no cube yet, or one that is about to be refused or overwritten
        return
    if _is_alive(submission):
        raise CubeLockedError(
            f"{storage} already has a driver, {submission.driver}. `axiomsweep cancel` ends it."
        )


def _is_alive(submission: Submitted) -> bool | None:
    return _driver(submission)[0]


def _driver(submission: Submitted) -> tuple[bool | None, Job | None]:
    """Return whether a submitted driver still exists, or None if this machine cannot know, and its job."""
    if not re.fullmatch(r"axiomsweep-\w+", submission.job_name):
        return _process_exists(submission), None
    jobs = slurm.jobs_named(submission.job_name, submission.cluster)
    return (None, None) if jobs is None else (bool(jobs), next(iter(jobs), None))


def _process_exists(submission: Submitted) -> bool | None:
    if submission.host != Holder.this_process().host:
        return None
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(submission.pid)
        return bool(
            abs(process.create_time() - submission.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        )
    return False
