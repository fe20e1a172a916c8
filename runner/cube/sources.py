"""One input of a merge, addressed by the merged cube's cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.core.measure import Outcomes
from runner.cube.chunks import Region
from runner.cube.cpu_time import read_cpu_time
from runner.cube.layout import Layout
from runner.cube.stored import StoredCube


class Source:
    def __init__(self, cube: StoredCube, lifted: Layout, merged: Layout) -> None:
        """lifted: the cube's layout with all of the merged axes."""
        self.cube = cube
        self.merged = merged
        self.present = np.ones(merged.shape, np.bool_)
        positions = {}
        for axis, labels in merged.labels.items():
            position = {label: index for index, label in enumerate(lifted.labels[axis])}
            shape = [-1 if name == axis else 1 for name in merged.labels]
            positions[axis] = np.reshape([position.get(label, -1) for label in labels], shape)
            self.present &= positions[axis] >= 0
        self.numbers = np.zeros(merged.shape, np.int64)
        """Each merged cell's number in this cube."""
        for axis, labels in cube.layout.labels.items():
            self.numbers = self.numbers * len(labels) + np.maximum(positions[axis], 0)
        self._regions = list(cube.cell_regions())
        self._group, self._row = np.empty((2, math.prod(cube.layout.shape)), np.int64)
        for group, cells in enumerate(self._regions):
            numbers = cube.layout.numbers(cells)
            self._group[numbers], self._row[numbers] = group, np.arange(len(numbers))

    def cell_array(self, name: str, fill: float) -> NDArray[Any]:
        if name not in self.cube.layout.cell_arrays:
            return np.full(self.merged.shape, fill)
        return np.where(self.present, self.cube.read_cells(name).reshape(-1)[self.numbers], fill)

    def cpu_time(self) -> NDArray[np.float64]:
        return read_cpu_time(self.cube).reshape(-1, 2)[self.numbers] * self.present[..., np.newaxis]

    def trials(self, region: Region) -> Outcomes:
        """Return what this cube holds of one merged chunk."""
        *cells, seeds = region
        present, numbers = self.present[*cells].reshape(-1), self.numbers[*cells].reshape(-1)
        groups, rows = self._group[numbers], self._row[numbers]
        outcomes = Outcomes.blank(self.merged.variables, len(numbers), seeds.stop - seeds.start)
        for group in np.unique(groups[present]):
            here = np.flatnonzero(present & (groups == group))
            stored = self.cube.read_trials((*self._regions[group], seeds))
            outcomes.put(here, stored.part(rows[here]))
        return outcomes


def described(layout: Layout, number: Any) -> list[str]:
    return [f"{axis}={label}" for axis, label in layout.labels_of(int(number)).items()]
