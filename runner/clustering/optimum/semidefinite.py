"""Peng and Wei's semidefinite bound (2007), with the inequalities Z_ij ≤ Z_ii, by ADMM.

If ⟨P, Z⟩ ≥ 0 for every partition's Z, the spectral bound of C − P is one of C. ADMM only proposes the P.
With weights the inequalities are Z_ij ≤ r_ij·Z_ii, where r_ij = √(w_j/w_i).
"""

import math
from collections.abc import Iterator

import numpy as np

from runner.clustering.geometry.eigen import largest_eigenpairs
from runner.clustering.geometry.tables import centred
from runner.clustering.optimum.effort import LEFT
from runner.clustering.optimum.frame import EPSILON, length
from runner.clustering.optimum.spectral import halved_table, least_product, onto
from runner.clustering.optimum.standing import Standing
from runner.kernels.compiling import Floats

MOST_ROWS = 2000
"""Past this size a step takes more than a second."""
_STEPS_A_BOUND = 10
_PATIENCE = 15
"""It ends when this many bounds in a row have closed less than a thousandth of the gap."""
_OVERRELAXATION = 1.6


def step_work(n: int) -> int:
    """Return the work of finding the eigenvalues of an n × n matrix."""
    return 8000 + n * n + n**3 // 500


def semidefinite_bounds(standing: Standing) -> Iterator[None]:
    """Raise the standing's bound step by step, until it rises no more."""
    n, k = standing.batch.n, standing.k
    halved, exponent = halved_table(standing.batch, standing.cost)
    roots = np.sqrt(standing.batch.masses[0])
    ratios, kept = roots / roots[:, np.newaxis], onto(roots)
    together = (standing.best[:, np.newaxis] == standing.best) * ratios
    signed, dual = together / np.square(together).sum(axis=1, keepdims=True), np.zeros((n, n))
    stiffness, bounds = length(centred(halved, roots)) / math.sqrt(k), [-math.inf]
    while len(bounds) <= _PATIENCE or bounds[-1] - bounds[-_PATIENCE] > (standing.cost - bounds[-1]) / 1000:
        for _ in range(_STEPS_A_BOUND):
            standing.effort[LEFT] -= step_work(n)
            spectral, before = _nearest_mixture(signed + (dual - halved) / stiffness, k, roots, kept), signed
            wanted = signed + _OVERRELAXATION * (spectral - signed) - dual / stiffness
            signed = _nearest_with_signs(wanted, ratios)
            dual = stiffness * (signed - wanted)
            yield
        bound = math.ldexp(least_product(halved - admissible(dual, ratios), k, roots), exponent)
        standing.prove(bound, "semidefinite")
        bounds.append(max(bound, bounds[-1]))
        apart, moved = length(spectral - signed), length(signed - before)
        stiffness *= 1.5 if apart > 2 * moved else 1 / 1.5 if moved > 2 * apart else 1


def admissible(proposed: Floats, ratios: Floats) -> Floats:
    """Set the diagonal to outweigh each row's negative entries. Then ⟨P, Z⟩ ≥ 0, as 0 ≤ Z_ij ≤ Z_ii."""
    matrix = proposed.copy()
    np.fill_diagonal(matrix, 0.0)
    np.fill_diagonal(
        matrix, (np.maximum(-matrix, 0.0) * ratios).sum(axis=1) * (1 + (len(matrix) + 4) * EPSILON)
    )
    return matrix


def _nearest_mixture(matrix: Floats, k: int, roots: Floats, kept: Floats) -> Floats:
    """Project on the mixtures of projections of rank k that keep `roots`, using few of them.

    kept: the projection on `roots`.
    """
    lowered = centred((matrix + matrix.T) / 2, roots) - (2 * length(matrix) + 2) * kept
    values, vectors = largest_eigenpairs(lowered, min(3 * k + 20, len(matrix) - 1))
    knots = np.sort(np.concatenate([values, values - 1]))[::-1]
    shift = np.interp(k - 1, (values - knots[:, np.newaxis]).clip(0, 1).sum(axis=1), knots)
    return np.asarray((vectors * (values - shift).clip(0, 1)) @ vectors.T + kept)


def _nearest_with_signs(matrix: Floats, ratios: Floats) -> Floats:
    """Project on the matrices with 0 ≤ Z_ij ≤ Z_ii. A row's new diagonal is the mean of what it cuts off."""
    own = matrix.diagonal()
    others, squares = matrix / ratios, np.square(ratios)
    np.fill_diagonal(others, -np.inf)
    tops, pulls = np.maximum(own, 0.0), matrix * ratios
    above = None
    for _ in range(6):
        before, above = above, others > tops[:, np.newaxis]
        if before is not None and (above == before).all():
            break
        tops = np.maximum(
            (own + pulls.sum(axis=1, where=above)) / (1 + squares.sum(axis=1, where=above)), 0.0
        )
    nearest = matrix.clip(0.0, tops[:, np.newaxis] * ratios)
    np.fill_diagonal(nearest, tops)
    return nearest
