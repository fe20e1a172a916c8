"""Algorithms that see each point once, in random order, and then label all points by the nearest centre."""

import numpy as np

from runner.clustering.geometry.distances import Data, distance_to, nearest_to
from runner.clustering.geometry.forms import in_form
from runner.clustering.geometry.problem import Points, Problem, Source
from runner.clustering.geometry.spanning import Tree, grow
from runner.clustering.partitions.cost import DECLINED, renumbered
from runner.clustering.seeding.seeds import assigned
from runner.clustering.separation.criteria import perfect_ball
from runner.clustering.separation.partition import Partition
from runner.core.errors import InfeasibleError
from runner.core.registry import register
from runner.kernels.compiling import TIE, Floats, Indices, Labels, inline, kernel, step
from runner.kernels.lanes import WIDTH
from runner.kernels.randomness import Draws

MAX_CANDIDATES_K = 10
"""`candidates` holds 2^(k−1) centres, and links them all again and again."""


def _cost(source: Source) -> float:
    return source.n * (1e-7 + 1e-9 * source.k * (source.k + source.dim))


def shuffled(batch: Problem, draws: Draws) -> Floats:
    return in_form(batch, "points").permuted(draws.permutation(batch.n)).array


@register("algorithm", "incremental", cost=_cost)
def incremental(batch: Problem, k: int, draws: Draws) -> Labels:
    """One pass that makes each point a centre and merges the closest two of k + 1 weighted centres."""
    return renumbered(assigned(batch.points, merged_centres(shuffled(batch, draws), k)))


@register("algorithm", "incremental-checked", cost=_cost)
def incremental_checked(batch: Problem, k: int, draws: Draws) -> Labels:
    """`incremental`, and a second pass that tests its answer. It declines unless the data are k perfect
    balls.
    """
    found = Partition(in_form(batch, "points"), incremental(batch, k, draws))
    if k == 1:
        return found.labels
    confirmed = (found.k == k) & perfect_ball(found).holds
    return np.where(confirmed[:, np.newaxis], found.labels, np.int32(DECLINED))


@register("algorithm", "sequential", cost=_cost)
def sequential(batch: Problem, k: int, draws: Draws) -> Labels:
    """One pass in which the first k points are the centres and each later one moves its nearest."""
    return renumbered(assigned(batch.points, moved_centres(shuffled(batch, draws), k)))


@inline
def absorb(centre: Floats, weight: float, other: Floats, other_weight: float) -> float:
    """Move a centre to the weighted mean of itself and another, and return their joint weight."""
    for axis in range(len(centre)):
        centre[axis] += (other[axis] - centre[axis]) * (other_weight / (weight + other_weight))
    return weight + other_weight


@inline
def copy(target: Floats, point: Floats) -> None:
    for axis in range(len(target)):
        target[axis] = point[axis]


@kernel
def merged_centres(stream: Floats, k: int) -> Floats:
    """Return the centres (trials, k, dim) that `incremental` reaches on points (trials, dim, n) in order."""
    trials, dim, _ = stream.shape
    centres, weights, between = np.zeros((trials, k + 1, dim)), np.empty(k + 1), np.empty((k + 1, k + 1))
    for trial in range(trials):
        _merge_closest(stream[trial], centres[trial], weights, between)
    return np.ascontiguousarray(centres[:, :k])


@step
def _merge_closest(stream: Floats, centres: Floats, weights: Floats, between: Floats) -> None:
    k = len(centres) - 1
    for row in range(stream.shape[1]):
        newest = min(row, k)
        copy(centres[newest], stream[:, row])
        weights[newest] = 1.0
        _measure(centres, newest, between)
        if newest == k:
            kept, gone, to_beat = 0, k, np.inf
            for a in range(k):
                for b in range(a + 1, k + 1):
                    if between[a, b] < to_beat:
                        kept, gone, to_beat = a, b, between[a, b] * (1 - TIE)
            weights[kept] = absorb(centres[kept], weights[kept], centres[gone], weights[gone])
            _measure(centres, kept, between)
            if gone < k:
                copy(centres[gone], centres[k])
                weights[gone] = weights[k]
                _measure(centres, gone, between)


@inline
def _measure(centres: Floats, changed: int, between: Floats) -> None:
    for other in range(len(centres)):
        between[changed, other] = between[other, changed] = distance_to(centres.T, other, centres[changed])


@kernel
def moved_centres(stream: Floats, k: int) -> Floats:
    """Return the centres (trials, k, dim) that `sequential` reaches on points (trials, dim, n) in order."""
    centres, weights = np.ascontiguousarray(stream[:, :, :k].copy().transpose(0, 2, 1)), np.empty(k)
    for trial in range(len(stream)):
        weights[:] = 1.0
        _move_nearest(stream[trial], centres[trial], weights)
    return centres


@step
def _move_nearest(stream: Floats, centres: Floats, weights: Floats) -> None:
    for row in range(len(centres), stream.shape[1]):
        nearest = max(nearest_to(centres.T, stream[:, row]), 0)
        weights[nearest] = absorb(centres[nearest], weights[nearest], stream[:, row], 1.0)


def _check_candidates(source: Source) -> None:
    if source.k > MAX_CANDIDATES_K:
        raise InfeasibleError(f"candidates holds 2^(k−1) centres: k={source.k} exceeds {MAX_CANDIDATES_K}")


def _candidates_cost(source: Source) -> float:
    return source.n * (2e-7 + 1e-9 * (1 << source.k) * source.k * source.dim)


@register("algorithm", "candidates", check=_check_candidates, cost=_candidates_cost)
def candidates(batch: Problem, k: int, draws: Draws) -> Labels:
    """One pass that keeps up to 2^(k−1) weighted candidates, which single linkage then reduces to k."""
    held, counts = candidate_centres(shuffled(batch, draws), k)
    labels = np.empty((len(batch), batch.n), np.int32)
    for count in np.unique(counts):
        trials = counts == count
        centres = np.ascontiguousarray(held[trials, :, :count])
        nearest = assigned(batch.points[trials], np.ascontiguousarray(centres.transpose(0, 2, 1)))
        labels[trials] = np.take_along_axis(Tree.of(Points(centres)).cut_into(k), nearest, axis=1)
    return renumbered(labels)


@kernel
def candidate_centres(stream: Floats, k: int) -> tuple[Floats, Indices]:
    """Return the candidates (trials, dim, room) for points (trials, dim, n) in order, and their counts.

    This is the weighted form of Ackerman and Dasgupta's CANDIDATES (2014). Each cluster of a nice-ball
    partition is a subtree of the single-linkage tree at depth k − 1 or less. So merging the subtrees at that
    depth never mixes clusters.
    """
    (trials, dim, n), room = stream.shape, 2 ** (k - 1) + 1
    held, counts = np.zeros((trials, dim, room)), np.zeros(trials, np.int64)
    weights, spare = np.empty(room), np.empty((dim + 1, room))
    order, links, nearest = np.empty(room, np.int64), np.empty(room - 1), np.empty(room + WIDTH)
    for trial in range(trials):
        points, centres, count = stream[trial], held[trial], 0
        for row in range(n):
            copy(centres[:, count], points[:, row])
            weights[count], count = 1.0, count + 1
            if count == room:
                grow(Data(centres, None, None), order, links, nearest)
                for _ in range(k - 1):
                    _break_longest(links)
                count = _merge_runs(centres, weights, order, links, spare)
        counts[trial] = count
    return held, counts


@step
def _break_longest(links: Floats) -> None:
    """Go one level down the tree: in each run break the longest link, the last if several, by a NaN."""
    longest = -1
    for place in range(len(links) + 1):
        if place == len(links) or np.isnan(links[place]):
            if longest >= 0:
                links[longest] = np.nan
            longest = -1
        elif longest < 0 or links[place] >= links[longest] * (1 - TIE):
            longest = place


@step
def _merge_runs(centres: Floats, weights: Floats, order: Indices, links: Floats, spare: Floats) -> int:
    """Replace each run of centres (dim, room) by its weighted mean, and return how many there are."""
    means, sums, last = spare[:-1], spare[-1], -1
    for place, centre in enumerate(order):
        if place == 0 or np.isnan(links[place - 1]):
            last += 1
            copy(means[:, last], centres[:, centre])
            sums[last] = weights[centre]
        else:
            sums[last] = absorb(means[:, last], sums[last], centres[:, centre], weights[centre])
    for centre in range(last + 1):
        copy(centres[:, centre], means[:, centre])
        weights[centre] = sums[centre]
    return last + 1
