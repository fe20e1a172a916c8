"""The clock and Ctrl-C for the solver, which itself knows only its budget."""

import enum
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple

from runner.clustering.optimum.effort import STOPPED
from runner.clustering.optimum.standing import Standing

_PERIOD = 0.2


class Progress(NamedTuple):
    seconds: float
    cost: float
    """That of the best partition so far."""
    lower_bound: float


class Ending(enum.Enum):
    """Each value says why a verdict is then undecided."""

    FINISHED = "a complete search is beyond {budget}"
    TIMED_OUT = "the search reached {time_limit}"
    INTERRUPTED = "the search was interrupted"


@dataclass(frozen=True)
class Watch:
    time_limit: float | None = None
    progress: Callable[[Progress], None] | None = None

    def run(self, standing: Standing, solve: Callable[[], None]) -> Ending:
        """Solve in another thread, as this one would not hear Ctrl-C from inside a kernel."""
        start, limit, ending = time.monotonic(), self.time_limit or math.inf, Ending.FINISHED
        with ThreadPoolExecutor(1, "solver") as thread:
            solving = thread.submit(solve)
            try:
                while not wait([solving], min(_PERIOD, start + limit - time.monotonic())).done:
                    if (seconds := time.monotonic() - start) >= limit:
                        ending = Ending.TIMED_OUT
                        break
                    if self.progress and math.isfinite(standing.cost):
                        self.progress(Progress(seconds, standing.cost, standing.bound))
            except KeyboardInterrupt:
                ending = Ending.INTERRUPTED
            finally:
                standing.effort[STOPPED] = True
        solving.result()
        return ending
