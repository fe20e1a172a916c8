"""Features on a common scale."""

import math
from dataclasses import replace

import numpy as np

from runner.clustering.geometry.problem import Points, Problem, Source
from runner.core.errors import IncompatibleError, InputError, suggest
from runner.core.parameters import Parameter
from runner.core.registry import declare
from runner.kernels.compiling import Floats

_STANDARDISE = Parameter(
    "standardise",
    str,
    None,
    "scale each feature: z-score to mean 0 and variance 1, range to run from 0 to 1",
    choices=("z-score", "range"),
)
declare(_STANDARDISE)


def standardised(points: Floats, method: str, weights: Floats | None = None) -> Floats:
    """Return (x − mean)/sd, or (x − min)/(max − min), for each feature. A constant one becomes 0.

    points: (..., dim, n). weights: (..., n), which count as repeated points. The variance is over n.
    """
    # Starting from the range keeps the squares finite, and makes a constant feature exactly 0.
    scaled: Floats = points - points.min(axis=-1, keepdims=True)
    spread = scaled.max(axis=-1, keepdims=True)
    scaled /= np.where(spread > 0, spread, 1.0)
    if method == "z-score":
        counts = None if weights is None else np.broadcast_to(weights[..., np.newaxis, :], points.shape)
        scaled -= np.average(scaled, axis=-1, weights=counts, keepdims=True)
        spread = np.sqrt(np.average(scaled**2, axis=-1, weights=counts, keepdims=True))
        scaled /= np.where(spread > 0, spread, 1.0)
    return scaled


def scaled(source: Source, method: str | None) -> Source:
    """Standardise each data set that a source draws. What was known of its gaps no longer holds."""
    if method is None:
        return source
    checked(method, source.is_table)

    def scale(batch: Problem) -> Problem:
        return Points(
            np.ascontiguousarray(standardised(batch.coordinates, method, batch.weights)), batch.weights
        )

    return replace(
        source.mapped(scale),
        ball_gap=math.nan,
        variational_ratio=math.nan,
        residual_ratio=math.nan,
        is_constant=source.is_constant and source.dim == 1,
    )


def checked(method: str, is_table: bool) -> str:
    """Return the method, if there is such a one and it applies."""
    if method not in _STANDARDISE.choices:
        raise InputError(
            f'standardise: "{method}" is not one of its values. {suggest(method, _STANDARDISE.choices)}'
        )
    if is_table:
        raise IncompatibleError(
            "standardise needs points, since a table of distances has no features to scale"
        )
    return method
