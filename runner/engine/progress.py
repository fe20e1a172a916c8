"""Tells the user how a run is going: a bar on a terminal, and plain lines elsewhere."""

import datetime
import sys
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_LINE_SECONDS = 10


class Reporter:
    """Counts a run's trials and, unless it is `quiet`, shows them on stderr."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.done = self.failed = self.planned = 0
        self._quiet, self._console = quiet, Console(stderr=True, highlight=False)
        self._guess_done = self._guess_planned = 0.0
        self._started = self._last_line = time.monotonic()
        self._first: tuple[float, int, float] | None = None
        self._bar: tuple[Progress, TaskID] | None = None

    def note(self, text: str) -> None:
        if not self._quiet:
            self._console.print(text, markup=False, emoji=False, soft_wrap=True)

    def plan(self, trials: int, guess: float) -> None:
        """Add work, with the measure's guess at its seconds."""
        self.planned, self._guess_planned = self.planned + trials, self._guess_planned + guess
        if self._bar is None and not self._quiet and sys.stderr.isatty():
            columns = BarColumn(24), TextColumn("{task.description}")
            bar = Progress(*columns, console=self._console, transient=True, auto_refresh=False)
            bar.start()
            self._bar = bar, bar.add_task("", total=1)

    def advance(self, trials: int, failed: int, guess: float) -> None:
        self.done, self.failed = self.done + trials, self.failed + failed
        self._guess_done += guess
        # Speed is measured from the first result on, so that starting up and compiling do not count.
        self._first = self._first or (time.monotonic(), self.done, self._guess_done)

    def show(self, *, waiting: bool = False) -> None:
        """Show the latest counts. waiting: there is no worker."""
        if self._bar:
            bar, task = self._bar
            share = self._guess_done / max(self._guess_planned, 1e-12)
            bar.update(task, completed=share, description=self._line(waiting), refresh=True)
        elif time.monotonic() - self._last_line >= _LINE_SECONDS:
            self._last_line = time.monotonic()
            self.note(self._line(waiting))

    def close(self) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None

    def _line(self, waiting: bool) -> str:
        parts = [f"{self.done:,} of {self.planned:,} trials"]
        if waiting:
            parts.append("waiting for workers")
        elif self._first is None:
            parts.append("starting (kernels compile on first use)")
        elif self._guess_done > self._first[2]:
            since, trials, guess = self._first
            elapsed = time.monotonic() - since
            left = elapsed * max(self._guess_planned - self._guess_done, 0) / (self._guess_done - guess)
            parts += [f"{(self.done - trials) / elapsed:,.0f} trials/s", f"{clock(left)} left"]
        return ", ".join(parts + [f"{self.failed:,} failed"] * bool(self.failed))


def clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(min(seconds, 1e12))))
