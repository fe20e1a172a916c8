"""Comparisons along an axis, paired seed by seed: differences, ratios, wins and the best."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from runner.analysis.describing import RARE, conditions, rare_cells, statuses
from runner.analysis.labels import label_text, labels_of
from runner.analysis.quantities import Quantity, chosen
from runner.analysis.selecting import Cube, Selection, places_matching, selected
from runner.analysis.summarising import (
    BOTH_WAYS,
    INCOMPLETE,
    known_in,
    need_trials,
    over_cells,
    tally_of,
    unfinished_marks,
    values_of,
)
from runner.core.errors import InputError
from runner.core.intervals import Numbers, clopper_pearson, paired_rates, skewed_mean
from runner.core.meanings import MISS_RATIO, Meaning
from runner.core.measure import State, Variable
from runner.core.summaries import ends_of, summaries_of, unseen_of
from runner.cube.encoding import OUT_OF_BUDGET
from runner.cube.manifest import REASONS
from runner.cube.reading import manifest_of, with_manifest

_TIE = 1e-10


def difference(
    cube: Cube,
    axis: str,
    first: Any,
    second: Any,
    *,
    variable: str | None = None,
    sel: Selection = (),
    where: str | None = None,
) -> xr.Dataset:
    """Return the mean paired difference, `first` minus `second`, along one axis, with its interval.

    A seed gets the same random numbers in every cell, so each seed with a result on both sides is one pair.
    The Dataset has `difference_mean`, `difference_lo`, `difference_hi` and `trials` over the other axes.
    `show` and `plot` take it.

    axis: an axis, or a parameter that its groups set.
    where: a condition that both trials of a pair must meet.

    >>> gain = runner.difference("results/hits.zarr", "seeding", "greedy", "kmeans++", sel={"gap": 2})
    >>> [round(gain[f"difference_{part}"].item(), 3) for part in ("lo", "mean", "hi")]
    [0.19, 0.217, 0.243]
    """
    dataset = selected(cube, sel, where)
    quantity = chosen(dataset, [variable] if variable else [])[0]
    need_trials(dataset[[quantity.name]] if quantity.name in dataset else dataset[[]], "A paired difference")
    name, (axis, places) = axis, places_matching(dataset, axis, [first, second])
    dataset = dataset.isel({axis: places})
    labels = labels_of(dataset, axis)
    if len(labels) != 2:
        raise InputError(
            f"A difference needs two values of {axis}, and this choice of {name} gives {len(labels)}."
        )
    along = [name for name in dataset.coords if name != axis and axis in dataset[name].dims]
    sides = [dataset.drop_vars(along).isel({axis: at}, drop=True) for at in range(2)]
    # What groups set would otherwise be lost with the axis.
    named = [
        conditions(dataset.sel({axis: label}), list(map(str, dataset.coords.keys() - along)))
        for label in labels
    ]
    compared = f"{quantity.title}: {' − '.join(map(label_text, labels))}"
    paired = _difference_of(dataset, quantity, compared)
    result = _paired(sides, quantity, paired).assign_coords(sides[0]["trials"].coords)
    for name in ("abstained", "failed", "infeasible"):
        result[name] = sides[0][name] + sides[1][name]
    unfinished = statuses(dataset).isin(["pending", "partial"]).any(axis)
    result[INCOMPLETE] = unfinished.variable
    if quantity.meaning.facts:
        result[RARE] = rare_cells(dataset, quantity).any(axis).variable
    figure = {
        key: value for key, value in manifest_of(dataset).figure.items() if key not in ("variable", "miss")
    }
    exclusions = [
        {key: value for key, value in each.items() if key != axis}
        for each in manifest_of(dataset).exclude
        if axis not in each or set(each[axis]) & set(labels)
    ]
    result = result.assign_attrs(
        dataset.attrs,
        compared=compared,
        of=quantity.name,
        sides="; ".join(f"{label_text(a)} has {b}" for a, b in zip(labels, named, strict=True) if b),
        paired="rates" if quantity.is_rate else "means",
    )
    facts = {**manifest_of(dataset).facts, **dict.fromkeys(paired.meaning.facts, "")}
    own: dict[str, Any] = {"facts": facts, "figure": figure, "exclude": tuple(exclusions), "bounds": {}}
    if axis in (axes := manifest_of(dataset).axes):
        for name in REASONS:
            stored = getattr(manifest_of(dataset), name)
            own[name] = {place: why for place, why in stored.items() if place[axes.index(axis)] in labels}
    return with_manifest(result, variables=(paired,), **own)


def can_rank(dataset: xr.Dataset, quantity: Quantity) -> bool:
    """Tell whether a quantity is a rate or a mean, with its trials and a declared direction."""
    has_trials = quantity.name in dataset and "seed" in dataset.dims
    return has_trials and bool(quantity.meaning.better) and not quantity.level


def ranked(dataset: xr.Dataset, quantity: Quantity, axis: str) -> xr.Dataset:
    """Compare each cell with the leader along an axis, which is the cell with the best estimate.

    `behind`, `low` and `high` are the paired difference and its interval. The leader `is_best` if it beats
    every other by an interval that can be trusted.
    """
    sign = 1 if quantity.meaning.better == "higher" else -1
    is_absent, dataset = _absent(dataset), _essentials(dataset, quantity)
    places = xr.DataArray(np.arange(dataset.sizes[axis]), dims=axis)
    is_leader = places == (sign * dataset[quantity.columns[0]]).fillna(-np.inf).argmax(axis)
    along = [name for name, each in dataset.data_vars.items() if axis in each.dims]
    leader = dataset.assign(dataset[along].where(is_leader).sum(axis, min_count=1).data_vars)
    found = _paired([leader, dataset], quantity, _difference_of(dataset, quantity, ""))
    low, high = (sign * found[name] for name in ("difference_lo", "difference_hi")[::sign])
    is_unsure = found.get("difference_unfinished", xr.zeros_like(low)) > 0
    if not quantity.is_rate:
        is_unsure |= found["difference_doubtful"]
    beaten = (low > 0) & ~is_unsure
    is_best = is_leader & (beaten | is_leader | is_absent).all(axis) & beaten.any(axis)
    behind = sign * found["difference_mean"]
    return xr.Dataset(
        {"behind": behind, "low": low, "high": high}
        | {"is_unsure": is_unsure, "is_leader": is_leader, "is_best": is_best}
    )


def ratios(dataset: xr.Dataset, quantity: Quantity, axis: str, baseline: int) -> list[xr.Variable]:
    """Return each cell's mean over that at one place of an axis, and the ends of that ratio's interval.

    With r the ratio of the two means over the pairs, the true ratio is r + E[a − r·b] / E[b].
    """
    own = _essentials(dataset, quantity)
    base, name = own.isel({axis: baseline}, drop=True), quantity.name
    is_pair = own[name].notnull() & base[name].notnull()
    a, b = own[name].where(is_pair), base[name].where(is_pair)
    means = xr.Dataset({"a": a.fillna(0).sum("seed"), "b": b.fillna(0).sum("seed")}).compute()
    ratio = means["a"] / means["b"].where(means["b"] > 0)
    trials = xr.Dataset({"a": a, "b": b, "excess": a - ratio * b})
    tally, cells = tally_of(trials, [Variable(str(each), float, "") for each in trials])
    r = np.ravel(ratio.transpose(*cells).values)
    far_a, far_b = (
        _unseen(side, quantity, cells, tally.moments(each)[1]) for side, each in ((own, "a"), (base, "b"))
    )

    def interval(of: str, unseen: tuple[Numbers, Numbers]) -> tuple[Numbers, Numbers]:
        count, mean, second, third, _ = tally.moments(of)
        return skewed_mean(count, mean, second, third, unseen, dataset.attrs["confidence"])

    with np.errstate(invalid="ignore", divide="ignore"):
        below, above = interval("excess", (far_a[0] + abs(r) * far_b[1], far_a[1] + abs(r) * far_b[0]))
        (least_a, most_a), (least_b, most_b) = interval("a", far_a), np.maximum(interval("b", far_b), 0)
        low, high = r + below / least_b, r + above / least_b
        # Where rare trials widen the intervals, the quotient of the two sides' own ends is closer.
        is_positive = quantity.is_rate or quantity.meaning.range[0] in (0, 1)
        if is_positive:
            low, high = np.fmax(low, np.maximum(least_a, 0) / most_b), np.fmin(high, most_a / least_b)
    is_baseline = xr.Variable(axis, np.arange(dataset.sizes[axis]) == baseline)
    found = over_cells({"ratio": r, "low": low + 0 * r, "high": high + 0 * r}, cells)
    return [each.where(~is_baseline, found["ratio"]) for each in found.values()]


def wins(dataset: xr.Dataset, quantity: Quantity, axis: str) -> list[xr.Variable]:
    """Return the share of seeds in which each cell is better than all others along an axis, and its interval.

    A seed counts if every cell that exists has a value in it. Nobody wins a tie.
    """
    is_absent = _absent(dataset)
    values = values_of(dataset, quantity.name) * (1 if quantity.meaning.better == "higher" else -1)
    counts = (values.notnull() | is_absent).all(axis) & ~is_absent
    best = values.fillna(-np.inf).max(axis)
    is_best = (values == best) | (values >= best - _TIE * abs(best))
    won = is_best & (is_best.sum(axis) == 1) & counts
    sums = xr.Dataset(
        {"won": won.sum("seed"), "seeds": counts.sum("seed").transpose(*won.sum("seed").dims)}
    ).compute()
    ends = clopper_pearson(sums["won"], sums["seeds"], dataset.attrs["confidence"])
    share = (sums["won"] / sums["seeds"].where(sums["seeds"] > 0)).variable
    return [share, *(share.copy(data=each) for each in ends)]


def _absent(dataset: xr.Dataset) -> xr.DataArray:
    return statuses(dataset).isin(["infeasible", "excluded"])


def _essentials(dataset: xr.Dataset, quantity: Quantity) -> xr.Dataset:
    """Return all that a comparison needs of each cell, as numbers."""
    top = quantity.meaning.range[1]
    known = [
        each for each in (quantity.columns[0], top, MISS_RATIO, *quantity.meaning.facts) if each in dataset
    ]
    arrays = {quantity.name: values_of(dataset, quantity.name), OUT_OF_BUDGET: unfinished_marks(dataset)}
    arrays |= {str(each): dataset[each] for each in known if each != top}
    numbers = {name: each.reset_coords(drop=True).astype(np.float64) for name, each in arrays.items()}
    result = xr.Dataset(numbers, attrs=dataset.attrs)
    return result.assign_coords({top: float(dataset[top].max())}) if top in known else result


def _unseen(
    side: xr.Dataset, quantity: Quantity, cells: dict[str, int], mean: Numbers
) -> tuple[Numbers, Numbers]:
    """Return how far below and above its mean a rare trial of one side may lie."""
    variable = Variable(quantity.name, bool if quantity.is_rate else float, "", meaning=quantity.meaning)
    if quantity.meaning.unseen or not (quantity.is_rate or quantity.meaning.is_bounded):
        return unseen_of(variable, known_in(side, cells))
    low, high = ends_of(variable, known_in(side, cells))
    return mean - low, high - mean


def _difference_of(dataset: xr.Dataset, quantity: Quantity, summary: str) -> Variable:
    low, high = (0, 1) if quantity.is_rate else quantity.meaning.range
    meaning = Meaning(unseen=quantity.meaning.unseen, expected=quantity.meaning.expected)
    if low is not None and high is not None:
        span = (float(dataset[high].max()) if isinstance(high, str) else high) - low
        meaning = replace(meaning, range=(-span, span))
    return Variable("difference", float, summary, meaning=meaning)


def _paired(sides: list[xr.Dataset], quantity: Quantity, paired: Variable) -> xr.Dataset:
    """Return the summaries of the first side less the second."""
    tally, cells = tally_of(_pairs(sides, quantity.name), [paired])
    confidence = sides[1].attrs["confidence"]
    miss_ratio = np.fmax(known_in(sides[0], cells)(MISS_RATIO), known_in(sides[1], cells)(MISS_RATIO))
    found = summaries_of(
        tally, [paired], confidence, lambda name: miss_ratio if name == MISS_RATIO else np.nan
    )
    pairs, mean, second, third, _ = tally.moments(paired.name)
    if quantity.is_rate:
        disagree = np.round(second + pairs * mean**2)
        gains = (disagree + np.round(pairs * mean)) / 2
        found["difference_lo"], found["difference_hi"] = paired_rates(
            gains, disagree - gains, pairs, confidence
        )
    elif quantity.meaning.unseen:
        first, other = (_unseen(side, quantity, cells, mean) for side in sides)
        found["difference_lo"], found["difference_hi"] = skewed_mean(
            pairs, mean, second, third, (first[0] + other[1], first[1] + other[0]), confidence
        )
    parts = ("mean", "lo", "hi", "doubtful", *(BOTH_WAYS if quantity.unfinished else ()))
    kept = {paired.column(part): found[paired.column(part)] for part in parts}
    return xr.Dataset(over_cells(kept | {"trials": found[paired.column("trials")]}, cells))


def _pairs(sides: list[xr.Dataset], name: str) -> xr.Dataset:
    """Return each seed's difference as a trial. It is unfinished if finishing both might give it a value."""
    values = [values_of(side, name).astype(np.float64) for side in sides]
    pairs = xr.Dataset({"difference": values[0] - values[1]})
    pairs["state"] = xr.full_like(pairs["difference"], State.DONE, np.int8)
    first, second = map(unfinished_marks, sides)
    pairs[OUT_OF_BUDGET] = (values[0].notnull() | first) & (values[1].notnull() | second)
    return pairs
