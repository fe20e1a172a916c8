"""How an answer stands to a reference partition. Names of clusters never matter."""

from typing import NamedTuple

import numpy as np

from runner.clustering.geometry.distances import nearest_to
from runner.clustering.partitions.cost import label_count, sort_by_label
from runner.kernels.compiling import Flags, Floats, Indices, Labels, kernel, step
from runner.kernels.lanes import WIDTH, bits, load, lowest_bit, positions


class Comparison(NamedTuple):
    """One entry for each trial. Where either side has no partition the flags are False and `ari` is NaN."""

    refines: Flags
    """Each of the answer's clusters lies inside one of the reference's. An equal partition does."""
    coarsens: Flags
    """Each of the reference's clusters lies inside one of the answer's. An equal partition does."""
    ari: Floats
    """Hubert and Arabie's adjusted Rand index."""

    @property
    def equal(self) -> Flags:
        return self.refines & self.coarsens


def compare(answer: Labels, reference: Labels, weights: Floats | None = None) -> Comparison:
    """Compare two labellings (trials, n), leaving out the points that the reference calls noise."""
    found = Comparison(*_compare(answer, reference))
    if weights is not None:
        for trial in np.flatnonzero(~found.equal & ~np.isnan(found.ari)):
            found.ari[trial] = _weighted_ari(answer[trial], reference[trial], weights[trial])
    return found


def matched(labels: Labels, others: Labels) -> Labels:
    """Rename `labels` so that they agree with `others` on as many rows as they can."""
    from scipy import optimize  # slow to load, and no sweep needs it

    count = int(max(labels.max(), others.max())) + 1
    if len(labels) != len(others) or not 0 < count <= 2000:
        return labels
    overlap, both = np.zeros((count, count)), (labels >= 0) & (others >= 0)
    np.add.at(overlap, (labels[both], others[both]), 1)
    names = optimize.linear_sum_assignment(overlap, maximize=True)[1]
    return np.where(labels >= 0, names[labels], labels)


@kernel
def _compare(answer: Labels, reference: Labels) -> tuple[Flags, Flags, Floats]:
    trials, n = answer.shape
    refines, coarsens = np.empty(trials, np.bool_), np.empty(trials, np.bool_)
    ari = np.empty(trials)
    most = max(label_count(answer.reshape(-1)), label_count(reference.reshape(-1)))
    order, starts, counts = np.empty(n, np.int64), np.empty(most + 1, np.int64), np.empty((2, most), np.int64)
    runs = np.empty((3, n), np.int32)
    for trial in range(trials):
        if answer[trial, 0] < 0:
            refines[trial], coarsens[trial], ari[trial] = False, False, np.nan
        else:
            count = _list_runs(answer[trial], reference[trial], runs)
            sort_by_label(runs[1, :count], order, starts)
            refines[trial], coarsens[trial], ari[trial] = _count_pairs(runs, order, starts, counts)
    return refines, coarsens, ari


@step
def _list_runs(answer: Labels, reference: Labels, runs: Labels) -> int:
    """Cut the rows into runs in which neither label changes, and return how many. Generated data have few.

    runs: (3, n), for each run its label in the answer, that in the reference, and its length.
    """
    count = first = 0
    for start in range(1, len(answer) + 1, WIDTH):
        ours, theirs = load(answer, start), load(reference, start)
        changed = (ours != load(answer, start - 1)) | (theirs != load(reference, start - 1))
        ends = bits((changed & (positions(start) < len(answer))) | (positions(start) == len(answer)))
        while ends:
            end, ends, at = start + lowest_bit(ends), ends & (ends - 1), np.uint64(count)
            runs[0, at], runs[1, at], runs[2, at] = answer[first], reference[first], end - first
            count, first = count + 1, end
    return count


@step
def _count_pairs(runs: Labels, order: Indices, starts: Indices, counts: Indices) -> tuple[bool, bool, float]:
    """Compare by the pairs that are together in the answer, in the reference and in both."""
    sizes, shared = counts[0], counts[1]
    for label in range(len(sizes)):
        sizes[label] = shared[label] = 0
    n = in_answer = in_reference = in_both = np.int64(0)
    for cluster in range(len(starts) - 1):
        members, size = order[starts[cluster] : starts[cluster + 1]], np.int64(0)
        for run in members:
            label, length = runs[0, run], np.int64(runs[2, run])
            within = length * (length - 1) // 2
            in_answer += sizes[label] * length + within
            in_both += shared[label] * length + within
            sizes[label] += length
            shared[label] += length
            size += length
        for run in members:
            shared[runs[0, run]] = 0
        n, in_reference = n + size, in_reference + size * (size - 1) // 2
    if n == 0:
        return False, False, np.nan
    refines, coarsens = in_both == in_answer, in_both == in_reference
    if refines and coarsens:
        return True, True, 1.0
    by_chance = float(in_answer) * float(in_reference) / (n * (n - 1) / 2)
    return refines, coarsens, (in_both - by_chance) / ((in_answer + in_reference) / 2 - by_chance)


@kernel
def clusters_among(labels: Labels, rows: Indices) -> Labels:
    """Count, for each trial, the clusters that own one of its rows (trials, any number)."""
    counts = np.zeros(len(rows), np.int32)
    last_trial = np.full(labels.shape[1] + 1, -1)
    for trial in range(len(rows)):
        for row in rows[trial]:
            label = labels[trial, row]
            counts[trial] += (label >= 0) & (last_trial[label] != trial)
            last_trial[label] = trial
    return counts


@kernel
def centroid_index(first: Floats, second: Floats) -> Indices:
    """Return Fränti, Rezaei and Zhao's symmetric centroid index of two sets of centres (trials, k, dim).

    Each centre picks its nearest in the other set. The index is the larger count of centres never picked.
    """
    index = np.empty(len(first), np.int64)
    picked = np.empty(max(first.shape[1], second.shape[1]), np.bool_)
    for trial in range(len(first)):
        ours, theirs = first[trial], second[trial]
        index[trial] = max(_orphans(ours, theirs, picked), _orphans(theirs, ours, picked))
    return index


@step
def _orphans(pickers: Floats, centres: Floats, picked: Flags) -> int:
    for centre in range(len(centres)):
        picked[centre] = np.isnan(centres[centre, 0])
    for picker in pickers:
        nearest = nearest_to(centres.T, picker)
        if nearest >= 0:
            picked[nearest] = True
    count = 0
    for centre in range(len(centres)):
        count += not picked[centre]
    return count


def _weighted_ari(answer: Labels, reference: Labels, weights: Floats) -> float:
    """Return the adjusted Rand index of two labellings (n,), leaving out the reference's noise.

    Two rows make w·w' pairs, and a row makes w(w − 1)/2 with itself, or none below w = 1.
    """
    kept = reference >= 0
    answer, reference, weights = answer[kept], reference[kept], weights[kept]
    with_itself = np.maximum(weights * (weights - 1), 0.0).sum() - np.square(weights).sum()

    def pairs(groups: Labels | Indices) -> float:
        masses = np.bincount(np.unique(groups, return_inverse=True)[1], weights)
        return float(np.square(masses).sum() + with_itself) / 2

    in_answer, in_reference = pairs(answer), pairs(reference)
    in_both = pairs(answer.astype(np.int64) * (reference.max() + 1) + reference)
    by_chance = in_answer * in_reference / pairs(np.zeros_like(answer))
    return (in_both - by_chance) / ((in_answer + in_reference) / 2 - by_chance)
