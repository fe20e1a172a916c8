"""A sample of a cube's stored trials, for computing again. The same cube always gives the same sample."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from runner.core.identity import Label
from runner.core.measure import State
from runner.core.parameters import Cell
from runner.cube.layout import Cells, Layout
from runner.cube.stored import Kept, StoredCube

RAN = (State.DONE, State.ABSTAINED, State.INCOMPLETE)
"""The states of the trials that computing again must repeat."""
_STRETCHES = 8
"""A long axis of numbers is covered once each of so many stretches of it is."""


@dataclass(frozen=True)
class StoredTrial:
    place: Mapping[str, Label]
    """Its label on each axis, and in a threshold search the value of the searched parameter."""
    cell: Cell
    """Its parameters. One that is an axis has its label."""
    seed: int
    state: State
    values: Mapping[str, float | None]
    """Those that the cube knows. None says that the trial gave no value."""


def sample(cube: StoredCube, count: int, cells: Cells | None = None) -> list[StoredTrial]:
    """Return up to `count` trials from all over a cube, of early and late seeds.

    cells: those to choose from, by default all.
    """
    layout, regions = cube.layout, list(cube.cell_regions())
    groups, rows = layout.groups()
    candidates = np.flatnonzero(cube.with_results() & (True if cells is None else cells))
    chosen = _spread(layout, candidates, groups, count)
    quotas = count // max(len(chosen), 1) + (np.arange(len(chosen)) < count % max(len(chosen), 1))

    found = {}
    for group in np.unique(groups[chosen]).tolist():
        own = groups[chosen] == group
        kept = cube.kept(regions[group], int(quotas[own].max()))
        for number, quota in zip(chosen[own].tolist(), quotas[own].tolist(), strict=True):
            row = int(rows[number])
            ran = np.flatnonzero(np.isin(kept.outcomes.state[row], RAN))
            for column in ran[np.linspace(0, len(ran) - 1, min(quota, len(ran))).round().astype(int)]:
                found[number, int(kept.seeds[row, column])] = _trial(layout, number, kept, row, column)
    return [found[key] for key in sorted(found)]


def _spread(
    layout: Layout, candidates: NDArray[np.int64], groups: NDArray[np.int64], count: int
) -> NDArray[np.int64]:
    """Choose cells for so many trials: first one for each name, then for each stretch of numbers, and then
    for each combination of names. Cells that share chunks with those come before all others.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(candidates)
    shuffled = shuffled[np.argsort(rng.permutation(groups.max() + 1)[groups[shuffled]], kind="stable")]
    names, stretches, combinations = [], [], np.zeros(len(shuffled), np.int64)
    index = np.unravel_index(shuffled, layout.shape) if layout.shape else ()
    for labels, places in zip(layout.labels.values(), index, strict=True):
        if isinstance(labels[0], str | bool):
            names.append(places)
            combinations = combinations * len(labels) + places
        else:
            stretches.append(places * _STRETCHES // len(labels))
    firsts = [np.unique(parts, return_index=True)[1] for parts in (*names, *stretches, combinations)]
    covering = shuffled[list(dict.fromkeys(np.concatenate(firsts).tolist()))][:count]
    others = shuffled[~np.isin(shuffled, covering)]
    others = others[np.argsort(~np.isin(groups[others], groups[covering]), kind="stable")]
    return np.concatenate([covering, others[: max(count // 2 - len(covering), 0)]])


def _trial(layout: Layout, number: int, kept: Kept, row: int, column: int | np.integer) -> StoredTrial:
    place, state = layout.labels_of(number), State(kept.outcomes.state[row, column])
    if layout.manifest.find and kept.searched is not None:
        place[layout.manifest.find.parameter] = kept.searched[row, column].item()
    values = {}
    for name, array in kept.outcomes.values.items():
        value = array[row, column].item()
        is_missing = math.isnan(value) if isinstance(value, float) else value < 0
        if not (is_missing and state == State.INCOMPLETE):
            values[name] = None if is_missing else value
    return StoredTrial(place, layout.identity.cell(place), int(kept.seeds[row, column]), state, values)
