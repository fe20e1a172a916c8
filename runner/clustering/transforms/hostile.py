"""Transforms that change some distances much and others not at all, which is what overturns an answer.

Each goes as far towards its aim as the `space` allows. It abstains short of a hundredth of the way.
"""

import functools

import numpy as np

from runner.clustering.geometry.problem import Problem, Source, Table
from runner.clustering.geometry.spaces import lies_in
from runner.clustering.transforms.registration import always_valid, transform
from runner.core.parameters import Limits
from runner.kernels.compiling import TIE, Flags, Floats, Labels
from runner.kernels.randomness import Draws

_SHARES = (1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.12, 0.05, 0.01)
"""How much of the way to its aim a transform tries to go, in turn."""


def _cost(source: Source, *, space: str, **_: object) -> float:
    return 5e-8 * source.n**2 + (space != "table") * 1e-8 * source.n**3


def _keeps_euclidean(*, space: str, **_: object) -> bool:
    return space == "points"


_hostile = functools.partial(
    transform, form="table", keeps_euclidean=_keeps_euclidean, cost=_cost, limits={"shrink": Limits(1e-6, 1)}
)


@_hostile("hostile-inner", "inner")
def inner(
    batch: Problem, labels: Labels, draws: Draws, *, shrink: float, space: str
) -> tuple[Problem, Flags]:
    """Multiply one distance within a cluster, or a random half of them, by factors between λ and 1."""
    return _stretched(batch, _powers(draws, _together(labels)), shrink, space)


@_hostile("hostile-outer", "outer")
def outer(
    batch: Problem, labels: Labels, draws: Draws, *, shrink: float, space: str
) -> tuple[Problem, Flags]:
    """Divide one distance between clusters, or a random half of them, by factors between λ and 1."""
    return _stretched(batch, -_powers(draws, ~_together(labels)), shrink, space)


@_hostile("hostile-both", "Kleinberg")
def both(batch: Problem, labels: Labels, draws: Draws, *, shrink: float, space: str) -> tuple[Problem, Flags]:
    """Do as hostile-inner and, to a degree that differs from seed to seed, as hostile-outer."""
    degree, together = draws.part(2).uniform(1)[:, :, np.newaxis] ** 3, _together(labels)
    powers = _powers(draws, together) - degree * _powers(draws.part(3), ~together)
    return _stretched(batch, powers, shrink, space)


@_hostile("hostile-order", "order-preserving")
def order(
    batch: Problem, labels: Labels, draws: Draws, *, shrink: float, space: str
) -> tuple[Problem, Flags]:
    """Keep the distances' ranking and the largest, and replace each step s between them by s^λ times a
    factor from λ² to 1.
    """
    if batch.n == 1:
        return always_valid(batch)
    rows, columns = np.triu_indices(batch.n, 1)
    squared = batch.table[:, rows, columns]
    ranking = np.argsort(squared, axis=1)
    ranked = np.take_along_axis(squared, ranking, axis=1)
    rises = np.diff(ranked, axis=1, prepend=0) > 1e-12 * ranked  # ties stay, and so do zeros
    steps = np.diff(np.sqrt(ranked), axis=1, prepend=0) ** shrink * shrink ** (2 * draws.uniform(len(rows)))
    steps = np.maximum(steps, 100 * TIE * steps.sum(axis=1, keepdims=True))  # and none is made
    levels = np.cumsum(rises * steps, axis=1) ** 2
    levels = levels * (ranked[:, -1:] / np.where(levels[:, -1:] > 0, levels[:, -1:], 1))
    np.put_along_axis(squared, ranking, levels, axis=1)
    aim = np.zeros_like(batch.table)
    aim[:, rows, columns] = aim[:, columns, rows] = squared
    return _towards(batch, aim, space)


def _together(labels: Labels) -> Flags:
    return np.asarray(labels[:, :, np.newaxis] == labels[:, np.newaxis])


def _powers(draws: Draws, eligible: Flags) -> Floats:
    """Return symmetric tables (trials, n, n) of numbers up to 1, which are 0 but for some eligible pairs."""
    lots = np.triu(draws.uniform(eligible[0].size).reshape(eligible.shape) * eligible, 1)
    highest = lots.max(axis=(1, 2), keepdims=True)
    only_one = draws.part(1).uniform(1)[:, :, np.newaxis] < 0.6
    powers = np.sqrt(lots) * (lots >= np.where(only_one, highest, np.minimum(highest, 0.5)))
    return np.asarray(powers + powers.transpose(0, 2, 1))


def _stretched(batch: Problem, powers: Floats, shrink: float, space: str) -> tuple[Problem, Flags]:
    return _towards(batch, batch.table * shrink ** (2 * powers), space)


def _towards(batch: Problem, aim: Floats, space: str) -> tuple[Problem, Flags]:
    """Every table on the way to the aim is of the aim's class, since the classes are convex in d²."""
    tables, valid = batch.table.copy(), np.zeros(len(batch), np.bool_)
    for share in _SHARES:
        if not len(pending := np.flatnonzero(~valid)):
            break
        tried = tables[pending] + share * (aim[pending] - tables[pending])
        valid[pending] = inside = lies_in(space, tried)
        tables[pending[inside]] = tried[inside]
    return Table(tables), valid
