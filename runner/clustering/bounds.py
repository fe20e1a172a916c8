"""What theory says about the chance that a seeding hits every cluster."""

import functools
import math

from runner.clustering.batch import Source

BOUNDS = {
    "bound_uniform_exact": "the exact hit probability of uniform seeding",
    "bound_uniform_published": "the published lower bound for uniform seeding, which is false",
    "bound_ball_published": "the published lower bound for k-means++ at ball gaps from 2, unproved for k ≥ 4",
    "bound_ball": "a proved lower bound for k-means++ at any positive ball gap",
}


def hit_bounds(source: Source, seeding: str) -> dict[str, float]:
    """Return the bounds on a seeding whose premises every data set of the source meets."""
    sizes = source.sizes
    if sizes is None or source.noise or len(sizes) != source.k:
        return {}
    bounds = {}
    if seeding == "uniform":
        bounds["bound_uniform_exact"] = uniform_exact(sizes)
        bounds["bound_uniform_published"] = uniform_published(sizes)
    if seeding == "kmeans++" and source.ball_gap > 0:
        bounds["bound_ball"] = ball(sizes, (source.ball_gap + 1) ** 2 / 2, source.ball_gap**2 / 2)
        if source.ball_gap >= 2:
            bounds["bound_ball_published"] = ball(sizes, 9 / 4, 9 / 4)
    return bounds


@functools.lru_cache(maxsize=4096)
def uniform_exact(sizes: tuple[int, ...]) -> float:
    """Return Π n_i / C(n, k): the share of k-subsets with one point in each cluster."""
    return math.prod(sizes) / math.comb(sum(sizes), len(sizes))


def uniform_published(sizes: tuple[int, ...]) -> float:
    """Return Π_{j<k} (1 − jp), where p is the smallest cluster's share of the points."""
    share = min(sizes) / sum(sizes)
    return math.prod((1 - j * share for j in range(1, len(sizes))), start=1.0)


def ball(sizes: tuple[int, ...], first_weight: float, later_weight: float) -> float:
    """Return Π_{j<k} w_j·u_j / (w_j·u_j + 1 − u_j), where u_j = (k − j)p is the least unseeded share."""
    k, share = len(sizes), min(sizes) / sum(sizes)
    bound = 1.0
    for seeded in range(1, k):
        weight, unseeded = first_weight if seeded == 1 else later_weight, (k - seeded) * share
        bound *= weight * unseeded / (weight * unseeded + 1 - unseeded)
    return bound
