"""A greedy search for a rival that the worst-case transform makes cheaper than Γ.

From each of some starting points, that cluster's points leave it one by one, cheapest first. They join
another cluster, or they form one of their own while two others merge. Every margin found is that of a real
rival, so the search can miss a violation but cannot invent one. A partition that is cheaper than Γ before
any transform is no rival.
"""

import numpy as np

from runner.clustering.geometry.distances import Data, distances_from, of_trial
from runner.clustering.geometry.problem import Problem, unpermuted
from runner.clustering.partitions.cost import cluster_sizes
from runner.clustering.transforms.worst_case import pair_weight
from runner.kernels.compiling import TIE, Floats, Indices, Labels, kernel, step
from runner.kernels.lanes import WIDTH, load, minimum, positions, repeat, smallest, store, where

STARTS = 60
"""About how many points a search starts from."""


def greedy_rivals(batch: Problem, labels: Labels, shrink: float) -> tuple[Labels, Floats]:
    """Return the worst rival found and its margin, or Γ and ∞ if there is no rival."""
    order = np.argsort(labels, axis=1, kind="stable")
    rivals, margins = _search_all(batch.permuted(order).data, cluster_sizes(labels), shrink**2)
    return unpermuted(rivals, order), margins


@kernel
def _search_all(data: Data, sizes: Indices, squared_shrink: float) -> tuple[Labels, Floats]:
    rivals, margins = np.empty((len(data.array), data.array.shape[2]), np.int32), np.empty(len(data.array))
    for trial in range(len(data.array)):
        own = sizes[trial, : np.count_nonzero(sizes[trial])]
        margins[trial] = _search(of_trial(data, trial), own, squared_shrink, rivals[trial])
    return rivals, margins


@kernel
def _search(data: Data, sizes: Indices, squared_shrink: float, rival: Labels) -> float:
    """Search data whose clusters are runs of these sizes."""
    n, k, ends = len(rival), len(sizes), np.cumsum(sizes)
    labels = np.repeat(np.arange(k, dtype=np.int32), sizes)
    to_cluster, between = np.zeros((k, n)), np.zeros((k, k))
    for row in range(n):
        _add_distances(data, row, 0, to_cluster[labels[row]])
    for row in range(n):
        between[labels[row]] += to_cluster[:, row]
    inner = np.diag(between) / 2
    rounding = TIE / 2 * (inner / sizes).sum()
    least, rival[:] = np.inf, labels
    for origin in np.flatnonzero(sizes > 1):
        first, end = ends[origin] - sizes[origin], ends[origin]
        to_own, leavers, to_gone = (
            to_cluster[origin, first:end],
            np.empty(end - first, np.int64),
            np.empty(end - first),
        )
        kept, freed, merging = _cheapest_merge(between, sizes, int(origin))
        for target in range(k):
            alone = target == origin  # the leavers take the label that the merge has freed
            if alone and k < 3:
                continue
            to_target = np.zeros(end - first) if alone else to_cluster[target, first:end]
            joined = (0, 0.0) if alone else (sizes[target], inner[target])
            ranking = np.argsort(-to_own if alone else to_target, kind="mergesort")
            stride = 1 if n <= STARTS else -(-len(ranking) * k // STARTS)
            floor = -rounding - (merging if alone else 0.0)
            for start in ranking[::stride]:
                margin, count = _leave(
                    data, first, start, to_own, to_target, joined, squared_shrink, floor, to_gone, leavers
                )
                if margin + (merging if alone else 0.0) < least:
                    least, rival[:] = margin + (merging if alone else 0.0), labels
                    if alone:
                        rival[ends[freed] - sizes[freed] : ends[freed]] = kept
                    for leaver in leavers[:count]:
                        rival[first + leaver] = freed if alone else target
    return least


@step
def _add_distances(data: Data, row: int, first: int, sums: Floats) -> None:
    """Add a row's squared distances to the len(sums) rows from `first` on."""
    for start in range(0, len(sums), WIDTH):
        store(sums, start, load(sums, start) + distances_from(data, row, first + start))


@step
def _cheapest_merge(between: Floats, sizes: Indices, excluded: int) -> tuple[int, int, float]:
    """Return the two other clusters whose merging raises the cost least, and by how much."""
    cheapest = (0, 0, np.inf)
    for a in range(len(sizes)):
        for b in range(a):
            merged = (between[a, a] / 2 + between[b, b] / 2 + between[a, b]) / (sizes[a] + sizes[b])
            rise = merged - between[a, a] / (2 * sizes[a]) - between[b, b] / (2 * sizes[b])
            if a != excluded and b != excluded and rise < cheapest[2]:
                cheapest = (a, b, rise)
    return cheapest


@step
def _leave(
    data: Data,
    first: int,
    leaver: int,
    to_own: Floats,
    to_target: Floats,
    joined: tuple[int, float],
    squared_shrink: float,
    floor: float,
    to_gone: Floats,
    leavers: Indices,
) -> tuple[float, int]:
    """Move a cluster's points across, all but one. Return the least margin and after how many moves.

    to_own, to_target, to_gone: each member's summed squared distances to its cluster, to the target and to
    those that have left, which is NaN once it has. joined: the target's size and summed squared distances.
    floor: the least margin that a rival may have before the transform.
    """
    size, (target_size, target_sum) = len(to_own), joined
    to_gone[:] = 0.0
    staying = gone = across = 0.0
    for member in range(size):
        staying += to_own[member] / 2
    own_cost, best = staying / size, (np.inf, 0)
    for count in range(1, size):
        stay_weight = pair_weight(size - count, size, squared_shrink)
        gone_weight, share = pair_weight(target_size + count, size, squared_shrink), 1 / (target_size + count)
        if count > 1:
            leaver = _cheapest(to_own, to_target, to_gone, stay_weight, gone_weight, share)
        staying -= to_own[leaver] - to_gone[leaver]
        gone, across = gone + to_gone[leaver], across + to_target[leaver]
        leavers[count - 1], to_gone[leaver] = leaver, np.nan
        _add_distances(data, first + leaver, first, to_gone)
        unchanged = (
            across * share - own_cost + (target_sum * (share - 1 / target_size) if target_size else 0.0)
        )
        margin = staying * stay_weight + gone * gone_weight + unchanged
        if margin < best[0] and staying / (size - count) + gone * share + unchanged >= floor:
            best = (margin, count)
    return best


@step
def _cheapest(
    to_own: Floats, to_target: Floats, to_gone: Floats, stay_weight: float, gone_weight: float, share: float
) -> int:
    """Return the remaining member whose move raises the margin least."""
    least, members = repeat(np.inf), repeat(len(to_own))
    for start in range(0, len(to_own), WIDTH):
        rise = load(to_gone, start) * (gone_weight + stay_weight) + load(to_target, start) * share
        rise = where(positions(start) < len(to_own), rise - load(to_own, start) * stay_weight, np.nan)
        members, least = where(rise < least, positions(start), members), minimum(rise, least)
    return int(smallest(where(least == smallest(least), members, len(to_own))))
