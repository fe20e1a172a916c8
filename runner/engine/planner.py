"""What the engine needs from a planner: the one who knows what to compute next and where results go."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from runner.core.measure import Outcomes
from runner.core.parameters import Cell


@dataclass(frozen=True, eq=False)
class Request:
    """Some feasible cells over one range of seeds. The engine cuts it up as it likes."""

    cells: Sequence[Cell]
    seeds: range
    seconds: NDArray[np.float64]
    """The measure's guess at one trial of each cell."""
    families: NDArray[np.int64]
    variants: NDArray[np.int64]
    """Equal for cells that run the same methods, whose guesses are wrong by about the same factor."""
    deliver: Callable[[NDArray[np.int64], range, Outcomes], None]
    """Takes the results of some rows of `cells` over some of the seeds. Every trial comes once."""


@dataclass(frozen=True)
class Round:
    """Requests that can all run before the planner needs to see any result."""

    requests: Iterable[Request]
    trials: int
    seconds: float
    """The measure's guess at all the trials together."""


class Planner(Protocol):
    def rounds(self) -> Iterator[Round]:
        """Yield the work. Each round is delivered in full before the next is asked for."""

    def commit(self) -> None:
        """Store all that has been delivered. The engine calls this every few seconds, and at any end."""
