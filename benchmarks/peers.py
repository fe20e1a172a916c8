"""The same trials as others would write them. Each function returns the headline of every trial.

They skip what we skip: validation, shuffling, the control, and every variable but the headline. In the plane
their data are ours by definition: discs of radius 1 about their centroids, on a line.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans, kmeans_plusplus

from runner.clustering.data.layout import unit_centres

SHRINK = 0.5


@dataclass(frozen=True)
class Shape:
    n: int
    k: int
    dim: int = 2
    gap: float = 2.0
    layout: str = "line"

    @property
    def centres(self) -> np.ndarray:
        return (2 + self.gap) * unit_centres(self.layout, self.k, self.dim)


def draw(shape: Shape, rng: np.random.Generator, trials: int = 1) -> np.ndarray:
    """Return (trials, dim, n): discs in the plane, and normal clusters otherwise."""
    size = (trials, shape.k, shape.n // shape.k)
    if shape.dim == 2:
        # Our angles have 32 bits too, and NumPy's sine is vector code only in single precision.
        radius, angle = np.sqrt(rng.random(size)), rng.random(size, np.float32) * np.float32(2 * np.pi)
        points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    else:
        points = rng.standard_normal((trials, shape.dim, *size[1:]))
    points -= points.mean(axis=3, keepdims=True)
    points /= np.sqrt(np.einsum("tdkn,tdkn->tkn", points, points).max(axis=2))[:, np.newaxis, :, np.newaxis]
    points += shape.centres.T[:, :, np.newaxis]
    return points.reshape(trials, shape.dim, shape.n)


def rows_of(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    return np.ascontiguousarray(draw(shape, rng)[0].T)


def loop(trial: Callable[..., float], shape: Shape, trials: int, seed: int, **options: str) -> np.ndarray:
    rng, state = np.random.default_rng(seed), np.random.RandomState(np.random.MT19937(seed))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return np.array([trial(shape, rng, state, **options) for _ in range(trials)], float)


def hit(shape: Shape, rng: np.random.Generator, state: np.random.RandomState) -> float:
    _, seeds = kmeans_plusplus(rows_of(shape, rng), shape.k, random_state=state, n_local_trials=1)
    return len(set((seeds // (shape.n // shape.k)).tolist())) == shape.k


def _fit(points: np.ndarray, k: int, state: np.random.RandomState, algorithm: str) -> KMeans:
    seeds, _ = kmeans_plusplus(points, k, random_state=state, n_local_trials=1)
    return KMeans(
        k, init=seeds, n_init=1, tol=0, max_iter=10_000, copy_x=False, algorithm=algorithm, random_state=state
    ).fit(points)


def preserved(shape: Shape, rng: np.random.Generator, state: np.random.RandomState, algorithm: str) -> float:
    points = rows_of(shape, rng)
    first, cluster = _fit(points, shape.k, state, algorithm), rng.integers(shape.k)
    members = first.labels_ == cluster
    points[members] = SHRINK * points[members] + (1 - SHRINK) * first.cluster_centers_[cluster]
    second = _fit(points, shape.k, state, algorithm)
    return np.count_nonzero(np.bincount(first.labels_ * shape.k + second.labels_)) == shape.k


def cost(shape: Shape, rng: np.random.Generator, state: np.random.RandomState, algorithm: str) -> float:
    return _fit(rows_of(shape, rng), shape.k, state, algorithm).inertia_


def faiss_cost(shape: Shape, rng: np.random.Generator, state: np.random.RandomState) -> float:
    """faiss works in float32, and stops when its cost repeats."""
    import faiss

    faiss.omp_set_num_threads(1)
    points = rows_of(shape, rng).astype(np.float32)
    seeds, _ = kmeans_plusplus(points, shape.k, random_state=state, n_local_trials=1)
    model = faiss.Kmeans(shape.dim, shape.k, niter=10_000, max_points_per_centroid=shape.n)
    return model.train(points, init_centroids=seeds)


def batched_hits(shape: Shape, trials: int, seed: int, batch: int = 32) -> np.ndarray:
    """k-means++ in NumPy, across as many trials at once as stay in cache."""
    rng, hits, rows = np.random.default_rng(seed), [], np.arange(batch)
    for _ in range(-(-trials // batch)):
        points, seeds = draw(shape, rng, batch), [rng.integers(shape.n, size=batch)]
        nearest = np.full((batch, shape.n), np.inf)
        for _ in range(1, shape.k):
            offsets = points - points[rows, :, seeds[-1]][:, :, np.newaxis]
            np.minimum(nearest, np.einsum("tdn,tdn->tn", offsets, offsets), out=nearest)
            seeds.append(_draw_weighted(nearest, rng))
        clusters = np.sort(np.array(seeds) // (shape.n // shape.k), axis=0)
        hits.append((clusters == np.arange(shape.k)[:, np.newaxis]).all(axis=0))
    return np.concatenate(hits).astype(float)


def _draw_weighted(weights: np.ndarray, rng: np.random.Generator, block: int = 100) -> np.ndarray:
    """Pick a block and then a row in it, which spares a running sum of all the weights."""
    blocks, rows = weights.reshape(len(weights), -1, block), np.arange(len(weights))

    def pick(values: np.ndarray) -> np.ndarray:
        sums = values.cumsum(axis=1)
        return (sums > rng.random((len(sums), 1)) * sums[:, -1:]).argmax(axis=1)

    chosen = pick(blocks.sum(axis=2))
    return chosen * block + pick(blocks[rows, chosen])


def xyzpy_hits(shape: Shape, trials: int, seed: int) -> np.ndarray:
    """The scikit-learn loop, with a general sweep tool filling the cube."""
    import xyzpy

    rng, state = np.random.default_rng(seed), np.random.RandomState(np.random.MT19937(seed))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        cube = xyzpy.Runner(lambda trial: hit(shape, rng, state), "hit").run_combos(
            {"trial": range(trials)}, verbosity=0
        )
    return cube["hit"].values.astype(float)
