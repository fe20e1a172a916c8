"""Quantiles of a variable in each cell, with intervals that hold for any distribution."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy
import xarray as xr
from numpy.typing import NDArray

from runner.analysis.labels import axes_of
from runner.analysis.quantities import Derived, Quantity, quantities
from runner.analysis.summarising import need_trials, values_of
from runner.core.errors import InputError
from runner.cube.chunks import regions

_METHOD = (
    "Each runs between two order statistics, chosen by the binomial law, and holds for any distribution."
)
_TRIALS_AT_ONCE = 2**21
_PARTS = ("", "_lo", "_hi", "_least", "_most")


def with_quantiles(dataset: xr.Dataset) -> list[str]:
    """Return the variables that have quantiles."""
    need_trials(dataset, "A quantile")
    return [name for name, each in quantities(dataset).items() if not each.is_rate and name in dataset]


def quantiles_of(dataset: xr.Dataset, mean: Quantity, levels: list[float]) -> Iterator[Derived]:
    if mean.name not in (fitting := with_quantiles(dataset)):
        raise InputError(f"{mean.name} has no quantiles. Choose from: {', '.join(fitting) or 'none'}.")
    for level, parts in zip(levels, _quantiles(dataset, mean, levels), strict=True):
        columns = tuple(f"{mean.name}_q{100 * level:.10g}{part}" for part in _PARTS)
        quantile = replace(
            mean,
            columns=columns[:3],
            title=f"median {mean.name}" if level == 0.5 else f"{level:g} quantile of {mean.name}",
            method=_METHOD,
            meaning=replace(mean.meaning, companion=None),
            doubtful=None,
            unfinished=(mean.unfinished[0], *columns[3:]) if mean.unfinished else (),
            level=level,
        )
        yield quantile, {name: (axes_of(dataset), part) for name, part in zip(columns, parts, strict=True)}


def _quantiles(dataset: xr.Dataset, mean: Quantity, levels: list[float]) -> NDArray[np.float64]:
    """Return (levels, _PARTS, *cells), reading all the seeds of a few cells at a time."""
    axes = axes_of(dataset)
    sizes = {axis: dataset.sizes[axis] for axis in axes}

    def per_cell(value: Any) -> Any:
        return (dataset[value].variable if isinstance(value, str) else xr.Variable((), value)).set_dims(sizes)

    low, high = mean.meaning.range
    least, most = per_cell(-np.inf if low is None else low), per_cell(np.inf if high is None else high)
    unfinished = per_cell(mean.unfinished[0] if mean.unfinished else 0)
    trials: Any = values_of(dataset, mean.name).variable.set_dims(sizes | {"seed": dataset.sizes["seed"]})
    block = list(trials.data.chunksize[:-1] if trials.chunks else trials.shape[:-1])
    for at in range(len(block)):
        room = _TRIALS_AT_ONCE // (int(np.prod(block[at + 1 :])) * trials.shape[-1])
        block[at] = min(block[at], max(room, 1))
    found = np.empty((len(levels), len(_PARTS), *sizes.values()))
    for region in regions(trials.shape[:-1], block):
        values = trials[region].values
        ordered = np.sort(values.reshape(-1, values.shape[-1]), axis=1)
        rest = [np.ravel(each.values[region]) for each in (least, most, unfinished)]
        for at, level in enumerate(levels):
            parts = _order_statistics(ordered, level, dataset.attrs["confidence"], *rest)
            found[at][:, *region] = parts.reshape(len(_PARTS), *values.shape[:-1])
    return found


def _order_statistics(
    ordered: NDArray[Any], level: float, confidence: float, *per_cell: NDArray[Any]
) -> NDArray[np.float64]:
    """ordered: (cells, seeds), ascending with NaN last. per_cell: the range's ends, and the unfinished.

    The number of trials below the true quantile is binomial, and its tails give the ranks of the ends.
    """
    least, most, unfinished = per_cell
    count = (~np.isnan(ordered)).sum(axis=1)
    counts, which = np.unique(count, return_inverse=True)
    tail = (1 - confidence) / 2
    first, last = (
        scipy.stats.binom.ppf(share, np.maximum(counts, 1), level)[which] for share in (tail, 1 - tail)
    )
    middle, with_unfinished = (np.ceil(each * level * (1 - 1e-12)) for each in (count, count + unfinished))
    ranks = np.stack([middle, first, last + 1, with_unfinished - unfinished, with_unfinished]).astype(
        np.int64
    )
    values = ordered[np.arange(len(ordered)), np.clip(ranks - 1, 0, ordered.shape[1] - 1)]
    smallest, largest = ordered[:, 0], ordered[np.arange(len(ordered)), count - 1]
    # A declared range that the values leave bounds nothing.
    least, most = np.where(smallest < least, -np.inf, least), np.where(largest > most, np.inf, most)
    values = np.where(ranks < 1, least, np.where(ranks > count, most, values))
    values[:3, count == 0] = np.nan
    values[3:, count + unfinished == 0] = np.nan
    return values
