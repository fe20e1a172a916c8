"""Theorems 1 to 16 of the discrepancy paper: Kleinberg's axioms, and the centric and motion transforms."""

from collections.abc import Iterator

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Claim, Finding, counterexample, search, witness
from runner.clustering.batch import Batch
from runner.clustering.separation.partition import Partition
from runner.clustering.transforms.affine import reshape
from runner.clustering.transforms.line import onto_line


def _linkage_stops() -> Iterator[Finding]:
    for algorithm, cutoff in (("linkage-k", 0), ("linkage-distance", 0.6), ("linkage-scale", 0.2)):
        found = lab.answered(lab.drawn(), algorithm, cutoff=cutoff)
        lost = [
            np.sum(~lab.gives(lab.moved(found, each), algorithm, cutoff=cutoff))
            for each in ("scale", "inner")
        ]
        text = (
            f"`{algorithm}` changed {lost[0]} answers under `scale` and {lost[1]} under `inner`, and gave "
            f"{len(set(found.k))} different numbers of clusters"
        )
        yield Finding("measurement", text, lab.TRIALS, 0)


def _two_points() -> Iterator[Finding]:
    pairs = lab.drawn("random-table", n=2, k=2, gap=1)
    yield search(
        "random pairs of two-point inputs are rescalings of each other",
        lab.is_a("scale", pairs, Partition(pairs.batch[::-1], pairs.labels)),
    )


def _one_cluster() -> Iterator[Finding]:
    tables = lab.drawn("random-table", k=1, gap=1)
    other, squared = tables.batch[::-1], tables.batch.table
    factor = other.table.max(axis=(1, 2)) / np.where(squared > 0, squared, np.inf).min(axis=(1, 2))
    enlarged = Partition(Batch(squared * factor[:, None, None], is_table=True), tables.labels)
    yield search(
        "any table is a Kleinberg transform of another, enlarged and taken as one cluster",
        lab.is_a("Kleinberg", enlarged, Partition(other, tables.labels)),
    )


def _lloyd_misses_the_layout() -> Iterator[Finding]:
    layout = lab.drawn("richness-line", 1, cluster_sizes=(2, 2, 2))
    _, end = lab.from_seeds(layout, [0, 4, 5])
    yield counterexample(
        "on 0, 1 | 5, 6 | 42, 43, Lloyd's iteration from the seeds 0, 42, 43 ends elsewhere",
        ~lab.same(end, layout),
        picture=[("the target", layout), ("where Lloyd ends", end)],
    )


def _rescaled() -> Iterator[Finding]:
    before, after = lab.points([0, 0.4, 0.6, 1], 1, 2, 1), lab.points([0, 0.5, 0.6, 1.1], 1, 2, 1)
    yield witness(
        "0 | 0.4, 0.6 | 1 → 0 | 0.5, 0.6 | 1.1 is a Kleinberg transform, and is none once scaled back "
        "to length 1",
        lab.is_a("Kleinberg", before, after),
        ~lab.is_a("Kleinberg", before, lab.moved(after, "scale", 1 / 1.1)),
    )


def _outer_cluster_shrinks() -> Iterator[Finding]:
    before, after = lab.points([0, 1, 5, 7], 2, 2), lab.points([0, 1, 6, 7], 2, 2)
    yield counterexample(
        "0, 1 | 5, 7 → 0, 1 | 6, 7 shrinks one cluster, leaves the other, and is a Kleinberg transform",
        lab.is_a("Kleinberg", before, after),
    )


def _surrounded(rigid: bool) -> Finding:
    """Move two points inside a triangle of fixed ones, each by itself or both alike."""
    start = lab.points([(-1, 0), (1, 0), (0, 9), (-8, -5), (8, -5)], 2, 1, 1, 1)
    before = Partition(
        start.batch[np.zeros(lab.TRIALS, np.int64)], np.repeat(start.labels, lab.TRIALS, axis=0)
    )
    steps, shifted = lab.draws().normal(4).reshape(-1, 2, 2) / 2, before.batch.array.copy()
    shifted[:, :, :2] += steps[:, :, :1] if rigid else steps
    return search(
        "random moves of a cluster inside a triangle of fixed points shorten a distance to one of them",
        ~lab.is_a("Kleinberg", before, Partition(Batch(shifted), before.labels)),
    )


def _inner_in_the_plane() -> Iterator[Finding]:
    before, after = lab.points([(0, 0), (5, 0), (3, 4)], 1, 2), lab.points([(0, 0), (5, 0), (4, 3)], 1, 2)
    tables = lab.answered(lab.drawn(), "linkage-k")
    yield counterexample(
        "(0, 0) | (5, 0), (3, 4) → (0, 0) | (5, 0), (4, 3) is an inner transform in the plane, and "
        "single linkage keeps its answer under this and 1,000 random ones",
        lab.is_a("inner", before, after),
        lab.gives(before, "linkage-k"),
        lab.gives(after, "linkage-k"),
        lab.gives(lab.moved(tables, "inner"), "linkage-k"),
        picture=[("before", before), ("after", after)],
    )


def _pinned() -> Iterator[Finding]:
    batch = lab.drawn(n=4, k=1).batch
    fixed, squared = batch.points[:, :, 1:].transpose(0, 2, 1), batch.table[:, 0, 1:]
    known = (fixed**2).sum(axis=2) - squared
    found = np.linalg.solve(2 * (fixed[:, 1:] - fixed[:, :1]), (known[:, 1:] - known[:, :1])[..., None])[
        ..., 0
    ]
    yield search(
        "a point of the plane is recovered from its distances to three others",
        np.isclose(found, batch.points[:, :, 0], atol=1e-6).all(axis=1),
    )


def _elbow_moves() -> Iterator[Finding]:
    before, after = lab.points([0, 1, 10, 11, 20, 21], 2, 2, 2), lab.points([0, 1, 10, 11, 200, 201], 2, 2, 2)
    later = lab.answered(after, "elbow", restarts=10)
    yield witness(
        "moving the last pair of 0, 1 | 10, 11 | 20, 21 to 200 takes `elbow` from three clusters to two",
        lab.is_a("outer", before, after),
        lab.gives(before, "elbow", restarts=10),
        later.k == 2,
        picture=[("before", before), ("after", later)],
    )


def _continuous_spread() -> Iterator[Finding]:
    grid = lab.drawn("balls", 1, n=180, k=9, layout="grid", gap=0.5)
    path = [
        Partition(
            Batch(
                reshape(grid.batch.points, grid.labels, grid.centroids, np.ones((1, 9)), np.array([spread]))
            ),
            grid.labels,
        )
        for spread in 1 + np.geomspace(1e-6, 0.5, 20)
    ]
    yield counterexample(
        "x → x + t·μ(x) on nine clusters in a grid is an outer transform at 20 values of t from 10⁻⁶ on",
        *(lab.is_a("outer", grid, each) for each in path),
        picture=[("before", grid), ("t = 0.5", path[-1])],
    )


def _on_a_line() -> Iterator[Finding]:
    tables = lab.answered(lab.drawn("random-table", gap=0.5), "linkage-k")
    line = Partition(onto_line(tables.batch, tables.labels), tables.labels)
    yield search(
        "random tables laid out on a line: a Kleinberg transform with the same single-linkage answer",
        lab.is_a("Kleinberg", tables, line) & lab.gives(line, "linkage-k"),
    )


def _threshold_splits() -> Iterator[Finding]:
    before, after = lab.points([0, 4, 17, 21], 2, 2), lab.points([0, 4, 18.5, 19.5], 2, 2)
    later = lab.answered(after, "threshold")
    yield counterexample(
        "shrinking the second cluster of 0, 4 | 17, 21 makes the published function split the first",
        lab.gives(before, "threshold"),
        lab.is_a("centric", before, after),
        later.k == 3,
        picture=[("before", before), ("after", later)],
    )


def _threshold_repaired() -> Iterator[Finding]:
    for gap in (12, 30):
        found = lab.answered(lab.drawn(gap=gap, dim=1), "threshold-repaired")
        kept = [lab.gives(lab.moved(found, each), "threshold-repaired") for each in ("centric", "scale")]
        yield search(
            f"`threshold-repaired` at gap {gap}, after `centric` and after `scale`", kept[0] & kept[1]
        )
    reached = [
        lab.gives(lab.drawn("balls", 1, cluster_sizes=sizes, gap=100), "threshold-repaired")[0]
        for sizes in lab.size_profiles(8, 7)
    ]
    yield search("it reaches all sizes with n ≤ 8", reached)


def _local_optima() -> Iterator[Finding]:
    found = lab.answered(lab.drawn(n=30), "lloyd")
    after = lab.moved(found, "centric")
    yield search(
        "fixed points of Lloyd's iteration on 30 points, after `centric`",
        lab.lloyd_fixed(after),
        lab.lloyd_fixed(found),
    )
    yield search(
        "partitions that no single move improves, after `centric`", lab.stable(after), lab.stable(found)
    )


def motion_breaks_an_optimum() -> Iterator[Finding]:
    before, after = (lab.points([(0, 4), (0, -4), last], 2, 1) for last in ((7, 0), (1, 7)))
    yield counterexample(
        "(0, ±4) | (7, 0) is optimal, and with the single point moved to (1, 7) it is not even a fixed point",
        lab.optimal(before),
        lab.is_a("motion", before, after),
        ~lab.lloyd_fixed(after),
        picture=[("before", before), ("after", after), ("the new optimum", lab.answered(after))],
    )


def motion_with_a_gap() -> Iterator[Finding]:
    apart = lab.drawn(n=12, gap=0.74)
    yield search(
        "clusters just past the takeover gap stay stable against single moves after `motion`",
        lab.stable(lab.moved(apart, "motion")),
        lab.meets("takeover", apart),
    )


CLAIMS = (
    Claim(
        "discrepancy/theorem-1",
        "No clustering function is rich, scale-invariant and consistent.",
        _linkage_stops,
        remark="This is Kleinberg's theorem. It is about all functions, so no run can try it.",
    ),
    Claim(
        "discrepancy/theorem-2",
        "On two points, richness and scale-invariance already conflict.",
        _two_points,
        proof="All inputs of two points are rescalings of each other, so they get one answer.",
    ),
    Claim(
        "discrepancy/theorem-3",
        "A consistent, scale-invariant function that ever answers with one cluster always does.",
        _one_cluster,
        proof="Enlarge that input until every other is a Kleinberg transform of it.",
    ),
    Claim(
        "discrepancy/theorem-4",
        "Such a function cannot give both {rest}, {a, b} and {rest}, {a}, {b}.",
        remark="It is about all functions. One input with a tiny rest, and a and b far from it, proves it.",
    ),
    Claim(
        "discrepancy/theorem-5",
        "k-means is k-rich: on a given layout the optimum, random seeding and k-means++ all reach the "
        "target.",
        _lloyd_misses_the_layout,
        correction="The optimum is the target. Lloyd's iteration reaches it only with positive probability.",
        correction_tried_by=lambda: [lab.reaches_every_profile()],
    ),
    Claim(
        "discrepancy/theorem-6",
        "A Kleinberg transform and then a scaling need not be a Kleinberg transform.",
        _rescaled,
        proof="The witness.",
    ),
    Claim(
        "discrepancy/theorem-7",
        "One cluster cannot be shrunk in Kleinberg's way while the others stay.",
        _outer_cluster_shrinks,
        correction="A point strictly inside the convex hull of fixed foreign points cannot move.",
        correction_tried_by=lambda: [_surrounded(rigid=False)],
    ),
    Claim(
        "discrepancy/theorem-8",
        "In a fixed dimension no algorithm is inner-consistent.",
        _inner_in_the_plane,
        correction="In m dimensions, m + 1 affinely independent fixed foreign points pin a point down.",
        correction_tried_by=_pinned,
        survives=False,
    ),
    Claim(
        "discrepancy/theorem-9",
        "k-means with k chosen by explained variance is not outer-consistent.",
        _elbow_moves,
        proof="The witness.",
    ),
    Claim(
        "discrepancy/theorem-10",
        "In a fixed dimension there is no continuous outer transform.",
        _continuous_spread,
        correction="A cluster that others surround cannot move while they stay.",
        correction_tried_by=lambda: [_surrounded(rigid=True)],
        survives=False,
    ),
    Claim(
        "discrepancy/theorem-11",
        "Every answer of a consistent function also occurs on Euclidean data.",
        _on_a_line,
        proof="Any table has a Kleinberg transform on a line.",
    ),
    Claim(
        "discrepancy/theorem-12",
        "The threshold function is near-rich, scale-invariant and centric-consistent, so such a "
        "function exists.",
        _threshold_splits,
        correction=(
            "Such a function exists: `threshold-repaired` keeps only clusters that are tight and evenly "
            "spaced."
        ),
        correction_tried_by=_threshold_repaired,
    ),
    Claim(
        "discrepancy/theorem-13",
        "A centric transform keeps a local optimum of k-means.",
        _local_optima,
        proof="Voronoi cells are convex, and so is a move's gain as a function of λ.",
    ),
    Claim(
        "discrepancy/theorem-14",
        "A centric transform keeps the global optimum of k-means.",
        lambda: [lab.keeps_optimum("centric", shrink=each) for each in (0.1, 0.8)],
        proof="A rival's margin is concave in λ, and not negative at 0 or at 1.",
    ),
    Claim(
        "discrepancy/theorem-15",
        "Optimal k-means is scale-invariant, k-rich and centric-consistent.",
        lambda: [lab.keeps_optimum("scale"), lab.reaches_every_profile(), lab.keeps_optimum("centric")],
        proof="Theorems 5 and 14. For seeded runs it says only that the partition stays possible.",
    ),
    Claim(
        "discrepancy/theorem-16",
        "A motion keeps a local optimum of k-means.",
        motion_breaks_an_optimum,
        correction="It does if every ordered pair of clusters has the takeover gap.",
        correction_tried_by=motion_with_a_gap,
    ),
)
