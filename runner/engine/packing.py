"""Cuts requests into tasks of about equal length. Cells differ in cost ten-thousandfold."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from runner.engine.planner import Request
from runner.engine.tasks import Block

_MOST_TRIALS = 2**20
"""In one task, which bounds the memory of its results."""
_CAUTION = 20
"""How many times too low a guess is taken to be, until it has been measured."""
_CELL_SECONDS = 5e-5
"""The time to set a cell up, whatever its number of seeds."""


@dataclass
class Piece:
    """A block as the driver knows it."""

    request: Request
    seeds: range
    families: list[NDArray[np.int64]] = field(default_factory=list)
    """Each family's rows in the request."""

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.concatenate(self.families)

    @property
    def guess(self) -> float:
        return float(self.request.seconds[self.rows].sum()) * len(self.seeds)

    def block(self) -> Block:
        return Block(
            [[self.request.cells[row] for row in rows.tolist()] for rows in self.families], self.seeds
        )


Task = list[Piece]


@dataclass
class Packer:
    """Packs by the measure's guesses, corrected by the latest measurement of similar cells."""

    budget: Callable[[], float]
    """The seconds that the next task should take."""
    blind: bool = False
    """Whether guesses mean nothing, as for plug-ins. Each kind of cell then starts with a single trial."""
    _factors: dict[Hashable, float] = field(default_factory=dict)

    def learn(self, piece: Piece, seconds: list[float]) -> None:
        for rows, measured in zip(piece.families, seconds, strict=True):
            kind, guess = _kind(piece.request, rows)
            setup = min(_CELL_SECONDS * len(rows), measured / 2)
            self._factors[kind] = max(measured - setup, 1e-9) / (guess * len(piece.seeds))

    def tasks(self, requests: Iterable[Request]) -> Iterator[Task]:
        task: Task = []
        budget = room = self.budget()
        trials = 0
        for request in requests:
            for rows in self._families(request):
                kind, guess = _kind(request, rows)
                seeds = request.seeds
                while seeds:
                    known = kind in self._factors
                    cost = guess * self._factors.get(kind, _CAUTION) if known or not self.blind else budget
                    fits = min(int(room / cost), (_MOST_TRIALS - trials) // len(rows))
                    if task and fits < len(seeds) and (fits < 1 or room < budget / 2):
                        yield task
                        task, trials = [], 0
                        budget = room = self.budget()
                        continue
                    taken, seeds = seeds[: max(fits, 1)], seeds[max(fits, 1) :]
                    if not (task and task[-1].request is request and task[-1].seeds == taken):
                        task.append(Piece(request, taken))
                    task[-1].families.append(rows)
                    room -= cost * len(taken) + _CELL_SECONDS * len(rows)
                    trials += len(taken) * len(rows)
        if task:
            yield task

    def _families(self, request: Request) -> Iterator[NDArray[np.int64]]:
        """Yield the rows of each family, or single rows where one seed of a family would fill a task."""
        order = np.argsort(request.families, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(request.families[order])) + 1):
            if len(rows) > 1:
                kind, guess = _kind(request, rows)
                if self.blind or guess * self._factors.get(kind, 1) > self.budget():
                    yield from rows.reshape(-1, 1)
                    continue
            yield rows


def _kind(request: Request, rows: NDArray[np.int64]) -> tuple[Hashable, float]:
    """Return what similar families have in common, and the guess at one seed of this one."""
    guess = math.fsum(request.seconds[rows].tolist())
    return (frozenset(request.variants[rows].tolist()), math.frexp(guess)[1]), guess
