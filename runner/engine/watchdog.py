"""Tells a run that is stalled from one whose trials are merely long, by asking the workers what they run."""

import math
import time
from collections.abc import Collection
from typing import Any

from runner.core.errors import AxiomsweepError, counted
from runner.engine import worker
from runner.engine.clusters.pool import Pool
from runner.engine.remote import Inquiry

QUIET_SECONDS = 30.0
"""How long no result may come before the workers are asked. They then have as long to answer."""
_MOST_ROUNDS = 3
_SILENT_ROUNDS = 12
"""In a queue, that leaves Dask the five minutes after which it gives a silent worker up for another."""


class Watchdog:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._heard = time.monotonic()
        self._looked = self._heard
        self._inquiry = Inquiry(pool.client, worker.activity)
        self._resent = 0
        self._silent = 0

    @property
    def quiet(self) -> float:
        """The seconds since the last result."""
        return time.monotonic() - self._heard

    def hear_result(self) -> None:
        self._heard = self._looked = time.monotonic()
        self._inquiry.open.clear()
        self._resent = self._silent = 0

    def idle_workers(self, usable: Collection[str], awaited: Collection[Any]) -> list[str]:
        """Return the workers that should get the awaited tasks again, because nobody runs them.

        Raise if that has not helped, or if no worker answers. It never waits.
        """
        now, questions = time.monotonic(), self._inquiry.open
        if not (usable and awaited):  # the roster decides how long to wait for a worker
            self._looked = now
            questions.clear()
        elif not questions and now - self._looked > QUIET_SECONDS:
            self._inquiry.put_to(usable, QUIET_SECONDS)
        elif questions and all(each.done() for each in questions.values()):
            self._looked = now
            return self._judge(self._inquiry.replies(), awaited)
        return []

    def _judge(self, answers: dict[str, Any], awaited: Collection[Any]) -> list[str]:
        replies = {address: each for address, each in answers.items() if isinstance(each, worker.Activity)}
        silent = sorted(answers.keys() - replies.keys())
        self._silent = 0 if replies else self._silent + 1
        idle = [address for address, each in replies.items() if len(each.running) < each.threads]
        if replies and (not idle or any(key in awaited for each in replies.values() for key in each.running)):
            self._resent = 0  # our trials are long, or the cluster is busy with others' work
            return []
        self._resent += bool(idle)
        patience = self._pool.patience or math.inf
        is_unanswered = self._silent >= _SILENT_ROUNDS or (self._silent > 1 and self.quiet > patience)
        if self._resent > _MOST_ROUNDS or is_unanswered:
            lines = [f"The run has stalled: no result came for {self.quiet:.0f} s."]
            if idle:
                lines.append(f"Its tasks were sent {_MOST_ROUNDS} more times, and no idle worker began one.")
            if silent:
                lines.append(f"{counted(len(silent), 'worker')} did not answer: {', '.join(silent[:5])}.")
            raise AxiomsweepError("\n".join([*lines, "What was done is stored; run again to resume."]))
        return idle
