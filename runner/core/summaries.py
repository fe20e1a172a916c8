"""The one summariser: from a tally to estimates, intervals, counts and doubts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from runner.core.intervals import Interval, Numbers, bounded_mean, clopper_pearson, skewed_mean, student_t
from runner.core.meanings import MISS_RATIO
from runner.core.measure import State, Variable
from runner.core.sweep import COUNTS
from runner.core.tally import Sum, Tally

Parameters = Callable[[str], ArrayLike]
"""Gives a numeric parameter or a fact in each of a tally's cells, and None or NaN where it is not known."""

ENOUGH = 15
"""Student's t is trusted once so many trials carry the variance."""
_TRIALS_TO_A_MISS = 3
"""k-means++ misses a cluster about twice in MISS_RATIO trials, so three times as many all but show a miss."""


def summary_arrays(variables: Sequence[Variable], *, budgeted: bool) -> dict[str, tuple[Any, str]]:
    """Return the fill value, whose type is the array's, and the description of each summary.

    budgeted: whether trials can run out of budget.
    """
    arrays: dict[str, tuple[Any, str]] = {}
    for variable in variables:
        noun, (estimate, low, high) = "rate" if variable.type is bool else "mean", variable.summaries
        arrays[estimate] = np.nan, f"{noun}: {variable.summary}"
        arrays[low] = np.nan, "its interval's lower end"
        arrays[high] = np.nan, "its interval's upper end"
        arrays[variable.column("trials")] = 0, "the trials in which it has a value"
        if not variable.is_exact:
            arrays[variable.column("doubtful")] = False, "whether its interval cannot be trusted"
        if budgeted:
            arrays[variable.column("unfinished")] = 0, "the trials that failed, or ran out of budget for it"
            arrays[variable.column("least")] = np.nan, f"the least {noun} that those trials could leave"
            arrays[variable.column("most")] = np.nan, f"the greatest {noun} that those trials could leave"
    return arrays | {name: (0, summary) for name, summary in COUNTS.items()}


def summaries_of(
    tally: Tally, variables: Sequence[Variable], confidence: float, parameters: Parameters
) -> dict[str, NDArray[Any]]:
    """Return every one of `summary_arrays`."""
    results: dict[str, NDArray[Any]] = dict(zip(COUNTS, tally.states, strict=True))
    for variable in variables:
        count, mean, second, third, fourth = tally.moments(variable.name)
        ends = ends_of(variable, parameters)
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            variance, doubtful = second / (count - 1), np.zeros(len(count), np.bool_)
            if variable.type is bool:
                low, high = clopper_pearson(tally.total(variable.name, Sum.FIRST), count, confidence)
            elif variable.meaning.unseen:
                unseen = unseen_of(variable, parameters)
                low, high = within(skewed_mean(count, mean, second, third, unseen, confidence), mean, ends)
            elif variable.meaning.is_bounded:
                doubtful = tally.total(variable.name, Sum.OUTSIDE) > 0
                valid = bounded_mean(mean, variance, count, ends, confidence)
                low, high = np.where(doubtful, student_t(mean, variance, count, confidence), valid)
            else:
                low, high = within(student_t(mean, variance, count, confidence), mean, ends)
                may_hide_a_miss = count < _TRIALS_TO_A_MISS * np.asarray(parameters(MISS_RATIO), np.float64)
                doubtful = (count > 0) & (may_hide_a_miss | ~(second * second > ENOUGH * fourth))
        unfinished = tally.total(variable.name, Sum.UNFINISHED) + tally.count(State.FAILED)
        results |= both_ways(variable, count, mean, unfinished, ends)
        results |= dict(zip(variable.summaries, (mean, low, high), strict=True))
        results[variable.column("trials")] = count.astype(np.int64)
        if not variable.is_exact:
            results[variable.column("doubtful")] = doubtful
    return results


def both_ways(
    variable: Variable, count: Numbers, mean: Numbers, unfinished: Numbers, ends: Interval
) -> dict[str, NDArray[Any]]:
    """Return the count of trials without a value, and the estimates if all were at one end or the other."""
    total = np.where(count > 0, mean * count, 0.0)
    results: dict[str, NDArray[Any]] = {variable.column("unfinished"): unfinished.astype(np.int64)}
    with np.errstate(invalid="ignore", divide="ignore"):
        for part, end in zip(("least", "most"), ends, strict=True):
            extreme = ((np.round(total) if variable.type is bool else total) + unfinished * end) / (
                count + unfinished
            )
            results[variable.column(part)] = np.where(unfinished > 0, extreme, mean)
    return results


def ends_of(variable: Variable, parameters: Parameters) -> Interval:
    """Return the least and the greatest value that a trial can give."""
    low, high = (0, 1) if variable.type is bool else variable.meaning.range
    return np.asarray(-np.inf if low is None else low, np.float64), _or_infinite(high, parameters)


def unseen_of(variable: Variable, parameters: Parameters) -> Interval:
    """Return how far below and above the mean a rare trial may lie."""
    below, above = variable.meaning.unseen or (0, 0)
    return _or_infinite(below, parameters), _or_infinite(above, parameters)


def within(interval: Interval, mean: Numbers, ends: Interval) -> Interval:
    """Cut an interval to a range, but never past its mean."""
    return np.maximum(interval[0], np.minimum(ends[0], mean)), np.minimum(
        interval[1], np.maximum(ends[1], mean)
    )


def _or_infinite(value: float | str | None, parameters: Parameters) -> Numbers:
    numbers = np.asarray(parameters(value) if isinstance(value, str) else value, np.float64)
    return np.where(np.isnan(numbers), np.inf, numbers)
