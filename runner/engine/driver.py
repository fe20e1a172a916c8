"""Feeds a planner's rounds through a bounded window of tasks, and commits as results arrive."""

import contextlib
import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from runner.core.measure import State
from runner.engine.packing import Packer, Task
from runner.engine.planner import Planner, Round
from runner.engine.progress import Reporter
from runner.engine.tasks import Computed, Job

if TYPE_CHECKING:
    from distributed import Client

    from runner.engine.dispatch import Dispatcher

Connect = Callable[[], AbstractContextManager["Client"]]

_COMMIT_SECONDS = 5
_TASKS_A_SECOND = 100
"""A third of what Dask moves. On a large cluster tasks grow longer to stay below it."""


def drive(planner: Planner, job: Job, connect: Connect, reporter: Reporter, *, foreign: bool = False) -> None:
    """Compute all that a planner wants. The cluster starts only if there is something to compute.

    Ctrl-C or SIGTERM commits what is done, and then raises KeyboardInterrupt.
    """
    with contextlib.ExitStack() as stack:
        driver = None
        for round_ in planner.rounds():
            if not round_.trials:  # only infeasible cells, which the planner marks as it goes through them
                list(round_.requests)
                continue
            reporter.plan(round_.trials, round_.seconds)
            if driver is None:
                from runner.engine.dispatch import dispatching

                stack.callback(reporter.close)
                dispatcher = stack.enter_context(dispatching(stack.enter_context(connect()), job))
                driver = _Driver(planner, dispatcher, reporter, stack.enter_context(_interruption()), foreign)
                stack.callback(planner.commit)
            driver.run(round_)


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
        dispatcher: "Dispatcher",
        reporter: Reporter,
        stop: threading.Event,
        blind: bool,
    ) -> None:
        self._planner, self._dispatcher, self._reporter, self._stop = planner, dispatcher, reporter, stop
        self._packer = Packer(self._budget, blind)
        self._threads, self._committed = dispatcher.threads(), time.monotonic()
        self._unsent = 0.0
        self._slowness = 1.0

    def run(self, round_: Round) -> None:
        tasks, self._unsent = self._packer.tasks(round_.requests), round_.seconds
        while True:
            for task in itertools.islice(tasks, max(2 * self._threads + 1 - len(self._dispatcher), 0)):
                self._dispatcher.submit(task)
                self._unsent -= sum(piece.guess for piece in task)
            if not len(self._dispatcher):
                return
            for task, results in self._dispatcher.collect(timeout=0.25):
                self._deliver(task, results)
            self._reporter.show()
            if self._stop.is_set():
                raise KeyboardInterrupt
            if time.monotonic() - self._committed >= _COMMIT_SECONDS:
                self._planner.commit()
                self._threads, self._committed = self._dispatcher.threads(), time.monotonic()

    def _budget(self) -> float:
        """Return a task's seconds: about one, and less near the end so that all workers finish together."""
        longest = max(1.0, self._threads / _TASKS_A_SECOND)
        return min(longest, max(self._unsent * self._slowness / (2 * self._threads), longest / 20))

    def _deliver(self, task: Task, results: list[Computed]) -> None:
        guessed = measured = 0.0
        for piece, (outcomes, seconds) in zip(task, results, strict=True):
            piece.request.deliver(piece.rows, piece.seeds, outcomes)
            self._packer.learn(piece, seconds)
            failed = int(np.count_nonzero(outcomes.state == State.FAILED)) if outcomes.errors else 0
            self._reporter.advance(outcomes.state.size, failed, piece.guess)
            guessed, measured = guessed + piece.guess, measured + sum(seconds)
        self._slowness = measured / guessed
