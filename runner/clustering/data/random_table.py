"""Tables of independent distances. As a rule they are not Euclidean, nor even metrics."""

import functools
import math

import numpy as np

from runner.clustering.data.dials import check_ratio, known_ratios, wanted_gap
from runner.clustering.data.family import RATIO_UNITS, family, planted
from runner.clustering.geometry.problem import Problem, Source, Table, check_table_size
from runner.core.errors import IncompatibleError
from runner.kernels.compiling import Labels
from runner.kernels.randomness import Draws


@family("random-table", of_points=False)
def random_table(sizes: tuple[int, ...], *, gap: float, gap_unit: str) -> Source:
    """A table of independent distances: up to 2 within clusters, and from gap to gap + 4 between them."""
    n, k = sum(sizes), len(sizes)
    if gap_unit == "absolute":
        raise IncompatibleError("gap_unit=absolute needs centroids, and a random-table has none")
    variational = residual = math.nan
    if gap_unit in RATIO_UNITS:
        check_ratio(sizes, gap_unit, gap)
        variational, residual = known_ratios(sizes, gap_unit, gap)
    draw = functools.partial(_draw, sizes, gap_unit, gap)
    source = Source(
        n, k, n, sizes, draw, True, variational_ratio=variational, residual_ratio=residual, is_constant=n == 1
    )
    check_table_size(source)
    return source


def _draw(sizes: tuple[int, ...], unit: str, gap: float, draws: Draws) -> tuple[Problem, Labels]:
    n, labels = sum(sizes), planted(sizes, len(draws))
    uniforms = np.triu(1 - draws.uniform(n * n).reshape(-1, n, n), 1)
    uniforms += uniforms.transpose(0, 2, 1)
    together = labels[0, :, np.newaxis] == labels[0]
    within, between = (2 * uniforms) ** 2, gap + 4 * uniforms
    if unit in RATIO_UNITS:
        mates = together & ~np.eye(n, dtype=np.bool_)
        floors = within[:, mates].min(axis=1) * (unit == "residual")
        gaps = np.sqrt(wanted_gap(Table(within), labels, len(sizes), gap, floors))
        between = gaps[:, None, None] + 4 * (uniforms - uniforms[:, ~together].min(axis=1)[:, None, None])
    return Table(np.where(together, within, between**2)), labels
