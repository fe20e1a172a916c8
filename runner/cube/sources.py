"""One input of a merge, addressed by the merged cube's cells."""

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
        self.present = merged.numbers_among(lifted.labels) >= 0
        self.numbers = merged.numbers_among({axis: lifted.labels[axis] for axis in cube.layout.labels})
        """Each merged cell's number in this cube, where it is present."""
        self._regions = list(cube.cell_regions())
        self._group, self._row = cube.layout.groups()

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
