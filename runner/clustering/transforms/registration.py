"""How a transform is registered, and what several of them share."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.parameters import STRENGTH
from runner.core.capabilities import Capabilities, Form, Takes
from runner.core.registry import register
from runner.kernels.compiling import Flags, Floats, Indices, Labels
from runner.kernels.randomness import Draws

Transform = Callable[..., tuple[Problem, Flags]]


def transform(
    name: str,
    belongs_to: str,
    *,
    form: Form = "points",
    keeps_euclidean: bool | Callable[..., bool] = False,
    **details: Any,
) -> Callable[[Transform], Transform]:
    """Return a decorator that registers a transform of the named class. `details` are fields of Method.

    It returns the form that it takes, but at λ = 1 the data come back as they are.
    """
    details = {"limits": STRENGTH, "cost": _every_pair if form == "table" else _one_pass} | details

    def decorate(function: Transform) -> Transform:
        @functools.wraps(function)
        def apply(batch: Problem, labels: Labels, draws: Draws, **given: Any) -> tuple[Problem, Flags]:
            return always_valid(batch) if given["shrink"] == 1 else function(batch, labels, draws, **given)

        can = Capabilities(stays_in=belongs_to, takes=Takes(form), keeps_euclidean=keeps_euclidean)
        return register("transform", name, can=can, **details)(apply)

    return decorate


def always_valid(batch: Problem) -> tuple[Problem, Flags]:
    return batch, np.ones(len(batch), np.bool_)


def random_cluster(means: Floats, draws: Draws) -> Indices:
    """Pick one cluster in each trial uniformly, given the centroids (trials, most clusters, dim)."""
    clusters = (~np.isnan(means[:, :, 0])).sum(axis=1)
    return np.asarray(draws.uniform(1)[:, 0] * clusters, np.int64)


def _one_pass(source: Source, **_: object) -> float:
    return 1e-9 * source.n * source.dim


def _every_pair(source: Source, **_: object) -> float:
    return 2e-9 * source.n**2
