"""From a cube, or its path, to the cells and trials that a user asked for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from runner.analysis.conditions import conditioned, with_bounds
from runner.analysis.labels import INNER, axes_of, canonical, is_set, labels_of, matching, values_by_group
from runner.analysis.opening import open_cube
from runner.analysis.summarising import summarised, with_derived, with_failures, with_incomplete
from runner.core.errors import InputError
from runner.cube.reading import is_vouched, vouched
from runner.cube.storage import Location
from runner.cube.upgrade import with_budget_marks

Cube = xr.Dataset | Location
Selection = Sequence[str] | Mapping[str, Any]
"""Either NAME=VALUE texts, or a mapping from parameters to a label, a list of labels or a slice."""


def selected(cube: Cube, sel: Selection = (), where: str | None = None) -> xr.Dataset:
    """Return the chosen cells with up-to-date summaries in memory. One chosen label leaves no dimension."""
    dataset = _dataset_of(cube)
    is_current = is_vouched(dataset)  # choosing cells leaves their summaries right
    dataset = dataset if is_current else with_derived(dataset)
    for name, wanted in by_name(dataset, sel).items():
        if name in dataset.coords and dataset[name].ndim == 0:
            matching(name, labels_of(dataset, name), wanted)
        else:
            axis, places = places_matching(dataset, name, wanted)
            dataset = dataset.isel({axis: places[0] if len(places) == 1 else places})
    if where is not None:
        dataset = summarised(conditioned(dataset, where))
    elif not is_current:
        dataset = summarised(dataset)
    dataset = with_incomplete(with_bounds(dataset))
    per_cell = [name for name, array in dataset.data_vars.items() if not set(INNER) & set(array.dims)]
    return vouched(with_failures(dataset.assign(dataset[per_cell].compute().data_vars)))


def places_matching(dataset: xr.Dataset, name: str, wanted: Sequence[Any]) -> tuple[str, list[int]]:
    """Return the axis that is or sets a parameter, and the places on it that have the wanted values."""
    axis, values = values_by_group(dataset, name)
    places: dict[Any, list[int]] = {}
    for place, value in enumerate(values):
        if is_set(value) or axis == name:
            places.setdefault(value, []).append(place)
    return axis, [place for label in matching(name, list(places), wanted) for place in places[label]]


def _dataset_of(cube: Any) -> xr.Dataset:
    if isinstance(cube, str | os.PathLike):
        return open_cube(cube)
    if not isinstance(cube, xr.Dataset):
        raise InputError(f"A cube is a path or an xarray Dataset, and this is a {type(cube).__name__}.")
    for axis in axes_of(cube):
        if not cube.sizes[axis]:
            raise InputError(f"This Dataset has no cell, as its axis {axis} is empty.")
        if not cube.get_index(axis).is_unique:
            raise InputError(f"The axis {axis} repeats a label. Concatenate along a new dimension.")
    return with_budget_marks(cube)


def by_name(dataset: xr.Dataset, sel: Selection) -> dict[str, list[Any]]:
    wanted: dict[str, list[Any]] = {}
    if isinstance(sel, Mapping):
        for name, value in sel.items():
            several = isinstance(value, list | tuple | range | np.ndarray)
            wanted[canonical(dataset, name)] = list(value) if several else [value]
        return wanted
    for text in [sel] if isinstance(sel, str) else sel:
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise InputError(f'"{text}" is not of the form NAME=VALUE.')
        wanted.setdefault(canonical(dataset, name.strip()), []).append(value)
    return wanted
