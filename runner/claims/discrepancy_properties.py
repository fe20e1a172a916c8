"""The twelve properties of the discrepancy paper. Each is a definition, and is tried on k-means."""

from collections.abc import Iterator

from runner.claims import apparatus as lab
from runner.claims.claim import Claim, Finding, counterexample, search
from runner.claims.discrepancy_axioms import motion_breaks_an_optimum, motion_with_a_gap
from runner.claims.discrepancy_balls import stays_stable
from runner.claims.discrepancy_examples import free_cost
from runner.clustering.separation.partition import Partition


def _not_rich() -> Iterator[Finding]:
    three = lab.points([0, 1, 1e3, 1001, 1e6, 1e6 + 1], 2, 2, 2)
    found = lab.answered(Partition(three.batch, lab.runs(4, 2)))
    yield counterexample(
        "with k = 2 the answer has two clusters, however plainly the data have three",
        found.k == 2,
        ~lab.same(found, three),
    )


def _inconsistent() -> Iterator[Finding]:
    before, after = (lab.points([(x, y), (x, -y), (0, 0), (5, 0)], 3, 1) for x, y in ((-4, 3), (-4.8, 1.4)))
    yield counterexample(
        "moving (−4, ±3) to (−4.8, ±1.4), beside (0, 0) | (5, 0), is a Kleinberg transform that "
        "overturns the optimum",
        lab.optimal(before),
        lab.is_a("Kleinberg", before, after),
        ~lab.optimal(after),
        picture=[("before", before), ("after", after), ("the new optimum", lab.answered(after))],
    )


def _always_answers() -> Iterator[Finding]:
    yield search("ten points with no structure get three clusters", lab.answered(lab.drawn(gap=-2)).k == 3)


def _needs_coordinates() -> Iterator[Finding]:
    cost = free_cost(-20, 20)
    yield counterexample(
        f"on the table of Table 1, centres that may be imaginary reach a cost of {cost:.0f}", cost < 0
    )


def _pairwise_cost() -> Iterator[Finding]:
    tables = lab.drawn("random-table", gap=0.5)
    best = lab.answered(tables)
    yield search(
        "random tables have an optimum, which is no dearer than their planted clusters",
        (best.cost >= 0) & (best.cost <= tables.cost * (1 + 1e-9)),
    )


def _inner_overturns() -> Iterator[Finding]:
    before = lab.points([0, 1, 2, 3, 4, 5, 8, 9], 6, 2)
    after = lab.moved(before, "worst-case", 0.01)
    yield counterexample(
        "shrinking some distances within 0, …, 5 | 8, 9 overturns that optimum",
        lab.optimal(before),
        lab.is_a("inner", before, after),
        ~lab.optimal(after),
        picture=[("before", before), ("the new optimum", lab.answered(after))],
    )


def _inner_cluster_overturns() -> Iterator[Finding]:
    before, after = (lab.points([*corners, (-8.5, 0)], 3, 1) for corners in (lab.TRIANGLE, lab.THINNER))
    yield counterexample(
        "a thinner triangle with the same centroid loses a corner to the point (−8.5, 0)",
        lab.lloyd_fixed(before),
        lab.is_a("inner-cluster", before, after),
        ~lab.lloyd_fixed(after),
        picture=[("before", before), ("after", after)],
    )


CLAIMS = (
    Claim(
        "discrepancy/property-1", "k-means is rich: every partition is its answer to some data.", _not_rich
    ),
    Claim(
        "discrepancy/property-2",
        "k-means is scale-invariant.",
        lambda: [lab.keeps_optimum("scale", shrink=each) for each in (0.1, 7)],
        proof="Scaling multiplies every partition's cost alike.",
    ),
    Claim(
        "discrepancy/property-3",
        "k-means is consistent: Kleinberg transforms keep its answer.",
        _inconsistent,
    ),
    Claim(
        "discrepancy/property-4",
        "k-means is non-refutable: it always gives an answer.",
        _always_answers,
        proof="Finitely many partitions have a cheapest.",
    ),
    Claim(
        "discrepancy/property-5",
        "k-means needs no embedding: it takes any table of distances.",
        _needs_coordinates,
        correction="It does through the cost over pairs, and not through centres.",
        correction_tried_by=_pairwise_cost,
    ),
    Claim(
        "discrepancy/property-6",
        "k-means is k-rich: every partition into k clusters is its answer to some data.",
        lambda: [lab.reaches_every_profile()],
        proof="The layout of Theorem 5.",
    ),
    Claim(
        "discrepancy/property-7",
        "k-means is outer-consistent: longer distances between clusters keep its answer.",
        lambda: [lab.keeps_optimum("outer", shrink=0.9)],
        proof="The answer's cost stays, and no rival's falls.",
    ),
    Claim(
        "discrepancy/property-8",
        "k-means is inner-consistent: shorter distances within clusters keep its answer.",
        _inner_overturns,
    ),
    Claim(
        "discrepancy/property-9",
        "k-means is centric-consistent: shrinking a cluster about its centroid keeps its answer.",
        lambda: [lab.keeps_optimum("centric", lab.drawn("elongated", size_ratio=3))],
        proof="Theorem 14.",
    ),
    Claim(
        "discrepancy/property-10",
        "k-means is motion-consistent: moving clusters apart as rigid bodies keeps its answer.",
        motion_breaks_an_optimum,
        correction="With the takeover gap the answer stays a local optimum.",
        correction_tried_by=motion_with_a_gap,
    ),
    Claim(
        "discrepancy/property-11",
        "k-means is inner-cluster consistent: shorter distances within clusters, about fixed "
        "centroids, keep its answer.",
        _inner_cluster_overturns,
        correction="Perfect balls stay a local optimum.",
        correction_tried_by=stays_stable,
    ),
    Claim(
        "discrepancy/property-12",
        "k-means is inner proportionally consistent: shrinking each cluster by its own factor keeps "
        "its answer.",
        lambda: [lab.keeps_optimum("proportional", shrink=0.1)],
        proof="Without rotation this is a series of centric transforms.",
    ),
)
