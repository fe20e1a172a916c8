"""The wide-gaps paper on optima, seeding and Lloyd's iteration. Its formulas are reconstructed from its
prose.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Claim, Finding, counterexample, search
from runner.clustering import bounds
from runner.clustering.algorithms.exact import improved
from runner.clustering.batch import Batch
from runner.clustering.separation.partition import Partition


def separable(
    criterion: str, ratio: float = 1.01, trials: int = lab.TRIALS, sizes: tuple[int, ...] = (5, 3, 2)
) -> dict[str, Partition]:
    """Return points and tables at a ratio. Residual ones are shifted, so that they are not variational."""
    shared = {"cluster_sizes": sizes, "gap_unit": criterion, "gap": ratio}
    shift = 50.0 if criterion == "residual" else 0.0
    return {
        "points": lab.drawn("two-lump", trials, **shared),
        "tables": lab.drawn("random-table", trials, lingoes=shift, **shared),
    }


def _optimal(criterion: str) -> Iterator[Finding]:
    for form, given in separable(criterion).items():
        yield search(
            f"{form} at a ratio of 1.01, against a complete search",
            lab.optimal(given),
            lab.meets(criterion, given),
        )


def _sharper(criterion: str) -> Iterator[Finding]:
    for form, given in separable(criterion, 0.87).items():
        yield search(
            f"{form} at a ratio of 0.87 with m = 2, against a complete search",
            lab.optimal(given),
            lab.meets("sharp", given),
        )


def _single_link() -> Iterator[Finding]:
    for criterion in ("variational", "residual"):
        for form, given in separable(criterion).items():
            yield search(
                f"single linkage on {criterion} {form}",
                lab.gives(given, "linkage-k"),
                lab.meets(criterion, given),
            )


def _embedding() -> Iterator[Finding]:
    best = lab.answered(lab.drawn("random-table", gap=0.5))
    yield search(
        "the optimum of a random table is that of its Lingoes embedding",
        lab.optimal(Partition(Batch(best.batch.points), best.labels)),
    )


def _costly_seed() -> Iterator[Finding]:
    cluster = lab.points([0, 0, 0, 4], 4)
    own, twice = cluster.batch.table[0, 3].sum(), 2 * cluster.cost[0]
    yield counterexample(f"in 0, 0, 0, 4 the seed 4 costs {own:g}, and 2Q is {twice:g}", own > twice)


def _mean_seed() -> Iterator[Finding]:
    cluster = lab.drawn(k=1)
    yield search(
        "the mean over a cluster's seeds is 2Q",
        np.isclose(cluster.batch.table.sum(axis=2).mean(axis=1), 2 * cluster.cost),
    )


def _far_point(criterion: str, seeding: str, shift: float) -> Iterator[Finding]:
    squared = np.add(
        [[0, 169, 169, 90000], [169, 0, 169, 90000], [169, 169, 0, 100], [90000, 90000, 100, 0]], shift
    )
    given = lab.table([6, 6, 5, 1], squared, 6, 6, 6)
    exact, bound = lab.hit_chances(given, seeding)[0], bounds.wide_gap_published((6, 6, 6))
    yield counterexample(
        f"a {criterion} table of three clusters of six, with one far point, has a chance of "
        f"{exact:.4f} against {bound:.4f}",
        lab.meets(criterion, given),
        exact < bound,
    )


def _bound_holds(
    criterion: str, seeding: str, forms: tuple[str, ...], sizes: tuple[int, ...]
) -> Iterator[Finding]:
    for form in forms:
        given = separable(criterion, trials=200, sizes=sizes)[form]
        yield search(
            f"exact chances on {criterion} {form} of sizes {sizes}",
            lab.hit_chances(given, seeding) >= bounds.wide_gap_published(sizes),
        )


def _lloyd_strays(criterion: str, given: Partition, data: str) -> Iterator[Finding]:
    _, end = lab.from_seeds(given, [0, 3])
    yield counterexample(
        f"on {data}, the iteration from one seed a cluster ends elsewhere",
        lab.meets(criterion, given),
        ~lab.same(end, given),
        picture=[("the clusters", given), ("where Lloyd ends", end)],
    )


def _lloyd_arrives() -> Iterator[Finding]:
    given = separable("variational")["points"]
    yield search(
        "one random seed a cluster, on variational points",
        lab.same(lab.from_seeds(given, lab.one_seed_each(given))[1], given),
    )


def _fixed_point(criterion: str) -> Iterator[Finding]:
    for form, given in separable(criterion).items():
        yield search(
            f"the iteration from the {criterion} partition of {form} stays there",
            lab.same(Partition(given.batch, improved(given.batch, given.labels)), given),
        )


def _no_metric() -> Iterator[Finding]:
    squared = [[0, 100, 1, 81], [100, 0, 1, 81], [1, 1, 0, 81], [81, 81, 81, 1]]
    return _lloyd_strays(
        "variational", lab.table([1, 1, 1, 2], squared, 3, 2), "a table of five rows that is no metric"
    )


def _tripod() -> Iterator[Finding]:
    given = lab.points([(-12, 0, 0), (12, 0, 0), (0, -16, 0), (0, 17, 10), (0, 17, -10)], 3, 2)
    return _lloyd_strays("residual", given, "(±12, 0, 0), (0, −16, 0) | (0, 17, ±10)")


_MIXED_PARTS = (
    "A part that mixes two clusters costs at least g²/2, and a rival has two, or one that costs more."
)
_SHARPER = "The factor 2 can be 1 + 1/m, where m is the smallest size."

CLAIMS = (
    Claim(
        "wide-gaps/variational-optimum",
        "As reconstructed: if g² > 2Q, the partition is the only optimum of k-means.",
        partial(_optimal, "variational"),
        proof=_MIXED_PARTS,
        correction=_SHARPER,
        correction_tried_by=partial(_sharper, "variational"),
    ),
    Claim(
        "wide-gaps/residual-optimum",
        "As reconstructed: if g² − σ² > 2Q − (n − k)σ², the partition is the only optimum of k-means.",
        partial(_optimal, "residual"),
        proof="The variational proof applies to what the squared distances have above σ².",
        correction=_SHARPER,
        correction_tried_by=partial(_sharper, "residual"),
    ),
    Claim(
        "wide-gaps/single-link",
        "As reconstructed: single linkage finds a variational or residual partition.",
        _single_link,
        proof="Every link within a cluster is shorter than g.",
    ),
    Claim(
        "wide-gaps/embedding",
        "As reconstructed: a table can be made Euclidean without changing its k-means optimum.",
        _embedding,
        proof="A constant added to every squared distance adds the same to every partition into k clusters.",
    ),
    Claim(
        "wide-gaps/seed-cost",
        "As reconstructed: a cluster's squared distances to any one of its points sum to at most 2Q.",
        _costly_seed,
        correction="Their mean over the points is 2Q.",
        correction_tried_by=_mean_seed,
        survives=False,
    ),
    Claim(
        "wide-gaps/seeding-bound",
        "As reconstructed: on variational data, k-means++ hits every cluster with probability at "
        "least Π mj/(mj + 1).",
        partial(_far_point, "variational", "kmeans++", 0.1),
        correction="It does on points, and on tables for k = 2.",
        correction_tried_by=lambda: [
            *_bound_holds("variational", "kmeans++", ("points",), (3, 3, 3)),
            *_bound_holds("variational", "kmeans++", ("tables",), (5, 5)),
        ],
    ),
    Claim(
        "wide-gaps/residual-seeding-bound",
        "As reconstructed: on residual data, residual seeding has the same bound.",
        partial(_far_point, "residual", "residual", 2e5),
        correction="It has for k = 2.",
        correction_tried_by=partial(_bound_holds, "residual", "residual", ("points", "tables"), (5, 5)),
        survives=False,
    ),
    Claim(
        "wide-gaps/variational-lloyd",
        "As reconstructed: on variational data, Lloyd's iteration from one seed a cluster finds the "
        "clusters.",
        _no_metric,
        correction="It does on points and on metrics.",
        correction_tried_by=_lloyd_arrives,
    ),
    Claim(
        "wide-gaps/residual-lloyd",
        "As reconstructed: on residual data, Lloyd's iteration from one seed a cluster finds the clusters.",
        _tripod,
        correction="The clusters are a fixed point of the iteration.",
        correction_tried_by=partial(_fixed_point, "residual"),
        survives=False,
    ),
)
