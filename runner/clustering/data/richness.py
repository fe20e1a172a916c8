"""Points on a line whose k-means optimum is any wanted partition, which shows that k-means is k-rich."""

import functools
import math

import numpy as np

from runner.clustering.data.family import family, planted
from runner.clustering.geometry.problem import Problem, Source
from runner.core.errors import InfeasibleError
from runner.kernels.compiling import Labels
from runner.kernels.randomness import Draws

_RESOLUTION = 1e13
"""The most steps between neighbouring points that the line may span. Each step then keeps three digits."""


@family("richness-line")
@functools.lru_cache(maxsize=4096)
def richness_line(given: tuple[int, ...]) -> Source:
    """Evenly filled unit intervals, largest first, so far apart that they are the k-means optimum."""
    sizes = tuple(sorted(given, reverse=True))
    n, k, starts = sum(sizes), len(sizes), _starts(sizes)
    draw = functools.partial(_draw, sizes, starts)
    if k == 1 or n == k:
        return Source(n, k, 1, sizes, draw, is_constant=True)
    # The first gap is the narrowest, and the first cluster has the closest points.
    gap, smallest = starts[1] - 1, 1 / (sizes[0] - 1)
    twice_cost = sum(size * (size + 1) / (6 * (size - 1)) for size in sizes if size > 1)
    twice_excess = twice_cost - (n - k) * smallest**2
    return Source(
        n,
        k,
        1,
        sizes,
        draw,
        ball_gap=2 * gap - (sizes[1] == 1),
        variational_ratio=gap / math.sqrt(twice_cost),
        residual_ratio=math.sqrt((gap**2 - smallest**2) / twice_excess) if sizes[0] > 2 else math.inf,
        is_constant=True,
    )


def _starts(sizes: tuple[int, ...]) -> tuple[float, ...]:
    """Return where each cluster begins. After N points that span L, the gap before m more is 2L(N + m)/m."""
    if sizes[0] == 1:
        return tuple(map(float, range(len(sizes))))
    starts, span, placed = [0.0], 1.0, sizes[0]
    for size in sizes[1:]:
        placed += size
        starts.append(span + 2 * span * placed / size)
        span = starts[-1] + (size > 1)
        if span * (sizes[0] - 1) > _RESOLUTION:
            raise InfeasibleError(
                f"with k={len(sizes)} and n={sum(sizes)} the gaps of richness-line outgrow the digits of a "
                f"coordinate, which suffice for its first {len(starts) - 1} clusters"
            )
    return tuple(starts)


def _draw(sizes: tuple[int, ...], starts: tuple[float, ...], draws: Draws) -> tuple[Problem, Labels]:
    line = np.concatenate(
        [start + np.linspace(0, 1, size) for start, size in zip(starts, sizes, strict=True)]
    )
    return Problem.of_points(line[:, np.newaxis], len(draws)), planted(sizes, len(draws))
