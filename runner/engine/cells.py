"""An experiment's cells under the numbers that they have in its cube, which a run uses throughout."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from runner.core.parameters import Cell
from runner.core.sweep import Sweep
from runner.cube.layout import Layout

Numbers = NDArray[np.int64]
Item = TypeVar("Item")


class CubeCells:
    def __init__(self, sweep: Sweep, layout: Layout) -> None:
        self._sweep = sweep
        numbers = np.ravel(layout.numbers_among(sweep.labels))
        self._in_sweep = np.maximum(numbers, 0)
        self.included: NDArray[np.bool_] = (numbers >= 0) & sweep.included[self._in_sweep]
        """Whether the experiment runs each cell. The cube may have others, from earlier experiments."""

    def parameters(self, numbers: ArrayLike) -> list[Cell]:
        return list(self._sweep.cells(self._in_sweep[np.asarray(numbers)]))

    def variants(self, numbers: ArrayLike) -> Numbers:
        return self._sweep.variant_of(self._in_sweep[np.asarray(numbers)])

    def array(self, by_sweep: NDArray[Any], otherwise: ArrayLike = 0) -> NDArray[Any]:
        """Renumber an array over the experiment's own cells."""
        return np.where(self.included, by_sweep[self._in_sweep], otherwise)

    def mapping(self, by_sweep: Mapping[int, Item]) -> dict[int, Item]:
        """Renumber a mapping from the experiment's own cells."""
        numbers = np.flatnonzero(self.included & np.isin(self._in_sweep, list(by_sweep)))
        return {number: by_sweep[int(self._in_sweep[number])] for number in numbers.tolist()}
