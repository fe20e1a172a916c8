"""Cuts requests into tasks of about equal length. Cells differ in cost ten-thousandfold."""

import collections
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from runner.engine.planner import Request
from runner.engine.tasks import Block

_MOST_TRIALS = 2**20
"""That one task sends back uncompressed, which bounds the memory of its results."""
_MOST_CHUNKS = 64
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
    def numbers(self) -> NDArray[np.int64]:
        return self.request.numbers[self.rows]

    @property
    def guess(self) -> float:
        return float(self.request.seconds[self.rows].sum()) * len(self.seeds)

    def block(self) -> Block:
        request, rows = self.request, self.rows
        is_whole = self.seeds == request.seeds and len(rows) == len(request.cells)
        families = [[request.cells[row] for row in family.tolist()] for family in self.families]
        chunk = request.chunk(self.numbers) if request.chunk and is_whole else None
        return Block(list(families), self.seeds, request.tallied, chunk)


@dataclass(eq=False)
class Task:
    pieces: list[Piece] = field(default_factory=list)
    seconds: float = 0.0
    """How long it should take."""


@dataclass
class _Family:
    """Rows of a request that are computed together, and the seeds that are not yet in a task."""

    request: Request
    rows: NDArray[np.int64]
    seeds: range
    kind: Hashable
    """What it has in common with families whose guesses are wrong by the same factor."""
    guess: float
    """At one seed."""


@dataclass
class Packer:
    """Packs by the measure's guesses, corrected by the latest measurement of similar cells."""

    blind: bool = False
    """Whether guesses mean nothing, as for plug-ins. Each kind of cell then starts with a single trial."""
    caution: float = _CAUTION
    _factors: dict[Hashable, float] = field(default_factory=dict)
    _waiting: collections.deque[_Family] = field(default_factory=collections.deque)

    def learn(self, piece: Piece, seconds: list[float]) -> None:
        for rows, measured in zip(piece.families, seconds, strict=True):
            family = _family(piece.request, rows)
            setup = min(_CELL_SECONDS * len(rows), measured / 2)
            self._factors[family.kind] = max(measured - setup, 1e-9) / (family.guess * len(piece.seeds))

    def task(self, budget: float, more: Callable[[], Request | None], unsplit: float = 0) -> Task | None:
        """Return a task of about `budget` seconds, asking for more requests as it needs them.

        unsplit: a chunk of up to so many seconds is one task, whatever the budget.
        """
        task, trials, chunks = Task(), 0, 0
        while task.seconds < budget and chunks < _MOST_CHUNKS:
            if not self._waiting:
                if (request := more()) is None:
                    break
                self._waiting.extend(self._families(request, budget))
            family = self._waiting[0]
            request, cost = family.request, self._cost(family, budget)
            if request.chunk and (whole := self._whole(budget)) <= max(budget, unsplit):
                if task.pieces and task.seconds + whole > budget:
                    break
                task.pieces.append(Piece(request, request.seeds, [each.rows for each in self._waiting]))
                task.seconds, chunks = task.seconds + whole, chunks + 1
                self._waiting.clear()
                continue
            fits = int((budget - task.seconds) / cost)
            if not request.tallied:
                fits = min(fits, (_MOST_TRIALS - trials) // len(family.rows))
            if task.pieces and fits < len(family.seeds) and (fits < 1 or task.seconds > budget / 2):
                break
            taken, family.seeds = family.seeds[: max(fits, 1)], family.seeds[max(fits, 1) :]
            if not (task.pieces and task.pieces[-1].request is request and task.pieces[-1].seeds == taken):
                task.pieces.append(Piece(request, taken))
            task.pieces[-1].families.append(family.rows)
            task.seconds += cost * len(taken) + _CELL_SECONDS * len(family.rows)
            trials += len(taken) * len(family.rows)
            if not family.seeds:
                self._waiting.popleft()
        return task if task.pieces else None

    def _cost(self, family: _Family, budget: float) -> float:
        if family.kind not in self._factors and self.blind:
            return budget
        return family.guess * self._factors.get(family.kind, self.caution)

    def _whole(self, budget: float) -> float:
        """Return the seconds of the waiting request, or infinity if a part of it is in a task already."""
        request = self._waiting[0].request
        if self._waiting[0].seeds != request.seeds or sum(len(each.rows) for each in self._waiting) < len(
            request.cells
        ):
            return math.inf
        seed = sum(self._cost(family, budget) for family in self._waiting)
        return seed * len(request.seeds) + _CELL_SECONDS * len(request.cells)

    def _families(self, request: Request, budget: float) -> list[_Family]:
        """Return a request's families, as single rows where one seed of a family would fill a task."""
        order, families = np.argsort(request.families, kind="stable"), []
        for rows in np.split(order, np.flatnonzero(np.diff(request.families[order])) + 1):
            family = _family(request, rows)
            if len(rows) > 1 and (self.blind or family.guess * self._factors.get(family.kind, 1) > budget):
                families += [_family(request, row) for row in rows.reshape(-1, 1)]
            else:
                families.append(family)
        return families


def _family(request: Request, rows: NDArray[np.int64]) -> _Family:
    guess = math.fsum(request.seconds[rows].tolist())
    kind = frozenset(request.variants[rows].tolist()), math.frexp(guess)[1]
    return _Family(request, rows, request.seeds, kind, guess)
