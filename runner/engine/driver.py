"""Feeds a planner's requests through a bounded window of tasks, and commits as results arrive."""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from runner.core.sweep import Sweep
from runner.engine.clusters.pool import Pool
from runner.engine.dependencies import DependencyWatch
from runner.engine.packing import Packer, Piece, Task
from runner.engine.planner import Planner, Request
from runner.engine.progress import Reporter, Situation
from runner.engine.survey import Survey
from runner.engine.tasks import Computed, Job
from runner.engine.threads import Threads

_SHORT_SECONDS = 2
"""Work of fewer core-seconds on this machine is not worth the start of Dask."""
_COMMIT_SECONDS = float(os.environ.get("AXIOMSWEEP_COMMIT_SECONDS", 5))
"""Tests of killed runs set it, so as not to wait."""
_COMMIT_PAUSES = 10
"""A slow commit is followed by so many times its length, in which the driver feeds the workers."""
_TASKS_A_SECOND = 40
"""Under a fifth of what Dask moves. On a large cluster tasks grow longer to stay below it."""
_JOINS_A_SECOND = 30
"""How many chunks the driver can join from smaller tasks, beside its other work."""
_STRETCH = 2.5
"""A task may be so many times too long if it then fills a chunk, which spares the driver that work."""
_BACKLOG_SECONDS = 12
"""The work for each thread that the scheduler sees. Dask adds workers while that is over five seconds."""
_MOST_AT_ONCE = 500
"""Tasks in one submission, so that results are not kept waiting."""
_OMINOUS = 50
"""So many failures before any success raise the question whether anything can succeed."""
_SAMPLE = 32


class Venue(Protocol):
    """Where a run may compute."""

    @property
    def own_threads(self) -> int:
        """How many threads of this process may take the cluster's place, if any."""

    def connect(self) -> AbstractContextManager[Pool]: ...


class Workers(Protocol):
    """Takes tasks, and gives their results. Its length is the number of those that are awaited."""

    @property
    def threads(self) -> int: ...
    def __len__(self) -> int: ...
    def submit(self, tasks: list[Task], *, urgent: bool = False) -> None: ...
    def tend(self, seconds_left: float) -> None: ...
    def collect(self, timeout: float) -> list[tuple[Task, list[Computed]]]: ...
    def situation(self) -> Situation: ...
    def close(self) -> None: ...


def drive(
    planner: Planner,
    sweep: Sweep,
    survey: Survey,
    venue: Venue,
    reporter: Reporter,
    watch: DependencyWatch,
) -> None:
    """Compute all that a planner wants. The cluster starts only if there is something to compute.

    Ctrl-C or SIGTERM commits what is done, and then raises KeyboardInterrupt.
    """
    with contextlib.ExitStack() as stack:
        stack.callback(reporter.close)
        if (first := planner.next(idle=False)) is None:
            planner.commit()
            return
        stop = stack.enter_context(_interruption())
        job = Job(sweep.measure, sweep.identity.root_seed)
        workers: Workers
        if venue.own_threads and _is_short(sweep, survey):
            workers = Threads(venue.own_threads, job)
        else:
            from runner.engine.dispatch import Dispatcher

            workers = Dispatcher(stack.enter_context(venue.connect()), job, sweep, reporter.note)
        stack.callback(workers.close)
        stack.callback(planner.commit)
        _Driver(planner, first, sweep, survey, workers, watch).run(reporter, stop)


def _is_short(sweep: Sweep, survey: Survey) -> bool:
    """Nothing is known beforehand of the time that others' code takes."""
    return not sweep.foreign and survey.seconds.sum() * sweep.seeds < _SHORT_SECONDS


@contextlib.contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event, so that it never lands in the middle of a commit."""
    event = threading.Event()

    def interrupt(*_: object) -> None:
        if event.is_set():
            raise KeyboardInterrupt
        event.set()

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield event


class _Driver:
    def __init__(
        self,
        planner: Planner,
        first: Request,
        sweep: Sweep,
        survey: Survey,
        workers: Workers,
        watch: DependencyWatch,
    ) -> None:
        self._planner = planner
        self._first: Request | None = first
        self._sweep = sweep
        self._survey = survey
        self._workers = workers
        self._watch = watch
        self._packer = Packer(blind=sweep.foreign)
        self._finished = 0
        """Tasks so far. The window opens with them, so that few are cut by guesses alone."""
        self._cut = 0
        self._started = time.monotonic()
        self._sent = 0.0
        """The measure's guess at the seconds of the tasks whose results are awaited."""
        self._slowness = 1.0
        """Measured seconds over guessed ones."""
        self._sample: Task | None = None
        self._hopeless = False

    def run(self, reporter: Reporter, stop: threading.Event) -> None:
        count = self._planner.count
        next_commit = time.monotonic() + _COMMIT_SECONDS
        while True:
            self._workers.tend(max(count.guess_planned - count.guess_done, 0) * self._slowness)
            self._fill()
            if count.done == count.planned:
                return
            for task, results in self._workers.collect(timeout=0.1):
                self._deliver(task, results)
            situation = self._workers.situation()
            reporter.show(count, situation)
            if stop.is_set():
                reporter.note("Stopping: what is done is being stored.")
                raise KeyboardInterrupt
            if self._hopeless:
                reporter.note("Stopped early: every trial failed, in cells from all over the sweep.")
                return
            if (now := time.monotonic()) >= next_commit:
                self._planner.commit()
                reporter.publish(count, situation)
                took = time.monotonic() - now
                next_commit = now + took + max(_COMMIT_SECONDS, _COMMIT_PAUSES * took)

    def _fill(self) -> None:
        threads, tasks = max(self._workers.threads, 1), list[Task]()
        longest = max(1.0, threads / _TASKS_A_SECOND)
        unsplit = self._unsplit(threads)
        window = min(threads * max(2, _BACKLOG_SECONDS / longest), 2 * threads + self._finished) + 1
        if not self._finished:  # tasks that are cut by guesses are short, and thousands would swamp Dask
            window = min(window, 4 * _TASKS_A_SECOND * (1 + time.monotonic() - self._started))

        def more() -> Request | None:
            first, self._first = self._first, None
            return first or self._planner.next(idle=len(self._workers) + len(tasks) < threads)

        while len(self._workers) + len(tasks) < window and len(tasks) < _MOST_AT_ONCE:
            budget = self._budget(threads, longest)
            if self._cut < threads:  # first tasks differ in length, or the results would come in waves
                task = self._packer.task(budget * (self._cut + 1) / threads, more)
            else:
                task = self._packer.task(budget, more, max(_STRETCH * budget, unsplit))
            if task is None:
                break
            tasks.append(task)
            self._cut += 1
            self._sent += sum(piece.guess for piece in task.pieces)
        if self._sample is None and self._all_failed() and self._survey.feasible.any():
            self._sample = self._sample_task()
            self._workers.submit([self._sample], urgent=True)
        self._workers.submit(tasks)

    def _budget(self, threads: int, longest: float) -> float:
        """Return a task's seconds, which are fewer near the end so that all workers finish together."""
        count = self._planner.count
        unsent = (count.guess_planned - count.guess_done - self._sent) * self._slowness
        return min(longest, max(unsent / (2 * threads), 0.05, threads / (4 * _TASKS_A_SECOND)))

    def _unsplit(self, threads: int) -> float:
        """Return the seconds of the longest chunk that splitting would not finish sooner.

        That is so if joining one chunk from each busy thread takes the driver longer than a chunk takes.
        """
        planned = self._planner.count.guess_planned * self._slowness
        return min(threads / _JOINS_A_SECOND, math.sqrt(planned / _JOINS_A_SECOND))

    def _deliver(self, task: Task, results: list[Computed]) -> None:
        self._watch.admit(
            (used, piece.request.place(int(piece.numbers[used.row])))
            for piece, computed in zip(task.pieces, results, strict=True)
            for used in computed.used
        )
        if task is self._sample:
            count = self._planner.count
            all_failed = (results[0].failed == len(task.pieces[0].seeds)).all()
            self._hopeless = bool(all_failed) and self._all_failed() and count.done < count.planned
            return
        guessed = measured = 0.0
        for piece, computed in zip(task.pieces, results, strict=True):
            piece.request.deliver(piece.numbers, piece.seeds, computed)
            self._packer.learn(piece, computed.seconds)
            guessed, measured = guessed + piece.guess, measured + sum(computed.seconds)
        self._finished += 1
        self._sent -= guessed
        self._slowness += (measured / guessed - self._slowness) / 2

    def _all_failed(self) -> bool:
        return self._planner.count.failed == self._planner.count.done >= _OMINOUS

    def _sample_task(self) -> Task:
        """Return a task with a few trials from all over the sweep. Its results are not stored."""
        feasible = np.random.default_rng(0).permutation(np.flatnonzero(self._survey.feasible))
        one_a_variant = np.unique(self._sweep.variant_of(feasible), return_index=True)[1]
        numbers = np.union1d(feasible[one_a_variant[:_SAMPLE]], feasible[:_SAMPLE])
        seeds, rows = range(min(max(_SAMPLE // len(numbers), 2), self._sweep.seeds)), np.arange(len(numbers))
        cells = list(self._sweep.cells(numbers))
        request = Request(
            numbers, cells, seeds, self._survey.seconds[numbers], rows, rows, place=self._sweep.place
        )
        piece = Piece(request, seeds, list(rows.reshape(-1, 1)))
        return Task([piece], piece.guess * self._slowness)
