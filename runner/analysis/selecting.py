"""From a cube, or its path, to the cells that a user asked for."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from runner.core.errors import InputError, suggest
from runner.core.identity import Label, as_text
from runner.core.intervals import clopper_pearson, student_t
from runner.core.measure import State
from runner.core.sweep import COUNTS
from runner.cube.layout import variables_of
from runner.cube.reading import open_cube
from runner.cube.storage import Location

Cube = xr.Dataset | Location
Selection = Sequence[str] | Mapping[str, Any]
"""Either NAME=VALUE texts, or a mapping from axes to a label or a list of labels."""

_ALIASES = {"lambda": "shrink", "λ": "shrink"}


def selected(cube: Cube, sel: Selection = ()) -> xr.Dataset:
    """Return the chosen cells with up-to-date summaries in memory. One chosen label leaves no dimension."""
    dataset = cube if isinstance(cube, xr.Dataset) else open_cube(cube)
    if not {"variables", "axes", "confidence"} <= dataset.attrs.keys():
        raise InputError("This Dataset lacks a cube's attributes. Keep them with `keep_attrs=True`.")
    for name, wanted in _by_axis(sel).items():
        if name in dataset.coords and dataset[name].ndim == 0:
            labels_matching(dataset, name, wanted)
        else:
            labels = labels_matching(dataset, axis_named(dataset, name), wanted)
            dataset = dataset.sel({name: labels[0] if len(labels) == 1 else labels})
    if "seed" in dataset.dims and "state" in dataset and _is_stale(dataset):
        dataset = dataset.assign(_summaries(dataset)).assign_attrs(summaries_current=True)
    per_cell = [name for name, array in dataset.data_vars.items() if not {"seed", "step"} & set(array.dims)]
    return dataset.assign(dataset[per_cell].compute().data_vars)


def axes_of(dataset: xr.Dataset) -> list[str]:
    """Return the sweep's axes that are still dimensions, in the cube's order."""
    return [axis for axis in json.loads(dataset.attrs["axes"]) if axis in dataset.dims]


def labels_of(dataset: xr.Dataset, axis: str) -> list[Label]:
    labels: list[Label] = np.atleast_1d(dataset[axis].values).tolist()
    return labels


def axis_named(dataset: xr.Dataset, name: str) -> str:
    axis, axes = _ALIASES.get(name, name), axes_of(dataset)
    if axis not in axes:
        raise InputError(f'"{name}" is not an axis here. {suggest(name, axes) or "There are none."}')
    return axis


def labels_matching(dataset: xr.Dataset, axis: str, wanted: Sequence[Any]) -> list[Label]:
    """Return the labels that some values stand for. A text may list several, as `2,4` or `[2, 4]`."""
    known = {_key(label): label for label in labels_of(dataset, axis)}
    found = []
    for value in wanted:
        is_list = isinstance(value, str) and _key(value) not in known
        for part in re.findall(r"\[[^][]*\]|[^,]+", _unbracketed(value)) if is_list else [value]:
            part = part.strip().strip("\"'") if is_list else part
            if _key(part) not in known:
                names = [label_text(label) for label in known.values()]
                span = f"It runs from {names[0]} to {names[-1]}."
                raise InputError(f"{axis} has no value {part}. {suggest(str(part), names) or span}")
            found.append(known[_key(part)])
    if not found:
        raise InputError(f"No value is given for {axis}.")
    return list(dict.fromkeys(found))


def label_text(label: Any) -> str:
    """Return a label as it would be typed."""
    return as_text(label).removesuffix(".0") if isinstance(label, float) else as_text(label)


def _key(value: Any) -> str:
    """Return the same text for every spelling of a value, such as 1e3 and 1000, or [1,2] and [1, 2]."""
    if isinstance(value, str):
        try:
            value = json.loads(re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", value))
        except ValueError:
            return str(value)
    return label_text(value.item() if isinstance(value, np.generic) else value)


def _unbracketed(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text.startswith("[") and text.endswith("]") else text


def _by_axis(sel: Selection) -> dict[str, list[Any]]:
    wanted: dict[str, list[Any]] = {}
    if isinstance(sel, Mapping):
        for name, value in sel.items():
            several = isinstance(value, list | tuple | range | np.ndarray)
            wanted[_ALIASES.get(name, name)] = list(value) if several else [value]
        return wanted
    for text in [sel] if isinstance(sel, str) else sel:
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise InputError(f'"{text}" is not of the form NAME=VALUE.')
        wanted.setdefault(_ALIASES.get(name.strip(), name.strip()), []).append(value)
    return wanted


def _is_stale(dataset: xr.Dataset) -> bool:
    """Tell whether xarray itself opened a cube in mid-run, or the user has cut seeds off."""
    if not dataset.attrs.get("summaries_current", True) or "seeds_wanted" not in dataset:
        return True
    return bool(dataset["seeds_wanted"].max() > dataset.sizes["seed"])


def _summaries(dataset: xr.Dataset) -> dict[str, xr.DataArray]:
    states = (State.DONE, State.ABSTAINED, State.FAILED, State.INFEASIBLE)
    sums = {name: (dataset["state"] == state).sum("seed") for name, state in zip(COUNTS, states, strict=True)}
    results = {name: count.compute() for name, count in sums.items()}
    for variable in variables_of(dataset.attrs):
        if variable.name in dataset:
            count, mean, variance = moments(dataset[variable.name].where(dataset["state"] == State.DONE))
            confidence = dataset.attrs["confidence"]
            if variable.type is bool:
                interval = clopper_pearson(np.round(mean * count), count, confidence)
            else:
                interval = student_t(mean, variance, count, confidence)
            values = (mean.values, *interval)
            results |= {
                key: mean.copy(data=each) for key, each in zip(variable.summaries, values, strict=True)
            }
    return results


def moments(trials: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """Return the count, the mean and the sample variance over the seeds, reading chunk by chunk."""
    trials = trials.astype(np.float64)
    sums = xr.Dataset({"count": trials.count("seed"), "total": trials.sum("seed")}).compute()
    count = sums["count"]
    mean = sums["total"] / count.where(count > 0)
    return count, mean, ((trials - mean) ** 2).sum("seed").compute() / (count - 1).where(count > 1)
