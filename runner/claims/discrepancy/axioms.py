"""Theorems 1 to 11 of the discrepancy paper: Kleinberg's axioms in Euclidean space."""

from collections.abc import Iterator

import numpy as np

from runner.claims import apparatus as lab
from runner.claims.claim import Case, Claim, Finding, Premise, counterexample, measurement, search, witness
from runner.claims.premises import DISTINCT, POINTS, answer_of, changed_by
from runner.clustering.geometry.problem import Points, Problem, Table
from runner.clustering.geometry.tables import gram
from runner.clustering.separation.partition import Partition
from runner.clustering.transforms.affine import reshape
from runner.clustering.transforms.tabular import smallest_within
from runner.kernels.compiling import Flags, Labels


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
        yield measurement(text, lab.TRIALS)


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
    enlarged = Partition(Table(squared * factor[:, None, None]), tables.labels)
    yield search(
        "any table is a Kleinberg transform of another, enlarged and taken as one cluster",
        lab.is_a("Kleinberg", enlarged, Partition(other, tables.labels)),
    )


def _is_the_layout(case: Case) -> bool:
    """Test one data set against the construction in the proof of Theorem 5."""
    sizes = case.data.sizes[0]
    expected = np.linspace(0, 1, sizes[0])
    for size in sizes[1:]:
        gap = 2 * expected[-1] * (len(expected) + size) / size
        expected = np.append(expected, expected[-1] + gap + np.linspace(0, 1, size))
    line = case.data.batch.points[0]
    return bool((np.diff(sizes) <= 0).all() and np.allclose(line - line.min(), expected))


def _lloyd_misses_the_layout() -> Iterator[Finding]:
    layout = lab.drawn("richness-line", 1, cluster_sizes=(2, 2, 2))
    case = Case(layout, seeds=[0, 4, 5])
    _, end = lab.from_seeds(layout, case.seeds)
    yield counterexample(
        "on 0, 1 | 5, 6 | 42, 43, Lloyd's iteration from the seeds 0, 42, 43 ends elsewhere",
        case,
        ~lab.same(end, layout),
        picture=[("the target", layout), ("where Lloyd ends", end)],
    )


def _layout_is_reached() -> Iterator[Finding]:
    yield lab.reaches_every_profile()
    layout = lab.drawn("richness-line", cluster_sizes=(4, 3, 2, 1))
    _, end = lab.from_seeds(layout, lab.one_seed_each(layout))
    yield search("Lloyd's iteration on the layout, from one random seed a cluster", lab.same(end, layout))


def _rescaled() -> Iterator[Finding]:
    before, after = lab.points([0, 0.4, 0.6, 1], 1, 2, 1), lab.points([0, 0.5, 0.6, 1.1], 1, 2, 1)
    yield witness(
        "0 | 0.4, 0.6 | 1 → 0 | 0.5, 0.6 | 1.1 is a Kleinberg transform, and is none once scaled back "
        "to length 1",
        lab.is_a("Kleinberg", before, after),
        ~lab.is_a("Kleinberg", before, lab.moved(after, "scale", 1 / 1.1)),
    )


def _surrounded(given: Partition, cluster: int) -> Flags:
    """Tell where every line through any point of a planar cluster has foreign points on both sides."""
    own = given.labels[0] == cluster
    points = given.batch.points[:, 0] + 1j * given.batch.points[:, 1]
    angles = np.sort(np.angle(points[:, np.newaxis, ~own] - points[:, own, np.newaxis]), axis=2)
    widest = np.diff(angles, axis=2, append=angles[:, :, :1] + 2 * np.pi).max(axis=2)
    return np.asarray((widest < np.pi).all(axis=1))


def _only_the_first_moves(case: Case) -> Flags:
    assert case.after
    moved = (case.after.batch.points != case.data.batch.points).any(axis=1)
    return np.asarray(moved.any(axis=1) & ~(moved & (case.data.labels > 0)).any(axis=1))


_CORNERS = [(0, 9), (-8, -5), (8, -5)]


def _moves_inside(rigid: bool) -> Case:
    """Move two points inside a triangle of fixed ones, each by itself or both alike."""
    before = lab.repeated(lab.points([(-1, 0), (1, 0), *_CORNERS], 2, 1, 1, 1))
    steps, shifted = lab.draws().normal(4).reshape(-1, 2, 2) / 2, before.batch.array.copy()
    shifted[:, :, :2] += steps[:, :, :1] if rigid else steps
    return Case(before, Partition(Points(shifted), before.labels))


def _shortens_a_distance(case: Case) -> Flags:
    assert case.after
    return ~lab.is_a("Kleinberg", case.data, case.after)


def _internal_cluster_is_stuck() -> Iterator[Finding]:
    case = _moves_inside(rigid=False)
    text = "random moves of a cluster inside a triangle of fixed points are no Kleinberg transforms"
    yield search(text, _shortens_a_distance(case), case)


def _other_clusters_can_shrink() -> Iterator[Finding]:
    before, after = lab.points([0, 1, 5, 7], 2, 2), lab.points([0, 1, 6, 7], 2, 2)
    yield witness("0, 1 | 5, 7 → 0, 1 | 6, 7 is a Kleinberg transform", lab.is_a("Kleinberg", before, after))
    inside, outside = (lab.points([(a, 0), (b, 0), *_CORNERS], 2, 1, 1, 1) for a, b in ((-1, 1), (40, 41)))
    yield witness(
        "so is a jump of (±1, 0), out of a triangle around them, to (40, 0) and (41, 0)",
        _surrounded(inside, 0),
        lab.is_a("Kleinberg", inside, outside),
    )


def _stays_planar(foreign: int) -> Flags:
    """Shorten the one distance within a pair, beside some foreign points."""
    given = lab.drawn(cluster_sizes=(2, foreign), gap=1)
    table = given.batch.table.copy()
    table[:, :2, :2] = lab.moved(given, "inner", 0.5).batch.table[:, :2, :2]
    values = np.linalg.eigvalsh(gram(table))
    return np.asarray((np.abs(values[:, :-2]) < 1e-13 * values[:, -1:]).all(axis=1))


def _pinned() -> Iterator[Finding]:
    yield search("shortening a pair beside three fixed points leaves the plane", ~_stays_planar(3))


def _inner_in_the_plane() -> Iterator[Finding]:
    count = _stays_planar(1).sum()
    yield witness(
        f"beside one fixed point, {count:,} of {lab.TRIALS:,} shortened pairs stay in the plane", count > 0
    )
    before, after = lab.points([(0, 0), (5, 0), (3, 4)], 1, 2), lab.points([(0, 0), (5, 0), (4, 3)], 1, 2)
    yield witness(
        "single linkage keeps its answer under the inner transform (0, 0) | (5, 0), (3, 4) → "
        "(0, 0) | (5, 0), (4, 3)",
        lab.is_a("inner", before, after),
        lab.gives(before, "linkage-k"),
        lab.gives(after, "linkage-k"),
        picture=[("before", before), ("after", after)],
    )
    found = lab.answered(lab.drawn(), "linkage-k")
    yield search("and under random inner transforms", lab.gives(lab.moved(found, "inner"), "linkage-k"))


def _elbow_moves() -> Iterator[Finding]:
    before, after = lab.points([0, 1, 10, 11, 20, 21], 2, 2, 2), lab.points([0, 1, 10, 11, 200, 201], 2, 2, 2)
    later = lab.answered(after, "elbow", restarts=10)
    yield counterexample(
        "moving the last pair of 0, 1 | 10, 11 | 20, 21 to 200 takes `elbow` from three clusters to two",
        Case(before, after),
        later.k == 2,
        picture=[("before", before), ("after", later)],
    )


def _continuous_spread() -> Iterator[Finding]:
    grid = lab.drawn("balls", 1, n=180, k=9, layout="grid", gap=0.5)
    before = lab.repeated(grid, 20)
    spreads = 1 + np.geomspace(1e-6, 0.5, 20)
    spread = reshape(before.batch.points, before.labels, before.centroids, np.ones((20, 9)), spreads)
    path = Partition(Points(spread), before.labels)
    yield counterexample(
        "x → x + t·μ(x) moves nine clusters in a grid continuously, and at 20 values of t from 10⁻⁶ on it is "
        "an outer transform after which they are still a local optimum of k-means",
        Case(before, path),
        path.spacing.least > before.spacing.least,
        lab.stable(path),
        picture=[("before", grid), ("t = 0.5", Partition(path.batch[19:], grid.labels))],
    )


def _rigid_cluster_is_stuck() -> Iterator[Finding]:
    case = _moves_inside(rigid=True)
    assert case.after
    text = "random shifts of a cluster inside a triangle of fixed points shorten a distance to one of them"
    yield search(text, _shortens_a_distance(case), where=_surrounded(case.after, 0))


def onto_line(batch: Problem, labels: Labels) -> Problem:
    """Spread each cluster evenly over its smallest distance, and leave the largest of all between two."""
    lengths = np.sqrt(np.nan_to_num(smallest_within(Table(batch.table).data, labels, False), posinf=0.0))
    gaps = np.sqrt(batch.table.max(axis=(1, 2)))
    line = np.empty((len(batch), 1, batch.n))
    for trial, own in enumerate(labels):
        start = 0.0
        for cluster, size in enumerate(np.bincount(own)):
            line[trial, 0, own == cluster] = start + np.linspace(0, lengths[trial, cluster], size)
            start += lengths[trial, cluster] + gaps[trial]
    return Points(line)


def _on_a_line() -> Iterator[Finding]:
    tables = lab.answered(lab.drawn("random-table", gap=0.5), "linkage-k")
    line = Partition(onto_line(tables.batch, tables.labels), tables.labels)
    yield search(
        "random tables laid out on a line: a Kleinberg transform with the same single-linkage answer",
        lab.is_a("Kleinberg", tables, line) & lab.gives(line, "linkage-k"),
    )


_CONSISTENT = Premise("the function is consistent")
_INVARIANT = Premise("the function is scale-invariant")

CLAIMS = (
    Claim(
        "discrepancy/theorem-1",
        "§1, Theorem 1",
        "No clustering function is rich, scale-invariant and consistent.",
        (Premise("n ≥ 2"), Premise("the function answers on every table of positive distances")),
        _linkage_stops,
        remark="This is Kleinberg's theorem. It is about all functions, so no run can try it.",
    ),
    Claim(
        "discrepancy/theorem-2",
        "§2.1, Theorem 2",
        "On two points, richness and scale-invariance already conflict.",
        (Premise("n = 2"), DISTINCT),
        _two_points,
        proof="All inputs of two points are rescalings of each other, so they get one answer.",
    ),
    Claim(
        "discrepancy/theorem-3",
        "§2.1, Theorem 3",
        "A consistent, scale-invariant function that ever answers with one cluster always does.",
        (Premise("n > 2 is fixed"), POINTS, DISTINCT, _CONSISTENT, _INVARIANT),
        _one_cluster,
        proof="Enlarge that input until every other is a Kleinberg transform of it.",
    ),
    Claim(
        "discrepancy/theorem-4",
        "§2.1, Theorem 4",
        "A consistent, scale-invariant function cannot give both {rest}, {a, b} and {rest}, {a}, {b}.",
        (
            Premise("the rest has two points or more"),
            Premise("the data are points in three dimensions or more"),
            _CONSISTENT,
            _INVARIANT,
        ),
        remark="It is about all functions, so no run can try it.",
    ),
    Claim(
        "discrepancy/theorem-5",
        "§4, Theorem 5 and its proof",
        "k-means is k-rich: on a given layout the optimum, random seeding and k-means++ all reach the "
        "target.",
        (
            Premise(
                "the data are the proof's layout: unit intervals on a line, largest first", _is_the_layout
            ),
            Premise(
                "the seeds are k different data points",
                lambda case: len(np.unique(np.asarray(case.seeds))) == case.data.k,
            ),
        ),
        _lloyd_misses_the_layout,
        reading="The theorem is true of optimal k-means. What fails is its proof's claim for every seeding.",
        correction=(
            "Optimal k-means is k-rich. On the layout, Lloyd's iteration reaches the target if each cluster "
            "gets a seed, which has a positive probability."
        ),
        correction_tried_by=_layout_is_reached,
        proved_in="k-richness",
    ),
    Claim(
        "discrepancy/theorem-6",
        "§5, Theorem 6",
        "A Kleinberg transform and then a scaling need not be a Kleinberg transform.",
        (Premise("the partition is the answer of a consistent, scale-invariant function"),),
        _rescaled,
        proof="The witness.",
    ),
    Claim(
        "discrepancy/theorem-7",
        "§6, Theorem 7 and its proof",
        "A cluster that others surround cannot be shrunk in Kleinberg's way while they stay.",
        (
            POINTS,
            Premise("only the points of one cluster move", _only_the_first_moves),
            Premise(
                "that cluster is internal: any hyperplane through a point of it has foreign points on each "
                "side, before the move and after it",
                lambda case: _surrounded(case.data, 0) & _surrounded(case.after or case.data, 0),
            ),
            Premise(
                "the other clusters have more points than the space has dimensions",
                lambda case: (case.data.labels > 0).sum(axis=1) > case.data.batch.points.shape[1],
            ),
        ),
        _internal_cluster_is_stuck,
        reading=(
            "The premises are the proof's. We take the kinder reading that the cluster does not jump out "
            "from among the others, since §12 and §13 call the impossibility one of continuous transforms."
        ),
        proof="A point that moves within the convex hull of fixed points comes nearer to one of them.",
        correction="An outer cluster can be shrunk, and so can an internal one that jumps out.",
        correction_tried_by=_other_clusters_can_shrink,
        proved_in="Surrounded and pinned points",
    ),
    Claim(
        "discrepancy/theorem-8",
        "§6, Theorem 8 and the argument before it; §13",
        "In a fixed dimension an inner transform cannot in general be carried out, so no algorithm conforms "
        "to inner-consistency.",
        (
            POINTS,
            Premise("the other clusters stay, and have more points than the space has dimensions"),
            Premise("those points are in general position"),
        ),
        _pinned,
        reading=(
            'We take the kinder reading, that to "conform" includes that the transform can be carried out. '
            "The argument before the theorem and its summary in §13 use it so. The premises are those of "
            "Theorem 7's proof."
        ),
        proof="In m dimensions, m + 1 affinely independent fixed foreign points pin a point down.",
        correction=(
            "With fewer foreign points inner transforms exist. In the sense of Property 8 alone, single "
            "linkage is inner-consistent in every dimension."
        ),
        correction_tried_by=_inner_in_the_plane,
        proved_in="Surrounded and pinned points",
    ),
    Claim(
        "discrepancy/theorem-9",
        "§6, Theorem 9",
        "k-means with k chosen by explained variance is not outer-consistent.",
        (
            POINTS,
            DISTINCT,
            answer_of(
                "elbow", "k-means at the k past which the explained variance grows little", restarts=10
            ),
            changed_by("outer"),
        ),
        _elbow_moves,
        states_a_failure=True,
        reading="The paper gives no limit for that growth. We take `elbow`'s 2%, which fits its Table 3.",
    ),
    Claim(
        "discrepancy/theorem-10",
        "§6, Theorem 10; the start of §10; §13",
        "In a fixed dimension no algorithm is outer-consistent continuously, because clusters cannot be "
        "moved apart gradually.",
        (
            POINTS,
            changed_by("outer"),
            Premise("the partition is a local optimum of k-means", lambda case: lab.stable(case.data)),
            Premise(
                "other clusters surround a cluster, as in Figure 1",
                lambda case: np.any([_surrounded(case.data, each) for each in range(case.data.k[0])], axis=0),
            ),
        ),
        _continuous_spread,
        reading=(
            "The argument before the theorem moves only one cluster, and is right. We cannot read the "
            "theorem so narrowly: Property 7 lets all clusters move, and §10 and §13 rely on that case."
        ),
        correction="A cluster that others surround cannot move gradually while they stay.",
        correction_tried_by=_rigid_cluster_is_stuck,
        survives=False,
        proved_in="Surrounded and pinned points",
    ),
    Claim(
        "discrepancy/theorem-11",
        "§7, Theorem 11",
        "Every answer of a consistent function also occurs on Euclidean data.",
        (Premise("n > 2"), DISTINCT, _CONSISTENT),
        _on_a_line,
        proof="Any table has a Kleinberg transform on a line.",
    ),
)
