"""The literature's models: independent points about centres. Nothing is recentred or rescaled."""

import functools
from collections.abc import Callable

import numpy as np

from runner.clustering.data.family import SHAPE_PART, family, planted
from runner.clustering.data.layout import unit_centres
from runner.clustering.geometry.problem import Points, Problem, Source
from runner.core.parameters import Limits, Parameter
from runner.core.registry import declare
from runner.kernels.compiling import Floats, Labels
from runner.kernels.randomness import Draws

Offsets = Callable[[Draws, int, int], Floats]
"""Takes draws, dim and n, and returns points (trials, dim, n) about the origin."""

declare(
    Parameter(
        "spread_ratio",
        float,
        1.0,
        "the first cluster's radius or standard deviation, which is 1, over the last's",
        Limits(1, 1e6),
    ),
    Parameter(
        "degrees_of_freedom",
        float,
        None,
        "those of Student's t, for heavy tails; without it the clusters are normal",
        Limits(1, 1e6),
    ),
    Parameter("side", float, 500.0, "the side of the cube that holds a mixture's centres", Limits(0, 1e12)),
)


@family("stochastic-balls")
def stochastic_balls(
    sizes: tuple[int, ...], *, dim: int, gap: float, layout: str, spread_ratio: float
) -> Source:
    """The stochastic ball model: uniform in balls of radius 1, with neighbouring centres 2 + gap apart."""
    return _source(_in_ball, sizes, unit_centres(layout, len(sizes), dim) * (2 + gap), spread_ratio)


@family("normal", limits={"gap": Limits(0, 1e12)})
def normal(
    sizes: tuple[int, ...],
    *,
    dim: int,
    gap: float,
    layout: str,
    spread_ratio: float,
    degrees_of_freedom: float | None,
) -> Source:
    """Normal clusters with standard deviation 1 on each axis, whose neighbouring centres are `gap` apart.
    With `degrees_of_freedom` they follow the multivariate t of scale 1.
    """
    offsets = _normal if degrees_of_freedom is None else functools.partial(_student, degrees_of_freedom)
    return _source(offsets, sizes, unit_centres(layout, len(sizes), dim) * gap, spread_ratio)


@family("mixture")
def mixture(sizes: tuple[int, ...], *, dim: int, side: float) -> Source:
    """Normal clusters with variance 1 on each axis, about centres that are uniform in a cube of `side`.
    With n = 10,000, k = 25 and dim = 15 this is Arthur and Vassilvitskii's Norm-25.
    """

    def draw(draws: Draws) -> tuple[Problem, Labels]:
        centres = side * draws.part(SHAPE_PART).uniform(len(sizes) * dim).reshape(len(draws), -1, dim)
        points = _normal(draws, dim, sum(sizes))
        points += np.repeat(centres.transpose(0, 2, 1), sizes, axis=2)
        return Points(points), planted(sizes, len(draws))

    return Source(sum(sizes), len(sizes), dim, sizes, draw)


def _source(offsets: Offsets, sizes: tuple[int, ...], centres: Floats, spread_ratio: float) -> Source:
    spreads = spread_ratio ** -np.linspace(0, 1, len(sizes))

    def draw(draws: Draws) -> tuple[Problem, Labels]:
        points = offsets(draws, centres.shape[1], sum(sizes))
        points *= np.repeat(spreads, sizes)
        points += np.repeat(centres.T, sizes, axis=1)
        return Points(points), planted(sizes, len(draws))

    return Source(sum(sizes), len(sizes), centres.shape[1], sizes, draw)


def _normal(draws: Draws, dim: int, n: int) -> Floats:
    return np.ascontiguousarray(draws.normal(dim * n).reshape(len(draws), dim, n))


def _in_ball(draws: Draws, dim: int, n: int) -> Floats:
    """A sphere in dim + 2 dimensions projects evenly onto the ball."""
    points = _normal(draws, dim + 2, n)
    return np.asarray(points[:, :dim] / np.sqrt(np.einsum("tan,tan->tn", points, points))[:, np.newaxis])


def _student(degrees: float, draws: Draws, dim: int, n: int) -> Floats:
    """Z/√(V/ν), where each point has one V ~ χ²(ν) = 2·Gamma(ν/2) for all its axes."""
    chi_squared = 2 * _gamma(degrees / 2, draws.part(SHAPE_PART), n)
    return np.asarray(_normal(draws, dim, n) / np.sqrt(chi_squared / degrees)[:, np.newaxis])


def _gamma(shape: float, draws: Draws, n: int) -> Floats:
    """Return (trials, n) draws, as Gamma(shape + 1)·U^(1/shape), by Marsaglia and Tsang's method.

    The few that it rejects come from the inverse of the distribution function, which is exact too, but slow.
    """
    from scipy.special import gammaincinv  # slow to load

    x, d = draws.part(1).normal(n), shape + 2 / 3
    test, spare, lowering = (1 - draws.part(part).uniform(n) for part in (2, 3, 4))
    v = np.maximum(1 + x / np.sqrt(9 * d), 1e-100) ** 3
    rejected = np.log(test) >= x**2 / 2 + d * (1 - v + np.log(v))
    gammas = d * v
    gammas[rejected] = gammaincinv(shape + 1, spare[rejected] - 2.0**-53)
    return np.asarray(gammas * lowering ** (1 / shape))
