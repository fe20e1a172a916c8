"""Rates, means and counts over the seeds, taken chunk by chunk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.core.intervals import clopper_pearson, student_t
from runner.core.measure import Outcomes, State, Variable
from runner.core.sweep import COUNTS
from runner.cube.chunks import SEED_BLOCK, extent
from runner.cube.stored import StoredCube

_STATES = dict(zip(COUNTS, (State.DONE, State.ABSTAINED, State.FAILED, State.INFEASIBLE), strict=True))


class Tally:
    """Running sums for some cells. Chunks must come in seed order, each starting at a whole SEED_BLOCK.

    Floats are summed within blocks of seeds and then block by block, so the bits do not depend on the chunk
    grid. They are summed as offsets from the cell's first value, which keeps the variance's digits.
    """

    def __init__(self, variables: Sequence[Variable], cells: int) -> None:
        self.variables = variables
        self.counts = {name: np.zeros(cells, np.int64) for name in COUNTS}
        self._origins = {
            each.name: np.full(cells, np.nan if each.type is float else 0.0) for each in variables
        }
        self._sums = {each.name: np.zeros((3, cells)) for each in variables}

    def add(self, outcomes: Outcomes) -> "Tally":
        done = _count(outcomes.state == State.DONE)
        self.counts["trials"] += done
        if done.sum() < outcomes.state.size:
            for name in list(COUNTS)[1:]:
                self.counts[name] += _count(outcomes.state == _STATES[name])
        for variable in self.variables:
            values, sums = outcomes.values[variable.name], self._sums[variable.name]
            if variable.type is float:
                self._add_floats(values, self._origins[variable.name], sums)
            elif variable.type is bool:
                sums[:2] += done, _count(values == 1)
            else:
                counts = np.maximum(values, 0).astype(np.int64)
                sums += done, counts.sum(axis=1), np.einsum("ij,ij->i", counts, counts)
        return self

    @staticmethod
    def _add_floats(values: NDArray[Any], origins: NDArray[Any], sums: NDArray[Any]) -> None:
        present = ~np.isnan(values)
        cells, seeds = values.shape
        np.copyto(origins, values[np.arange(cells), present.argmax(axis=1)], where=np.isnan(origins))
        offsets = np.zeros((cells, -(-seeds // SEED_BLOCK) * SEED_BLOCK))
        sums[0] += _count(present)
        with np.errstate(invalid="ignore", over="ignore"):
            finite_origins = np.where(np.isfinite(origins), origins, 0.0)[:, np.newaxis]
            np.subtract(values, finite_origins, out=offsets[:, :seeds], where=present)
            for power, terms in ((1, offsets), (2, offsets * offsets)):
                blocks = terms.reshape(cells, -1, SEED_BLOCK).sum(axis=2)
                sums[power] = np.column_stack([sums[power], blocks]).cumsum(axis=1)[:, -1]

    def summaries(self, confidence: float) -> dict[str, NDArray[Any]]:
        """Return each variable's estimate and interval, and the counts."""
        results: dict[str, NDArray[Any]] = dict(self.counts)
        for variable in self.variables:
            count, total, squares = self._sums[variable.name]
            origins = self._origins[variable.name]
            with np.errstate(invalid="ignore", divide="ignore"):
                estimate = np.where(np.isfinite(origins), origins, 0.0) + total / count
                if variable.type is bool:
                    interval = clopper_pearson(total, count, confidence)
                else:
                    variance = np.maximum(squares - total * total / count, 0.0) / (count - 1)
                    interval = student_t(estimate, variance, count, confidence)
            results |= dict(zip(variable.summaries, (estimate, *interval), strict=True))
        return results


def _count(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Count each row's flags, several times faster than NumPy does along an axis."""
    counts: NDArray[np.int64] = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts


def summary_names(variables: Sequence[Variable]) -> list[str]:
    return [*(name for variable in variables for name in variable.summaries), *COUNTS]


def summarise(cube: StoredCube, confidence: float) -> dict[str, NDArray[Any]]:
    """Compute every summary from the trials, holding one chunk at a time."""
    layout, wanted = cube.layout, cube.read_cells("seeds_wanted")
    fills = layout.cell_arrays()
    results = {name: np.full(layout.shape, fills[name][0]) for name in summary_names(layout.variables)}
    for cells in cube.cell_regions():
        tally = Tally(layout.variables, wanted[cells].size)
        for region in cube.seed_regions(cells, int(wanted[cells].max())):
            state = cube.read_state(region)
            if state.any():
                tally.add(cube.read_chunk(region, state))
        for name, values in tally.summaries(confidence).items():
            results[name][cells] = values.reshape(extent(cells))
    return results


def current_summaries(cube: StoredCube) -> dict[str, NDArray[Any]]:
    """Return the stored summaries, or fresh ones if a run is under way or was killed."""
    if cube.attributes["summaries_current"]:
        return {name: cube.read_cells(name) for name in summary_names(cube.layout.variables)}
    return summarise(cube, cube.attributes["confidence"])
