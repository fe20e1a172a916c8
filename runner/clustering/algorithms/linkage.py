"""Single linkage with four stopping rules, and the threshold functions, which are a fifth."""

import numpy as np

from runner.clustering.batch import Batch
from runner.clustering.compiling import TIE, Floats, Labels
from runner.clustering.gaps import squared_largest
from runner.clustering.randomness import Draws
from runner.clustering.separation.partition import Partition
from runner.clustering.spanning import Tree, check_pairwise_size, every_pair
from runner.core.parameters import Limits, Parameter
from runner.core.registry import declare, register

declare(
    Parameter(
        "cutoff",
        float,
        0.5,
        "the longest link: a distance, or a multiple of the largest or the smallest distance",
        Limits(0, 1e50),
    )
)

_PAIRWISE = {"check": check_pairwise_size, "cost": every_pair}


@register("algorithm", "linkage-k", **_PAIRWISE)
def linkage_k(batch: Batch, k: int, draws: Draws) -> Labels:
    """Single linkage, stopped at k clusters."""
    return Tree.of(batch).cut_into(k)


@register("algorithm", "linkage-distance", **_PAIRWISE)
def linkage_distance(batch: Batch, k: int, draws: Draws, *, cutoff: float) -> Labels:
    """Single linkage of the points that are at most `cutoff` apart."""
    return _link_up_to(Tree.of(batch), np.full(len(batch), cutoff**2))


@register("algorithm", "linkage-scale", **_PAIRWISE)
def linkage_scale(batch: Batch, k: int, draws: Draws, *, cutoff: float) -> Labels:
    """Single linkage of the points that are at most `cutoff` × the largest distance apart."""
    return _link_up_to(Tree.of(batch), cutoff**2 * squared_largest(batch))


@register("algorithm", "linkage-min", **_PAIRWISE)
def linkage_min(batch: Batch, k: int, draws: Draws, *, cutoff: float) -> Labels:
    """Single linkage of the points that are at most `cutoff` × the smallest distance apart."""
    tree = Tree.of(batch)
    smallest = tree.links.min(axis=1) if batch.n > 1 else np.zeros(len(batch))
    return _link_up_to(tree, cutoff**2 * smallest)


@register("algorithm", "threshold", **_PAIRWISE)
def threshold(batch: Batch, k: int, draws: Draws) -> Labels:
    """Link the points that are less than D/(n + 1) apart, D being the largest distance. This is the
    published witness of centric consistency, which it lacks.
    """
    tree = Tree.of(batch)
    return tree.cut(tree.links >= squared_threshold(batch)[:, np.newaxis] * (1 - TIE))


@register("algorithm", "threshold-repaired", **_PAIRWISE)
def threshold_repaired(batch: Batch, k: int, draws: Draws) -> Labels:
    """The threshold function's clusters if they are tight and evenly spaced, and else single points.

    With δ and Δ the least and the greatest distance of centroids, it asks for two clusters or more,
    Δ ≤ (n − 1)δ and ρ < δ/(2(n + 1)). No centric transform changes the outcome of that test.
    """
    points, n = Batch(batch.points), batch.n
    found = Partition(points, threshold(points, k, draws))
    least, most = found.spacing.least, found.spacing.most
    even = most <= max(n - 1, 1) * least * (1 + TIE)
    tight = found.radii.max(axis=1) < least / (2 * (n + 1)) * (1 - TIE)
    kept = (found.k >= 2) & even & tight
    return np.where(kept[:, np.newaxis], found.labels, np.arange(n, dtype=np.int32))


def squared_threshold(batch: Batch) -> Floats:
    return squared_largest(batch) / (batch.n + 1) ** 2


def _link_up_to(tree: Tree, squared: Floats) -> Labels:
    return tree.cut(tree.links > squared[:, np.newaxis] * (1 + TIE))
