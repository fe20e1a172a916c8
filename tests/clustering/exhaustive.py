"""Oracles that try every partition of a few points, and small data sets that are hard on solvers."""

import functools

import numpy as np
from scipy.spatial.distance import pdist, squareform

from runner.clustering.geometry.problem import Points, Problem, Table
from runner.clustering.seeding.enumeration import next_seed, seed_sets
from runner.kernels.caching import Cache, module_source
from runner.kernels.compiling import kernel

KINDS = ("normal", "separated", "grid", "line", "shifted", "wild")


def cached_kernel(function):
    """Compile a test's own kernel, and keep its code on disk as the product's is kept."""
    compiled = kernel(function)
    compiled._cache = Cache(function.__name__, module_source(function.__module__))
    return compiled


def table_of(points):
    return squareform(pdist(np.asarray(points, float).reshape(len(points), -1), "sqeuclidean"))


def batch_of(points, trials=1):
    """Return a batch of points given as rows, or as plain numbers on a line."""
    return Problem.of_points(np.asarray(points, float).reshape(len(points), -1), trials)


def rows(*labellings):
    return np.array(labellings, np.int32)


def canonical(labels):
    names = {}
    return [label if label < 0 else names.setdefault(label, len(names)) for label in map(int, labels)]


@functools.cache
def partitions(n, k):
    found = [[0]]
    for _ in range(n - 1):
        found = [[*row, label] for row in found for label in range(min(max(row) + 2, k))]
    return np.array([row for row in found if max(row) == k - 1], np.int32)


def pair_weights(labels):
    """Return the factor (..., n, n) of each squared distance in the cost."""
    together = labels[..., :, None] == labels[..., None, :]
    return together / together.sum(axis=-1, keepdims=True) / 2


def costs(table, labels):
    return (pair_weights(np.asarray(labels)) * table).sum(axis=(-1, -2))


def weighted_costs(table, labels, weights):
    together = (labels[..., :, None] == labels[..., None, :]) * weights.astype(table.dtype)
    return (together / together.sum(axis=-1, keepdims=True) * weights[:, None] * table).sum(axis=(-1, -2)) / 2


def awkward(kind, n, k, trials):
    """Return a batch with ties and duplicates (grid, line), or of tables (shifted; wild is no metric)."""
    rng = np.random.default_rng([KINDS.index(kind), n, k])
    planted = np.array([rng.permutation(np.arange(n) % k) for _ in range(trials)])[:, None]
    spacing = rng.choice([0, 2, 4, 8, 30], (trials, 1, 1))
    if kind == "wild":
        across = planted != planted.transpose(0, 2, 1)
        upper = np.triu((rng.integers(0, 5, (trials, n, n)) + spacing * across) ** 2.0, 1)
        return Table(upper + upper.transpose(0, 2, 1))
    if kind in ("grid", "line"):
        return Points(rng.integers(0, 3, (trials, 1 + (kind == "grid"), n)) + 1.0 * spacing * planted)
    batch = Points(rng.normal(size=(trials, 3, n)) + spacing * planted * (kind != "normal"))
    return Table(batch.table + 40 * (1 - np.eye(n))) if kind == "shifted" else batch


def hit_and_miss(table, labels, seeding, k=None):
    """Return the chances that k seeds, by default one a cluster, do and do not hit every cluster.

    Each is summed by itself, so a tiny one keeps its digits. labels: (n,), negative for noise.
    """
    clusters = set(labels[labels >= 0].tolist())
    k = len(clusters) if k is None else k
    hit = miss = 0.0
    for seeds, chance in seed_sets(table, k, seeding, k - 1).items():
        completes = np.ones(len(table), np.bool_)
        for lacking in clusters.difference(labels[list(seeds)].tolist()):
            completes &= labels == lacking
        last = next_seed(table, seeds, k, seeding)
        hit, miss = hit + chance * last[completes].sum(), miss + chance * last[~completes].sum()
    return float(hit), float(miss)


def hit_probability(table, labels, seeding, k=None):
    """Return the chance that a seeding hits every cluster. table: squared distances (n, n)."""
    return hit_and_miss(table, labels, seeding, k)[0]
