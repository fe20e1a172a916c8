"""Finds a trial of others' code that runs far longer than its neighbours, for the progress line."""

import time

from distributed import Client

from runner.core.identity import as_text
from runner.core.supervision import RunningTrial, job_of, running_trials
from runner.core.sweep import Sweep
from runner.engine.remote import Inquiry

_LOOK_SECONDS = 2
_WORKERS_A_LOOK = 50
_LONG_SECONDS = 5
_TIMES = 20


class SlowTrials:
    """Asks some workers at each look, in turn, and each on its own."""

    def __init__(self, client: Client, sweep: Sweep) -> None:
        self._sweep = sweep
        self._job = job_of(sweep.measure)
        self._looked = time.monotonic()
        self._turn = 0
        self._inquiry = Inquiry(client, running_trials)
        self._slow: dict[str, list[RunningTrial]] = {}

    def describe(self, workers: list[str]) -> str:
        """Return the slowest such trial in words, or nothing."""
        if self._job and workers and time.monotonic() - self._looked > _LOOK_SECONDS:
            self._look(workers)
        trial = max(
            (each for own in self._slow.values() for each in own), key=lambda each: each.seconds, default=None
        )
        if trial is None:
            return ""
        place = [f"{name}={as_text(trial.cell[name])}" for name in self._varying() if name in trial.cell]
        others = "" if trial.usual is None else f", where others take {trial.usual:.2g} s"
        which = f"seed {trial.seed}{' of ' * bool(place)}{' '.join(place)}"
        return f"{which} has run {trial.seconds:.0f} s{others} (see `timeout`)"

    def _look(self, workers: list[str]) -> None:
        self._looked = time.monotonic()
        self._slow = {address: trials for address, trials in self._slow.items() if address in workers}
        for address, trials in self._inquiry.replies().items():
            self._slow[address] = list(filter(self._is_slow, trials if isinstance(trials, list) else []))
        turn = [
            workers[(self._turn + step) % len(workers)] for step in range(min(len(workers), _WORKERS_A_LOOK))
        ]
        self._turn += len(turn)
        self._inquiry.put_to([*turn, *(address for address, trials in self._slow.items() if trials)], 30)

    def _is_slow(self, trial: RunningTrial) -> bool:
        return trial.job == self._job and trial.seconds > max(_LONG_SECONDS, _TIMES * (trial.usual or 0))

    def _varying(self) -> list[str]:
        settings = self._sweep.identity.settings
        return [*self._sweep.labels, *(name for name, each in settings.items() if each.along)]
