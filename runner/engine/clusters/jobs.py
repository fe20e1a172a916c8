"""Keeps a number of worker jobs in a queue. Dask by itself does not replace a job that has ended."""

import itertools
import logging
import re
import threading
import time
from collections.abc import Callable, Iterable

from runner.core.errors import AxiomsweepError
from runner.engine.clusters.backoff import Backoff
from runner.engine.clusters.commands import CommandError
from runner.engine.clusters.queues import Job, Standing
from runner.engine.clusters.submitter import Submitter

_FALSE_STARTS = 3
"""How many times in a row every job may end without connecting, before no more are submitted."""
_REFUSALS = 3
_PASSING_REFUSALS = 20
"""About an hour's worth. They are allowed where the queue is full or busy, or has taken the script before."""
_PASSING = re.compile(
    "MaxSubmit|GrpSubmit|temporarily|timed out|unable to contact|queue full"  # SLURM
    "|maximum number of jobs|would exceed"  # Torque, PBS and HTCondor
    "|threshold|jobs are allowed per",  # LSF and SGE
    re.IGNORECASE,
)
_HOPELESS_POLLS = 20
"""A reason such as InvalidAccount may pass, so it must last for so many of the shortest waits."""
_CLOSING_SECONDS = 12
_LEAVING_SECONDS = 2
_LOG = logging.getLogger(__name__)


class WorkerJobs:
    def __init__(self, submitter: Submitter, workers: Callable[[], Iterable[str]], poll: float) -> None:
        """workers: returns the names of those that are connected. poll: the shortest wait, in seconds."""
        self._submitter = submitter
        self._workers = workers
        self._poll = poll
        self._turn = threading.Lock()
        self._names = (f"job{number}" for number in itertools.count())
        self._jobs: list[str] = []
        self._connected: set[str] = set()
        self._idle: set[str] = set()
        self._told: set[str] = set()
        self._accepted = False
        self._failure = ""
        self._false_starts = 0
        self._refusals = 0
        self._hopeless_since: float | None = None
        self._polling = Backoff(poll, 10 * poll)
        self._submitting = Backoff(poll, 100 * poll)
        self.excuse = ""
        """The latest that is known of why jobs have no workers."""

    def keep(self, size: int) -> None:
        """Replace the jobs that have ended, and submit or cancel others until there are so many."""
        with self._turn:
            serving = {name.partition("-")[0] for name in self._workers()}.intersection(self._jobs)
            if serving - self._connected:
                self._false_starts = 0
                self.excuse = ""
            self._connected |= serving
            self._cancel(self._ended(set(self._jobs) - serving))
            self._cancel(sorted(self._jobs, key=lambda name: name not in serving)[size:])
            if self._false_starts < _FALSE_STARTS * size:
                while (
                    len(self._jobs) < size and self._submitting.is_due and not self._submitter.stop.is_set()
                ):
                    self._submit()
            elif not self._jobs:
                raise AxiomsweepError(
                    f"{self._false_starts} worker jobs in a row ended without connecting. {self._failure}"
                )

    def close(self) -> None:
        """Cancel all jobs, also while another thread is in `keep`, and let their workers leave."""
        self._submitter.stop.set()
        has_turn = self._turn.acquire(timeout=_CLOSING_SECONDS)
        try:
            self._cancel(list(self._jobs))
        finally:
            if has_turn:
                self._turn.release()
        # A worker without a nanny hangs for ever if the queue's signal comes just after its scheduler closed.
        deadline = time.monotonic() + _LEAVING_SECONDS
        while any(self._workers()) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _ended(self, idle: set[str]) -> list[str]:
        """Return those of the jobs without workers that will never have any again, and count false starts."""
        if idle - self._idle:
            self._polling.reset()
        self._idle = idle
        if not idle or not self._polling.is_due:
            return []
        self._polling.postpone()
        listed = self._submitter.look_up([name for name in self._jobs if name in idle])
        self._note_waits(list(listed.values()))
        ended = list((idle & self._connected) - listed.keys())
        for name, job in listed.items():
            if job.standing not in (Standing.ENDED, Standing.BROKEN):
                continue
            ended.append(name)
            self._false_starts = 0 if name in self._connected else self._false_starts + 1
            self._failure = f"Their logs, such as that of job {self._submitter.id_of(name)}, say why."
            if job.standing == Standing.BROKEN:
                self._failure = self._submitter.explain(name, job)
                self._tell(f"A worker job failed to start, and is replaced. {self._failure}")
        return ended

    def _note_waits(self, jobs: list[Job]) -> None:
        for job in jobs:
            self.excuse = job.explanation or self.excuse
            if job.standing in (Standing.HELD, Standing.HOPELESS):
                self._tell(f"A worker job cannot start. {job.explanation}")
        if sum(job.standing == Standing.HOPELESS for job in jobs) < len(self._jobs):
            self._hopeless_since = None
        elif self._hopeless_since is None:
            self._hopeless_since = time.monotonic()
        elif time.monotonic() - self._hopeless_since >= _HOPELESS_POLLS * self._poll:
            raise AxiomsweepError(f"The worker jobs cannot start. {jobs[0].explanation}")

    def _tell(self, news: str) -> None:
        if (kind := re.sub(r"\d+", "", news)) not in self._told:
            self._told.add(kind)
            _LOG.warning("%s", news)

    def _submit(self) -> None:
        if not self._refusals:
            self.excuse = "The queue has not yet answered the submission of a job."
        try:
            self._submitter.submit(name := next(self._names))
        except CommandError as error:
            if not self._submitter.stop.is_set():
                self._refused(error)
            return
        self._jobs.append(name)
        self._accepted = True
        self._refusals = 0
        self._submitting.reset()
        self.excuse = ""

    def _refused(self, error: CommandError) -> None:
        self._refusals += 1
        self._submitting.postpone()
        self.excuse = f"A worker job was refused: {error}"
        may_pass = self._accepted or error.was_cut_off or _PASSING.search(str(error))
        if self._refusals >= (_PASSING_REFUSALS if may_pass else _REFUSALS) and not self._jobs:
            raise AxiomsweepError(f"A worker job was refused {self._refusals} times: {error}")
        self._tell(f"A worker job was refused, and will be retried: {error}")

    def _cancel(self, names: list[str]) -> None:
        self._jobs = [name for name in self._jobs if name not in names]
        self._submitter.cancel(names)
