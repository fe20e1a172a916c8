"""Which workers there are, and which of them a run can use. Each is checked on its own."""

import math
import time
from collections.abc import Callable

from runner.core.errors import AxiomsweepError
from runner.engine import worker
from runner.engine.clusters.pool import WORKER_SECONDS, Pool
from runner.engine.remote import Inquiry, ask

DEADLINE = 60
"""The seconds in which the scheduler or a worker must answer a question."""
_PAUSE_SECONDS = 3
"""A worker that retires is gone sooner than this, and one that has paused is not."""
LOST = "The connection to the scheduler was lost. What was done is stored; run again to resume."


class Roster:
    def __init__(self, pool: Pool, note: Callable[[str], None]) -> None:
        self._pool = pool
        self._note = note
        self.usable: dict[str, int] = {}
        """The threads of each running worker that has not been refused."""
        self.paused: list[str] = []
        self._present: dict[str, int] = {}
        self._paused_since: dict[str, float] = {}
        self._refused: dict[str, str] = {}
        self._checks = Inquiry(pool.client, worker.mismatch, worker.fingerprint())
        self._passed: set[str] = set()
        self._updated = -math.inf
        self._served = time.monotonic()

    @property
    def threads(self) -> int:
        return sum(self.usable.values())

    @property
    def answering(self) -> list[str]:
        """The usable workers that have answered their check."""
        return [address for address in self.usable if address in self._passed]

    @property
    def has_refused(self) -> bool:
        return not self._refused.keys().isdisjoint(self._present)

    def refuse(self, address: str, reason: str) -> None:
        if address not in self._refused:
            self._refused[address] = reason
            self.usable.pop(address, None)
            self._note(f"The worker {address} is kept out of the run: it {reason}.")

    def update(self) -> bool:
        """Look at the cluster, about once a second. Tell whether that was now."""
        now = time.monotonic()
        if now - self._updated < (1 if self.usable and self._passed else 0.1):
            return False
        self._updated, client = now, self._pool.client
        try:
            if client.status != "running" or client.scheduler is None:
                raise ConnectionError
            answers = [
                ask(client, DEADLINE, each)
                for each in (client.scheduler.ncores, client.scheduler.ncores_running)
            ]
            self._present, running = (answer.result() for answer in answers)
        except Exception:
            raise AxiomsweepError(LOST) from None
        self.usable = {
            address: threads for address, threads in running.items() if address not in self._refused
        }
        self._check()
        self._name_paused(self._present.keys() - running.keys(), now)
        if self.usable:
            self._served = now
        self._give_up_if_alone(now)
        return True

    def _check(self) -> None:
        self._checks.put_to(self.usable.keys() - self._passed, DEADLINE)
        for address, reply in self._checks.replies().items():
            if reply == "":
                self._passed.add(address)
            elif isinstance(reply, str):
                self.refuse(address, reply)
            elif not isinstance(reply, OSError | KeyError):  # those are asked again, if they are still there
                self.refuse(address, f"cannot load axiomsweep ({reply!r})")

    def _name_paused(self, stopped: set[str], now: float) -> None:
        self._paused_since = {address: self._paused_since.get(address, now) for address in stopped}
        paused = [address for address, since in self._paused_since.items() if now - since > _PAUSE_SECONDS]
        for address in set(paused) - set(self.paused):
            self._note(
                f"The worker {address} has paused, as Dask's workers do when they are short of memory."
            )
        self.paused = paused

    def _give_up_if_alone(self, now: float) -> None:
        # Even a queue is not worth waiting in, once the only workers that come out of it are refused.
        patience = self._pool.patience or (WORKER_SECONDS if self.has_refused or self.paused else math.inf)
        if now - self._served > patience:
            reasons = [
                f"{address} {why}." for address, why in self._refused.items() if address in self._present
            ]
            reasons += [f"{address} has paused for lack of memory." for address in self.paused]
            lines = [
                f"The cluster had no usable worker for {patience:g} s.",
                *reasons[:5],
                self._pool.excuse(),
            ]
            raise AxiomsweepError("\n".join(lines).strip())
