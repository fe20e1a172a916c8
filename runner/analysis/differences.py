"""Paired differences between two values of an axis."""

import json
from typing import Any

import numpy as np
import xarray as xr

from runner.analysis.describing import chosen
from runner.analysis.selecting import (
    Cube,
    Selection,
    axis_named,
    label_text,
    labels_matching,
    moments,
    selected,
)
from runner.core.errors import InputError
from runner.core.intervals import paired_rates, student_t
from runner.core.measure import State


def difference(
    cube: Cube, axis: str, first: Any, second: Any, *, variable: str | None = None, sel: Selection = ()
) -> xr.Dataset:
    """Return a variable at `first` less the same at `second`, over the other axes, with its interval.

    A seed draws the same in every cell, so each seed with a result on both sides is one pair. The Dataset
    has `difference_mean`, `difference_lo`, `difference_hi` and `trials`, and `show` and `plot` take it.
    """
    dataset = selected(cube, sel)
    axis, quantity = axis_named(dataset, axis), chosen(dataset, [variable] if variable else [])[0]
    if "seed" not in dataset.dims or quantity.name not in dataset:
        raise InputError("A paired difference needs the trials of a sweep.")
    labels = labels_matching(dataset, axis, [first, second])
    if len(labels) != 2:
        raise InputError(f"A difference needs two values of {axis}.")
    along = [name for name in dataset.coords if name != axis and axis in dataset[name].dims]
    sides = [dataset.drop_vars(along).sel({axis: label}, drop=True) for label in labels]
    ours, theirs = (side[quantity.name].where(side["state"] == State.DONE) for side in sides)
    pairs, mean, variance = moments(ours - theirs)
    confidence = dataset.attrs["confidence"]
    if quantity.is_rate:
        disagree = np.round(variance.fillna(0) * (pairs - 1) + pairs * mean**2)
        gains = (disagree + np.round(pairs * mean)) / 2
        low, high = paired_rates(gains, disagree - gains, pairs, confidence)
    else:
        low, high = student_t(mean, variance, pairs, confidence)
    compared = f"{quantity.title}: {' − '.join(map(label_text, labels))}"
    described = [{"name": "difference", "type": "float", "summary": compared}]
    arrays = {
        "difference_mean": mean,
        "difference_lo": mean.copy(data=low),
        "difference_hi": mean.copy(data=high),
        "trials": pairs,
    }
    arrays |= {name: sides[0][name] + sides[1][name] for name in ("abstained", "failed", "infeasible")}
    figure = {
        key: value
        for key, value in json.loads(dataset.attrs["figure"]).items()
        if key not in ("variable", "miss")
    }
    changed = {"variables": json.dumps(described), "compared": compared, "figure": json.dumps(figure)}
    return xr.Dataset(arrays, attrs=dataset.attrs | changed)
