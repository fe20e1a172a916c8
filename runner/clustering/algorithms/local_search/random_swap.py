"""Random swap (Fränti and Kivijärvi, 2000): move a centre to a random point, and keep it if it helps."""

import numpy as np

from runner.clustering.algorithms.lloyd.iteration import iterate_counting
from runner.clustering.algorithms.restarts import best_run
from runner.clustering.geometry.distances import distance_to
from runner.clustering.geometry.nearest import assign
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.partitions.answer import Answer
from runner.clustering.partitions.cost import move_to_means, sum_clusters
from runner.clustering.seeding.seeds import Seeds, as_centres
from runner.core.capabilities import Capabilities
from runner.core.parameters import Limits, Parameter
from runner.core.registry import Configured, declare, register
from runner.kernels.compiling import TIE, Floats, Indices, Labels, kernel, step
from runner.kernels.randomness import Address, Draws, fill_uniform

declare(Parameter("swaps", int, 5000, "how many swaps random-swap tries", Limits(0, 10_000_000)))

SWAP_PART = 200
"""The part of the stream for the swaps, well clear of those that seedings use."""
_ITERATIONS = 2


def _trace(batch: Problem, k: int, draws: Draws, *, seeding: Configured, swaps: int, restarts: int) -> Answer:
    def descend(seeds: Seeds, own: Draws) -> tuple[Labels, Indices]:
        centres = as_centres(batch, seeds)
        _swap(batch.points, centres, swaps, own.part(SWAP_PART).address, own.seeds)
        labels, passes = iterate_counting(batch.points, centres, None, True)
        return labels, passes + _ITERATIONS * (swaps + 1)

    return best_run(batch, k, draws, seeding, restarts, descend)


def _cost(source: Source, *, swaps: int, restarts: int, **_: object) -> float:
    return source.n * source.dim * (2e-10 * source.k + 3e-9) * (swaps + 5) * restarts


@register(
    "algorithm", "random-swap", cost=_cost, can=Capabilities(trace=_trace), uses=(("algorithm", "lloyd"),)
)
def random_swap(
    batch: Problem, k: int, draws: Draws, *, seeding: Configured, swaps: int, restarts: int
) -> Labels:
    """Two of Lloyd's iterations from `seeding`. Then `swaps` times: move a uniform centre to a uniform
    point, iterate twice, and keep the result if it is cheaper. Lloyd's iteration finishes; the best of
    `restarts` runs.
    """
    return _trace(batch, k, draws, seeding=seeding, swaps=swaps, restarts=restarts).labels


@kernel
def _swap(points: Floats, centres: Floats, swaps: int, address: Address, seeds: Indices) -> None:
    """Improve centres (trials, k, dim) in place. A swap that has failed fails until the centres change."""
    (trials, dim, n), k = points.shape, centres.shape[1]
    tried, sums, sizes = np.empty((k, dim)), np.empty((k, dim)), np.empty(k, np.int64)
    labels, uniforms = np.empty(n, np.int32), np.empty((swaps, 2))
    failed_at, changes = np.zeros((k, n if k * n <= swaps else 0), np.int64), 0
    for trial in range(trials):
        fill_uniform(uniforms.reshape(-1), address, seeds[trial])
        least = _settle(points[trial], centres[trial], labels, sums, sizes)
        changes += 1
        for swap in range(swaps):
            centre, row = int(uniforms[swap, 0] * k), int(uniforms[swap, 1] * n)
            if failed_at.size:
                if failed_at[centre, row] == changes:
                    continue
                failed_at[centre, row] = changes
            tried[:] = centres[trial]
            tried[centre] = points[trial, :, row]
            cost = _settle(points[trial], tried, labels, sums, sizes)
            if cost < least * (1 - TIE):
                centres[trial], least, changes = tried, cost, changes + 1


@step
def _settle(points: Floats, centres: Floats, labels: Labels, sums: Floats, sizes: Indices) -> float:
    """Iterate twice, and return the partition's cost."""
    for _ in range(_ITERATIONS):
        assign(points, centres, labels)
        sum_clusters(points, labels, sums, sizes)
        move_to_means(centres, sums, sizes)
    cost = 0.0
    for row in range(len(labels)):
        cost += distance_to(points, row, centres[labels[row]])
    return cost
